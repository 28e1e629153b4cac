# SPDX-License-Identifier: Apache-2.0
"""`tf.distribute.Server`."""

from __future__ import annotations

import contextlib
import functools
import ipaddress
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tensorlet.python.distribute import protocol
from tensorlet.python.distribute.cluster import ClusterSpec, Jobs, ServerDef, split_address
from tensorlet.python.distribute.service import Service
from tensorlet.python.errors import errors

_THREADS = 16
_EXPIRY_INTERVAL_SECS = 0.25


class Server:
    """Runs ops for clients, at the address of its task. Port 0 takes a free one.

    It asks no client who it is, so it listens only on loopback unless `allow_remote` is set.
    """

    def __init__(
        self,
        server_or_cluster_def: ServerDef | ClusterSpec | Jobs,
        job_name: str | None = None,
        task_index: int | None = None,
        *,
        start: bool = True,
        allow_remote: bool = False,
    ) -> None:
        host, port = split_address(_address(server_or_cluster_def, job_name, task_index))
        if not (allow_remote or _is_loopback(host)):
            raise ValueError(
                f"{host} is not a loopback address, and whoever reaches a worker can use it. "
                "On a network that you trust, pass allow_remote=True"
            )
        self._grpc = grpc = protocol.load_grpc()
        self._service = Service()
        self._stopped = threading.Event()
        handlers = {
            method: grpc.unary_unary_rpc_method_handler(functools.partial(self._answer, method))
            for method in self._service.methods
        }
        options = protocol.CHANNEL_OPTIONS | {
            "grpc.so_reuseport": 0,  # Or two servers could share a port unawares.
            "grpc.http2.max_ping_strikes": 0,  # A client pings throughout a long op.
        }
        self._server = grpc.server(
            ThreadPoolExecutor(_THREADS),
            [grpc.method_handlers_generic_handler(protocol.SERVICE, handlers)],
            options=list(options.items()),
        )
        try:
            port = self._server.add_insecure_port(f"{host}:{port}")
        except RuntimeError:
            message = f"Cannot listen on {host}:{port}. Is the port taken?"
            raise errors.UnavailableError(None, None, message) from None
        self.target = f"grpc://{host}:{port}"
        self._expiry = threading.Thread(target=self._expire, daemon=True)
        if start:
            self.start()

    @staticmethod
    def create_local_server(*, start: bool = True) -> Server:
        """A server on a free loopback port, which `target` gives."""
        return Server({"localhost": ["localhost:0"]}, start=start)

    def start(self) -> None:
        if self._expiry.ident is None:
            self._server.start()
            self._expiry.start()

    def stop(self) -> None:
        self._server.stop(None).wait()
        self._stopped.set()

    def join(self) -> None:
        """Waits until it is stopped."""
        self._stopped.wait()

    def _expire(self) -> None:
        while not self._stopped.wait(_EXPIRY_INTERVAL_SECS):
            self._service.expire()

    def _answer(self, method: str, request: bytes, call: Any) -> Any:
        try:
            return self._service.call(method, request)
        except errors.OpError as error:  # gRPC numbers its codes as `errors` does.
            [code] = (code for code in self._grpc.StatusCode if code.value[0] == error.error_code)
            return call.abort(code, error.message)


def _address(given: ServerDef | ClusterSpec | Jobs, job: str | None, task: int | None) -> str:
    if isinstance(given, ServerDef):
        task = given.task_index if task is None else task
        return _address(given.cluster, job or given.job_name, task)
    cluster = ClusterSpec(given)
    if job is None and len(cluster.jobs) != 1:
        raise ValueError(f"Give a job_name: one of {cluster.jobs}")
    job = job or cluster.jobs[0]
    tasks = cluster.task_indices(job)
    if task is None and len(tasks) != 1:
        raise ValueError(f"Give a task_index: one of {tasks}")
    return cluster.task_address(job, tasks[0] if task is None else task)


def _is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return False
