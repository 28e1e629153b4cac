# SPDX-License-Identifier: Apache-2.0
"""Real workers over gRPC, on free loopback ports. Those that are to die are processes."""

import contextlib
import copy
import os
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest

from tensorlet.python.distribute import remote
from tensorlet.python.distribute.cluster import ServerDef
from tensorlet.python.distribute.connection import Connection
from tensorlet.python.distribute.remote import check_alive, set_server_def, update_server_def
from tensorlet.python.distribute.server import Server
from tensorlet.python.eager.devices import device
from tensorlet.python.errors import errors
from tensorlet.python.function.function import function
from tensorlet.python.gradients.gradient_tape import GradientTape
from tensorlet.python.ops.array_ops import constant
from tensorlet.python.variables.variables import Variable

FIRST, SECOND = "/job:worker/task:0", "/job:worker/task:1"
WORKER = """
import sys
from tensorlet.python.distribute.server import Server
server = Server.create_local_server()
print(server.target, flush=True)
sys.stdin.read()
"""


def cluster(*targets):
    return ServerDef({"worker": [target.removeprefix("grpc://") for target in targets]})


def squared_on(name, value):
    with device(name):
        return constant(value) * value


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:

        def start(target="localhost:0"):
            server = Server(cluster(target).cluster)
            stack.callback(server.stop)
            return server

        yield start
        set_server_def(cluster())


@pytest.fixture
def servers(serve):
    servers = serve(), serve()
    set_server_def(cluster(*(server.target for server in servers)))
    return servers


@pytest.fixture
def process(serve):
    """A worker, and its target."""
    environ = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-B", "-c", WORKER], env=environ, **pipes) as worker:
        yield worker, worker.stdout.readline().decode().strip()
        worker.kill()


@pytest.fixture
def reserved():
    """A socket that holds a port and does not listen."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder


def test_op_runs_on_the_task_that_is_named(servers):
    servers[0].stop()
    y = squared_on(SECOND, [2, 3])
    assert y.device == "/job:worker/replica:0/task:1/device:CPU:0"
    assert (y.numpy().tolist(), check_alive(FIRST), check_alive(SECOND)) == ([4, 9], False, True)


def test_tensors_move_between_workers_and_home(servers):
    y = squared_on(SECOND, squared_on(FIRST, 2.0))
    for home in y + 0, copy.deepcopy(y):
        assert (float(home), "localhost" in home.device) == (16, True)


def test_function_keeps_its_placement_and_is_differentiated(servers):
    x, traced = Variable(3.0), function(lambda x: squared_on(SECOND, x))
    with GradientTape() as tape:
        y = traced(x)
    assert (float(y), float(tape.gradient(y, x))) == (9, 6)
    servers[1].stop()
    with pytest.raises(errors.UnavailableError):
        traced(x)


def test_error_of_an_op_keeps_its_code(servers):
    with device(FIRST), pytest.raises(errors.InvalidArgumentError, match=r"task:0 at .*AddV2"):
        constant([1, 2]) + constant([1, 2, 3])


def test_unknown_task(servers):
    with pytest.raises(errors.InvalidArgumentError, match=r"no task .*task:2"):
        squared_on("/job:worker/task:2", 1)


def test_own_task_runs_in_this_process(serve, reserved):
    own = cluster(f"localhost:{reserved.getsockname()[1]}")
    set_server_def(ServerDef(own.cluster, "worker", 0))
    assert (int(squared_on(FIRST, 3)), check_alive(FIRST)) == (9, True)


def test_worker_frees_what_the_client_lets_go(servers):
    held = [squared_on(FIRST, number) for number in range(3)]
    connection = held.pop().handle.connection
    assert connection.call("KeepAlive") == {"tensors": 2}


def test_update_keeps_tensors_and_set_does_not(serve, servers):
    kept, lost = squared_on(FIRST, 2), squared_on(SECOND, 2)
    changed = cluster(servers[0].target, serve().target)
    update_server_def(changed)
    assert int(squared_on(SECOND, kept)) == 16
    with pytest.raises(errors.AbortedError, match="has left the cluster"):
        lost.numpy()
    set_server_def(changed)
    with pytest.raises(errors.AbortedError, match="has left the cluster"):
        kept + 1


def test_restarted_worker_serves_after_an_update(serve, servers):
    servers[0].stop()
    serve(servers[0].target)
    assert not check_alive(FIRST)
    update_server_def(cluster(servers[0].target))
    assert int(squared_on(FIRST, 3)) == 9


def test_absent_worker_times_out_and_the_cluster_stands(servers, reserved):
    y, absent = squared_on(FIRST, 3), cluster(f"localhost:{reserved.getsockname()[1]}")
    with pytest.raises(errors.UnavailableError, match="tried 3 times"):
        set_server_def(absent, timeout_secs=0.05, retries=2)
    assert int(y) == 9


def test_retry_finds_a_late_worker(serve, reserved, monkeypatch):
    address, call = f"localhost:{reserved.getsockname()[1]}", Connection.call

    def start_after_a_failure(*args, **kwargs):
        try:
            return call(*args, **kwargs)
        except errors.UnavailableError:
            monkeypatch.undo()
            reserved.close()
            serve(address)
            raise

    monkeypatch.setattr(Connection, "call", start_after_a_failure)
    set_server_def(cluster(address), timeout_secs=0.2, retries=200)
    assert int(squared_on(FIRST, 3)) == 9


def test_idle_client_is_kept_alive_and_a_silent_one_is_not(serve):
    server = serve()
    set_server_def(cluster(server.target), keep_alive_secs=1.5)
    y, contexts = squared_on(FIRST, 3), server._service._contexts
    silent = {"context": "silent", "keep_alive_secs": 1.5}
    remote._tasks["/job:worker/replica:0/task:0"].call("Open", **silent)
    while "silent" in contexts:
        time.sleep(0.05)
    assert int(y) == 9


def test_killed_worker_is_unavailable(process):
    worker, target = process
    set_server_def(cluster(target))
    y = squared_on(FIRST, 3)
    assert int(y) == 9
    worker.kill()
    worker.wait()
    for use in y.numpy, lambda: squared_on(FIRST, 3):
        with pytest.raises(errors.UnavailableError, match="task:0"):
            use()
    assert not check_alive(FIRST)


@pytest.mark.parametrize("killed", [True, False], ids=["killed-within-the-op", "frozen"])
def test_op_in_flight_does_not_hang(process, killed):
    worker, target = process
    set_server_def(cluster(target), timeout_secs=600 if killed else 0.5, retries=60)
    worker.send_signal(signal.SIGSTOP)
    os.waitpid(worker.pid, os.WUNTRACED)
    if killed:
        threading.Timer(0.1, worker.kill).start()
    with pytest.raises(errors.UnavailableError):
        squared_on(FIRST, 3)


def test_server_listens_on_loopback_unless_allowed(serve):
    assert serve(":0").target.startswith("grpc://127.0.0.1:")
    with pytest.raises(ValueError, match="allow_remote=True"):
        Server({"worker": ["worker.invalid:0"]})


def test_port_that_is_taken(serve):
    with pytest.raises(errors.UnavailableError, match="Is the port taken"):
        serve(serve().target)


def test_without_grpc_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)
    with pytest.raises(ImportError, match=r"tensorlet\[grpc\]"):
        Server.create_local_server()
