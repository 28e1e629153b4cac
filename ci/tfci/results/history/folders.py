"""Imports the output folders of runs made elsewhere."""

import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from tfci.errors import UsageError
from tfci.results.cases import Case
from tfci.results.history import evidence, store, writing
from tfci.results.history.base import Base
from tfci.results.junit.read import read_cases
from tfci.results.result import RunResult

Status = Literal["imported", "known", "too_old", "inconclusive"]

_CURE = "Give the output folder of a `tfci run`, with its result.json and junit.xml."


def import_all(file: Path, folders: Sequence[Path], oldest: float, base: Base) -> list[Status]:
    """Every folder is checked first, so a bad one leaves the history as it was."""
    results = [_read_result(folder) for folder in folders]
    for folder, result in zip(folders, results, strict=True):
        _check_cases(folder, result)
    return list(_import(file, folders, results, oldest, base))


def _import(
    file: Path, folders: Sequence[Path], results: Sequence[RunResult], oldest: float, base: Base
) -> Iterator[Status]:
    for folder, result in zip(folders, results, strict=True):
        found = evidence.gather(result, _cases(folder))
        run = found.run
        if not run.conclusive:
            yield "inconclusive"
        elif run.started < oldest:
            yield "too_old"
        else:
            if run.detached_and_clean and run.commit in base.depths:
                found = found.on_branch(base.name)
            # One transaction for each, so that a running job never waits for them all.
            with store.transaction(file, write=True) as database:
                writing.prune(database, oldest)
                added = writing.add(database, found)
            yield "imported" if added else "known"


def _read_result(folder: Path) -> RunResult:
    path = folder / "result.json"
    try:
        document = json.loads(path.read_bytes())
        if isinstance(document, dict) and document.get("format", 1) != 1:
            problem = f"this has format {document['format']!r}, and this tfci reads only format 1."
            raise UsageError(problem, "Upgrade tfci.", path)
        result = msgspec.convert(document, RunResult)
    except OSError as error:
        raise UsageError(f"cannot read it: {error.strerror}.", _CURE, path) from error
    except (ValueError, msgspec.ValidationError) as error:
        raise UsageError(f"this is not a run's result: {error}.", _CURE, path) from error
    # It would never be pruned, and would pass for every test's latest run.
    if not result.started < time.time() + writing.DAY:
        problem = f"the run starts in the future, at {result.started:.0f} s since the epoch."
        raise UsageError(problem, "Check the clock here, and where it ran.", path)
    return result


def _check_cases(folder: Path, result: RunResult) -> None:
    if (count := sum(1 for _ in _cases(folder))) != result.counts.tests:
        problem = f"junit.xml has {count} case(s), and result.json counts {result.counts.tests}."
        raise UsageError(problem, "Give a folder whose files are of one run.", folder)


def _cases(folder: Path) -> Iterator[Case]:
    try:
        yield from read_cases(folder / "junit.xml")
    except UsageError as error:
        raise UsageError(error.problem, _CURE, error.where) from error
