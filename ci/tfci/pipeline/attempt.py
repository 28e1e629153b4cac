"""Runs one entry, or keeps its earlier pass, and checks that it tested the pipeline's code."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tfci.engine import verdict
from tfci.engine.code import CodeWatch
from tfci.engine.edit_journal import recover_after_crash
from tfci.engine.identity import identity_of
from tfci.engine.log import Announcer
from tfci.engine.plan import Plan
from tfci.errors import InfrastructureError, TfciError
from tfci.jobs.run import run_job
from tfci.model.provider import CIProvider
from tfci.model.result import RunResult
from tfci.pipeline.outcomes import EntryOutcome
from tfci.pipeline.plan import PlannedEntry
from tfci.pipeline.resume import earlier_pass
from tfci.util import console, signals
from tfci.util.plurals import name_some


class Ending(NamedTuple):
    """How an attempt ended."""

    outcome: EntryOutcome
    code_changed: bool = False
    rewritten: Sequence[str] = ()  # Files that were written meanwhile, and ended up the same.
    fixed_code: CodeWatch | None = None  # What it left, if it ran with --fix.


class Attempt(NamedTuple):
    """One run of an entry. It changes nothing of the pipeline's, so it can run in a worker."""

    planned: PlannedEntry
    code: CodeWatch  # What every entry must have tested.
    resume: bool
    may_fix: bool  # No entry has yet tested the code from before the fixes.
    rewritten_by_job: Sequence[str] | None  # In a second attempt: what the first saw rewritten.

    def run(
        self, provider: CIProvider, say: Callable[[str], None], announce: Announcer | None = None
    ) -> Ending:
        """Bring the entry to an outcome. `announce` is for a worker: see `Log`."""
        entry, plan, _ = self.planned
        try:
            with signals.allowed():
                recover_after_crash(plan.settings, console.warn)
                code = CodeWatch(plan.settings, plan.scope.outputs, self.code)
                so_far = self.code.compare(code.snapshot)
                if reason := _change(so_far.modified):
                    return Ending(EntryOutcome(entry, verdict.failed(reason)), code_changed=True)
                code.uncommitted = sorted({*self.code.uncommitted, *so_far.built})
                code.rewritten_by_job = self.rewritten_by_job
                if announce:
                    code.count_as_outputs(so_far.created)
                if self.resume and (result := self._earlier_pass(plan, code, provider, say)):
                    return Ending(EntryOutcome.of(entry, result, resumed=True))
            return self._run_job(code, provider, announce)
        except signals.Interrupted:
            return Ending(EntryOutcome(entry, verdict.interrupted(signals.received[0])))
        except (TfciError, OSError) as error:
            return Ending(EntryOutcome(entry, verdict_of(error)))

    def _earlier_pass(
        self, plan: Plan, code: CodeWatch, provider: CIProvider, say: Callable[[str], None]
    ) -> RunResult | None:
        expected = identity_of(plan, code.checkout, self.planned.base, provider.workflow_id())
        result, reason = earlier_pass(plan, expected)
        if reason:
            say(f"Its earlier pass does not count: {reason}.")
        return result

    def _run_job(self, code: CodeWatch, provider: CIProvider, announce: Announcer | None) -> Ending:
        entry, plan, base = self.planned
        result = run_job(plan, provider, base=base, code=code, announce=announce)
        fixed = code if plan.scope.fix and self.may_fix else None
        modified = code.changes.modified or (fixed or self.code).compare(code.snapshot).modified
        outcome = EntryOutcome.of(entry, result)
        if reason := _change(modified):
            return Ending(outcome.rejected(reason), code_changed=True)
        return Ending(outcome, rewritten=code.changes.rewritten, fixed_code=fixed)


def verdict_of(error: TfciError | OSError) -> verdict.StepVerdict:
    """Return an entry's verdict after an error that kept it from running."""
    reason = " ".join(str(error).split())
    if isinstance(error, InfrastructureError | OSError):
        return verdict.infrastructure(reason)
    return verdict.failed(reason)


def _change(modified: Sequence[str]) -> str:
    """Return why an entry cannot count, if any file was modified."""
    if not modified:
        return ""
    return (
        f"the code changed while the pipeline ran ({name_some(modified)}). Run it again. If a"
        " step writes that file, have git ignore it, or list it under the step's `edits`."
    )
