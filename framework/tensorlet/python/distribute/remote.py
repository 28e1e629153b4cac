# SPDX-License-Identifier: Apache-2.0
"""The cluster that this process is a client of, and sending it the ops that are placed on it."""

import math
import threading
from collections.abc import Mapping
from typing import Any

from tensorlet.python.distribute.cluster import ClusterSpec, ServerDef
from tensorlet.python.distribute.connection import Connection, RemoteHandle
from tensorlet.python.eager.devices import DeviceSpec, current_device, device
from tensorlet.python.eager.tensor import Tensor, convert_to_tensor, interceptors, run_locally
from tensorlet.python.errors import errors

_changing = threading.Lock()
# By the name of the task. None stands for this process. It is replaced, and never changed.
_tasks: dict[str, Connection | None] = {}


def set_server_def(
    server_def: ServerDef, keep_alive_secs: float = 600, timeout_secs: float = 10, retries: int = 0
) -> None:
    """Connects to every other task of a cluster. Tensors on earlier workers are lost.

    It waits `timeout_secs` for each task, and as long again for each of `retries`. If one stays
    away it raises UnavailableError, and the earlier cluster stands. A worker drops a client's
    tensors `keep_alive_secs` after it last heard from it, which a living client never lets happen.
    """
    with _changing:
        _connect(server_def, {}, keep_alive_secs, timeout_secs, retries)


def update_server_def(
    server_def: ServerDef, keep_alive_secs: float = 600, timeout_secs: float = 10, retries: int = 0
) -> None:
    """As `set_server_def`, but a task that is still alive at its address keeps its tensors."""
    with _changing:
        _connect(server_def, _tasks, keep_alive_secs, timeout_secs, retries)


def check_alive(worker_name: str) -> bool:
    """Whether a task such as "/job:worker/task:0" answers, and has not restarted."""
    connection = _connection(DeviceSpec.from_string(worker_name))
    return connection is None or connection.is_alive()


def _connect(
    server_def: ServerDef,
    reusable: Mapping[str, Connection | None],
    keep_alive_secs: float,
    timeout_secs: float,
    retries: int,
) -> None:
    global _tasks
    if not isinstance(server_def, ServerDef):
        raise ValueError(f"Expected a tf.train.ServerDef, but got {server_def!r}")
    if not (0 < keep_alive_secs < math.inf and 0 < timeout_secs < math.inf and retries >= 0):
        raise ValueError("The times must be positive and finite, and retries not negative")
    cluster = ClusterSpec(server_def.cluster)
    tasks: dict[str, Connection | None] = {_name(server_def.job_name, server_def.task_index): None}
    unwanted = tasks
    try:
        for job in cluster.jobs:
            for index in cluster.task_indices(job):
                name, address = _name(job, index), cluster.task_address(job, index)
                if name not in tasks:
                    link = reusable.get(name)
                    if not (link and link.address == address and link.is_alive()):
                        link = Connection(name, address, timeout_secs)
                    tasks[name] = link
                    link.open(keep_alive_secs, timeout_secs, retries)
        unwanted, _tasks = _tasks, tasks
    finally:
        for link in unwanted.values():
            if link and link not in _tasks.values():
                link.close()


def _name(job: str | None, task: int | None, replica: int | None = None) -> str:
    return f"/job:{job}/replica:{replica or 0}/task:{task or 0}"


def _connection(spec: DeviceSpec) -> Connection | None:
    tasks, name = _tasks, _name(spec.job, spec.task, spec.replica)
    if name not in tasks:
        known = f"It has {', '.join(tasks)}" if tasks else "Call tf.distribute.set_server_def"
        raise errors.InvalidArgumentError(None, None, f"The cluster has no task {name}. {known}")
    return tasks[name]


def _intercept(op_type: str, inputs: tuple[Tensor, ...], attrs: Mapping[str, Any]) -> Tensor | None:
    wanted = current_device()
    if wanted.startswith("/job:") and (spec := DeviceSpec.from_string(wanted)).job != "localhost":
        unit = DeviceSpec(device_type=spec.device_type, device_index=spec.device_index)
        if connection := _connection(spec):
            return connection.execute(op_type, inputs, attrs, unit.to_string())
        with device(None), device(unit):
            return run_locally(op_type, tuple(map(_local, inputs)), attrs)
    if _tasks and any(isinstance(tensor.handle, RemoteHandle) for tensor in inputs):
        return run_locally(op_type, tuple(map(_local, inputs)), attrs)
    return None


def _local(tensor: Tensor) -> Tensor:
    return convert_to_tensor(tensor.numpy()) if isinstance(tensor.handle, RemoteHandle) else tensor


interceptors.append(_intercept)
