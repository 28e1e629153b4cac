"""Starts and stops the local cluster. `rbe_cluster.sh` calls it."""

import fcntl
import json
import os
import shutil
import signal
import socket
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from postgres import Argv, Postgres

HERE = Path(__file__).parent
USAGE, INFRASTRUCTURE = 2, 75
PATIENCE = 120
MOST_WORKERS = 64


class ClusterError(Exception):
    """What went wrong with the cure, and the exit code."""


class Cluster:
    def __init__(self) -> None:
        self.port = _number("RBE_CLUSTER_PORT", 8980, range(1, 65536))
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        folder = os.environ.get("RBE_CLUSTER_DIR") or cache / "tfci"
        # A folder of its own inside the one that was named, since `stop` deletes it.
        self.state = Path(folder).resolve() / f"rbe-{self.port}"
        self.address = f"127.0.0.1:{self.port}"

    def start(self, toolchain: Path) -> int:
        workers = _number("RBE_CLUSTER_WORKERS", 2, range(MOST_WORKERS + 1))
        self.stop()
        if self._listening():
            cure = "Stop it, or set RBE_CLUSTER_PORT to another port."
            raise ClusterError(f"something else listens on {self.address}. {cure}", USAGE)
        self.state.mkdir(mode=0o700)
        try:
            self._start(toolchain, workers)
        except BaseException:
            self.stop()
            raise
        return self.status()

    def stop(self) -> int:
        found = self._processes()
        postgres = found.pop("postgres", None)
        doomed = set(found.values())
        for process in psutil.process_iter():  # Actions outlive a worker that was killed.
            with suppress(psutil.Error):
                if Path(process.cwd()).is_relative_to(self.state / "work"):
                    doomed |= {process, *process.children(recursive=True)}
        for process in doomed:
            with suppress(psutil.Error):
                process.kill()
        if postgres:
            postgres.send_signal(signal.SIGQUIT)  # At once, yet it frees its shared memory.
            doomed.add(postgres)
        self._wait("stopping", lambda: not any(map(_runs, doomed)))
        if (link := self.state / "postgres").is_symlink():
            shutil.rmtree(link.resolve(), ignore_errors=True)
        shutil.rmtree(self.state, ignore_errors=True)
        return 0

    def status(self) -> int:
        found = self._processes()
        if not found:
            print(f"No cluster runs on {self.address}.")
            return 1
        workers = sum(name.startswith("worker") for name in found)
        whole = {"postgres", "server"} <= found.keys()
        how = "runs" if whole else "has lost its server or its database"
        print(f"The cluster {how} on grpc://{self.address}, with {workers} worker(s).")
        for record in sorted(self.state.glob("*.pid")):
            process = found.get(record.stem)
            how = f"pid {process.pid}" if process else "dead"
            print(f"  {record.stem:10}{how:13}{record.with_suffix('.log')}")
        return 0 if whole else 1

    def _start(self, toolchain: Path, workers: int) -> None:
        # Not among the state: a socket's path must be short, and `nobody` must reach it.
        folder = Path(tempfile.mkdtemp(prefix="tfci-rbe-", dir="/tmp"))
        (self.state / "postgres").symlink_to(folder)
        postgres = Postgres(toolchain, folder)
        self._run("postgres", postgres.initialise, **postgres.options)
        self._spawn("postgres", postgres.serve, **postgres.options)
        self._wait("postgres", postgres.ready)

        python: Argv = [toolchain / "bin/python", "-I"]
        buildgrid: Argv = [*python, toolchain / "bin/bgd"]
        self._run("server", [*buildgrid, "migrate", "apply", postgres.url])
        values = {"address": self.address, "database": postgres.url, "files": self.state / "cache"}
        quoted = {key: json.dumps(str(value), ensure_ascii=False) for key, value in values.items()}
        template = string.Template((HERE / "buildgrid.yml.in").read_text(encoding="utf-8"))
        (self.state / "server.yml").write_text(template.substitute(quoted), encoding="utf-8")
        self._spawn("server", [*buildgrid, "server", "start", self.state / "server.yml"])

        names = [f"worker-{number}" for number in range(1, workers + 1)]
        for name in names:
            self._spawn(
                name, [*python, HERE / "worker.py", self.address, self.state / "work" / name]
            )
        self._wait("server", self._listening)
        for name in names:
            self._wait(name, (self.state / "work" / name).exists)

    def _spawn(self, name: str, argv: Argv, **options: Any) -> psutil.Popen:
        with (self.state / f"{name}.log").open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            options = {"cwd": self.state, **streams, **options}
            process = psutil.Popen(argv, start_new_session=True, **options)
        (self.state / f"{name}.pid").write_text(f"{process.pid}\n")
        return process

    def _run(self, name: str, argv: Argv, **options: Any) -> None:
        if self._spawn(name, argv, **options).wait():
            raise self._failure(name, "could not be set up")

    def _processes(self) -> dict[str, psutil.Process]:
        """Those that run. A pid that was given to another process since is not ours."""
        found = {}
        homes = (self.state, (self.state / "postgres").resolve())
        for record in self.state.glob("*.pid"):
            with suppress(psutil.Error, ValueError):
                process = psutil.Process(int(record.read_text()))
                if _runs(process) and any(map(Path(process.cwd()).is_relative_to, homes)):
                    found[record.stem] = process
        return found

    def _listening(self) -> bool:
        with socket.socket() as link:
            return link.connect_ex(("127.0.0.1", self.port)) == 0

    def _wait(self, name: str, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not ready():
            if (self.state / f"{name}.pid").exists() and name not in self._processes():
                raise self._failure(name, "ended as it started")
            if time.monotonic() > deadline:
                raise self._failure(name, f"took over {PATIENCE} s")
            time.sleep(0.05)

    def _failure(self, name: str, how: str) -> ClusterError:
        log = self.state / f"{name}.log"
        said = log.read_text(errors="replace").splitlines()[-15:] if log.exists() else []
        return ClusterError("\n".join([f"{name} {how}.", *said]), INFRASTRUCTURE)


def _number(name: str, default: int, allowed: range) -> int:
    text = os.environ.get(name) or str(default)
    if not text.isdecimal() or int(text) not in allowed:
        cure = f"Use a whole number from {allowed[0]} to {allowed[-1]}."
        raise ClusterError(f"{name} is '{text}'. {cure}", USAGE)
    return int(text)


def _runs(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def main(command: str, toolchain: str) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        cluster = Cluster()
        cluster.state.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{cluster.state}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if command == "start":
                return cluster.start(Path(toolchain))
            return cluster.stop() if command == "stop" else cluster.status()
    except ClusterError as error:
        print(f"error: {error.args[0]}", file=sys.stderr)
        return int(error.args[1])
    except OSError as error:
        print(f"error: cannot {command} the cluster: {error}", file=sys.stderr)
        return INFRASTRUCTURE
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
