"""Finds the files that setuptools packs only because an earlier build left them in `build/`.

setuptools copies the sources to `build/lib*`, never deletes from there, and packs the whole folder.
tfci gives its files the oldest possible time before a build, so that setuptools writes again each
one that it still has a source for. A file that keeps that time is stale.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from tfci import git
from tfci.util.plurals import name_some

_PROJECT_FILES = ("pyproject.toml", "setup.py")


def mark_out_of_date(root: Path) -> None:
    """Make setuptools write again the files that it has left in the checkout."""
    for folder in _build_folders(root):
        for path in _files_in(folder):
            with suppress(PermissionError):  # A container's user owns it.
                os.utime(path, (0, 0))


def stale_file_errors(root: Path, wheel: Path) -> Iterator[str]:
    """Yield an error if a build since `mark_out_of_date` packed a file that it did not write."""
    for folder in _build_folders(root):
        files = _files_in(folder)
        old = {path.relative_to(folder).as_posix() for path in files if not path.stat().st_mtime}
        if 0 < len(old) < len(files):  # If all are old, the build did not use this folder.
            with suppress(BadZipFile), ZipFile(wheel) as archive:  # A later step reports that.
                if stale := sorted(old.intersection(archive.namelist())):
                    yield (
                        f"{wheel.name} holds {name_some(stale)}, left by an earlier build; "
                        f"delete {folder}, and run the job again"
                    )


def _build_folders(root: Path) -> Iterator[Path]:
    names = git.tracked(root, ".")
    projects = {os.path.dirname(n) for n in names if n.rpartition("/")[2] in _PROJECT_FILES}
    for project in sorted({"", *projects}):
        build = root / project / "build"
        # Other tools have a build/lib too.
        uses_setuptools = any(build.glob("bdist.*")) or build.with_name("setup.py").exists()
        for folder in build.glob("lib*"):
            is_own = folder.name.startswith("lib.") or (folder.name == "lib" and uses_setuptools)
            prefix = f"{folder.relative_to(root).as_posix()}/"
            if is_own and not any(name.startswith(prefix) for name in names):
                yield folder


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
