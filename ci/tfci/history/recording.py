"""Records a job's run in the history, and marks its failures."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from tfci import git
from tfci.errors import TfciError, describe
from tfci.history import base_branch, dependencies, marks, store, summary, writer
from tfci.history.names import StoredNames, imported_name, stored_name, with_stored_names
from tfci.history.snapshot import Snapshot
from tfci.junit.read import read_cases
from tfci.model.cases import Case
from tfci.model.failures import Mark
from tfci.model.result import RunResult
from tfci.settings.model import Settings


def record_and_mark(
    settings: Settings,
    result: RunResult,
    junit: Path,
    failed: Sequence[Case],
    warn: Callable[[str], None],
    names: StoredNames | None = None,
    key_in: marks.KeyInScope | None = None,
) -> list[Mark | None]:
    """Record a run, prune old ones, and return a mark for each failed case.

    It never raises: if the history cannot be used, it warns and returns no marks. `names` has
    observed the real names of the cases in `junit`, which is masked.
    """
    file: object = "TFCI_HISTORY_FILE"
    try:
        file = settings.history_file
        return _record_and_mark(settings, result, junit, failed, names or StoredNames(), key_in)
    except TfciError as error:
        problem, hint, file = error.problem, error.hint, error.where
    except Exception as error:  # Not even a bug in the history may fail a job.
        problem = f"the history failed: {error!r}."
        hint = "Report this as a bug in tfci. TFCI_HISTORY_ENABLE=0 turns the history off."
    later = f"Then `tfci history import {shlex.quote(str(junit.parent))}` adds this run."
    warn(describe(problem, f"{hint}\n{later}", file))
    return [None] * len(failed)


def _record_and_mark(
    settings: Settings,
    result: RunResult,
    junit: Path,
    failed: Sequence[Case],
    names: StoredNames,
    key_in: marks.KeyInScope | None,
) -> list[Mark | None]:
    file, branch = settings.history_file, settings.values["TFCI_BASE_BRANCH"]
    for case in failed:  # tfci's own cases have not been observed.
        names.observe(case.suite, case.classname, case.name)
    tests = [summary.TestId(*stored_name(case)) for case in failed]
    imported = [summary.TestId(*imported_name(case)) for case in failed]

    found = summary.summarize(with_stored_names(result), names.restore(read_cases(junit)))
    run = found.run
    if run.detached_and_clean:
        name, tip = git.find_base(settings.root, branch) or ("", "")
        if tip == run.commit:
            found = found.on_branch(name)
    with store.transaction(file, write=True) as database:
        writer.prune(database, writer.oldest_kept(settings))
        if summary.is_recordable(result):
            writer.add(database, found)
            dependencies.add(database, result, junit.parent)
        if not tests:
            return []
        snapshot = Snapshot(database, {test.suite for test in tests + imported})
    base = base_branch.up_to_merge_base(settings.root, branch)
    with store.as_usage_errors(file):
        own = others = marks.mark_all(snapshot, tests, run, base, key_in)
        if imported != tests:
            others = marks.mark_all(snapshot, imported, run, base, key_in)
    # Runs that were imported from their reports know a test only by its fully masked name.
    return [
        other if mark and other and mark.kind == "new" != other.kind else mark
        for mark, other in zip(own, others, strict=True)
    ]
