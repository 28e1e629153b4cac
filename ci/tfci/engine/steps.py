"""What every kind of step can do, and the two simplest kinds: a command and an action."""

import shlex
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import ClassVar, Literal, Protocol

import click
import msgspec

from tfci.engine import verdict
from tfci.engine.actions import Export, Overlay
from tfci.engine.context import RunContext
from tfci.engine.narrowing import Narrowing
from tfci.engine.process import Command, ProcessResult, Where
from tfci.engine.verdict import StepCases, StepVerdict
from tfci.errors import InfrastructureError, TfciError
from tfci.junit.merge import Merger
from tfci.model.cases import Case, CaseName
from tfci.model.invocation import Invocation
from tfci.model.result import StepResult
from tfci.model.scope import RunMode
from tfci.util import signals
from tfci.util.files import atomic_write_bytes

# Why a step failed: only its tests, its build, its arguments, or a target that does not exist.
FailureKind = Literal["tests", "build", "arguments", "missing_target", "unknown"]


class Execution:
    """A step that has run. A kind of step that learns more than an exit code extends this."""

    def __init__(self, process: ProcessResult, command: str = "") -> None:
        self.process = process
        self.command = command  # As it ran, or empty for an action.

    def add_cases(self, merger: Merger) -> None:
        """Add the cases that are not in the step's declared JUnit files."""

    def is_test_failure(self, case: Case) -> bool:
        """Return whether a red case is a test that failed, which a quarantine may cover."""
        return case.outcome == "failure"

    def quarantine_refusal(self, case: Case) -> str:
        """Return why a quarantined failure must count all the same, or nothing."""
        return ""

    def test_to_rerun(self, case: Case) -> str:
        """Return the value of `tfci run --test` that reruns one failure, if there is one."""
        return ""

    def files_of(self, case: Case) -> list[str]:
        """Return the files in the output folder that belong to a red case, as it is added."""
        return []

    def judge(self, cases: StepCases) -> StepVerdict:
        """Return the step's verdict."""
        return verdict.judge(self.process, cases)

    def add_details(self, result: StepResult) -> StepResult:
        """Return the step's entry in `result.json`, with what only this kind of step knows."""
        return result

    def invocations(self, outcome: StepVerdict) -> Sequence[Invocation]:
        """Return its entries for the "Bazel Invocations" report."""
        return ()


class Step(msgspec.Struct, frozen=True, kw_only=True):
    """One step of a plan. Each kind of step is a subclass."""

    allows_quarantine: ClassVar[bool] = True
    needs_preparation: ClassVar[bool] = True  # The host's set-up and the check of the GPUs.

    name: str
    directory: Path
    where: Where = "host"
    junit: tuple[str, ...] = ()  # Globs, from the checkout's root.
    timeout: float | None = None
    allow_all_skipped: bool = False
    always: bool = False
    auxiliary: bool = False  # It only serves other steps, and is left out if they all are.
    output_file: Path | None = None  # Gets the start and end of its output, for a later step.

    @property
    def argv(self) -> tuple[str, ...] | None:
        """The command, or None if tfci performs the step itself."""
        return None

    @property
    def runs_tests(self) -> bool:
        """Whether the step is there for its cases, and so must report at least one."""
        return bool(self.junit)

    @property
    def takes_targets(self) -> bool:
        """Whether it can be limited to some targets, and so be split into shards."""
        return False

    def describe(self) -> str:
        """Return what `tfci plan` and the log show."""
        return shlex.join(self.argv or ())

    def fingerprint(self) -> object:
        """Return all that this step's result depends on, apart from the code and the settings."""
        limits = (self.timeout, self.allow_all_skipped, self.always)
        return self.name, self.where, str(self.directory), self.junit, limits, self.describe()

    def input_words(self) -> Sequence[str]:
        """Return the words that may name files which this step reads."""
        return self.argv or ()

    def narrow(self, narrowing: Narrowing) -> "Step | None":
        """Return the step limited to the change and the shard, or None if nothing is left."""
        return self

    def execute(self, context: RunContext) -> Execution:
        """Run the step."""
        raise NotImplementedError

    def rerun_command(self, case: Case) -> str:
        """Return a shell command that reruns one failure in `directory`, if there is one."""
        return ""

    def failure_kind(self, exit_code: int | None, reason: str = "") -> FailureKind:
        """Return why the step failed, if its own exit code and its verdict's reason tell."""
        return "unknown"

    def only_targets(self, labels: Sequence[str]) -> "Step":
        """Return the step for just these targets, if it `takes_targets`."""
        return self

    @property
    def runs_cases_alone(self) -> bool:
        """Whether `only_cases` took out other cases that run in the same process."""
        return False

    def only_cases(self, cases: Collection[CaseName]) -> "Step":
        """Return the step for just these cases, or for more if it must."""
        return self

    def in_mode(self, mode: RunMode) -> "Step":
        """Return the step with the options that `mode` calls for."""
        return self

    def command_for(self, argv: Sequence[str]) -> Command:
        """Return a command that runs where this step does, with its deadline."""
        return Command(tuple(argv), self.directory, self.where, self.timeout)


class CommandStep(Step, frozen=True, kw_only=True):
    """Runs a program."""

    words: tuple[str, ...]

    @property
    def argv(self) -> tuple[str, ...]:
        """The program and its arguments."""
        return self.words

    def execute(self, context: RunContext) -> Execution:
        """Run the program once."""
        return Execution(context.run(self.command_for(self.words)), self.describe())


class Action(Protocol):
    """Work that tfci does itself."""

    def describe(self) -> str:
        """Return what `tfci plan` and the log show."""

    def perform(self, context: RunContext) -> None:
        """Do the work, or raise a TfciError. Checks go into `context.cases`."""


class ActionStep(Step, frozen=True, kw_only=True):
    """Performs an action."""

    allows_quarantine = False

    action: Action

    def describe(self) -> str:
        """Return the action's own description."""
        return self.action.describe()

    def input_words(self) -> Sequence[str]:
        """Return an overlay's glob, or the values that are exported."""
        if isinstance(self.action, Overlay):
            return [self.action.pattern]
        return list(self.action.variables.values()) if isinstance(self.action, Export) else ()

    def execute(self, context: RunContext) -> Execution:
        """Perform the action."""
        return perform(self.action, context)


def perform(action: Action, context: RunContext) -> Execution:
    """Perform an action, which a signal may interrupt, and turn its error into a result."""
    try:
        with signals.allowed():
            action.perform(context)
    except signals.Interrupted:
        context.log.end_command()
        return Execution(ProcessResult(None, interrupted_by=signals.received[0]))
    except TfciError as error:
        return Execution(ProcessResult(None, error=error))
    except OSError as error:
        return Execution(ProcessResult(None, error=InfrastructureError(str(error))))
    return Execution(ProcessResult(0))


def execute(step: Step, context: RunContext) -> Execution:
    """Announce a step in the log, and run it."""
    context.log.say(f"{click.style(f'==> {step.name}', bold=True)}\n+ {step.describe()}")
    execution = step.execute(context)
    if step.output_file:
        atomic_write_bytes(step.output_file, execution.process.output.encode())
    return execution


def execute_or_raise(steps: Iterable[Step], context: RunContext) -> None:
    """Run steps outside a job, with no reports. The first that does not pass raises its error."""
    for step in steps:
        execution = execute(step, context)
        signals.raise_if_received()
        if not (outcome := execution.judge(StepCases())).passed:
            error = execution.process.error or TfciError(f"{step.name}: {outcome.reason}")
            error.exit_code = outcome.exit_code
            raise error
