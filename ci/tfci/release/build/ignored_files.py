"""Finds the files that git ignores and that a build used.

A checkout with such a file looks clean, but the file is not the commit's code. Comparing the
packed files would miss one that was compiled or transformed, so the files are watched instead.
"""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tfci.config.globs import matcher
from tfci.config.project import Project
from tfci.engine.context import JobState, RunContext
from tfci.engine.output_folder import output_paths
from tfci.git.contents import list_empty_submodules, list_ignored, list_worktree
from tfci.git.snapshot import is_cache, is_swap_file, output_prefixes
from tfci.release.build.packed_files import packed_files
from tfci.release.publish import provenance
from tfci.util.file_watch import FileWatch
from tfci.util.files import atomic_write_bytes
from tfci.util.plurals import name_some

_GENERATED = "generated.json"  # The files that builds of one commit wrote, with their stamps.
# What tools make, and holds neither source code nor a user's data. It counts only if it is packed.
_is_of_a_tool = matcher(
    (
        *(".git", ".gitignore", "MODULE.bazel.lock", ".python-version", ".direnv", ".tox", ".nox"),
        *(f".{tool}_cache" for tool in ("mypy", "pytest", "ruff", "import_linter")),
        *("__pycache__", "compile_commands.json", "coverage.xml"),
    )
)
_SIDE_FILES = (".idea", ".vscode", ".ipynb_checkpoints", "htmlcov", "*.log", "nohup.out")
_has_side_file_name = matcher(_SIDE_FILES)
# A user may keep these elsewhere and link to them. The link's target is then watched.
_may_be_link = matcher((".env", ".envrc", *_SIDE_FILES))
# Virtual and conda environments, and Bazel's disk and repository caches.
_TOOL_FOLDER_CONTENTS = (["pyvenv.cfg"], ["conda-meta"], ["ac", "cas"], ["content_addressable"])


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, path: str) -> "_Stamp | None":
        with suppress(OSError):
            status = os.lstat(path)
            return cls(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return None


class IgnoredInputs:
    """Watches the ignored files from the start of a job's build to its end."""

    def __init__(self, project: Project, nightly_date: str) -> None:
        self._is_allowed, self._date = matcher(project.config.upload.allow_ignored), nightly_date
        self._configured = project.workspace / project.config.configure.file
        self._watch: FileWatch | None = None
        self.used: list[str] = []  # Known once the build has ended.

    def start(self, context: RunContext) -> None:
        """Watch each ignored file, unless an earlier build of this very code wrote it."""
        self.used = []
        if not ((job := context.job) and job.code.checkout.commit):
            return
        self._code = f"{job.code.checkout.commit} {self._date}"
        code, generated = _read_generated(context)
        self._generated = generated if code == self._code and not job.code.uncommitted else {}
        self._began = time.time()
        files, self._unwatched = self._files(context, job)
        self._of_earlier_build = {p for p in files if generated.get(p) == list(files[p])}
        self._before = files.keys() - (self._of_earlier_build if self._generated else ())
        self._of_this_run = {  # An earlier entry of the pipeline wrote these.
            path
            for path in self._before
            if job.code.began <= files[path].modified / 1e9 <= self._began
        }
        self._side_files = {p for p in self._before if _is_side_file(p, job.code.snapshot.top)}
        in_use = self._side_files & self._of_this_run  # Such as the log of this run.
        self._before -= in_use
        self._unwatched += in_use
        self._watch = FileWatch()
        context.cleanup.callback(self._stop, context)
        self._watch.start(self._before)
        # These count unless a step replaces them, so the user need not wait for the build's end.
        others = self._before - self._of_this_run - {os.path.realpath(self._configured)}
        likely = [p for p in others if "bazelrc" in os.path.basename(p) or os.path.islink(p)]
        if likely and provenance.needs_clean_checkout(context.settings):
            names = name_some(
                sorted(os.path.relpath(p, context.settings.root.resolve()) for p in likely)
            )
            context.log.say(
                f"git ignores {names}. A build that uses such a file is not published: delete it, "
                "or list it under `upload.allow_ignored`."
            )

    def finish(self, context: RunContext, packages: Path) -> None:
        """End the watch. Raise an error if the running pipeline could not publish the build.

        `packages` is the folder of the wheels or archives that the build made.
        """
        if not self._watch:
            return
        self._stop(context, packed_files(packages, self._unwatched, self._began))
        if self.used and context.job:
            if context.job.scope.pipeline and context.settings.enabled(provenance.STAGES):
                provenance.require_no_ignored_files(context.settings, self.used)
            context.note(f"The build may have used {name_some(self.used)}, which git ignores.")

    def _stop(self, context: RunContext, packed: Iterable[str] = ()) -> None:
        """Find what the build used, and remember what it wrote."""
        watch, self._watch = self._watch, None
        if not (watch and (job := context.job)):
            return
        watch.close()
        answers = {path: watch.may_have_been_read(path) for path in self._before}
        # A build replaces what an earlier one wrote, and an editor replaces its own files. Any
        # other file may be an input.
        expected = self._of_earlier_build | self._of_this_run | self._side_files
        read = {p for p, was in answers.items() if was or (was is None and p not in expected)}
        # What an earlier entry read is unknown, so its files may hold any of the others.
        indirect = self._before - self._side_files if read & self._of_this_run else set()
        used = (read | indirect) - self._of_this_run
        root = context.settings.root.resolve()
        if (configured := os.path.realpath(self._configured)) in used:
            used.remove(configured)
            context.note(f"The build used the settings in {os.path.relpath(configured, root)}.")
        names = (os.path.relpath(path, root) for path in {*used, *packed})
        self.used = sorted(name for name in names if not self._is_allowed(name))
        written = {
            path: list(stamp)
            for path, stamp in self._files(context, job)[0].items()
            if path not in self._before
            or (path in self._of_this_run and path in read)
            or watch.is_replaced(path)
        }
        is_commit = not (self.used or job.code.uncommitted)
        if is_commit and written != self._generated and not job.code.changes_so_far().modified:
            record = json.dumps({self._code: written}).encode()
            atomic_write_bytes(context.settings.scratch_dir / _GENERATED, record)

    def _files(self, context: RunContext, job: JobState) -> tuple[dict[str, _Stamp], list[str]]:
        """Return the ignored files to watch, and the paths of tools, which are not watched."""
        root, top = context.settings.root.resolve(), job.code.snapshot.top
        outputs = output_prefixes(root, [*output_paths(context.settings), *job.scope.outputs])
        swap_files = (path for path, held in list_worktree(top) if not held and is_swap_file(path))
        # A virtual environment may ignore its own content, which git then lists piece by piece.
        pending = list(
            {
                folder
                if (folder := os.path.dirname(path)) != str(top) and _is_tool_folder(folder)
                else path
                for path in (*list_ignored(top), *list_empty_submodules(top), *swap_files)
            }
        )
        covered = (*outputs, *(f"{path}/" for path in pending if not os.path.islink(path)))
        files, of_tools = {}, [prefix.rstrip("/") for prefix in outputs]
        while pending:
            path = pending.pop()
            if f"{path}/".startswith(outputs) or (is_cache(path) and not is_swap_file(path)):
                continue
            is_folder, is_link = os.path.isdir(path), os.path.islink(path)
            name = path.removeprefix(f"{top}/")
            if _is_of_a_tool(name) or (is_folder and _is_tool_folder(path)):
                of_tools.append(path)
            elif is_folder and not is_link:
                with suppress(OSError):
                    pending += [f"{path}/{child}" for child in os.listdir(path)]
            elif self._is_allowed(os.path.relpath(path, root)):
                continue
            elif is_link and path.startswith(f"{top}/") and _may_be_link(name):
                if not Path(target := os.path.realpath(path)).is_relative_to(top):
                    pending.append(target)
            elif is_link and f"{os.path.realpath(path)}/".startswith(covered):
                continue
            elif stamp := _Stamp.of(path):
                files[path] = stamp
        return files, of_tools


def _read_generated(context: RunContext) -> tuple[str, dict[str, list[int]]]:
    """Return the code of the last build from a clean checkout, and the files that it wrote."""
    with suppress(OSError, ValueError):
        [record] = json.loads((context.settings.scratch_dir / _GENERATED).read_bytes()).items()
        return record[0], dict(record[1])
    return "", {}


def _is_side_file(path: str, top: Path) -> bool:
    """Return whether a file is a log or an editor's, which may be written while a build runs.

    It can hold a user's data but is no usual input, so it counts only if the build reads it.
    """
    return _has_side_file_name(path.removeprefix(f"{top}/")) or is_swap_file(path)


def _is_tool_folder(path: str) -> bool:
    """Return whether a folder is a Python environment, or a cache that cannot change a result."""
    return any(
        all(os.path.exists(f"{path}/{name}") for name in names) for names in _TOOL_FOLDER_CONTENTS
    )
