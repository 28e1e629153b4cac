# SPDX-License-Identifier: Apache-2.0
"""The filesystems' schemes and options, and what a URI names."""

import os
from ctypes import c_int64
from typing import NamedTuple, TypeAlias

from tensorlet.python.client.c_api import CFileStatistics, c_string, int64s, library, strings

PathLike: TypeAlias = str | bytes | os.PathLike[str]


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


def stat(path: PathLike) -> FileStatistics:
    found = CFileStatistics()
    library.TL_FileStat(c_string(path), found)
    return FileStatistics(found.length, found.mtime_nsec, bool(found.is_directory))


def get_registered_schemes() -> list[str]:
    """The empty one is that of a bare path."""
    return ["", *strings(library.TL_ListSchemes)]


def get_filesystem_options(scheme: str) -> dict[str, int]:
    options, value = {}, c_int64()
    for name in strings(library.TL_ListFilesystemOptions, c_string(scheme)):
        library.TL_GetFilesystemOption(c_string(scheme), c_string(name), value)
        options[name] = value.value
    return options


def set_filesystem_option(scheme: str, name: str, value: int) -> None:
    library.TL_SetFilesystemOption(c_string(scheme), c_string(name), int64s([value])[0])
