"""Runs a command on the host."""

import os
import select
import subprocess
import time
import uuid
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tfci.engine.process import STEP_MARKER, Command, in_session
from tfci.errors import InfrastructureError
from tfci.settings.bash import guard_bash_env
from tfci.util.hosts import THIS_HOST

if TYPE_CHECKING:
    from tfci.engine.process_tree import ProcessTree

# Light output, such as a dot for each test, is read in batches. A pause would block a command that
# can fill the pipe meanwhile, so there is none for a while after a large read, or after the start.
_PAUSE_SECONDS, _LARGE_READ_BYTES, _NO_PAUSE_SECONDS = 0.02, 4096, 1.0


class HostProcess:
    """A command on the host. It leads a session of its own, so that all it starts can be found."""

    def __init__(self, command: Command, environment: Mapping[str, str], run_id: str) -> None:
        self._output, writer = os.pipe()
        self._open = True
        self._last_large_read = time.monotonic()
        self._marker = f"{run_id}/{uuid.uuid4().hex}"
        self._tree: ProcessTree | None = None
        variables = {**environment, STEP_MARKER: self._marker, **command.variables}
        variables["PWD"] = str(command.directory)
        try:
            self._leader = subprocess.Popen(
                command.argv,
                cwd=command.directory,
                env=guard_bash_env({k: v for k, v in variables.items() if v is not None}),
                stdin=subprocess.DEVNULL,
                stdout=writer,
                stderr=writer,
                start_new_session=True,
            )
        except OSError as error:
            os.close(self._output)
            problem = f"cannot start {command.argv[0]}: {error.strerror}."
            raise InfrastructureError(problem, "Install it, and put it on PATH.") from None
        finally:
            os.close(writer)

    @property
    def pid(self) -> int:
        """The id of the command's process, which is also that of its process group."""
        return self._leader.pid

    def read(self, timeout: float) -> bytes:
        """Return some output, or nothing once `timeout` has passed."""
        if not self._open:
            time.sleep(min(timeout, 0.002))
        elif select.select([self._output], [], [], timeout)[0]:
            if time.monotonic() > self._last_large_read + _NO_PAUSE_SECONDS:
                time.sleep(min(timeout, _PAUSE_SECONDS))
            chunk = os.read(self._output, 1 << 16)
            if len(chunk) >= _LARGE_READ_BYTES:
                self._last_large_read = time.monotonic()
            self._open = bool(chunk)
            return chunk
        return b""

    def poll(self) -> int | None:
        """Return the command's exit code, if it has ended."""
        return self._leader.poll()

    def alive(self) -> bool:
        """Return whether any of its processes still runs."""
        if THIS_HOST == "linux" and not self._tree:  # Most steps leave nothing running.
            pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
            if not any(in_session(self.pid, pids)):
                return False
        return self._find_tree().alive()

    def signal(self, number: int) -> None:
        """Send a signal to all of its processes."""
        self._find_tree().signal(number)

    def include_daemons(self) -> None:
        """Count the processes that left its session, except Bazel's server."""
        self._find_tree().include_daemons()

    def infrastructure_error(self) -> str:
        """Return nothing, since the host cannot die under tfci."""
        return ""

    def close(self) -> None:
        """Close the pipe of its output, unless a service that it started may still write there."""
        if self._open and (not select.select([self._output], [], [], 0)[0] or self.read(0)):
            # The service would die of a closed pipe, so a reader stays for as long as it lives.
            reader = ["sh", "-c", "exec 3<&0; cat <&3 >/dev/null 2>&1 &"]
            subprocess.run(reader, stdin=self._output, cwd="/", start_new_session=True, check=False)
        os.close(self._output)

    def _find_tree(self) -> "ProcessTree":
        from tfci.engine.process_tree import ProcessTree

        self._tree = self._tree or ProcessTree(self.pid, self._marker)
        return self._tree
