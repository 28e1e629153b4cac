"""Marks each failure as new, already failing on the base branch, or flaky."""

import time
from collections.abc import Sequence

from tfci.results.failures import Mark
from tfci.results.history import rules
from tfci.results.history.base import Base
from tfci.results.history.evidence import Run, Test
from tfci.results.history.reading import Result, Snapshot

_HOW = {
    "passed": "passed",
    "flaky": "passed",
    "skipped": "was skipped",
    "absent": "was not among the failures",
}


def mark_all(snapshot: Snapshot, tests: Sequence[Test], run: Run, base: Base) -> list[Mark | None]:
    marks: dict[Test, Mark] = {}
    for alike, results in snapshot.results(tests):
        marks.update(dict.fromkeys(alike, mark(results, run, base)))
    unknown = mark([], run, base)
    # tfci's own case for an interrupt or a broken machine is no failure of the code.
    return [
        marks.get(test, unknown) if run.conclusive or test.suite != run.job else None
        for test in tests
    ]


def mark(results: Sequence[Result], run: Run, base: Base) -> Mark:
    """`results` hold this run's too, which may prove a flake but is not its own base."""
    commits = _base_results([result for result in results if result.run.id != run.id], run, base)
    streak, flaky = rules.streak(commits), rules.flakiness(results)
    # One failure is what a flaky test does. Several in a row are a breakage.
    if flaky and (flaky.latest.run.id == run.id or not streak or streak.runs < 2):
        count = f"{flaky.flakes} of {flaky.runs} runs"
        text = f"known to be flaky: failed in {count} on code that also passed"
        return Mark("flaky", f"{text}, last on {day(flaky.latest.run.started)}")
    if streak:
        since = streak.first.run.commit[:7] + ("" if streak.before else " or earlier")
        text = f"already failing on {base.name} since {since}"
        return Mark("failing_on_base", text + _caveats(streak.latest.run, run, base))
    if not commits:
        return Mark("new", f"new to the history, which has no result for it on {base.name}")
    latest = rules.deciding(commits[0])
    text = f"new: it {_HOW[latest.outcome]} on {base.name} at {latest.run.commit[:7]}"
    return Mark("new", text + _caveats(latest.run, run, base))


def day(seconds: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def _base_results(results: Sequence[Result], run: Run, base: Base) -> list[list[Result]]:
    """Those under this run's job and settings, or else under the last that ran the test."""
    setups = rules.by_setup(results)
    if own := base.by_commit(setups.get(run.setup, [])):
        return own
    ran = [result for result in results if result.outcome in ("passed", "flaky", "failed")]
    others = base.by_commit([result for result in ran if result.run.job == run.job])
    others = others or base.by_commit(ran)
    return base.by_commit(setups[others[0][-1].run.setup]) if others else []


def _caveats(witness: Run, run: Run, base: Base) -> str:
    """How the base's last run differs from what this change started from."""
    caveats = []
    if depth := base.depths.get(witness.commit):
        caveats.append(f"no result for its last {depth} commit(s)")
    if witness.setup != run.setup:
        name = " ".join(filter(None, (witness.job, witness.layers)))
        caveats.append(f"with other settings: {name}")
    return f" ({'; '.join(caveats)})" if caveats else ""
