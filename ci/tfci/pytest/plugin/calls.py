"""Finds the project's functions that each test calls, so that likely failures can run first."""

import sys
import time
from operator import attrgetter
from types import CodeType
from typing import Any

from .installed import is_library
from .values import address

_NAME = attrgetter("co_filename", "co_qualname" if sys.version_info >= (3, 11) else "co_name")
_TOOL = 4  # One of the ids that `sys.monitoring` reserves for no kind of tool.
# Before Python 3.12 every call and return costs up to a microsecond, so only the start of a test
# is profiled. These limits keep that to about a twentieth of the CPU time.
_EVENTS_PER_SECOND, _FIRST_EVENTS = 50_000, 500_000
FEW_EVENTS, MAX_EVENTS = 300, 60_000

_monitoring: Any = getattr(sys, "monitoring", None)
_clock = time.process_time


class CallTracer:
    """Collects the functions that are called between `start` and `stop`, which may be nested."""

    def __init__(self) -> None:
        self._called: list[CodeType] = []  # `sys.monitoring` is off for these.
        # A growing list, or a tuple for each function, would fail a test that looks for leaks.
        self._profiled: dict[int, CodeType] = {}
        self._found: set[tuple[str, str]] = set()
        self._foreign: set[tuple[str, str]] = set()  # The functions known not to be the project's.
        self.missed_some = False  # The profiler was off for some time since the last `take`.
        self._depth = 0
        self._started, self._events = _clock(), 0
        self._profiler: Any = None
        self._count_events: Any = int  # Returns how many events the profiler has seen.
        self._monitors = bool(_monitoring) and _monitoring.get_tool(_TOOL) is None
        if self._monitors:
            _monitoring.use_tool_id(_TOOL, "tfci")
            _monitoring.register_callback(_TOOL, _monitoring.events.PY_START, self._on_call)

    def on_exec(self, code: Any) -> None:
        """Monitor the functions of a module that is about to run, if it is the project's."""
        if self._monitors and getattr(code, "co_filename", "").endswith(".py"):
            pending = [] if is_library(code.co_filename) else [code]
            for each in pending:
                pending += (inner for inner in each.co_consts if isinstance(inner, CodeType))
                _monitoring.set_local_events(_TOOL, each, _monitoring.events.PY_START)

    def start(self, min_events: int) -> None:
        """Start to collect. Beyond `min_events`, the profiler runs only if it has time to spare."""
        self._depth += 1
        if self._depth == 1:
            self._drain()
            if not self._monitors and sys.getprofile() is None:
                self._profile(min_events)

    def stop(self) -> None:
        """Stop collecting."""
        self._depth -= 1
        if not self._depth:
            if self._profiler and sys.getprofile() is self._profiler:
                sys.setprofile(None)
            elif not self._monitors:
                self.missed_some = True
            self._events += self._count_events()
            self._count_events = int
            self._found.update(map(_NAME, (*self._drain(), *self._profiled.values())))
            self._profiled.clear()

    def take(self) -> "list[tuple[str, str]]":
        """Return the file and the name of each function that was called since the last time."""
        found = self.so_far()
        self._found.clear()
        self.missed_some = False
        return found

    def so_far(self) -> "list[tuple[str, str]]":
        """Return the same, and keep them for `take`."""
        found = []
        for each in self._found - self._foreign:
            if each[0].endswith(".py") and not is_library(each[0]):
                found.append(each)
            else:
                self._foreign.add(each)
        return found

    def _on_call(self, code: CodeType, _offset: int) -> None:
        self._called.append(code)
        _monitoring.set_local_events(_TOOL, code, 0)  # Further calls in this test cost nothing.

    def _drain(self) -> "list[CodeType]":
        called, self._called = self._called, []
        for code in called:
            _monitoring.set_local_events(_TOOL, code, _monitoring.events.PY_START)
        return called

    def _profile(self, min_events: int) -> None:
        credit = _FIRST_EVENTS + (_clock() - self._started) * _EVENTS_PER_SECOND - self._events
        if not min_events and credit < MAX_EVENTS:  # The rest is kept for other tests.
            return
        limit = left = min(max(int(credit) // 8, min_events), MAX_EVENTS)
        codes = self._profiled

        def profiler(frame: Any, event: str, _argument: Any) -> None:
            nonlocal left
            left -= 1
            if left < 0:
                sys.setprofile(None)
            elif event == "call":
                code = frame.f_code
                codes[address(code)] = code

        self._profiler, self._count_events = profiler, lambda: limit - left
        sys.setprofile(profiler)
