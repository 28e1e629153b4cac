"""How a run looks on a terminal."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from tfci.results.cases import Case, Counts
from tfci.results.result import RunResult

MOST_FAILURES = 10
_MOST_LINES = 6
_COLOURS = {
    "passed": "green",
    "failed": "red",
    "infrastructure": "magenta",
    "interrupted": "yellow",
}


def step_heading(name: str, command: str) -> str:
    return f"{click.style(f'==> {name}', bold=True)}\n+ {command}"


def summary(result: RunResult, first_red: Sequence[Case], folder: Path) -> str:
    lines = [""]
    for case in first_red:
        lines += _failure(case)
    if (unshown := result.counts.red - len(first_red)) > 0:
        lines.append(f"... and {unshown:,} more in junit.xml")
    for step in result.steps:
        lines += [f"note: {step.name}: {note}" for note in step.notes]
    word = click.style(result.verdict.upper(), fg=_COLOURS[result.verdict], bold=True)
    lines.append(f"{word} {result.job} in {result.seconds:.1f} s: {counts_line(result.counts)}")
    lines += [f"  {step.name}: {step.reason}" for step in result.steps if step.reason]
    lines.append(f"Reports: {folder}")
    return "\n".join(lines)


def counts_line(counts: Counts) -> str:
    parts = {
        "passed": counts.passed,
        "failed": counts.failures,
        "in error": counts.errors,
        "flaky": counts.flaky,
        "skipped": counts.skipped,
    }
    return ", ".join(f"{n:,} {word}" for word, n in parts.items() if n) or "no test cases"


def _failure(case: Case) -> Iterator[str]:
    title = ".".join(filter(None, [case.classname, case.name]))
    title = title if title.startswith(case.suite) else f"{case.suite} {title}"
    yield f"{click.style(case.outcome.upper(), fg='red')} {title}"
    lines = case.message.strip().splitlines()[:_MOST_LINES]
    if case.outcome == "error" and len(lines) == 1:  # The cause is usually at the end of the log.
        lines += [line for line in case.detail.strip().splitlines()[-3:] if line not in lines]
    yield from (f"    {line[:300]}" for line in lines)
