"""Writes the reports of a whole pipeline on top of its entries'."""

import os
import shlex
import time
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tfci import reports
from tfci.bazel.invocations import merge_invocations
from tfci.config.pipelines import Entry
from tfci.engine import output_folder
from tfci.engine.log import Log
from tfci.engine.output_folder import OutputFolder
from tfci.engine.output_masking import mask_new_files
from tfci.engine.pasted_commands import for_callers_shell
from tfci.errors import TfciError
from tfci.junit.merge import Merger
from tfci.junit.read import read_cases
from tfci.model.cases import Case, Counts
from tfci.model.failures import Failure, read_failures
from tfci.model.report import Report
from tfci.model.result import Actions, Checkout, CriticalPath, EntryResult, RunResult, StepResult
from tfci.pipeline.outcomes import EntryOutcome, overall
from tfci.pipeline.plan import Pipeline
from tfci.util import console, signals
from tfci.util.plurals import name_some

_MAX_UNFINISHED_CASES = 20_000  # With more, only the last page lists the cases that passed.
# In a long pipeline, the unfinished pages take at most a tenth of the time.
_ENTRIES_AT_ANY_COST, _SECONDS_PER_PAGE_SECOND = 50, 10


class PipelineReport(NamedTuple):
    """The open output folder of a pipeline."""

    pipeline: Pipeline
    folder: OutputFolder
    log: Log
    run_id: str

    def write(
        self,
        outcomes: Sequence[EntryOutcome],
        checkout: Checkout,
        started: float,
        *,
        entries_reported: bool = False,
    ) -> RunResult:
        """Merge the entries' reports, write the pipeline's own, and return its result.

        With `entries_reported`, the entries have printed their failures, and the summary does not.
        """
        pipeline, folder, top = self.pipeline, self.folder, self.folder.path
        with folder.writing(output_folder.JUNIT) as junit, Merger(junit) as merger:
            added = [_add_cases(merger, outcome, top) for outcome in outcomes]
        outcomes = [outcome for outcome, _ in added]
        notes: list[str] = []
        mask_new_files(pipeline.settings, folder.since, notes.append)
        self._merge_logs([top / outcome.entry.id for outcome in outcomes if outcome.result])

        if len(outcomes) < len(pipeline.entries):
            notes.append(f"Only 1 of its {len(pipeline.entries)} entries ran.")
        report = self.report_of(added, checkout, started, notes)
        pipeline.loader.provider.end_group()
        report = report._replace(entries_reported=entries_reported)
        reports.write_all(report, folder, self.log, pipeline.loader.provider)
        return report.result

    def report_of(
        self,
        counted: Sequence[tuple[EntryOutcome, Counts]],
        checkout: Checkout,
        started: float,
        notes: list[str],
    ) -> Report:
        """Return the report of these entries, each of which comes with its counts."""
        pipeline, top = self.pipeline, self.folder.path
        outcomes = [outcome for outcome, _ in counted]
        outcome = overall(outcomes)
        steps = [_step(*pair, started) for pair in counted]
        paths = (step.critical_path for step in steps)
        new_quarantines = (new for o in outcomes if o.result for new in o.result.new_quarantines)
        result = RunResult(
            verdict=outcome.verdict,
            exit_code=outcome.exit_code,
            counts=sum((counts for _, counts in counted), Counts()),
            steps=steps,
            job=pipeline.name,
            layers=[],
            id=self.run_id,
            checkout=checkout,
            partial=len(outcomes) < len(pipeline.entries),
            actions=sum((step.actions for step in steps), Actions()),
            critical_path=max(paths, key=lambda path: path.seconds, default=CriticalPath()),
            quarantined=sum(each.result.quarantined for each in outcomes if each.result),
            notes=notes,
            new_quarantines=list(dict.fromkeys(new_quarantines)),
            entries=list(map(_entry, outcomes)),
            started=round(started, 3),
            seconds=round(time.time() - started, 3),
        )
        own = [_own_failure(pipeline, o) for o in outcomes if o.verdict and o.needs_own_case]
        return Report(
            result=result,
            failures=[*own, *(f for each in outcomes for f in _entry_failures(each, top))],
            own_failures=own,
            settings=pipeline.settings.described(),
            folder=top,
            root=pipeline.settings.root,
            workspace=pipeline.project.workspace,
        )

    def _merge_logs(self, folders: Sequence[Path]) -> None:
        with self.folder.writing(output_folder.INVOCATIONS) as path:
            merge_invocations(path, [folder / output_folder.INVOCATIONS for folder in folders])
        for folder in folders:
            self.log.say(f"\n### {folder.name}", terminal=False)
            with suppress(FileNotFoundError), (folder / output_folder.LOG).open("rb") as file:
                while chunk := file.read(1 << 20):
                    self.folder.log(chunk)


class UnfinishedPage:
    """Keeps `index.html` current while a pipeline runs. No `result.json` exists until it ends."""

    def __init__(self, report: PipelineReport, entries: Sequence[Entry], started: float) -> None:
        self._report = report
        self._entries = entries
        self._started = started
        self._shown: object = None
        self._not_before = 0.0

    def update(
        self, outcomes: Mapping[str, EntryOutcome], running: Collection[str], checkout: Checkout
    ) -> None:
        """Write the page if it is out of date, unless a slow page was written a moment ago."""
        state, began = (len(outcomes), list(running)), time.monotonic()
        if state == self._shown or began < self._not_before:
            return
        ended = [outcomes[entry.id] for entry in self._entries if entry.id in outcomes]
        note = f"This run is unfinished: {len(ended)} of {len(self._entries)} entries have ended."
        note += f" Running: {name_some(list(running))}. Reload the page to see more."
        counted = [(each, _counts(each)) for each in ended]
        report = self._report.report_of(counted, checkout, self._started, [note])
        cases = self._cases(ended) if report.result.counts.tests <= _MAX_UNFINISHED_CASES else ()
        reports.write_page(report, self._report.folder, cases, unfinished=True)
        self._shown = state
        if len(ended) > _ENTRIES_AT_ANY_COST:
            self._not_before = began + _SECONDS_PER_PAGE_SECOND * (time.monotonic() - began)

    def _cases(self, ended: Sequence[EntryOutcome]) -> Iterator[Case]:
        for outcome in ended:
            entry_id = outcome.entry.id
            junit = self._report.folder.path / entry_id / output_folder.JUNIT
            with suppress(OSError, TfciError):  # A running entry may have deleted it.
                for case in read_cases(junit) if outcome.result else ():
                    yield replace(case, suite=f"{entry_id} {case.suite}")
            if outcome.needs_own_case:
                yield _own_case(outcome)


@contextmanager
def open_report(pipeline: Pipeline) -> Iterator[PipelineReport]:
    """Lock and clear a pipeline's output folder. Signals are deferred until it is closed."""
    run_id, top = str(uuid.uuid4()), pipeline.settings.output_dir
    with signals.deferred(), OutputFolder(top, pipeline.name, run_id, console.warn) as folder:
        folder.log(f"{output_folder.LOG_HEADING}{pipeline.name}\n".encode())
        yield PipelineReport(pipeline, folder, Log(folder.log), run_id)


def _add_cases(merger: Merger, outcome: EntryOutcome, top: Path) -> tuple[EntryOutcome, Counts]:
    """A report that does not hold the cases that its result counts is not believed."""
    counts = Counts()
    if outcome.result:
        entry_id = outcome.entry.id
        counts = merger.add_file(top / entry_id / output_folder.JUNIT, suite=entry_id)
        if counts != outcome.result.counts:
            outcome = outcome.rejected("its junit.xml does not agree with its result.json")
    if outcome.needs_own_case:
        counts += merger.add_cases([_own_case(outcome)])
    return outcome, counts


def _counts(outcome: EntryOutcome) -> Counts:
    """Return the counts that an entry's result states, with its own case if it has one."""
    counts = outcome.result.counts if outcome.result else Counts()
    if not outcome.needs_own_case:
        return counts
    return counts + (Counts(tests=1, errors=1) if outcome.verdict else Counts(tests=1, skipped=1))


def _own_case(outcome: EntryOutcome) -> Case:
    entry, verdict = outcome.entry, outcome.verdict
    if verdict:
        return Case(suite=entry.id, name=entry.job, outcome="error", message=verdict.reason)
    return Case(suite=entry.id, name=entry.job, outcome="skipped", message=outcome.skip_reason)


def _own_failure(pipeline: Pipeline, outcome: EntryOutcome) -> Failure:
    request, base = pipeline.loader.request, pipeline.scope.base
    options = [] if request.layers is None else ["--env", request.layers]
    options += [word for text in request.overrides for word in ("--set", text)]
    options += ["--base", base] if base else []
    command = shlex.join(["tfci", "run", pipeline.name, "--entry", outcome.entry.id, *options])
    command = for_callers_shell(command, os.environ, pipeline.settings.root, pipeline.settings.root)
    return Failure(case=_own_case(outcome), step=outcome.entry.id, reproduce=command)


def _entry_failures(outcome: EntryOutcome, top: Path) -> Iterator[Failure]:
    entry_id = outcome.entry.id
    for failure in read_failures(top / entry_id / output_folder.FAILURES) if outcome.result else ():
        case = replace(failure.case, suite=f"{entry_id} {failure.case.suite}")
        files = [f"{entry_id}/{path}" for path in failure.files]
        yield replace(failure, case=case, step=f"{entry_id}: {failure.step}", files=files)


def _step(outcome: EntryOutcome, counts: Counts, started: float) -> StepResult:
    entry, verdict, result = outcome.entry, outcome.verdict, outcome.result
    notes = []
    if entry.optional and not outcome.satisfied:
        notes.append("It is optional, so nothing waits for it.")
    step = StepResult(
        name=entry.id,
        argv=None,
        where="container" if result and result.image else "host",
        verdict=verdict.verdict if verdict else "skipped",
        reason=verdict.reason if verdict else outcome.skip_reason,
        counts=counts,
    )
    if not result:
        return replace(step, notes=notes)
    notes += [*result.notes, *(note for own in result.steps for note in own.notes)]
    notes += [f"{s.name} was retried: {a.reason}" for s in result.steps for a in s.attempts[:-1]]
    if outcome.resumed:
        notes.append("It passed earlier, and was not repeated.")
    return replace(
        step,
        exit_code=result.exit_code,
        started=max(result.started, started),
        seconds=0.0 if outcome.resumed else result.seconds,
        notes=notes,
        targets=[target for own in result.steps for target in own.targets],
        actions=result.actions,
        critical_path=result.critical_path,
    )


def _entry(outcome: EntryOutcome) -> EntryResult:
    entry = outcome.entry
    return EntryResult(
        id=entry.id,
        job=entry.job,
        layers=outcome.result.layers if outcome.result else list(entry.layers),
        verdict=outcome.verdict.verdict if outcome.verdict else "skipped",
        optional=entry.optional,
        resumed=outcome.resumed,
        not_needed=outcome.not_needed,
    )
