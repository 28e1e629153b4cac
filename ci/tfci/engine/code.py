"""Which code a run tests, and whether that code stays the same while the run lasts."""

import glob
import json
import os
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tfci import git
from tfci.engine.output_folder import output_paths
from tfci.git.snapshot import Snapshot, output_prefixes, take_snapshot
from tfci.model.result import Checkout
from tfci.settings.model import Settings
from tfci.util.files import atomic_write_bytes
from tfci.util.plurals import name_some

_CREATED = "created.json"  # The untracked files that earlier runs created, with their digests.
_BUILT = "built.json"  # The tracked files that an installation regenerated, with their digests.
_BAZEL_LOCK_FILE = "MODULE.bazel.lock"  # Bazel brings it up to date in any build.
_USUAL_LOGS = ("*.log", "nohup.out")
_USUAL_REPORTS = ("coverage.xml", *_USUAL_LOGS)
_REPORT_SUFFIXES = (".xml", ".log", ".out")


class CodeChanges(NamedTuple):
    """What happened to the checkout while a run lasted."""

    modified: Sequence[str] = ()  # Files with other content, or HEAD if the commit is another.
    rewritten: Sequence[str] = ()  # Written, but the same again: they may have differed meanwhile.
    created: Sequence[str] = ()  # New untracked files, which count as the run's outputs.
    built: Sequence[str] = ()  # Tracked files that the project's own build regenerated.

    def notes(self) -> list[str]:
        """Return what the reports say of these changes."""
        sentences = (
            (self.modified, "The code changed during the run ({}), so this result is not reused."),
            (self.rewritten, "Files were rewritten with the same content during the run: {}."),
            (self.created, "New files count as outputs of the run: {}. Add them to .gitignore."),
            (self.built, "Building the project changed files that git tracks: {}."),
        )
        return [sentence.format(name_some(names)) for names, sentence in sentences if names]


class CodeWatch:
    """Takes a snapshot of the checkout, and later reports how the checkout has changed."""

    def __init__(
        self, settings: Settings, outputs: Sequence[Path] = (), earlier: "CodeWatch | None" = None
    ) -> None:
        self.edited_by_job: set[Path] = set()  # Files that the job edits, and restores at its end.
        # The files that the steps rewrite, if that is known. Any other then counts as modified.
        self.rewritten_by_job: Sequence[str] | None = None
        self.changes = CodeChanges()  # What `finish` found.
        self._root = settings.root
        self._outputs = [*output_paths(settings), *outputs]
        self._report_globs = (*settings.report_globs, *_USUAL_REPORTS)
        self._created_file = settings.scratch_dir / _CREATED
        self._built_file = settings.scratch_dir / _BUILT
        self.began: float = earlier.began if earlier else time.time()  # When the command began.
        self.restart()
        # An untracked file that was empty when the command began counts as new once it is written.
        # The shell creates one for `tfci run > FILE`, and so does `tee`.
        self._began_empty: set[str] = (
            earlier._began_empty
            if earlier
            else set(filter(self._is_empty, self.snapshot.untracked))
        )

    def restart(self) -> None:
        """Take the checkout as it is now for the code under test, as after `--fix`."""
        self.snapshot = snapshot = self._take_snapshot()
        # The user's own work. In a pipeline, what earlier entries created is not part of it.
        self.uncommitted = _without_lock_file(set(snapshot.contents))
        created = _stored_digests(self._created_file)
        self._earlier_outputs = {
            name for name in snapshot.untracked if created.get(name) == snapshot.contents[name]
        }
        names = git.tracked(snapshot.top, ".") | snapshot.untracked if snapshot.commit else set()
        excluded = set(output_prefixes(self._root, self._outputs))
        self._times = {
            name: _change_time(path)
            for name in names - self._earlier_outputs
            if f"{(path := f'{snapshot.top}/{name}')}/" not in excluded
        }

    def count_as_outputs(self, names: Sequence[str]) -> None:
        """Let these untracked files change, since an entry that runs beside this one made them."""
        self._earlier_outputs.update(names)
        for name in names:
            self._times.pop(name, None)

    @property
    def checkout(self) -> Checkout:
        """The code under test, as `result.json` names it."""
        return Checkout(self.snapshot.commit, self.snapshot.branch, self.snapshot.changes)

    def compare(self, later: Snapshot) -> CodeChanges:
        """Return the files whose content differs in a later snapshot."""
        before = self.snapshot
        if before.commit != later.commit:
            return CodeChanges(modified=["HEAD"])
        differing = {name for name, _ in before.contents.items() ^ later.contents.items()}
        new = differing & later.untracked - before.contents.keys() - self._times.keys()
        new |= differing & later.untracked & self._began_empty
        created = new | (differing & self._earlier_outputs)
        built = {
            name
            for name, digest in _stored_digests(self._built_file).items()
            if name in differing and later.contents.get(name, "") == digest
        }
        built.update(filter(_is_package_metadata, differing - created))
        modified = _without_lock_file(differing - created - built)
        return CodeChanges(modified, created=sorted(created), built=sorted(built))

    def accept_rewritten(self, paths: Iterable[Path]) -> None:
        """Do not report these files, which a step has just written, as rewritten."""
        for path in paths:
            if (name := os.path.relpath(path, self.snapshot.top)) in self._times:
                self._times[name] = _change_time(str(path))

    def accept_built(self, paths: Collection[Path]) -> None:
        """Let these tracked files have the content that the project's build has just given them.

        The digests are stored, so that they also apply to the other entries of a pipeline.
        """
        if paths:
            now = self._take_snapshot()
            names = (os.path.relpath(path, now.top) for path in paths)
            built = _stored_digests(self._built_file) | {n: now.contents.get(n, "") for n in names}
            atomic_write_bytes(self._built_file, json.dumps(built).encode())
            self.accept_rewritten(paths)

    def changes_so_far(self) -> CodeChanges:
        """Return what has changed, apart from the edits that the job will undo."""
        changes = self.compare(self._take_snapshot())
        modified = [n for n in changes.modified if self.snapshot.top / n not in self.edited_by_job]
        return CodeChanges(modified, self._rewritten(changes), built=changes.built)

    def finish(self) -> CodeChanges:
        """Find and return all that has changed, once the job has undone its own edits."""
        self.changes = self._final_changes()
        return self.changes

    def logs(self) -> list[Path]:
        """Return the files in the checkout to which tfci's own output may be going."""
        top = self.snapshot.top
        written = (top / name for name in self._began_empty if not self._is_empty(name))
        usual = (path for pattern in _USUAL_LOGS for path in self._root.glob(pattern))
        tracked = git.tracked(self._root, ".")
        return [*written, *(path for path in usual if path.name not in tracked)]

    def _take_snapshot(self) -> Snapshot:
        """Return the state of the checkout, without untracked reports and logs."""
        snapshot = take_snapshot(self._root, self._outputs)
        candidates = {name for name in snapshot.untracked if name.endswith(_REPORT_SUFFIXES)}
        if not candidates:
            return snapshot
        root = self._root.resolve()
        reports = candidates & {
            os.path.relpath(root / name, snapshot.top)
            for pattern in self._report_globs
            for name in glob.glob(pattern, root_dir=root, recursive=True)
        }
        contents = {name: text for name, text in snapshot.contents.items() if name not in reports}
        return snapshot._replace(contents=contents, untracked=snapshot.untracked - reports)

    def _final_changes(self) -> CodeChanges:
        if not self.snapshot.commit:
            return CodeChanges()
        now = self._take_snapshot()
        changes = self.compare(now)
        if changes.created:
            outputs = {*changes.created, *self._earlier_outputs} & now.untracked
            digests = {name: now.contents[name] for name in outputs}
            atomic_write_bytes(self._created_file, json.dumps(digests).encode())
        if changes.modified:
            return changes
        rewritten = self._rewritten(changes)
        if self.rewritten_by_job is None:
            return changes._replace(rewritten=rewritten)
        expected = set(self.rewritten_by_job)
        return changes._replace(
            modified=[name for name in rewritten if name not in expected],
            rewritten=[name for name in rewritten if name in expected],
        )

    def _is_empty(self, name: str) -> bool:
        with suppress(OSError):
            return not os.lstat(self.snapshot.top / name).st_size
        return False

    def _rewritten(self, changes: CodeChanges) -> list[str]:
        top = self.snapshot.top
        return _without_lock_file(
            {
                name
                for name, changed in self._times.items()
                if _change_time(f"{top}/{name}") != changed
                and top / name not in self.edited_by_job
                and name not in changes.built
                and not _is_package_metadata(name)
                and (name not in self._began_empty or self._is_empty(name))
                and not os.path.isdir(f"{top}/{name}")  # A submodule.
            }
        )


def _is_package_metadata(name: str) -> bool:
    """Return whether setuptools writes this file. An unpacked source distribution has some."""
    return os.path.dirname(name).endswith(".egg-info")


def _stored_digests(file: Path) -> dict[str, str]:
    with suppress(OSError, ValueError):
        return dict(json.loads(file.read_bytes()))
    return {}


def _without_lock_file(names: set[str]) -> list[str]:
    return sorted(name for name in names if os.path.basename(name) != _BAZEL_LOCK_FILE)


def _change_time(path: str) -> int | None:
    """Unlike the modification time, this also shows that a backup was moved or copied back."""
    try:
        return os.lstat(path).st_ctime_ns
    except OSError:
        return None
