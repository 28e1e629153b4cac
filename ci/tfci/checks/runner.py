"""Runs the fixes one at a time and the checks in parallel, and records a case for each."""

import os
import re
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import dropwhile, islice
from typing import NamedTuple

import click

from tfci.bazel.retries import run_with_retries
from tfci.bazel.step import BazelStep
from tfci.checks import findings
from tfci.checks.findings import Findings
from tfci.checks.plan import BuiltInCheck, PlannedCheck
from tfci.config.schema.checks import Check
from tfci.engine import verdict
from tfci.engine.context import RunContext
from tfci.engine.log import Capture
from tfci.engine.process import ProcessResult
from tfci.engine.steps import Step
from tfci.errors import InfrastructureError, TfciError
from tfci.model.cases import Case, Outcome
from tfci.python.plan import Install
from tfci.util import progress
from tfci.util.plurals import name_some

# POSIX systems allow at least 256 kB, which the environment shares.
_MAX_ARGUMENT_BYTES = 100_000
_BYTES_PER_ARGUMENT = 9  # A pointer and a terminating NUL.
_CANNOT_RUN = 126  # Shell exit codes from this one up mean a missing or killed program.
_LAST_LINES = 5  # They stand for the findings of a checker that names no file and line.
_SHOWN_LINES = 200
_BAZEL_PROGRESS = re.compile(
    r"\[[\d,]+ / [\d,]+\] |(?:Analyzing|Loading|Computing main repo mapping): ?"
    r"|\s+(?:currently loading:|Fetching )|Starting local Bazel server|INFO: (?!From )"
)
_FIX_SUFFIX = " (fix)"
_UNCHANGED = "files stay unchanged"

_QUERY_MARKER = "The query found:"
_FAIL_IF_OUTPUT = (
    f'found=$("$@") || exit; [ -z "$found" ] || ! printf "\\n{_QUERY_MARKER}\\n%s\\n" "$found"'
)


class RunChecks(NamedTuple):
    """The action that runs a job's checks, and adds a case for each."""

    job: str
    checks: tuple[PlannedCheck, ...]
    skipped: tuple[str, ...]

    def describe(self) -> str:
        """Return the commands of the fixes and the checks, one per line."""
        heading = "run these in parallel"
        if any(check.fix for check in self.checks):
            heading = f"apply the fixes one at a time, then {heading}"
        return "\n".join([heading, *(line for check in self.checks for line in check.describe())])

    def perform(self, context: RunContext) -> None:
        """Run the fixes and the checks, and add their cases to `context.cases`."""
        runner = _CheckRunner(self.job, context)
        for check in self.checks:
            runner.install_for(check)
        with progress.current.ticking():
            self._run_all(runner, context)

    def _run_all(self, runner: "_CheckRunner", context: RunContext) -> None:
        # Two fixes may rewrite one file, and Bazel serves one command at a time.
        cases = [case for check in self.checks if (case := runner.run_fix(check))]
        if context.job and any(check.fix for check in self.checks):
            context.job.code.restart()  # The result applies to the fixed code.
        with_bazel = [check for check in self.checks if isinstance(check.work, BazelStep)]
        groups = [with_bazel, *([c] for c in self.checks if not isinstance(c.work, BazelStep))]
        with ThreadPoolExecutor() as pool:
            for done in pool.map(
                lambda group: list(map(runner.run_check, group)), filter(None, groups)
            ):
                cases += done
        cases += [
            Case(suite=self.job, name=name, outcome="skipped", message="No file to check.")
            for name in self.skipped
        ]
        if context.job and (modified := context.job.code.changes_so_far().modified):
            # A checker that fixes what it finds may exit 0, as ruff does with `fix = true`.
            message = (
                f"{name_some(modified)} changed while the checks ran, so run them again. If a"
                " checker did that, make its `run` read-only, and move the rewriting to `fix`."
            )
            cases.append(Case(suite=self.job, name=_UNCHANGED, outcome="error", message=message))
        context.cases += sorted(cases, key=lambda case: case.name)
        if runner.infrastructure_errors:
            raise InfrastructureError(runner.infrastructure_errors[0])


def argument_batches(files: Iterable[str]) -> Iterator[list[str]]:
    """Split files into batches that fit on a command line. No files give one empty batch."""
    batch: list[str] = []
    size = 0
    for name in files:
        # A program could read such a name as an option or a response file.
        word = f"./{name}" if name.startswith(("-", "+", "@")) else name
        size += (cost := len(os.fsencode(word)) + _BYTES_PER_ARGUMENT)
        if size > _MAX_ARGUMENT_BYTES:
            yield batch
            batch, size = [], cost
        batch.append(word)
    yield batch


class _CheckRunner:
    """Runs single checks and fixes. Several threads may share it."""

    def __init__(self, job: str, context: RunContext) -> None:
        self.infrastructure_errors: list[str] = []  # From the container or Bazel.
        self._job = job
        self._context = context
        self._lock = threading.Lock()
        self._variables: dict[Install | None, Mapping[str, str]] = {None: {}}

    def install_for(self, check: PlannedCheck) -> None:
        """Make a check's Python environment, if it has one."""
        if check.install not in self._variables and isinstance(step := check.work, Step):
            from tfci.python.environment import open_python

            with open_python(self._context, check.install, step.where, step.timeout) as python:
                self._variables[check.install] = python.variables

    def run_fix(self, check: PlannedCheck) -> Case | None:
        """Run a check's fix, and return a case only if the fixer could not finish.

        A plain failure is ignored, because fixers exit 1 when they change or cannot fix a file.
        """
        if not check.fix:
            return None
        case = self.run_check(
            PlannedCheck(
                check.name + _FIX_SUFFIX, Check(), check.fix, check.files, install=check.install
            )
        )
        return case if case.outcome == "error" else None

    def run_check(self, check: PlannedCheck) -> Case:
        """Run a check, log its result, and return its case."""
        started = time.monotonic()
        with closing(Capture()) as output, progress.current.task(check.name):
            if isinstance(check.work, BuiltInCheck):
                outcome, (lines, unlisted) = _run_built_in(check.work, check.files, output)
            else:
                results = self._run_step(check, check.work, output)
                outcome, (lines, unlisted) = self._judge(check, check.work, results, output)
            if unlisted:
                lines.append(f"... and {unlisted:,} more")
                with self._lock:
                    self._context.unlisted_findings += unlisted
            if check.hint and outcome == "failure":
                lines.append(check.hint)
                output.say(check.hint)
            case = Case(
                suite=self._job,
                name=check.name,
                outcome=outcome,
                seconds=time.monotonic() - started,
                message="\n".join(lines),
                detail="" if outcome == "passed" else output.excerpt(),
            )
            self._log_result(case, output)
        return case

    def _run_step(self, check: PlannedCheck, step: Step, output: Capture) -> list[ProcessResult]:
        wrapper = ("bash", "-c", _FAIL_IF_OUTPUT, check.name) if check.is_forbid_query else ()
        if isinstance(step, BazelStep):
            return [self._run_bazel(step, wrapper, output)]
        results = []
        for batch in argument_batches(check.files):
            command = step.command_for([*(step.argv or ()), *batch])
            command = command._replace(variables=self._variables[check.install])
            results.append(self._context.run(command, output))
            if results[-1].exit_code is None:
                break
        return results

    def _run_bazel(self, step: BazelStep, wrapper: Sequence[str], output: Capture) -> ProcessResult:
        template = step.command_for(wrapper)
        *earlier, last = run_with_retries(self._context, step.name, step.command, template, output)
        for outage in filter(None, (attempt.outage for attempt in earlier)):
            self._context.note(f"{step.name} was retried, because {outage.reason}")
        if last.outage and not last.outage.code_failure:
            error = InfrastructureError(last.outage.reason)
            return last.process._replace(exit_code=last.process.exit_code or 1, error=error)
        return last.process

    def _judge(
        self, check: PlannedCheck, step: Step, results: Sequence[ProcessResult], output: Capture
    ) -> tuple[Outcome, Findings]:
        """Return a check's outcome and the lines of its message."""
        judged = ((result, verdict.judge(result, verdict.StepCases())) for result in results)
        failed = [
            (result, step_verdict) for result, step_verdict in judged if not step_verdict.passed
        ]
        if not failed:
            return "passed", Findings([])
        for result, _ in failed:
            if result.exit_code and result.error:
                self.infrastructure_errors.append(str(result.error))
        root = self._context.settings.root
        for result, step_verdict in failed:
            unfinished = result.error or result.timed_out_after or result.interrupted_by
            if unfinished or (result.shell_exit_code or 0) >= _CANNOT_RUN:
                return "error", Findings([f"The checker could not finish: {step_verdict.reason}"])
        if check.is_forbid_query and _QUERY_MARKER in output.lines():
            targets = islice(dropwhile(_QUERY_MARKER.__ne__, output.lines()), 1, None)
            return "failure", findings.from_targets(targets, root, step.directory)
        found = findings.from_output(output.lines(), root, step.directory)
        reason = failed[0][1].reason
        if check.is_forbid_query:
            return "error", Findings([f"The query failed: {reason}", *found.listed], found.unlisted)
        if found.listed:
            return "failure", found
        last_lines = deque(filter(str.strip, output.lines()), _LAST_LINES)
        return "failure", Findings([f"The checker {reason}", *last_lines])

    def _log_result(self, case: Case, output: Capture) -> None:
        word = click.style(f"{case.outcome:8}", fg="red" if case.red else "green")
        if case.outcome == "failure" and case.name.endswith(_FIX_SUFFIX):
            # The check that follows gives the verdict.
            word = click.style(f"{'tried':8}", fg="yellow")
        heading, log = f"{word}{case.name} ({case.seconds:.1f} s)", self._context.log
        shown = _shown_output(output) if case.red else []
        with self._lock:
            log.say(heading, terminal=not case.red)
            log.store(output)
            if case.red:
                log.announce("\n".join([heading, *shown]), file=False)
            if shown and case.outcome == "failure":
                self._context.announced.add(case.full_name)


def _shown_output(output: Capture) -> list[str]:
    """Return a failed check's output without Bazel's progress, and without its middle if long."""
    lines = (line for line in output.lines() if not _BAZEL_PROGRESS.match(line))
    first, last, total = list(islice(lines, _SHOWN_LINES)), deque[str](maxlen=_LAST_LINES), 0
    for line in lines:
        last.append(line)
        total += 1
    gap = [f"... {total - len(last):,} more lines are in script.log"] if total > len(last) else []
    return [*first, *gap, *last]


def _run_built_in(
    built_in: BuiltInCheck, files: Sequence[str], output: Capture
) -> tuple[Outcome, Findings]:
    def logged(finding: str) -> str:
        output.say(finding)
        return finding

    try:
        found = findings.first_of(map(logged, built_in.find(files)))
    except (TfciError, OSError) as error:
        output.say(problem := f"The checker could not finish: {error}")
        return "error", Findings([problem])
    return "failure" if found.listed else "passed", found
