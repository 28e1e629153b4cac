"""One container for each checkout, image and set of options, reused while those hold."""

import fcntl
import hashlib
import os
import re
import shutil
import tarfile
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from tfci.errors import InfrastructureError, UsageError
from tfci.results.result import Image
from tfci.run.containers.pulling import describe
from tfci.run.containers.spec import ContainerSpec
from tfci.run.session import Session
from tfci.secrets import Secrets
from tfci.tools.docker.engine import Engine
from tfci.tools.docker.execution import STDOUT, Execution

_LABEL = "tfci.checkout"
_PREFIX = "tfci-"
_SCRIPT = Path(__file__).with_name("inside.sh").read_text(encoding="utf-8")


class Container:
    def __init__(self, session: Session, spec: ContainerSpec) -> None:
        self.engine = session.engine
        self._session = session
        self._settings = settings = session.settings
        self._spec = spec
        self._caller = f"{os.getuid()}:{os.getgid()}"
        self._runs_as = ""
        self._run_args, lifted = _lift_environment(spec.run_args, settings.environment)
        self.environment = {
            **{name: settings.environment[name] for name in (*settings.values, "TFCI")},
            **lifted,
        }

        if session.image is None:  # It was built, not pulled.
            session.image = Image(reference=spec.image)
        if settings.on("TFCI_DOCKER_REBUILD_ENABLE"):
            if not (built := self.engine.image(spec.image)):
                raise InfrastructureError(f"the build left no image {spec.image}.", "Pass --load.")
            describe(session.image, built, "built")
        self._image = session.image.id

        for mount in spec.mounts:
            mount.mkdir(
                mode=0o700 if mount == settings.scratch_dir else 0o777, parents=True, exist_ok=True
            )
        # A folder that was deleted and made again is another folder to a mount.
        mounts = [(str(mount), mount.stat().st_ino) for mount in spec.mounts]
        key = repr((self._image, self._run_args, spec.user or self._caller, mounts, _SCRIPT))
        folder = re.sub(r"[^\w.-]+", "-", settings.root.name, flags=re.ASCII)[:40]
        self.name = f"{_PREFIX}{folder}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"

    def ensure(self) -> None:
        with (self._settings.scratch_dir / "container.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            state = self.engine.container(self.name)
            reused = bool(state and state["State"]["Status"] == "running")
            self._runs_as = (state if state and reused else self._create())["Config"]["User"]
        self._session.log.say(f"{'Reusing' if reused else 'Started'} the container {self.name}.")

    def script(self, *arguments: str) -> list[str]:
        return ["sh", "-c", _SCRIPT, "tfci", *arguments]

    def ask(self, *arguments: str, output: IO[bytes] | None = None, name: str = "") -> str:
        """Runs a function of inside.sh as root. What it prints goes to `output` or is returned."""
        said: list[bytes] = []
        with self.engine.doing(f"run a command in {self.name}"):
            command = Execution.create(
                self.engine, name or self.name, self.script(*arguments), user="0"
            )
            for stream, data in command.start():
                if stream == STDOUT:
                    (output.write if output else said.append)(data)
        return os.fsdecode(b"".join(said))

    def restore_ownership(self) -> None:
        if self._runs_as != self._caller:
            state = self.engine.container(self.name)
            if not (state and state["State"]["Running"]):
                self.ensure()
            user = self._runs_as.partition(":")[0] or "0"
            self.ask("restore", user, str(self._settings.scratch_dir), *map(str, self._spec.mounts))

    def fetch(self, paths: Collection[Path], folder: Path) -> None:
        """Copies those of the container's files that exist to the same paths under `folder`."""
        with (
            tempfile.NamedTemporaryFile(dir=self._settings.scratch_dir) as listing,
            tempfile.TemporaryFile() as archive,
        ):
            listing.write(b"".join(os.fsencode(path) + b"\n" for path in paths))
            listing.flush()
            self.ask("pack", listing.name, output=archive)
            archive.seek(0)
            with suppress(tarfile.ReadError), tarfile.open(fileobj=archive) as files:
                for member in files:
                    if Path("/", member.name) in paths and (source := files.extractfile(member)):
                        target = folder / member.name.lstrip("/")
                        target.parent.mkdir(parents=True, exist_ok=True)
                        with target.open("wb") as copy:
                            shutil.copyfileobj(source, copy)

    def _create(self) -> dict[str, Any]:
        """It takes its name last, so that a half-made container is never reused."""
        settings, draft = self._settings, f"{self.name}-starting"
        for stale in (self.name, draft):
            self.engine.remove(stale)
        user = self._spec.user or self._caller
        arguments = ["--user", user, "--init", *self._run_args]
        for mount in self._spec.mounts:
            path = str(mount).replace('"', '""')
            arguments += ["--mount", f'type=bind,"source={path}","target={path}"']
        arguments += ["--name", draft, "--label", f"{_LABEL}={settings.root}"]
        arguments += ["--workdir", str(settings.root), "--interactive", "--entrypoint", "sh"]
        try:
            self.engine.create(
                [*arguments, self._image], settings.root, settings.origin("TFCI_DOCKER_ARGS")
            )
            with self.engine.doing("start the container"):
                state = dict(self.engine.api.inspect_container(draft))
                self._refuse_secrets(state["Config"]["Env"] or [])
                self.engine.api.start(draft)
                mounts = [mount["Destination"] for mount in state["Mounts"]]
                said = self.ask("prepare", state["Config"]["User"], *mounts, name=draft)
                if "ready" not in said:
                    problem = f"the container cannot run a command: {said.strip()}"
                    raise InfrastructureError(problem, "The image needs a POSIX sh.")
                self.engine.api.rename(draft, self.name)
        except BaseException:
            self.engine.remove(draft)
            raise
        return state

    def _refuse_secrets(self, variables: Sequence[str]) -> None:
        own = (self.engine.api.inspect_image(self._image)["Config"] or {}).get("Env") or []
        for variable in set(variables) - set(own):
            name, _, value = variable.partition("=")
            # The client adds the proxies of its config.json to every container by itself.
            if (
                not name.upper().endswith("_PROXY")
                and Secrets.among([(name, value)]).mask(value) != value
            ):
                raise UsageError(
                    f"--env-file would put the secret {name} in `docker inspect`.",
                    f"Export it, and pass `-e {name}`: tfci gives that to each step instead.",
                    self._settings.origin("TFCI_DOCKER_ARGS"),
                )


def remove_containers(engine: Engine, checkout: Path | None) -> Iterator[str]:
    """A container of an image committed from one of ours has the label, but not the name."""
    with engine.doing("list containers"):
        label = f"{_LABEL}={checkout}" if checkout else _LABEL
        found = engine.api.containers(all=True, filters={"label": label})
    for container in found:
        if (name := container["Names"][0].lstrip("/")).startswith(_PREFIX):
            engine.remove(container["Id"])
            yield name


def _lift_environment(
    run_args: Sequence[str], environment: dict[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Takes out each `-e`, which would be frozen at creation and shown by `docker inspect`."""
    kept, lifted = [], {}
    words = iter(run_args)
    for word in words:
        if flag := re.fullmatch(r"(?:--env=|-e=?)(\w.*)|-e|--env", word, re.DOTALL):
            name, equals, value = (flag[1] or next(words, "")).partition("=")
            if equals or name in environment:
                lifted[name] = value if equals else environment[name]
        else:
            kept.append(word)
    return kept, lifted
