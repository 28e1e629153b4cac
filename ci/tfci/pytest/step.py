"""The `pytest` kind of step."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tfci.config.schema import jobs as schema
from tfci.engine import shards
from tfci.engine.context import RunContext
from tfci.engine.narrowing import Narrowing
from tfci.engine.planner import Planner
from tfci.engine.process import Command
from tfci.engine.steps import Execution, FailureKind, Step
from tfci.errors import InfrastructureError, UsageError
from tfci.model.cases import CaseName
from tfci.model.node_ids import case_name
from tfci.model.scope import RunMode, Shard
from tfci.pytest import injection
from tfci.pytest.attempts import Attempts, Launch
from tfci.pytest.events import Session
from tfci.pytest.execution import NO_SUCH_TEST, PytestExecution
from tfci.pytest.selection.run import Selector, SelectorRun
from tfci.python.plan import Install, plan_install
from tfci.python.step import execute_with_python
from tfci.util.plurals import plural

if TYPE_CHECKING:
    from tfci.python.environment import Python

_NOT_INSTALLED = re.compile(r"No module named '?pytest\b(?!_)")


class RequestedTests:
    """Node ids that the user named, which some `pytest` step of the job must have."""

    def __init__(self, node_ids: Sequence[str], steps: int) -> None:
        self.unseen = {case_name(node_id).qualified: node_id for node_id in node_ids}
        self.names = tuple(self.unseen)
        self.steps_left = steps


class PytestStep(Step, frozen=True, kw_only=True):
    """Runs pytest, and takes its cases from tfci's plugin."""

    arguments: tuple[str, ...]
    install: Install | None
    selector: Selector
    shard: Shard | None = None
    durations: Mapping[str, float] = {}
    failed_before: tuple[str, ...] = ()  # Only these run. Each is a `classname.name`.
    requested: RequestedTests | None = None
    allow_retries: bool = True

    @property
    def argv(self) -> tuple[str, ...]:
        """The command, with `python` for the interpreter that is found when the step runs."""
        return ("python", "-m", "pytest", *self.arguments)

    @property
    def runs_tests(self) -> bool:
        """Always."""
        return True

    @property
    def takes_targets(self) -> bool:
        """Always, since the plugin can choose any of the tests."""
        return True

    @property
    def runs_cases_alone(self) -> bool:
        """Whether only the tests that failed before run."""
        return bool(self.failed_before)

    def describe(self) -> str:
        """Return the command, what is installed for it, and which of its tests run."""
        facts = [f"after installing {self.install.describe()}"] if self.install else []
        if names := self._names:
            more = f" and {len(names) - 10:,} more" if names[10:] else ""
            facts.append(f"only {', '.join(map(shlex.quote, names[:10]))}{more}")
        if self.shard:
            facts.append(f"shard {self.shard} of the tests")
        if self.selector.changes:
            facts.append("only what the change can affect, as `tfci affected` shows")
        return "  # ".join(filter(None, [super().describe(), "; ".join(facts)]))

    def input_words(self) -> Sequence[str]:
        """Return the arguments, and the files that the installation reads."""
        return [*self.argv, *(self.install.input_words() if self.install else ())]

    def narrow(self, narrowing: Narrowing) -> "PytestStep":
        """Return the step with its shard and its change. The tests are chosen when it runs."""
        shard, step = narrowing.scope.shard, self
        if shard and shard.total > 1:
            durations = shards.read_durations(narrowing.settings, tests=True)
            step = replace(step, shard=shard, durations=durations)
        return replace(step, selector=self.selector.narrow(narrowing))

    def execute(self, context: RunContext) -> Execution:
        """Run pytest once, in the step's Python."""
        return execute_with_python(context, self, self.install, lambda py: self._run(context, py))

    def failure_kind(self, exit_code: int | None, reason: str = "") -> FailureKind:
        """Return whether a requested test does not exist."""
        return "missing_target" if reason.startswith(NO_SUCH_TEST) else "unknown"

    def only_cases(self, cases: Collection[CaseName]) -> Step:
        """Return the step for just these cases, or for all if the step itself failed."""
        if any(not case.classname and case.name == self.name for case in cases):
            return self
        return replace(self, failed_before=tuple(sorted({case.qualified for case in cases})))

    def in_mode(self, mode: RunMode) -> Step:
        """Return the step with retries counted as failures, if `mode` calls for that."""
        return replace(self, allow_retries=mode.retry_tests)

    def plugin_settings(self) -> dict[str, object]:
        """Return the plugin's settings for a run that neither selects nor records."""
        return {
            "names": self._names,
            "similar_names": not self.requested,
            "shard": self.shard,
            "durations": self.durations,
            **dict.fromkeys(("selection", "record", "announce", "stop", "only")),
        }

    def pytest_command(self, python: "Python", folder: Path) -> Command:
        """Return the command that runs pytest with the plugin. `folder` is the step's."""
        argv = (python.executable, "-m", "pytest", "-p", injection.MODULE, *self.arguments)
        variables = injection.plugin_variables(folder, python.interpreter.python_path)
        return self.command_for(argv)._replace(variables=variables)

    @property
    def _names(self) -> tuple[str, ...]:
        return self.requested.names if self.requested else self.failed_before

    def _run(self, context: RunContext, python: "Python") -> Execution:
        launch = Launch(
            lambda folder: self.pytest_command(python, folder),
            self.plugin_settings(),
            keeps_skipped_files=not self.shard or self.shard.number == 1,
            allow_retries=self.allow_retries,
        )
        attempts = Attempts(context, self.name, launch)
        try:
            last = attempts.run(SelectorRun(self.selector, self, context, python))
            process, session, cases, _ = last
            execution = PytestExecution(process, self.describe(), session, list(cases.items()))
            if self.shard and not self.allow_all_skipped and execution.only_skipped:
                execution.may_skip_all = attempts.another_shard_has_a_test(last)
        except OSError as error:
            raise InfrastructureError(f"cannot use the pytest plugin's files: {error}") from None
        if not session.suite and process.exit_code and _NOT_INSTALLED.search(process.output):
            hint = "Install it there, or give the step an `install` key."
            raise UsageError(f"pytest is not installed for {python.executable}.", hint)
        self._add_choices(execution, session, context)
        return execution

    def _add_choices(
        self, execution: PytestExecution, session: Session, context: RunContext
    ) -> None:
        if not (collection := session.collection):
            return
        if self.shard:
            context.splits.append((self.name, collection.split))
            count = len(collection.tests) + collection.unaffected
            total = plural(collection.total, "test")
            execution.notes.append(f"Shard {self.shard} has {count:,} of {total}.")
        if requested := self.requested:
            for name in collection.found:
                requested.unseen.pop(name, None)
            execution.may_be_empty = True
            requested.steps_left -= 1
            if not requested.steps_left:
                execution.missing = list(requested.unseen.values())


def plan_step(planner: Planner, name: str, step: schema.Step) -> Step:
    """Plan a `pytest` step of `tfci.yaml`."""
    arguments = tuple(planner.words(step.pytest or ""))
    if step.junit:
        planner.notes.append(f"{name} has its cases from pytest itself, so `junit` is ignored.")
    if install := plan_install(planner, step):
        install = install._replace(packages=tuple(dict.fromkeys([*install.packages, "pytest"])))
    return PytestStep(
        name=name,
        directory=planner.project.root,
        where=planner.where,
        arguments=arguments,
        install=install,
        selector=Selector.plan(planner, arguments, install),
    )
