"""Makes a step's environment with uv, and reuses it until its inputs change."""

import fcntl
import hashlib
import os
import re
import shlex
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

import msgspec

from tfci.engine.context import RunContext
from tfci.engine.process import Command, ProcessResult, Where
from tfci.errors import InfrastructureError, TfciError
from tfci.python import build_record, uv
from tfci.python.build_record import BuildRecord, BuildWatch, Checkout
from tfci.python.interpreter import Interpreter, find_interpreter
from tfci.python.local_sources import local_sources
from tfci.python.plan import INSTALL_FAILED, Install
from tfci.settings.model import names_mentioned_in
from tfci.util import signals
from tfci.util.files import atomic_write_bytes, read_text
from tfci.util.locks import try_lock, wait_for_lock
from tfci.util.plurals import name_some

_BUILD_VARIABLE = re.compile(
    r"CC|CXX|FC|(C|CPP|CXX|F|LD|RUST|ARCH)FLAGS|(UV|CMAKE|SKBUILD|SETUPTOOLS|CARGO|CUDA)_\w+"
)
_NOT_BUILD_VARIABLE = re.compile(
    r"CUDA_VISIBLE_DEVICES|TFCI_OUTPUT_DIR|UV_CACHE_DIR|\w+_(PASSWORD|TOKEN|USERNAME)"
)
_KEPT_SECONDS = 30 * 24 * 3600


class Python(NamedTuple):
    """The Python that a step runs."""

    executable: str
    variables: Mapping[str, str]  # They put its environment first on PATH.
    interpreter: Interpreter  # The one that the environment was made from.
    build_inputs: frozenset[str] = frozenset()  # The checkout's files that went into it.


class InstallError(TfciError):
    """A command of the installation did not pass."""

    def __init__(self, command: Sequence[str], process: ProcessResult) -> None:
        outage = process.error or uv.OUTAGE.search(process.output)
        if process.timed_out_after:
            problem = f"the installation timed out after {process.timed_out_after:g} s"
        else:
            problem = str(process.error or f"{INSTALL_FAILED}: {_cause(process.output)}")
        super().__init__(problem)
        self.command = shlex.join(command)
        self.process = process._replace(
            error=(InfrastructureError if outage else TfciError)(problem), timed_out_after=None
        )
        self.exit_code = InfrastructureError.exit_code if outage else TfciError.exit_code


@contextmanager
def open_python(
    context: RunContext, install: Install | None, where: Where, timeout: float | None = None
) -> Iterator[Python]:
    """Yield a step's Python, after installing what it needs. No other run changes it meanwhile.

    Do not nest these blocks: the inner one could wait for a run that waits for the outer one.
    """
    interpreter = find_interpreter(context, where)
    if not install:
        yield Python(interpreter.executable, {}, interpreter)
        return
    with ExitStack() as stack:
        try:
            python = _Environment(context, install, where, interpreter, timeout).open(stack)
        except OSError as error:
            raise InfrastructureError(f"cannot make the Python environment: {error}") from None
        yield python


class _Environment:
    """The folder for one interpreter, one `install` and one set of build variables."""

    def __init__(
        self,
        context: RunContext,
        install: Install,
        where: Where,
        interpreter: Interpreter,
        timeout: float | None,
    ) -> None:
        self._context, self._install, self._interpreter = context, install, interpreter
        self._settings = settings = context.settings
        self._command = Command((), settings.root, where, timeout)
        uv.require_files(settings.root, install)
        self._files = uv.files_read(settings.root, install)
        self._parent = settings.scratch_dir / "python"
        self._folder = self._parent / self._key()
        self._venv = self._folder / "venv"
        path = os.pathsep.join(filter(None, [str(self._venv / "bin"), interpreter.path]))
        self._variables = {"PATH": path, "VIRTUAL_ENV": str(self._venv)}

    def open(self, stack: ExitStack) -> Python:
        """Bring the environment up to date, and lock it against changes until `stack` closes."""
        self._settings.scratch_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._parent.mkdir(exist_ok=True)

        def lock_file(name: str) -> int:
            return stack.enter_context((self._parent / name).open("ab")).fileno()

        in_use = lock_file(f"{self._folder.name}.lock")
        # Extensions lie in the checkout, where another environment's build would replace them.
        minor = "".join(self._interpreter.version.split(".")[:2])
        for_version, for_any = lock_file(f"cpython-{minor}.lock"), lock_file("any-python.lock")
        with (self._parent / "build.lock").open("ab") as building:
            self._wait_for(building.fileno(), "another run is installing Python packages")
            record = self._stored_record()
            if not record or not self._is_current(record):
                self._wait_for(in_use, "another run is using the Python environment")
                for lock in (for_version, for_any) if self._install.projects else ():
                    self._wait_for(lock, "another run is using the extensions in the checkout")
                    fcntl.flock(lock, fcntl.LOCK_UN)  # Nobody can take it without `building`.
                self._remove_unused_environments()
                record = self._make(record)
            os.utime(in_use)
            fcntl.flock(in_use, fcntl.LOCK_SH)
            for name in record.extensions:
                fcntl.flock(for_version if ".cpython-" in name else for_any, fcntl.LOCK_SH)
        executable = str(self._venv / "bin/python")
        return Python(executable, self._variables, self._interpreter, frozenset(record.inputs))

    def _key(self) -> str:
        settings, interpreter = self._settings, self._interpreter
        scripts = (name for name in self._files if not name.endswith((".lock", "pyproject.toml")))
        text = "\n".join(read_text(settings.root / name) for name in scripts)
        environment = settings.environment
        names = names_mentioned_in(text, environment)
        names.update(filter(_BUILD_VARIABLE.fullmatch, environment))
        variables = sorted(
            (name, environment[name]) for name in names if not _NOT_BUILD_VARIABLE.fullmatch(name)
        )
        image = self._context.image if self._command.where == "container" else None
        place = (image.id, settings.values["TFCI_DOCKER_ARGS"]) if image else ()
        install = self._install._replace(where="")
        key = (interpreter.executable, interpreter.build, install, variables, place)
        return hashlib.sha256(ascii(key).encode()).hexdigest()[:12]

    def _wait_for(self, lock: int, reason: str) -> None:
        with signals.allowed():
            wait_for_lock(lock, lambda: self._context.log.say(f"Waiting, because {reason}."))

    def _stored_record(self) -> BuildRecord | None:
        with suppress(OSError, msgspec.DecodeError):
            if os.path.lexists(self._venv / "bin/python"):
                stored = (self._folder / "record.json").read_bytes()
                return msgspec.json.decode(stored, type=BuildRecord)
        self._context.log.say(f"Making an environment from {self._interpreter}.")
        return None

    def _is_current(self, record: BuildRecord) -> bool:
        """Return whether the environment can be reused, and say so or say why not."""
        checkout = Checkout(self._settings)
        changed = build_record.changed_inputs(record, checkout)
        changed = changed or build_record.changed_outputs(record, checkout)
        self._context.log.say(
            f"Making the environment again, because {name_some(changed)} changed."
            if changed
            else f"Reusing the environment {self._venv}."
        )
        return not changed

    def _remove_unused_environments(self) -> None:
        for file in self._parent.glob("*.lock"):
            with file.open("ab") as lock:
                if time.time() - file.stat().st_mtime > _KEPT_SECONDS and try_lock(lock.fileno()):
                    shutil.rmtree(file.with_suffix(""), ignore_errors=True)

    def _make(self, earlier: BuildRecord | None) -> BuildRecord:
        """Install into a new folder, so that a package that is no longer required is gone."""
        if earlier:
            build_record.remove_outdated_extensions(earlier, Checkout(self._settings))
        (self._folder / "record.json").unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            shutil.rmtree(self._folder)
        program = uv.find_uv(self._context, self._command.where, self._parent)
        watch = BuildWatch(self._settings, self._folder, self._interpreter.python_path)
        variables = {**self._variables, **watch.variables, "UV_PYTHON_DOWNLOADS": "never"}
        variables |= {"UV_PYTHON": str(self._venv), "UV_PROJECT_ENVIRONMENT": str(self._venv)}
        if self._command.where == "container":
            variables["UV_CACHE_DIR"] = str(self._parent / "cache")  # It outlives the container.
            for path in (self._parent, self._folder, self._folder / "build.log"):
                path.chmod(0o777)  # The container's user may not be the caller.
        create = [
            "venv",
            "--quiet",
            "--no-project",
            "--no-config",
            "--python",
            self._interpreter.executable,
        ]
        commands = uv.install_commands(self._settings.root, self._install, self._folder)
        for arguments in ([*create, str(self._venv)], *commands):
            self._context.log.say(f"+ {shlex.join(['uv', *arguments])}")
            command = self._command._replace(argv=(program, *arguments), variables=variables)
            process = self._context.run(command)
            signals.raise_if_received()
            if process.exit_code != 0 or process.timed_out_after:
                raise InstallError(["uv", *arguments], process)
        sources = local_sources(self._settings.root, self._venv, self._install, self._files)
        record = watch.finish(self._files, sources)
        if job := self._context.job:  # Otherwise the run would take them for the user's edits.
            root = self._settings.root.resolve()
            job.code.accept_rewritten(root / name for name in watch.rewritten)
            job.code.accept_built([root / name for name in watch.regenerated])
        atomic_write_bytes(self._folder / "record.json", msgspec.json.encode(record))
        return record


def _cause(output: str) -> str:
    """Return the line of uv's output that says what went wrong."""
    found = re.search(r"(?m)^\s*(?:error:|\N{MULTIPLICATION SIGN}) *(.*)", output)
    return found[1].strip().rstrip(":") if found else "see uv's output"
