"""Finds the files of some folders that a build has packed unchanged."""

import os
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from tfci.git.snapshot import is_cache, is_swap_file


def packed_files(packages: Path, paths: Iterable[str], before: float) -> Iterator[str]:
    """Yield each file at or below `paths` that is older than `before`, and is in a package.

    `packages` is a folder of archives. A member's name must have the last part of such a path.
    """
    by_name = defaultdict(list)
    for path in paths:
        by_name[os.path.basename(path)].append(path)
    for package in filter(Path.is_file, packages.glob("*")):
        for member, open_member in _members(package):
            parts = member.split("/")
            for source in (
                Path(path, *parts[index + 1 :])
                for index, part in enumerate(parts)
                for path in by_name.get(part, ())
            ):
                if source.is_file() and (is_swap_file(str(source)) or not is_cache(str(source))):
                    content = source.read_bytes() if source.stat().st_ctime < before else b""
                    if content and (file := open_member()) and file.read() == content:
                        yield str(source)


def _members(package: Path) -> Iterator[tuple[str, Callable[[], IO[bytes] | None]]]:
    """Yield the name of each member of an archive, and a function that opens it."""
    with suppress(BadZipFile, tarfile.TarError, EOFError):  # Other checks report a broken one.
        if package.suffix == ".gz":
            with tarfile.open(package) as tar:
                yield from ((m.name, partial(tar.extractfile, m)) for m in tar if m.isfile())
        else:
            with ZipFile(package) as archive:
                yield from ((name, partial(archive.open, name)) for name in archive.namelist())
