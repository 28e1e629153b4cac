"""Compares what test files leave in the process with what they left in the recorded run."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tfci.pytest.selection.record import SESSION, Record, Writes, visible_to
from tfci.util.files import read_text

# The marks of a write: a public scalar that was replaced, a number that grew, the state of random
# numbers, an imported submodule, and an entry of a cache. The first two may come together.
_SET, _GREW, RANDOM, SUBMODULE, CACHED = "set", "grew", "random", "submodule", "cached"
_VARYING = (RANDOM, SUBMODULE)
_UNSET = ("", "None")
_CACHE_NAME = re.compile(r"(?i)\b\w*(?:cache|memo)\w*")


class Leftover(NamedTuple):
    """Some state that a test file leaves."""

    writer: str
    owner: str  # The node of the module that holds it, or the session.
    word: str  # By which code refers to it.
    mark: str  # Empty, unless it is a cache, a counter, random numbers or a submodule.


class _Timeline:
    """The writes of one process.

    A writer is a test file, or empty for the collection. A key has an owner and a name.
    """

    def __init__(self, turns: Iterable[tuple[str, Writes]]) -> None:
        self.turns: dict[str, list[int]] = defaultdict(list)  # Of each writer.
        self.last: dict[str, Writes] = defaultdict(dict)  # Each writer's last write of each key.
        self.history: dict[str, list[tuple[int, str, str, str]]] = defaultdict(list)
        for turn, (writer, writes) in enumerate(turns):
            self.turns[writer].append(turn)
            self.last[writer] |= writes
            for key, write in writes.items():
                self.history[key].append((turn, *write))

    def values_after(self, writer: str, key: str, initial: str) -> Iterator[str]:
        """Yield what a key held at the end of each of a writer's turns."""
        history = self.history.get(key, [])
        for turn in self.turns.get(writer, ()):
            count = bisect_right(history, turn, key=lambda write: write[0])
            yield history[count - 1][2] if count else history[0][1] if history else initial


class SharedState:
    """What each test file wrote in one run."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._timelines = list(map(_Timeline, record.writes))

    def files_that_leave_settings(self, readers: Iterable[str], graph: Record) -> dict[str, str]:
        """Return the files that leave a setting changed which `readers` can see, with its name.

        A setting is a variable, anything of a library's, or a public scalar of the project's.
        """
        visible, found = visible_to(readers, graph.edges), {}
        for writer, key, (old, _, mark) in self._writes():
            is_general = _owner(key) == SESSION and mark not in _VARYING
            is_setting = _SET in mark or (is_general and (old not in _UNSET or "os.environ" in key))
            if writer and is_setting and _owner(key) in visible and key not in self._counters:
                found[writer] = _name(key)
        return found

    def difference(
        self, now: Record, readers: Collection[str], unchanged: set[str], gone: set[str], root: Path
    ) -> str:
        """Describe state that the `readers` can see and that is not as recorded, if any.

        The `unchanged` files would write the same in a full run, and the `gone` ones have no tests.
        """
        visible = visible_to(readers, self._record.edges) | visible_to(readers, now.edges)
        # A test that names a cache may look at any of its entries.
        named = {word for file in readers for word in _CACHE_NAME.findall(read_text(root / file))}
        present = SharedState(now)
        ran = {writer for timeline in present._timelines for writer in timeline.turns} - unchanged
        for one, other, writers in ((present, self, ran), (self, present, {*ran, *gone})):
            for writer, key, (old, new, mark) in one._writes():
                if mark == CACHED and _word(key) not in named:
                    is_usual = one is self or not new or self._is_as_cached(key, new)
                elif key in self._counters:
                    is_usual = _GREW in mark or old in _UNSET
                else:
                    is_usual = mark == RANDOM or (mark == SUBMODULE and one is present)
                if is_usual or writer not in writers or _owner(key) not in visible:
                    continue
                if new not in (other._values_after(writer, key, one._initial(key)) or {old}):
                    who = writer or "importing the test files"
                    if mark != SUBMODULE:
                        return f"{who} does not leave {_name(key)} as in the recorded run"
                    if _is_used_as_attribute(_word(key), visible, root):
                        return f"{who} no longer imports {_name(key)}, which other code uses"
        return ""

    @cached_property
    def _counters(self) -> set[str]:
        """The numbers that several files increased, and that nothing else wrote."""
        return {
            key
            for timeline in self._timelines
            for key, history in timeline.history.items()
            if len(history) > 1 and all(_GREW in mark for *_, mark in history[1:])
            if _GREW in history[0][3] or history[0][1] in _UNSET
        }

    @cached_property
    def leftovers(self) -> set[Leftover]:
        """The state that test files leave."""
        return {
            Leftover(
                writer,
                _owner(key),
                _word(key),
                _GREW if key in self._counters else mark if mark in (*_VARYING, CACHED) else "",
            )
            for writer, key, (_, _, mark) in self._writes()
            if writer
        }

    @cached_property
    def _cache_entries(self) -> set[str]:
        return {_entry(key) for _, key, (_, _, mark) in self._writes() if mark == CACHED}

    def _is_as_cached(self, key: str, new: str) -> bool:
        """Return whether no recorded test made an entry of a cache, or one got this value."""
        values = (write[2] for each in self._timelines for write in each.history.get(key, ()))
        return _entry(key) not in self._cache_entries or new in values

    def _writes(self) -> Iterator[tuple[str, str, tuple[str, str, str]]]:
        for timeline in self._timelines:
            for writer, writes in timeline.last.items():
                yield from ((writer, key, write) for key, write in writes.items())

    def _initial(self, key: str) -> str:
        return next(each.history[key][0][1] for each in self._timelines if key in each.history)

    def _values_after(self, writer: str, key: str, initial: str) -> set[str]:
        return {v for each in self._timelines for v in each.values_after(writer, key, initial)}


def _is_used_as_attribute(name: str, nodes: Iterable[str], root: Path) -> bool:
    """Return whether a name follows a dot in one of the project's modules among `nodes`."""
    pattern = re.compile(rf"\.{re.escape(name)}\b")
    files = (node[5:] for node in nodes if node.startswith("file:") and node.endswith(".py"))
    return any(pattern.search(read_text(root / file)) for file in files)


def _owner(key: str) -> str:
    return key.partition("\n")[0]


def _name(key: str) -> str:
    return key.split("\n")[1]


def _word(key: str) -> str:
    """Return the name of the attribute or of the fixture that holds a value."""
    name = _name(key)
    return (
        name.split()[2].partition(".")[0]
        if name.startswith("the fixture ")
        else name.rpartition(".")[2]
    )


def _entry(key: str) -> str:
    """Return the part of a key that stands for an entry of a cache."""
    return key.rpartition("\n")[0]
