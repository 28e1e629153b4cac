"""Finds in the call stack the code that depends on an event, such as the opening of a file.

A dependency belongs to the running test's file, and also to the file whose code caused it. A module
that is imported once, or a function that caches what it has read, thus passes its dependencies on
to every test that imports it later. The same goes for an installed package that acts for the
project, as Django does when it imports the URL patterns and keeps them.
"""

import sys
from sys import _getframe
from typing import Any

from .installed import TEST_TOOLS, is_library, is_standard
from .values import attributes

SESSION, PROCESS = "session", "process"


class Sources:
    """Returns nodes of the graph that `watching.py` describes."""

    def __init__(self) -> None:
        self.contexts: list[str] = []  # The nodes of the running tests and fixtures.
        self.fixtures: dict[Any, str] = {}  # The node of each function that a conftest.py defines.

    def find(self, unless: "tuple[str, ...]" = ()) -> "list[str]":
        """Return the nodes that depend on the event, or none if a module in `unless` caused it."""
        frame: Any = _getframe(1)
        while frame:
            scope = frame.f_globals
            file, name = scope.get("__file__"), scope.get("__name__")
            if name in unless:
                return []
            if name == "linecache":
                break  # A module that logs a traceback does not depend on its callers' source.
            if isinstance(file, str):
                if not is_library(file):
                    return [self.fixtures.get(frame.f_code) or f"file:{file}", *self.contexts]
                importing = getattr(scope.get("__spec__"), "_initializing", False)
                if importing and frame.f_code.co_name == "<module>":
                    return [f"file:{file}"]
            frame = frame.f_back
        return list(self.contexts)

    def find_with_package(self, unless: "tuple[str, ...]" = ()) -> "list[str]":
        """Return the same, with the installed package that caused the event, if one did."""
        sources = self.find(unless)
        frame: Any = _getframe(1)
        while frame and (in_standard_library(frame) or "__file__" not in frame.f_globals):
            if frame.f_globals.get("__name__") in unless:
                return sources
            frame = frame.f_back
        file = frame and frame.f_globals["__file__"]
        if not isinstance(file, str) or not is_library(file) or package_of(frame) in TEST_TOOLS:
            return sources
        top = attributes(sys.modules.get(package_of(frame))).get("__file__") or file
        return [*(sources or [SESSION]), f"file:{file}", f"file:{top}"]


def in_standard_library(frame: Any) -> bool:
    """Return whether a frame is in the standard library, or in this plugin."""
    return is_standard(frame.f_globals.get("__file__"))


def package_of(frame: Any) -> str:
    """Return the top-level package of a frame's code."""
    return str(frame.f_globals.get("__name__")).partition(".")[0]
