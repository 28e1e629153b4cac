"""Runs one step after another, and gathers the evidence of each."""

import shlex
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from msgspec.structs import replace

from tfci.errors import InfrastructureError, TfciError
from tfci.reports import terminal
from tfci.results import verdict
from tfci.results.bazel_cases import add_bazel_cases, target_results
from tfci.results.cases import Case
from tfci.results.invocations import Invocation, Status
from tfci.results.junit.merge import Merger
from tfci.results.result import StepResult
from tfci.results.verdict import Ending, Judgement
from tfci.run.host import HostProcess
from tfci.run.log import Log
from tfci.run.plan import Plan, Step
from tfci.run.step_reports import StepReports
from tfci.run.supervise import supervise
from tfci.secrets import Secrets
from tfci.tools import bazel
from tfci.tools.bazel_events import BuildEvents, read_events


class Steps:
    def __init__(
        self, plan: Plan, secrets: Secrets, log: Log, merger: Merger, signals: list[int]
    ) -> None:
        self.results: list[StepResult] = []
        self.invocations: list[Invocation] = []
        self._plan = plan
        self._settings = plan.settings
        self._secrets = secrets
        self._log = log
        self._merger = merger
        self._signals = signals
        self._reports = StepReports(plan, secrets)
        self._cleanup = ExitStack()

    def run_all(self) -> Judgement:
        """The first step that does not pass decides, unless tfci is interrupted."""
        outcome = Judgement("passed", 0)
        with self._cleanup:
            self._cleanup.callback(self._reports.mask_taken)
            for step in self._plan.steps:
                if self._signals and outcome.verdict != "interrupted":
                    outcome = verdict.interrupted(self._signals[0])
                    self._add_error(step, outcome.reason)
                if outcome.verdict == "passed" or (step.always and outcome.verdict == "failed"):
                    judgement = self._run(step)
                    if outcome.verdict == "passed" or judgement.verdict == "interrupted":
                        outcome = judgement
                else:
                    self.results.append(self._unrun(step))
        return outcome

    def _run(self, step: Step) -> Judgement:
        unrun = self._unrun(step)
        command = step.action.describe() if step.action else shlex.join(unrun.argv or ())
        self._log.say(terminal.step_heading(step.name, command))
        stamps, before = self._reports.stamps(step), self._merger.counts
        started, clock = time.time(), time.monotonic()
        with _events_file(step):
            ending = self._execute(step)
            seconds = round(time.monotonic() - clock, 3)
            events = read_events(step.events, step.directory) if step.events else None

        succeeded = ending.exit_code == 0
        notes = add_bazel_cases(self._merger, events, succeeded=succeeded) if events else []
        if ending.exit_code is not None:
            self._reports.collect(step, stamps, self._merger)
        counts = self._merger.counts - before
        tests = bool(step.junit) or step.verb in bazel.TEST_VERBS
        judgement = verdict.judge(
            ending,
            counts,
            verb=step.verb,
            events=events,
            must_test=tests and not step.allow_all_skipped,
        )
        if judgement.verdict != "passed" and not (judgement.shown_by_cases and counts.red):
            self._add_error(step, judgement.reason, f"+ {command}\n{ending.output}")
        if step.allow_all_skipped and counts.tests == counts.skipped:
            notes.append("No case ran, which allow_all_skipped permits.")

        if events:
            self.invocations.append(
                Invocation(
                    id=events.id or str(len(self.invocations) + 1),
                    verb=step.verb,
                    command=command,
                    url=bazel.results_url(ending.output),
                    status=_status(judgement, ending, events),
                    started=started,
                    seconds=seconds,
                    excerpt="\n".join(ending.output.splitlines()[-40:]),
                )
            )
        self.results.append(
            replace(
                unrun,
                verdict=judgement.verdict,
                reason=self._secrets.mask(judgement.reason),
                exit_code=ending.shell_code,
                started=round(started, 3),
                seconds=seconds,
                counts=self._merger.counts - before,
                notes=notes,
                targets=list(target_results(events)) if events else [],
            )
        )
        return judgement

    def _execute(self, step: Step) -> Ending:
        try:
            if step.action:
                self._cleanup.enter_context(step.action.perform())
                return Ending(0)
            process = HostProcess(step.argv or (), step.directory, self._settings.environment)
        except (TfciError, OSError) as error:
            self._log.feed(f"{error}\n".encode(errors="backslashreplace"))
            output = self._log.end_output()
            if isinstance(error, InfrastructureError):
                return Ending(None, output, fault=" ".join(output.split()))
            return Ending(1, output)
        grace = float(self._settings.values["TFCI_STOP_GRACE"])
        return supervise(process, self._log, self._signals, timeout=step.timeout, grace=grace)

    def _add_error(self, step: Step, reason: str, detail: str = "") -> None:
        job = self._plan.job
        case = Case(suite=job, name=step.name, outcome="error", message=reason, detail=detail)
        self._merger.add_cases([case])

    def _unrun(self, step: Step) -> StepResult:
        return StepResult(
            name=self._secrets.mask(step.name),
            argv=self._secrets.mask_arguments(step.argv) if step.argv else None,
            where=step.where,
            verdict="skipped",
        )


@contextmanager
def _events_file(step: Step) -> Iterator[None]:
    """Build events hold the client's whole environment, so they are private and short-lived."""
    if not step.events:
        yield
        return
    step.events.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    step.events.unlink(missing_ok=True)
    try:
        yield
    finally:
        step.events.unlink(missing_ok=True)


def _status(judgement: Judgement, ending: Ending, events: BuildEvents) -> Status:
    if judgement.verdict == "passed":
        return "passed"
    built = ending.exit_code == events.exit_code and events.exit_code in (0, bazel.TESTS_FAILED)
    return "tests_failed" if built and judgement.verdict == "failed" else "build_failed"
