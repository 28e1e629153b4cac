"""Finds the test files whose state the selected tests use, and would have had in a full run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from tfci.pytest.events import Collection, Session
from tfci.pytest.selection.affected import Affected
from tfci.pytest.selection.record import SESSION, Record, visible_to
from tfci.pytest.selection.shared_state import CACHED, RANDOM, SUBMODULE, SharedState
from tfci.util.files import read_text


class Leftovers:
    """Compares a run of the selected tests with what the other files left in the recorded run."""

    def __init__(
        self, affected: Affected, now: Record | None, session: Session, root: Path
    ) -> None:
        """`now` is the record of that run. A crash leaves none."""
        self._affected = affected
        self._now = now
        self._session = session
        self._root = root
        self._collection = session.collection or Collection()
        self._places = {file: place for place, file in enumerate(self._collection.files)}
        self._selected = {node_id.partition("::")[0] for node_id in session.tests}

    def files_to_repeat(self) -> set[str]:
        """Return the files that passed without an earlier file's state, with that earlier file.

        A file uses some state if it is new or edited and may have called the module that holds it,
        or if it depends on a changed file that mentions the state's name.
        """
        collection, places = self._collection, self._places
        words = {f"file:{p}": self._words([p]) for p in self._affected.paths if p.endswith(".py")}
        files, all_words = set(), set().union(*words.values())
        lasting = [each for each in self._affected.state.leftovers if not each.mark]
        for reader in self._selected.intersection(places):
            is_edited = f"file:{reader}" in words
            # The other tests that were moved have passed after those files, in the recorded run.
            missed = places if is_edited and reader in collection.moved else collection.left_out
            earlier = {file for file in missed if places[file] < places[reader]}
            called = self._maybe_called_by(reader) if is_edited else set()
            found = [
                each
                for each in (lasting if earlier else ())
                if each.writer in earlier and (each.owner in called or each.word in all_words)
            ]
            visible = visible_to([reader], self._edges) if found else set()
            mentioned = set().union(*(words[node] for node in visible.intersection(words)))
            for each in found:
                if each.owner in called or (each.owner in visible and each.word in mentioned):
                    files |= {each.writer, reader}
        return files

    def files_needed(self) -> set[str]:
        """Return the files whose state the selected tests may need, and those that they need."""
        leftovers, tests = self._affected.state.leftovers, self._session.tests.values()
        if not self._now:  # Any module may be in use.
            return {each.writer for each in leftovers if each.mark != SUBMODULE}
        failures = "".join(p.message + p.text for test in tests for p in test.problems)
        files, new = set(), self._selected | self.files_to_repeat()
        while new:
            files |= new
            new = set(self._needed_directly(new, failures)) - files
        return files

    def _needed_directly(self, files: set[str], failures: str) -> Iterator[str]:
        last = max(self._places.get(file, 0) for file in files)
        visible, called = visible_to(files, self._edges), self._called_by(files)
        words = self._words(node[5:] for node in called)
        for writer, owner, word, mark in self._affected.state.leftovers:
            if mark == SUBMODULE:
                is_used = f"'{word}'" in failures
            elif mark == CACHED:
                is_used = f"{owner[5:]}:" in failures and word in failures
            elif mark == RANDOM:
                is_used = not files.isdisjoint(self._files_with_seeded_numbers)
            else:
                is_used = owner == SESSION or owner in called or word in words
            if is_used and owner in visible and self._places.get(writer, last) < last:
                yield writer

    @cached_property
    def _files_with_seeded_numbers(self) -> set[str]:
        """The test files that draw random numbers, if one of them or a conftest.py sets a seed."""
        assert self._now
        leftovers = self._affected.state.leftovers | SharedState(self._now).leftovers
        drawing = {each.writer for each in leftovers if each.mark == RANDOM}
        visible = visible_to(drawing, self._edges)
        conftests = (node[5:] for node in visible if re.fullmatch(r"file:.*conftest\.py", node))
        is_seeded = any("seed" in word for word in self._words([*drawing, *conftests]))
        return drawing if is_seeded else set()

    @cached_property
    def _edges(self) -> dict[str, set[str]]:
        edges = defaultdict(set)
        for record in filter(None, (self._affected.record, self._now)):
            for node, targets in record.edges.items():
                edges[node].update(targets)
        return edges

    def _called_by(self, files: Iterable[str]) -> set[str]:
        """Return the nodes of some test files, and of the modules whose functions they called."""
        nodes = (node for file in files for node in self._edges.get(f"tests:{file}", ()))
        return {node for node in nodes if node.startswith("file:") and node.endswith(".py")}

    def _maybe_called_by(self, file: str) -> set[str]:
        """Return the same, or all that the file depends on if some of its calls are unknown."""
        if self._now and file in self._now.partly_profiled:
            return visible_to([file], self._edges) - {SESSION}
        return self._called_by([file])

    def _words(self, files: Iterable[str]) -> set[str]:
        return {word for file in files for word in re.findall(r"\w+", read_text(self._root / file))}
