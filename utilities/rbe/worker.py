"""Usage: worker.py HOST:PORT FOLDER

A worker for the local cluster, and for no other: it runs one action at a time, with no sandbox.
It makes FOLDER, in which the actions run, once the server has accepted it.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import grpc
from buildgrid._protos.build.bazel.remote.execution.v2 import remote_execution_pb2 as execution
from buildgrid._protos.google.devtools.remoteworkers.v1test2 import bots_pb2 as bots
from buildgrid._protos.google.devtools.remoteworkers.v1test2.bots_pb2_grpc import BotsStub
from buildgrid.server.client.cas import download, upload

OK, DEADLINE_EXCEEDED, INTERNAL = 0, 4, 13
HEARTBEAT = 1
# The server holds an idle worker's call open for all but three of these seconds.
CALL_TIMEOUT = 6
CANNOT_RUN = 127


class Worker:
    def __init__(self, address: str, folder: Path) -> None:
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_reconnect_backoff_ms", 500)]
        self._channel = grpc.insecure_channel(address, options)
        self._server = BotsStub(self._channel)
        self._folder = folder
        self._pool = ThreadPoolExecutor(1)
        self._jobs: dict[str, tuple[Future[tuple[Any, int]], threading.Event]] = {}

    def serve(self) -> None:
        """One session, which ends with an error if the server loses it."""
        session = bots.BotSession(bot_id=self._folder.name, status=bots.OK)
        session.worker.devices.add(handle=self._folder.name)
        request = bots.CreateBotSessionRequest(bot_session=session)
        session = self._server.CreateBotSession(request, timeout=CALL_TIMEOUT, wait_for_ready=True)
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            while True:
                leases = [x for x in session.leases if x.state in (bots.PENDING, bots.ACTIVE)]
                self._cancel(set(self._jobs) - {lease.id for lease in leases})
                for lease in leases:
                    self._advance(lease)
                session = self._update(session)
        except KeyboardInterrupt:
            session.status = bots.BOT_TERMINATING  # So that it is given nothing more.
            with suppress(grpc.RpcError):
                self._update(session)
            raise
        finally:
            self._cancel(set(self._jobs))

    def _update(self, session: Any) -> Any:
        request = bots.UpdateBotSessionRequest(name=session.name, bot_session=session)
        return self._server.UpdateBotSession(request, timeout=CALL_TIMEOUT)

    def _cancel(self, lease_ids: set[str]) -> None:
        for lease_id in lease_ids:
            self._jobs.pop(lease_id)[1].set()

    def _advance(self, lease: Any) -> None:
        if lease.id not in self._jobs:
            action, cancelled = execution.Action(), threading.Event()
            lease.payload.Unpack(action)
            self._jobs[lease.id] = self._pool.submit(self._execute, action, cancelled), cancelled
        lease.state = bots.ACTIVE
        job, _ = self._jobs[lease.id]
        if wait([job], HEARTBEAT).done:
            del self._jobs[lease.id]
            lease.state = bots.COMPLETED
            if error := job.exception():
                lease.status.code, lease.status.message = INTERNAL, repr(error)
            else:
                result, lease.status.code = job.result()
                lease.result.Pack(result)
            print(lease.id, lease.status.code, lease.status.message, flush=True)

    def _execute(self, action: Any, cancelled: threading.Event) -> tuple[Any, int]:
        result = execution.ActionResult()
        times = result.execution_metadata
        times.worker = self._folder.name
        times.worker_start_timestamp.GetCurrentTime()
        with tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as name:
            scratch = Path(name)
            with download(self._channel, instance="") as files:
                command = files.get_message(action.command_digest, execution.Command())
                files.download_directory(action.input_root_digest, str(scratch / "root"))
            directory = scratch / "root" / command.working_directory
            outputs = command.output_paths or [*command.output_files, *command.output_directories]
            for output in outputs:
                (directory / output).parent.mkdir(parents=True, exist_ok=True)
            times.execution_start_timestamp.GetCurrentTime()
            timeout = action.timeout.ToSeconds() or float("inf")
            result.exit_code, status = _run(command, directory, scratch, timeout, cancelled)
            times.execution_completed_timestamp.GetCurrentTime()
            with upload(self._channel, instance="") as files:
                result.stdout_digest.CopyFrom(files.upload_file(str(scratch / "stdout")))
                result.stderr_digest.CopyFrom(files.upload_file(str(scratch / "stderr")))
                for output in outputs:
                    _add_output(result, files, output, directory / output)
        times.worker_completed_timestamp.GetCurrentTime()
        return result, status


def _run(
    command: Any, directory: Path, logs: Path, timeout: float, cancelled: threading.Event
) -> tuple[int, int]:
    """Returns the exit code and the action's status."""
    with (logs / "stdout").open("w") as stdout, (logs / "stderr").open("w") as stderr:
        try:
            child = subprocess.Popen(
                command.arguments,
                cwd=directory,
                env={variable.name: variable.value for variable in command.environment_variables},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            print(error, file=stderr)
            return CANNOT_RUN, OK
    deadline = time.monotonic() + timeout
    while child.poll() is None and time.monotonic() < deadline and not cancelled.wait(0.01):
        pass
    status = DEADLINE_EXCEEDED if child.returncode is None else OK
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    code = child.wait()
    return code if code >= 0 else 128 - code, status


def _add_output(result: Any, files: Any, name: str, path: Path) -> None:
    """A link to something is sent as what it points to."""
    if path.is_dir():
        result.output_directories.add(path=name, tree_digest=files.upload_tree(str(path)))
    elif path.is_file():
        digest, executable = files.upload_file(str(path)), os.access(path, os.X_OK)
        result.output_files.add(path=name, digest=digest, is_executable=executable)
    elif path.is_symlink():
        result.output_symlinks.add(path=name, target=os.readlink(path))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    worker = Worker(sys.argv[1], Path(sys.argv[2]))
    with suppress(KeyboardInterrupt):
        while True:
            try:
                worker.serve()
            except grpc.RpcError as error:
                print("lost the server:", error.code(), error.details(), flush=True)
                time.sleep(HEARTBEAT)
