"""The state of a working tree: its commit, and the content of every file that differs from it."""

import hashlib
import os
import re
import stat
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tfci import git
from tfci.git.command import git_output
from tfci.util.files import is_bazel_link

# How many fields come before the path, in each kind of entry that `git status` prints.
_STATUS_FIELDS = {"1": 8, "u": 10, "?": 1}
_MAX_UNTRACKED_FILES, _MAX_UNTRACKED_BYTES = 100_000, 1 << 30
_SWAP_FILE = r"/(?:\.[^/]+\.sw[n-p]|#[^/]+#)$"  # Vim and Emacs
_CACHE = (
    r"/(?:__pycache__|\.hypothesis)/|\.egg-info/[^/]+$|/\.coverage(?:\.[^/]+)?$"  # Python's tools
    rf"|{_SWAP_FILE}|/(?:\.#[^/]+|\.DS_Store)$"  # Emacs's locks, and the Finder
)
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=all", "--ignore-submodules=none"),
)


class Snapshot(NamedTuple):
    """A working tree at one moment. All is empty outside a repository, or with no commit."""

    commit: str = ""
    branch: str = ""  # Empty if HEAD is detached.
    top: Path = Path()
    contents: Mapping[str, str] = {}  # A digest of each uncommitted file, by its path from `top`.
    untracked: frozenset[str] = frozenset()

    @property
    def changes(self) -> str:
        """A digest of all that is not committed, or nothing if the tree is clean."""
        text = "".join(f"{name}\0{content}\0" for name, content in sorted(self.contents.items()))
        return hashlib.sha256(os.fsencode(text)).hexdigest()[:32] if text else ""


def take_snapshot(root: Path, outputs: Sequence[Path] = ()) -> Snapshot:
    """Return the state of the tree around `root`, without the files and folders in `outputs`.

    A tracked file counts even if it is in one of those folders.
    """
    status = "" if git.is_ignored(root) else git_output(root, *_STATUS)
    headers, kinds = {}, {}
    for entry in status.split("\0")[:-1]:
        if entry[0] == "#":
            key, _, value = entry[2:].partition(" ")
            headers[key] = value
        elif fields := _STATUS_FIELDS.get(entry[0]):
            kinds[entry.split(" ", fields)[-1]] = entry[0]
    commit = headers.get("branch.oid", "(initial)")
    if commit == "(initial)":
        return Snapshot()
    kinds |= dict.fromkeys(git.hidden_edits(git.top_level(root)), "1")
    branch = os.fsencode(headers["branch.head"]).decode(errors="replace")
    top, excluded = git.top_level(root), output_prefixes(root, outputs)
    contents = {
        name: _content(top / name, outputs)
        for name, kind in kinds.items()
        if (path := f"{top}/{name}") + "/" not in excluded
        and not (kind == "?" and (f"{path}/".startswith(excluded) or is_cache(path)))
    }
    untracked = frozenset(name for name in contents if kinds[name] == "?")
    return Snapshot(commit, "" if branch == "(detached)" else branch, top, contents, untracked)


def digest_of_folder(root: Path, outputs: Sequence[Path]) -> str:
    """Return a digest of every file in a folder outside git, or nothing if it is too large."""
    top, excluded = root.resolve(), output_prefixes(root, outputs)
    contents: dict[str, str] = {}
    size = 0
    for folder, folders, names in os.walk(top):
        folders[:] = [
            n for n in folders if n != ".git" and not f"{folder}/{n}/".startswith(excluded)
        ]
        for path in (Path(folder, name) for name in names):
            name = str(path.relative_to(top))
            if not f"{path}/".startswith(excluded) and not is_cache(f"{top}/{name}"):
                size += path.lstat().st_size
                if size > _MAX_UNTRACKED_BYTES or len(contents) >= _MAX_UNTRACKED_FILES:
                    return ""
                contents[name] = _content(path, outputs)
    return Snapshot(contents=contents).changes


def output_prefixes(root: Path, outputs: Sequence[Path]) -> tuple[str, ...]:
    """Return how the real paths of outputs begin. A folder that holds `root` is no output."""
    here, real = Path(os.path.realpath(root)), [os.path.realpath(root / path) for path in outputs]
    # A database's journal comes and goes beside it.
    return tuple(
        f"{path}{end}/"
        for path in real
        for end in ("", "-journal")
        if not here.is_relative_to(path)
    )


def is_cache(path: str) -> bool:
    """Return whether an untracked path is one that Python's tools, an editor or Bazel leave."""
    return bool(re.search(_CACHE, path)) or is_bazel_link(Path("/"), path.lstrip("/"))


def is_swap_file(path: str) -> bool:
    """Return whether a path is an editor's copy of a file that is being edited."""
    return bool(re.search(_SWAP_FILE, path))


def _content(path: Path, outputs: Sequence[Path]) -> str:
    """Describe a file as it is in the tree, so that staging a change does not alter the digest."""
    try:
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            return f"link {os.readlink(path)}"
        if stat.S_ISREG(status.st_mode):
            digest = _sha256(path, status.st_ino, status.st_size, status.st_ctime_ns)
            return f"file {status.st_mode & stat.S_IXUSR} {digest}"
    except OSError:
        return "no file"
    if not os.path.lexists(path / ".git"):
        return f"type {stat.S_IFMT(status.st_mode)}"
    nested = take_snapshot(path, outputs)
    return f"repository {nested.commit} {nested.changes}"


@cache
def _sha256(path: Path, *_version: int) -> str:
    """Hash a file once for each version of it, since a run takes several snapshots."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()
