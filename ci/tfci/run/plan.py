"""A plan is a value: `tfci plan` prints it, and the runner executes it."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from tfci.config.settings import Settings
from tfci.secrets import Secrets

Where = Literal["host", "container"]


class Action(Protocol):
    """Work that tfci does itself."""

    def describe(self) -> str: ...

    def perform(self) -> AbstractContextManager[None]:
        """Entering does the work, or raises a TfciError. The context lasts until the job ends."""


class Step(NamedTuple):
    name: str
    directory: Path
    where: Where = "host"
    argv: tuple[str, ...] | None = None
    action: Action | None = None
    verb: str = ""  # Bazel's, if the command is Bazel.
    events: Path | None = None  # Where `argv` has Bazel write its build events.
    junit: tuple[str, ...] = ()  # Globs, from the checkout's root.
    timeout: float | None = None
    allow_all_skipped: bool = False
    always: bool = False


class Plan(NamedTuple):
    job: str
    settings: Settings
    steps: tuple[Step, ...]

    def secrets(self) -> Secrets:
        commands = (" ".join(step.argv or ()) for step in self.steps)
        return self.settings.secrets(commands)
