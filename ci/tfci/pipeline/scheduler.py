"""Decides when each entry of a pipeline starts, and whether it is skipped instead."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tfci.config.pipelines import Entry
from tfci.engine import verdict
from tfci.engine.code import CodeWatch
from tfci.errors import TfciError
from tfci.jobs.registry import JobDef, find_job
from tfci.pipeline.attempt import Attempt, Ending, verdict_of
from tfci.pipeline.claims import Claims, claims_of
from tfci.pipeline.executors import EntryExecutor
from tfci.pipeline.gate import runs_after_failed_check
from tfci.pipeline.outcomes import EntryOutcome, compare_shards, unmet_needs
from tfci.pipeline.plan import Needs, Pipeline, PlannedEntry
from tfci.pipeline.timings import Timings
from tfci.util import signals
from tfci.util.plurals import name_some

# The seconds that an entry is taken to need until it has run.
_GUESS, _GUESS_FOR_BAZEL = 60.0, 600.0


class Options(NamedTuple):
    """How the caller wants the entries to be run."""

    jobs: int | None = None  # Default: the pipeline's `parallel`.
    resume: bool = False
    fail_fast: bool = False


class Known(NamedTuple):
    """What is known of the entries before any of them starts."""

    outcomes: Mapping[str, EntryOutcome]  # Of those that ran elsewhere, or earlier.
    folders: Mapping[str, Path]
    enforced: bool  # An entry is skipped unless these show that what it needs has passed.
    unneeded: Collection[str]
    refusal: TfciError | None = None  # The checks before the build of a release have failed.


class _Slot:
    """An entry that has not ended."""

    def __init__(self, planned: PlannedEntry, job: JobDef, waits_for: set[str]) -> None:
        self.planned = planned
        self.entry = planned.entry
        self.job = job
        self.waits_for = waits_for
        self.claims = Claims()
        self.had_company = False  # Another entry ran at the same time.
        self.cancelled = False
        self.rewritten: Sequence[str] | None = None  # What its first attempt saw, in a second.

    @property
    def publishes(self) -> bool:
        return self.entry.publishes or self.job.publishes


class Scheduler:
    """Runs entries in the order of their needs: among those that are ready, the best ranked."""

    def __init__(
        self,
        pipeline: Pipeline,
        code: CodeWatch,
        known: Known,
        options: Options,
        timings: Timings,
        say: Callable[[Entry, str], None],
    ) -> None:
        self.code = code  # What every entry must have tested.
        self.outcomes = dict(known.outcomes)
        self.running: dict[str, _Slot] = {}
        self._pipeline = pipeline
        self._known = known
        self._folders = dict(known.folders)
        self._options = options
        self._timings = timings
        self._say = say
        self._waiting: list[_Slot] = []
        self._stop_reason = ""
        self._spares_always = True  # Entries with `always` still run after the stop.
        self._code_was_tested = False

    def run(
        self, planned: Sequence[PlannedEntry], executor: EntryExecutor, limit: int
    ) -> Iterator[PlannedEntry | None]:
        """Run the entries. Yield each as it ends, and None before each wait."""
        self._queue(planned, limit)
        while self._waiting or self.running:
            if slot := self._next_ready(limit):
                self._waiting.remove(slot)
                if outcome := self._skipped(slot) or self._start(slot, executor):
                    yield self._record(slot, outcome, executor)
                continue
            yield None
            for ending in executor.wait():
                slot = self.running.pop(ending.outcome.entry.id)
                if outcome := self._conclude(slot, ending):
                    yield self._record(slot, outcome, executor)

    def _queue(self, planned: Sequence[PlannedEntry], limit: int) -> None:
        earlier: set[str] = set()
        for each in planned:
            job = find_job(self._pipeline.project, each.entry.job)
            slot = _Slot(each, job, earlier.intersection(each.entry.needs))
            if slot.publishes:  # A quick upload must not overtake a build that it does not name.
                slot.waits_for |= earlier
            if len(planned) > 1:
                slot.claims = claims_of(each.plan, each.entry.locks, thorough=limit > 1)
            earlier.add(each.entry.id)
            self._waiting.append(slot)
        self._waiting.sort(key=self._rank)

    def _rank(self, slot: _Slot) -> tuple[bool, bool, int]:
        """Checks come first unless they are slow, and always if the others must test their fixes.

        How long the tests of a change take says little about the next change.
        """
        is_quick = (self._timings.usual(slot.entry.id) or 0) < _GUESS
        first = slot.job.fixes and (is_quick or self._pipeline.scope.fix)
        guess = _GUESS_FOR_BAZEL if slot.claims.uses_bazel else _GUESS
        return not first, *self._timings.rank(slot.entry.id, guess)

    def _next_ready(self, limit: int) -> _Slot | None:
        if len(self.running) >= limit:
            return None
        for slot in (slot for slot in self._waiting if not slot.waits_for):
            collides = (slot.claims.collides_with(other.claims) for other in self.running.values())
            if not any(collides) or self._skipped(slot):
                return slot
        return None

    def _skipped(self, slot: _Slot) -> EntryOutcome | None:
        """Return the outcome of an entry that is ready, if it is not to run."""
        entry = slot.entry
        if self._known.refusal and not runs_after_failed_check(self._pipeline, entry):
            if slot.job.stages:
                return EntryOutcome(entry, verdict_of(self._known.refusal))
            return EntryOutcome(entry, None, skip_reason="skipped, since the release was refused")
        if self._stop_reason and not (entry.always and self._spares_always):
            return EntryOutcome(entry, None, skip_reason=f"skipped, since {self._stop_reason}")
        if self._known.enforced and (reason := unmet_needs(entry, self.outcomes)):
            return EntryOutcome(entry, None, skip_reason=reason)
        return EntryOutcome.unneeded(entry) if entry.id in self._known.unneeded else None

    def _start(self, slot: _Slot, executor: EntryExecutor) -> EntryOutcome | None:
        """Start an entry, or return why it could not be started."""
        entry, first = slot.entry, slot.rewritten is None
        try:
            with signals.allowed():
                planned = self._with_needs(slot.planned)
            resume, may_fix = self._options.resume and first, not self._code_was_tested
            attempt = Attempt(planned, self.code, resume, may_fix, slot.rewritten)
            executor.start(attempt, self._timings.usual(entry.id))
        except signals.Interrupted:
            return EntryOutcome(entry, verdict.interrupted(signals.received[0]))
        except (TfciError, OSError) as error:
            return EntryOutcome(entry, verdict_of(error))
        self.running[entry.id] = slot
        for each in self.running.values():
            each.had_company |= len(self.running) > 1
        return None

    def _with_needs(self, planned: PlannedEntry) -> PlannedEntry:
        """Return an entry with the runs, the folders and the verdicts of those that it needs."""
        entry, plan, _ = planned
        needed = [self.outcomes[need] for need in entry.needs if need in self.outcomes]
        runs = {need.entry.id: need.result.id for need in needed if need.result}
        scope = plan.scope._replace(needs=runs if self._known.enforced else {})
        told = Needs.of((n.entry.id, n.word, self._folders.get(n.entry.id)) for n in needed)
        if told != self._pipeline.expected_needs(entry):
            plan = self._pipeline.loader_for(entry, told).plan(entry.job, scope)
        return planned._replace(plan=plan._replace(scope=scope))

    def _conclude(self, slot: _Slot, ending: Ending) -> EntryOutcome | None:
        """Return the outcome of an attempt, or queue the entry again."""
        outcome = ending.outcome
        if slot.cancelled and outcome.word == "interrupted" and not signals.received:
            reason = f"stopped, since {self._stop_reason}"
            return EntryOutcome(slot.entry, None, skip_reason=reason, cancelled=True)
        if ending.code_changed:
            self._stop("the code changed")
        if outcome.result:
            self.code = ending.fixed_code or self.code
            self._code_was_tested = True
            if not outcome.resumed:
                self._timings.add(slot.entry.id, outcome.result)
        if outcome.passed and ending.rewritten and self._should_repeat(slot):
            # An edit that was undone looks like a step that writes the same content again. Only
            # the step will do so a second time, if no other entry is running.
            self._say(
                slot.entry,
                f"It runs once more, since {name_some(ending.rewritten)} may have differed while"
                " it ran. If a step writes that, list it under the step's `edits`.",
            )
            slot.rewritten, slot.claims = ending.rewritten, slot.claims.alone()
            self._waiting.insert(0, slot)
            return None
        return outcome

    def _should_repeat(self, slot: _Slot) -> bool:
        if slot.rewritten is not None or slot.job.stages or slot.job.publishes:
            return False
        pipeline = self._pipeline
        return slot.had_company or not (pipeline.loader.provider.hosted or pipeline.scope.fix)

    def _record(self, slot: _Slot, outcome: EntryOutcome, executor: EntryExecutor) -> PlannedEntry:
        entry = slot.entry
        if outcome.resumed:
            self._say(entry, "It has passed for this code and these settings, and is not repeated.")
        elif outcome.needs_own_case:
            self._say(entry, outcome.verdict.reason if outcome.verdict else outcome.skip_reason)
        self.outcomes[entry.id] = outcome
        if outcome.result:
            self._folders[entry.id] = slot.planned.plan.settings.output_dir
        compare_shards(self.outcomes)
        for waiting in self._waiting:
            waiting.waits_for.discard(entry.id)

        if outcome.word == "interrupted":
            self._stop("the pipeline was interrupted")
        elif self._options.fail_fast and not (self.outcomes[entry.id].satisfied or entry.optional):
            self._stop(f"{entry.id} did not pass", spare_always=True)
        if self._stop_reason and not signals.received:  # A signal has reached them all.
            self._cancel_running(executor)
        return slot.planned

    def _stop(self, reason: str, *, spare_always: bool = False) -> None:
        self._stop_reason = self._stop_reason or reason
        self._spares_always &= spare_always

    def _cancel_running(self, executor: EntryExecutor) -> None:
        """Stop the running entries, except one that would leave a release half published."""
        for slot in self.running.values():
            spared = slot.publishes or (slot.entry.always and self._spares_always)
            if not (slot.cancelled or spared):
                slot.cancelled = True
                executor.cancel(slot.entry.id)
