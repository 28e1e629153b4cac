"""Marks each failure as new, already failing on the base branch, or flaky."""

import time
from collections.abc import Callable, Sequence

from tfci.history import analysis
from tfci.history.base_branch import BaseBranch
from tfci.history.snapshot import Snapshot, TestResult
from tfci.history.summary import Run, TestId
from tfci.model.failures import Mark
from tfci.util.plurals import plural

# Returns the settings key that this run would have with another shard and base.
KeyInScope = Callable[[str, str], str]

_OUTCOME_PHRASES = {
    "passed": "passed",
    "flaky": "passed",
    "skipped": "was skipped",
    "absent": "was not among the failures",
}


def mark_all(
    snapshot: Snapshot,
    tests: Sequence[TestId],
    run: Run,
    base: BaseBranch,
    key_in: KeyInScope | None,
) -> list[Mark | None]:
    """Return a mark for each of the tests that failed in `run`."""
    marks: dict[TestId, Mark] = {}
    for similar, results in snapshot.results(tests):
        marks.update(dict.fromkeys(similar, _mark(results, run, base, key_in)))
    unknown = _mark([], run, base, key_in)
    # The case that tfci adds for an interrupt or an infrastructure error gets no mark.
    return [
        marks.get(test, unknown) if run.conclusive or test.suite != run.job else None
        for test in tests
    ]


def _mark(
    results: Sequence[TestResult], run: Run, base: BaseBranch, key_in: KeyInScope | None
) -> Mark:
    """Return one test's mark. This run's own result can show a flake, but is not a base result."""
    commits = _base_results([result for result in results if result.run.id != run.id], run, base)
    streak, flaky = analysis.failure_streak(commits), analysis.flakiness(results)
    # One failure on the base branch may be a flake. Several in a row are a real failure.
    if flaky and (flaky.latest.run.id == run.id or not streak or streak.runs < 2):
        count = f"{flaky.flakes} of {flaky.runs} runs"
        text = f"known to be flaky: failed in {count} on code that also passed"
        return Mark("flaky", f"{text}, last on {format_day(flaky.latest.run.started)}")
    if streak:
        text = f"already failing on {base.name} since {_since(streak, base)}"
        return Mark("failing_on_base", text + _caveats(streak.latest.run, run, base, key_in))
    if not commits:
        return Mark("new", f"new to the history, which has no result for it on {base.name}")
    latest = analysis.commit_result(commits[0])
    text = f"new: it {_OUTCOME_PHRASES[latest.outcome]} on {base.name} at {latest.run.commit[:7]}"
    return Mark("new", text + _caveats(latest.run, run, base, key_in))


def format_day(seconds: float) -> str:
    """Return a time as a UTC date, such as 2026-01-31."""
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def _base_results(
    results: Sequence[TestResult], run: Run, base: BaseBranch
) -> list[list[TestResult]]:
    """Return the base branch's results for this job and layers, else for the last to run it."""
    setups = analysis.by_job_and_layers(results)
    commits = base.by_commit(setups.get(run.job_and_layers, []))
    if not commits:
        ran = [result for result in results if result.outcome in ("passed", "flaky", "failed")]
        of_job = [result for result in ran if result.run.job == run.job]
        if others := base.by_commit(of_job) or base.by_commit(ran):
            commits = base.by_commit(setups[others[0][-1].run.job_and_layers])
    return [[r for r in each if r.run.settings_key == run.settings_key] or each for each in commits]


def _since(streak: analysis.FailureStreak, base: BaseBranch) -> str:
    """Describe where the failures began. Name one commit only if its parent passed."""
    first = streak.first.run.commit
    if not streak.before:
        return f"{first[:7]} or earlier"
    good = streak.before.run.commit
    if first in base.depths and base.depths.get(good) == base.depths[first] + 1:
        return first[:7]
    return f"{first[:7]} or earlier, but after {good[:7]}"


def _caveats(base_run: Run, run: Run, base: BaseBranch, key_in: KeyInScope | None) -> str:
    """Describe how the base branch's run differs from this one in commit, job or settings."""
    caveats = []
    if depth := base.depths.get(base_run.commit):
        caveats.append(f"{plural(depth, 'later commit')} with no result")
    if base_run.job_and_layers != run.job_and_layers:
        caveats.append(f"in {' with '.join(filter(None, base_run.job_and_layers))}")
    elif base_run.settings_key != run.settings_key and not (
        key_in and base_run.settings_key == key_in(base_run.shard, base_run.base)
    ):
        caveats.append("with other settings")
    return f" ({'; '.join(caveats)})" if caveats else ""
