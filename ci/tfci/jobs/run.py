"""Runs one job, and leaves its reports in the output folder however it ends."""

import shlex
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from tfci import git, reports
from tfci.bazel.invocations import write_invocations
from tfci.engine import identity, output_folder, verdict
from tfci.engine.changes import Base, find_base
from tfci.engine.code import CodeWatch
from tfci.engine.context import JobState, RunContext
from tfci.engine.edit_journal import recover_after_crash
from tfci.engine.failures import FailureCollector
from tfci.engine.log import STDERR, Announcer, Log
from tfci.engine.output_folder import OutputFolder
from tfci.engine.output_masking import mask_new_files
from tfci.engine.plan import ContainerPlan, Plan, narrow
from tfci.engine.quarantine import Quarantine
from tfci.engine.runner import PreparationError, Runner
from tfci.engine.steps import execute_or_raise
from tfci.errors import TfciError
from tfci.history.names import StoredNames
from tfci.history.recording import record_and_mark
from tfci.jobs.base import base_of_job
from tfci.junit.merge import Merger
from tfci.model.cases import NameObserver
from tfci.model.failures import Failure
from tfci.model.provider import CIProvider
from tfci.model.report import Report
from tfci.model.result import Actions, CriticalPath, NewQuarantine, RunResult
from tfci.reports import terminal
from tfci.settings.model import Settings
from tfci.util import console, signals
from tfci.util.files import atomic_write, locate_full_disk

_SELECTION = "selection"  # Stands for the narrowing in the reports, if that fails.


def run_job(
    plan: Plan,
    provider: CIProvider,
    *,
    base: Base | None = None,
    code: CodeWatch | None = None,
    announce: Announcer | None = None,
) -> RunResult:
    """Narrow and run a plan, consult the history, and write the reports.

    A pipeline passes the `base` that it has found, and the watch with which it knows the `code`.
    If it holds the output back, it shows failures and the summary with `announce`.
    """
    settings, run_id = plan.settings, str(uuid.uuid4())
    with (
        signals.deferred(),
        locate_full_disk(settings.output_dir, settings.scratch_dir),
        OutputFolder(settings.output_dir, plan.job, run_id, console.warn) as folder,
    ):
        context = RunContext(settings, Log(folder.log, announcer=announce), run_id)
        folder.log(output_folder.LOG_HEADING.encode())
        context.log.say("\n".join(_preamble(plan)), terminal=False)
        if folder.killed_run:
            context.killed_run = folder.killed_run
            from tfci.engine.process_tree import kill_orphans

            kill_orphans(folder.killed_run)
        recover_after_crash(settings, context.note)
        code = code or CodeWatch(settings, plan.scope.outputs)
        names = StoredNames()
        result, failures = _JobRun(plan, context, folder, provider, code).run(base, names)
        provider.end_group()
        if settings.enabled("TFCI_HISTORY_ENABLE"):
            failures = _with_history(plan, result, failures, names, context, folder)
        report = Report(
            result=result,
            failures=failures,
            own_failures=failures,
            settings=settings.described(),
            folder=folder.path,
            root=settings.root,
            workspace=plan.project.workspace,
            unlisted_findings=context.unlisted_findings,
            announced=context.announced,
        )
        reports.write_all(report, folder, context.log, provider)
    return result


def preview(plan: Plan, base: Base | None) -> Plan:
    """Narrow a plan as `run_job` would, outside an output folder. A query may start a container."""
    with query_context(plan.settings, plan.container) as prepared_context:
        return narrow(plan, base, prepared_context).plan


@contextmanager
def query_context(
    settings: Settings, container: ContainerPlan | None
) -> Iterator[Callable[[], RunContext]]:
    """Yield a function that returns a context outside any job, starting the container once."""
    with RunContext(settings, Log(terminal=STDERR)) as context:

        @cache
        def prepared_context() -> RunContext:
            execute_or_raise(container.start_steps() if container else (), context)
            return context

        yield prepared_context


class _JobRun:
    def __init__(
        self,
        plan: Plan,
        context: RunContext,
        folder: OutputFolder,
        provider: CIProvider,
        code: CodeWatch,
    ) -> None:
        self._plan = plan
        self._context = context
        self._folder = folder
        self._provider = provider
        self._code = code
        self._quarantine = Quarantine(plan.project, plan.job, plan.today)
        self._splits: Sequence[object] = ()
        self._notes = plan.notes

    def run(self, base: Base | None, names: StoredNames) -> tuple[RunResult, list[Failure]]:
        plan, context, folder, started = self._plan, self._context, self._folder, time.time()
        failures = FailureCollector(plan, self._quarantine)
        # The draft is out of the steps' reach until they have ended.
        with tempfile.TemporaryDirectory(prefix="tfci-") as private:
            draft = Path(private, output_folder.JUNIT)
            observers = [names.observer(), self._quarantine.observer()]
            with Merger(draft, failures.add, _calling_each(observers)) as merger, context:
                show = partial(self._show_failures, failures)
                runner = Runner(plan, context, folder, merger, failures, self._provider, show)
                self._run_steps(runner, failures, base)
            with (
                folder.writing(output_folder.JUNIT, merged=runner.reports.taken) as junit,
                draft.open("rb") as source,
                atomic_write(junit) as target,
            ):
                shutil.copyfileobj(source, target)
        with folder.writing(output_folder.INVOCATIONS) as path:
            write_invocations(path, runner.invocations)
        mask_new_files(plan.settings, folder.since, context.note)

        scope, settings, changes = plan.scope, plan.settings, self._code.finish()
        job = context.job or self._state(None)
        # A shard that failed may have skipped a step, whose split is then not known.
        splits = [*self._splits, *context.splits] if runner.outcome.passed else []
        final = identity.finished(plan, job.identity_at_start, self._code.checkout, changes, splits)
        whole = runner.outcome.passed and not (scope.has_base or scope.shard or scope.partial)
        forgiven, new_quarantines = failures.quarantined(), self._new_quarantines()
        quarantine_notes = [
            *failures.notes(),
            *self._quarantine.notes(complete=whole),
            *map(str, new_quarantines),
        ]
        result = RunResult(
            verdict=runner.outcome.verdict,
            exit_code=runner.outcome.exit_code,
            counts=merger.counts,
            steps=runner.results,
            job=plan.job,
            layers=list(settings.layers),
            id=context.run_id,
            checkout=self._code.checkout,
            settings_key=final.settings,
            overrides=settings.overrides(),
            partial=scope.partial,
            identity=final,
            image=context.image,
            gpus=context.gpus,
            actions=sum((step.actions for step in runner.results), Actions()),
            critical_path=sum((step.critical_path for step in runner.results), CriticalPath()),
            quarantined=len(forgiven),
            new_quarantines=new_quarantines,
            quarantine_matches=self._quarantine.plain_matches(forgiven) if scope.shard else [],
            notes=[*context.notes, *self._notes, *quarantine_notes, *changes.notes()],
            started=round(started, 3),
            seconds=round(time.time() - started, 3),
        )
        return result, failures.failures()

    def _run_steps(self, runner: Runner, failures: FailureCollector, base: Base | None) -> None:
        try:
            with signals.allowed():
                base = base or base_of_job(self._plan, self._provider)
                failures.base = self._plan.scope.base or (base.commit if base else "")
                self._context.job = self._state(base)
                narrowed, self._splits = narrow(self._plan, base, runner.prepared_context)
        except PreparationError:
            runner.run(self._plan.steps)  # Each is recorded as skipped.
        except signals.Interrupted:
            runner.stop(_SELECTION, verdict.interrupted(signals.received[0]))
        except TfciError as error:
            console.error(error)
            runner.stop(_SELECTION, verdict.of_error(error))
        else:
            self._notes = narrowed.notes
            runner.run(narrowed.steps)

    def _show_failures(self, failures: FailureCollector) -> None:
        """Print the failures so far, which would otherwise wait for the steps with `always`."""
        plan, announced = self._plan, self._context.announced
        red = (failure for failure in failures.failures() if not failure.quarantine)
        new = [failure for failure in red if failure.case.full_name not in announced]
        text, shown = terminal.first_failures(new, plan.settings.root, plan.project.workspace)
        if text:
            self._provider.end_group()
            self._context.log.announce(text)
            announced.update(shown)

    def _new_quarantines(self) -> list[NewQuarantine]:
        """Return the entries that the change adds or extends. On a pull request, this may fetch."""
        if not self._quarantine.live_rules:
            return []
        settings = self._plan.settings
        base = settings.values["TFCI_BASE_BRANCH"]
        if self._provider.is_pull_request() and not signals.received:
            with suppress(TfciError):
                base = find_base(settings, None, self._provider).commit or base
        try:
            new = self._quarantine.new_entries(base)
        except git.GitError as error:  # The steps have run, so their reports must be written.
            self._context.notes.append(f"New quarantines cannot be listed: {error.problem}")
            return []
        if new is None and git.is_shallow(settings.root):
            self._context.notes.append(
                "This clone is too shallow to tell whether the change under test added a"
                " quarantine. Fetch the base branch, back to where the change left it."
            )
        return new or []

    def _state(self, base: Base | None) -> JobState:
        plan, workflow = self._plan, self._provider.workflow_id()
        at_start = identity.identity_of(plan, self._code.checkout, base, workflow)
        return JobState(plan.scope, self._code, self._quarantine, at_start, self._provider.hosted)


def _calling_each(observers: Sequence[NameObserver | None]) -> NameObserver | None:
    """Join the observers of case names. With none, the merge can take its fast path."""
    wanted = [observer for observer in observers if observer]

    def call_each(suite: str, classname: str, name: str) -> None:
        for observer in wanted:
            observer(suite, classname, name)

    return call_each if wanted else None


def _with_history(
    plan: Plan,
    result: RunResult,
    failures: Sequence[Failure],
    names: StoredNames,
    context: RunContext,
    folder: OutputFolder,
) -> list[Failure]:
    """Record the run, and return its failures with what the history says of each."""
    marks = record_and_mark(
        context.settings,
        result,
        folder.path / output_folder.JUNIT,
        [failure.case for failure in failures],
        lambda text: context.log.say(console.warning_line(text)),
        names,
        cache(partial(identity.settings_key_in, plan)),
    )
    return [replace(failure, mark=mark) for failure, mark in zip(failures, marks, strict=True)]


def _preamble(plan: Plan) -> Iterator[str]:
    settings = plan.settings
    yield f"{plan.job} --env {shlex.quote(','.join(settings.layers))}"
    yield from settings.layer_output.splitlines()
    yield from (f"warning: {finding}" for finding in settings.findings)
    yield from settings.listing()
