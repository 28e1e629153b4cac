"""Summarises what became of the recorded failures, and how often reruns failed."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from tfci.model.cases import CaseName
from tfci.model.result import RunResult
from tfci.repro.comparison import Comparison, Failures, RunCases, Status, Symptom, describe
from tfci.repro.rerun import is_conclusive

_Z = 1.96  # For 95% confidence.
_MAX_LINES = 50  # Of each list.


class Summary:
    """The reruns of one job, compared with the failures that were recorded."""

    def __init__(self, recorded: Failures, *, alone: bool = False) -> None:
        self.results: list[RunResult] = []
        self._recorded = recorded
        self._alone = alone  # The failed tests run without the others of their process.
        self._counts: dict[CaseName, Counter[Status]] = {name: Counter() for name in recorded}
        self._first: dict[tuple[CaseName, Status], Comparison] = {}
        self._new: dict[CaseName, Symptom] = {}

    def add(self, run: RunCases) -> None:
        """Compare one more rerun."""
        self.results.append(run.result)
        if not is_conclusive(run.result):
            return
        for name, then in self._recorded.items():
            found = run.compare(name, then)
            self._counts[name][found.status] += 1
            self._first.setdefault((name, found.status), found)
        # Without the recorded cases, it is not known which of these are new.
        if not any(then.kind in ("target", "exit") for then in self._recorded.values()):
            self._new |= {name: s for name, s in run.failures.items() if name not in self._recorded}

    def never_ran(self) -> list[CaseName]:
        """Return the recorded failures that no rerun has tested."""
        return [name for name, counts in self._counts.items() if set(counts) == {"did not run"}]

    def headline(self, *, same_code: bool) -> Iterator[str]:
        """Yield whether the failure was reproduced, or at what rate."""
        conclusive = list(filter(is_conclusive, self.results))
        failed = sum(result.verdict == "failed" for result in conclusive)
        seen = {status for _, status in self._first}
        if len(conclusive) < len(self.results):
            yield f"run {len(self.results)} hit an infrastructure or configuration error."
        if len(self.results) > 1 and conclusive:
            yield _rate(failed, len(conclusive))
        elif not conclusive:
            return
        elif "still fails" in seen:
            yield "reproduced: it failed here too."
        elif failed and seen == {"did not run"}:
            yield "something else failed here, and nothing that had failed ran."
        elif failed:
            yield "it failed here, but not as it had in that run."
        elif "fails in quarantine" in seen:
            yield "it passed here, but only because of a quarantine."
        elif not self._recorded:
            yield "it passed here."
        elif same_code:
            yield "it passed here, so the failure was not reproduced. --runs N tries N times."
        else:
            yield "it passes here, with code that differs from that run's."

    def details(self) -> Iterator[str]:
        """Yield what became of each recorded failure, then the new ones, then targets' rates."""
        conclusive = list(filter(is_conclusive, self.results))
        for status in get_args(Status):
            names = [name for name, counts in self._counts.items() if counts[status]]
            alone = bool(names) and self._alone and status == "now passes"
            label = "passes alone" if alone else status
            for name in names[:_MAX_LINES]:
                often = f" in {self._counts[name][status]} of {len(conclusive)} runs"
                yield f"  {label}{often if len(conclusive) > 1 else ''}: {describe(name)}"
                if status == "fails differently":
                    yield f"    then: {self._recorded[name].text}"
                    yield f"    now:  {self._first[name, status].now}"
            if alone:
                yield "    A test may fail only after others. --whole runs them all."
            if len(names) > _MAX_LINES:
                yield f"  {status}: {len(names) - _MAX_LINES:,} more"
        for name in list(self._new)[:_MAX_LINES]:
            yield f"  new failure: {describe(name)}: {self._new[name].text}"
        if len(self._new) > _MAX_LINES:
            yield f"  new failure: {len(self._new) - _MAX_LINES:,} more"
        if len(conclusive) > 1:
            yield from _target_rates(conclusive)


def _target_rates(results: Sequence[RunResult]) -> Iterator[str]:
    targets = [t for result in results for step in result.steps for t in step.targets]
    ran = Counter(t.label for t in targets if t.status != "NO_STATUS")
    passes = Counter(t.label for t in targets if t.status == "PASSED")
    worst = sorted(ran, key=lambda label: (passes[label] - ran[label], label))
    for label in worst[:_MAX_LINES]:
        yield f"  {label}: {_rate(ran[label] - passes[label], ran[label])}"
    if len(worst) > _MAX_LINES:
        yield f"  and {len(worst) - _MAX_LINES:,} more, which failed no more often"


def confidence_interval(failed: int, runs: int) -> tuple[float, float]:
    """Return Wilson's score interval, which is valid for few runs and for rates near 0 or 1."""
    middle = failed + _Z**2 / 2
    spread = _Z * math.sqrt(failed * (runs - failed) / runs + _Z**2 / 4)
    total = runs + _Z**2
    return max((middle - spread) / total, 0), min((middle + spread) / total, 1)


def _rate(failed: int, runs: int) -> str:
    low, high = confidence_interval(failed, runs)
    return (
        f"{failed} of {runs} runs failed; the rate is {low:.1%} to {high:.1%}, at 95% confidence."
    )
