"""Tells the project's code from that of Python and of the installed packages."""

import functools
import os
import sys
import sysconfig

from .values import attributes

# These packages load things for every test, and give no test what they loaded for another.
TEST_TOOLS = (
    *("_pytest", "pluggy", "xdist", "execnet", "coverage", "pytest_cov", "mock", "pytest_mock"),
    *("importlib_metadata", "importlib_resources"),
)
_FOLDERS = tuple(
    os.path.join(form(folder), "")
    for folder in (
        *map(sysconfig.get_path, ("stdlib", "platstdlib", "purelib", "platlib")),
        os.path.dirname(os.path.dirname(__file__)),
    )
    for form in (os.path.normpath, os.path.realpath)
)


@functools.lru_cache(4096)
def is_library(path: str) -> bool:
    """Return whether a path is in Python's own folders or among the installed packages."""
    return path.startswith(_FOLDERS) or "site-packages" in path or "dist-packages" in path


def is_standard(path: object) -> bool:
    """Return whether a path is in the standard library, or in this plugin."""
    return isinstance(path, str) and path.startswith(_FOLDERS) and "-packages" not in path


def is_own(module: str) -> bool:
    """Return whether a module that has been imported is the project's."""
    file = attributes(sys.modules.get(module)).get("__file__")
    return isinstance(file, str) and not is_library(file)
