"""Chooses and orders the collected tests: by name, by shard and by what a change affects."""

import collections
import hashlib
import heapq
import itertools
from typing import TYPE_CHECKING, Any

import pytest

from .names import file_of, id_of_node, id_of_report, key_of, qualified_name, relative_path

if TYPE_CHECKING:
    from collections.abc import Generator, Iterable, Iterator, Mapping

    HookWrapper = Generator[None, Any, None]

# With these, pytest-order, pytest-ordering and pytest-dependency say that the order matters.
_ORDER_MARKS = ("order", "run", "dependency", "incremental")
_EARLY_PARAMETERS = 3  # The other parameters of a test wait until other tests have had a turn.
_MIN_MOVED, _MOVED_SHARE = 10, 0.03
_LAST = 1000


class ChoosingPlugin:
    """Deselects and reorders tests as the step's settings say."""

    def __init__(self, config: Any, step: Any) -> None:
        self.facts: dict[str, Any] = {}  # For tfci.
        self._config = config
        self._step = step
        is_wanted = step["selection"] or step["announce"]
        self._announces = bool(is_wanted) and not hasattr(config, "workerinput")
        self._names = set(step["names"])
        self._parents = {start for name in self._names for start in _prefixes(name)}
        if self._names and self._coverage_options():
            self._coverage_options().cov_fail_under = 0  # A few tests cannot meet it.

    def pytest_ignore_collect(self, collection_path: Any) -> "bool | None":
        """Skip the files and folders that hold none of the named tests."""
        if not self._names or collection_path.name == "__init__.py":
            return None
        path = relative_path(self._config, collection_path)
        name = qualified_name(path)
        wanted = name in self._parents or not self._names.isdisjoint(_prefixes(name))
        return None if wanted or path.startswith(".") else True

    # The outermost wrapper, so that `-k`, `-m` and other plugins have chosen already.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: "list[Any]") -> "HookWrapper":
        """Keep the tests that this run is for."""
        yield
        chosen, selection = list(items), self._step["selection"]
        self.facts["total"] = len(items)
        self.facts["no_reports"] = ["--no-cov"] if self._coverage_options() else []
        if self._config.getoption("xmlpath", None):
            self.facts["no_reports"].append("--junitxml=")
        self.facts["files"] = list(dict.fromkeys(file_of(id_of_node(item)) for item in items))
        if self._names:
            chosen = self._named(chosen)
        # The split comes first, so that shards need not agree on what a change affects.
        if self._step["shard"]:
            chosen = self._of_shard(chosen, *self._step["shard"])
        if selection:
            affected = self._affected(chosen, selection)
            chosen = _likely_failures_first(affected, selection)
            self.facts["reordered"] = chosen != affected
            if not hasattr(self._config, "workerinput"):  # xdist has no fixed order.
                self.facts["moved"] = _files_moved_forward(affected, chosen)
                leaving = set(selection["leave_settings"])
                self.facts["to_repeat"] = _moved_past_settings(affected, chosen, leaving)
        if self._step["only"]:
            only = set(self._step["only"])
            chosen = [
                each for each in chosen if only & {id_of_node(each), file_of(id_of_node(each))}
            ]
        kept = set(map(id, chosen))
        deselected = [item for item in items if id(item) not in kept]
        if deselected:
            self._config.hook.pytest_deselected(items=deselected)
        items[:] = chosen

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        """Print the first failure at once, since pytest does so only at its end."""
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if report.failed and self._announces and terminal:
            self._announces = False
            message = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
            words = ["First failure:", id_of_report(report), *message.splitlines()[:1]]
            terminal.write("\n" + " ".join(words) + "\n", flush=True)

    def _named(self, items: "list[Any]") -> "list[Any]":
        known = [set(_prefixes(qualified_name(id_of_node(item)))) for item in items]
        found = {name for names in known for name in names & self._names}
        self.facts["found"] = sorted(found)
        if self._step["similar_names"]:  # A report may have changed the text of a parameter.
            found |= {name.partition("[")[0] for name in self._names - found}
        return [item for index, item in enumerate(items) if known[index] & found]

    def _of_shard(self, items: "list[Any]", number: int, total: int) -> "list[Any]":
        ids = sorted(set(map(id_of_node, items)))
        durations = self._step["durations"]
        seconds = {each: durations.get(each, durations.get(qualified_name(each))) for each in ids}
        shards = split(seconds, total)
        self.facts["split"] = hashlib.sha256(ascii(shards).encode()).hexdigest()
        own = set(shards[number - 1])
        return [item for item in items if id_of_node(item) in own]

    def _affected(self, items: "list[Any]", selection: Any) -> "list[Any]":
        unaffected, passed = set(selection["unaffected"]), set(selection["passed"])
        if unaffected and getattr(self._coverage_options(), "cov_fail_under", None):
            self.facts["needs_all"] = "the coverage threshold needs every test"
            return items
        skipped = set(selection["marked_skip"])
        for item in items:
            key = key_of(id_of_node(item))
            # A test that was skipped, as for want of a GPU, has shown none of its dependencies.
            if key not in passed or (key in skipped and not is_marked_skip(item)):
                unaffected.discard(file_of(id_of_node(item)))
        files = [file_of(id_of_node(item)) for item in items]
        # A setting that a file leaves behind holds for the selected tests after it.
        last = max((n for n, file in enumerate(files) if file not in unaffected), default=0)
        unaffected -= set(files[:last]).intersection(selection["leave_settings"])
        chosen = [item for n, item in enumerate(items) if files[n] not in unaffected]
        self.facts["left_out"] = sorted(unaffected.intersection(files))
        self.facts["unaffected"] = len(items) - len(chosen)
        return chosen

    def _coverage_options(self) -> Any:
        plugin = self._config.pluginmanager.get_plugin("_cov")
        return None if getattr(plugin, "_disabled", False) else getattr(plugin, "options", None)


def is_marked_skip(item: Any) -> bool:
    """Return whether a decorator of pytest's or of unittest's skips a test."""
    for mark in item.iter_markers():
        conditions = mark.args or [mark.kwargs.get("condition", True)]
        if mark.name == "skip" or (mark.name == "skipif" and any(map(_holds, conditions))):
            return True
    holders = (getattr(item, name, None) for name in ("cls", "function"))
    return any(getattr(holder, "__unittest_skip__", False) for holder in holders)


def split(seconds: "Mapping[str, float | None]", count: int) -> "list[list[str]]":
    """Divide tests into shards: the timed ones by their durations, and the others evenly."""
    shards: list[list[str]] = [[] for _ in range(count)]
    loads = [(0.0, 0, index) for index in range(count)]
    timed = sorted((-took, name) for name, took in seconds.items() if took is not None)
    for negative, name in timed:
        load, size, index = loads[0]
        shards[index].append(name)
        heapq.heapreplace(loads, (load - negative, size + 1, index))
    lightest_first = [index for _, _, index in sorted(loads)]
    for turn, name in enumerate(sorted(name for name in seconds if seconds[name] is None)):
        shards[lightest_first[turn % count]].append(name)
    return shards


def _likely_failures_first(items: "list[Any]", selection: Any) -> "list[Any]":
    """Move the tests of the lowest ranks to the front. Those of one rank stay together by file."""
    if not selection["reorder"] or _has_order_marks(items):
        return items
    passed, ranks, files = set(selection["passed"]), selection["ranks"], selection["files"]
    turns: collections.Counter[tuple[int, str]] = collections.Counter()

    def position(item: Any) -> "tuple[int, bool, int]":
        node_id = id_of_node(item)
        key, (file_rank, file_order) = key_of(node_id), files.get(file_of(node_id), (_LAST, 0))
        rank = min(ranks.get(key, _LAST), file_rank) if key in passed else selection["new_rank"]
        if rank >= _LAST:
            return rank, False, 0
        function = rank, node_id.partition("[")[0]
        turns[function] += 1
        return rank, turns[function] > _EARLY_PARAMETERS, file_order

    # These would disturb the tests that they passed, or miss a file that one of those writes.
    staying = {*selection["leave_settings"], *selection["read_written_files"]}
    ranked = sorted(
        (position(item), n)
        for n, item in enumerate(items)
        if file_of(id_of_node(item)) not in staying
    )
    # Each test that is moved may break a suite that depends on its order, so few move on a guess.
    likely = sum(place[0] < selection["guess_rank"] for place, _ in ranked)
    moved = [n for _, n in ranked[: max(likely, _MIN_MOVED, int(len(items) * _MOVED_SHARE))]]
    return [items[n] for n in (*moved, *sorted(set(range(len(items))).difference(moved)))]


def _files_moved_forward(before: "list[Any]", after: "list[Any]") -> "list[str]":
    """Return the files of the tests that now run before one which they used to follow."""
    places = {id(item): place for place, item in enumerate(before)}
    moved, lowest = set(), len(before)
    for item in reversed(after):
        lowest = min(lowest, places[id(item)])
        if places[id(item)] > lowest:
            moved.add(file_of(id_of_node(item)))
    return sorted(moved)


def _moved_past_settings(before: "list[Any]", after: "list[Any]", leaving: Any) -> "list[str]":
    """Return the tests that now run before a file that left them a setting, with those files'."""
    files = {id(item): file_of(id_of_node(item)) for item in before}
    counts: list[dict[int, int]] = []  # For each test, how many of those files' come before it.
    for items in (before, after):
        totals = itertools.accumulate(files[id(item)] in leaving for item in items)
        counts.append({id(item): next(totals) for item in items})
    moved = {key for key in files if counts[0][key] != counts[1][key]}
    wanted = (item for item in before if id(item) in moved or files[id(item)] in leaving)
    return list(map(id_of_node, wanted)) if moved else []


def _holds(condition: Any) -> bool:
    """Return whether a condition is true. Text is code that only pytest evaluates."""
    try:
        return not isinstance(condition, str) and bool(condition)
    except Exception:  # pytest reports it when it sets up the test.
        return False


def _has_order_marks(items: "Iterable[Any]") -> bool:
    return any(mark.name in _ORDER_MARKS for item in items for mark in item.iter_markers())


def _prefixes(name: str) -> "Iterator[str]":
    """Yield a dotted name, and the names of its function, classes, module and folders."""
    yield name
    name = name.partition("[")[0]
    while name:
        yield name
        name = name.rpartition(".")[0]
