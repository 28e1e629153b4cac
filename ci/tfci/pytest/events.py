"""Reads what the plugin reported about one run of pytest."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

CONFIRMED = "tfci needs no more tests"  # Why `plugin/stopping.py` stops a session.


class Event(msgspec.Struct, gc=False):
    """One line of `events.jsonl`."""

    event: str
    id: str = ""  # The node id from the checkout's root, where the plugin knows it.
    node: str = ""  # pytest's own node id.
    when: str = ""  # collect, setup, call or teardown. Any other means that a process crashed.
    outcome: str = ""  # passed, failed or skipped. Any other means that the test is run again.
    seconds: float = 0.0
    subtest: str = ""
    message: str = ""
    text: str = ""
    place: str = ""
    output: str = ""


class Collection(msgspec.Struct):
    """`collection.json`: the tests that were to run, and how they were chosen."""

    tests: list[tuple[str, str, str]] = []  # Each one's id, pytest's own id, and its place.
    total: int = 0  # Before tfci chose among them.
    files: list[str] = []  # The files of those, in order.
    only_listed: bool = False  # By --collect-only.
    found: list[str] = []  # Those of the requested names that exist.
    split: str = ""  # A digest of all the shards.
    unaffected: int = 0  # How many were left out under --base.
    left_out: list[str] = []  # Their files.
    needs_all: str = ""  # Why none was.
    reordered: bool = False
    moved: list[str] = []  # The files of the tests that now run before others.
    to_repeat: list[str] = []  # The tests that moved past a setting, and those that leave one.
    no_reports: list[str] = []  # The options that turn off its coverage and its JUnit file.


class TestRun(msgspec.Struct):
    """What happened to one test, or to a collector that did not pass."""

    id: str
    place: str = ""
    started: bool = False
    finished: bool = False
    called: bool = False
    seconds: float = 0.0
    skip: Event | None = None
    problems: list[Event] = []  # Those of its last attempt.
    retries: list[Event] = []

    def add(self, report: Event) -> None:
        """Take the report of one phase or subtest."""
        self.started = True
        if report.outcome not in ("passed", "failed", "skipped"):
            self.retries += [*self.problems, report]
            self.problems, self.called, self.finished = [], False, False
        elif report.outcome == "failed":
            self.problems.append(report)
        elif report.outcome == "skipped" and not report.subtest:
            self.skip = report
        if not report.subtest:
            self.seconds += report.seconds
            if report.outcome in ("passed", "failed", "skipped"):
                self.called |= report.when == "call"
                self.finished |= report.when not in ("setup", "call")


class Session:
    """The facts of one run of pytest."""

    def __init__(self, folder: Path) -> None:
        self.suite = ""  # Empty if pytest ended before it was configured.
        self.collection: Collection | None = None
        self.stop_reason = ""
        self.ended = False
        with suppress(OSError, ValueError, msgspec.ValidationError):
            listed = json.loads((folder / "collection.json").read_bytes())
            self.collection = msgspec.convert(listed, Collection)
        self.tests: dict[str, TestRun] = {}  # In the order in which they were to run.
        self.collectors: dict[str, TestRun] = {}
        self._by_node: dict[str, list[TestRun]] = defaultdict(list)
        for test_id, node, place in self.collection.tests if self.collection else ():
            self._by_node[node].append(self.tests.setdefault(test_id, TestRun(test_id, place)))
        self._collecting: Counter[str] = Counter()
        self._latest: dict[str, TestRun] = {}  # By pytest's id, the one that started last.
        for event in _events(folder / "events.jsonl"):
            self._add(event)

    @property
    def half_collected(self) -> list[str]:
        """The files that were being imported when their process ended."""
        return [file for file in +self._collecting if file not in self.collectors]

    def _add(self, event: Event) -> None:
        if event.event == "report" and event.when == "collect":
            name = event.id or event.node
            if name not in self.collectors:  # Each xdist worker reports it.
                self.collectors.setdefault(name, TestRun(name, name)).add(event)
        elif event.event == "report":
            self._test_of(event).add(event)
        elif event.event == "started":
            self._latest.pop(event.node, None)
            test = self._latest[event.node] = self._test_of(event)
            test.started, test.finished = True, False
        elif event.event == "finished":
            test = self._test_of(event)
            test.finished |= bool(test.called or test.problems or not test.retries)
        elif event.event in ("collecting", "collected"):
            self._collecting[event.id] += 1 if event.event == "collecting" else -1
        elif event.event == "configured":
            self.suite = event.text
        else:
            self.stop_reason = self.stop_reason or event.text
            self.ended |= event.event == "ended"

    def _test_of(self, event: Event) -> TestRun:
        if not event.id:
            if event.node in self._latest:
                return self._latest[event.node]
            if known := self._by_node.get(event.node):
                return next((test for test in known if not test.finished), known[-1])
        name = event.id or event.node
        return self.tests.get(name) or self.tests.setdefault(name, TestRun(name))


def _events(path: Path) -> Iterator[Event]:
    """Yield the events. A line that a kill cut short leaves its test unfinished."""
    decode = msgspec.json.Decoder(Event).decode
    with suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            try:
                yield decode(line)
            except (ValueError, msgspec.DecodeError):  # Only `json` takes lone surrogates.
                with suppress(ValueError, msgspec.ValidationError):
                    yield msgspec.convert(json.loads(line), Event)
