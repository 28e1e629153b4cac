"""Reports what pytest collected, what it ran and why it ended.

`collection.json` lists the tests that are to run. `events.jsonl` gets a line as each thing happens,
so that it shows what was running at the moment of a crash.
"""

import os
import uuid
from json import dumps
from os import getpid, write
from typing import TYPE_CHECKING, Any

import pytest

from .names import id_of_node, suite_name

if TYPE_CHECKING:
    from collections.abc import Generator, Iterator

    HookWrapper = Generator[None, Any, None]

_MAX_TEXT = 1 << 20
_SHORT_SECONDS = 0.01  # A shorter phase that has passed is written with the next event.


class ReportingPlugin:
    """Writes the facts from which tfci makes the step's cases."""

    def __init__(self, config: Any, folder: str, facts: "dict[str, Any]") -> None:
        """`facts` says how the tests were chosen, once they have been collected."""
        self._folder = folder
        self._facts = facts
        self._pid = getpid()
        self._is_worker = hasattr(config, "workerinput")
        self._unwritten = ""
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        self._events = os.open(os.path.join(folder, "events.jsonl"), flags, 0o644)
        self._emit(event="configured", text=suite_name(config))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> "HookWrapper":
        """Name a collector's report, and the file that is being imported."""
        is_file = isinstance(collector, pytest.File)
        if is_file:
            self._append({"event": "collecting", "id": id_of_node(collector)})
        outcome = yield
        if not outcome.excinfo:
            outcome.get_result().tfci_id = id_of_node(collector)
            if is_file:
                self._append({"event": "collected", "id": id_of_node(collector)})

    def pytest_collectreport(self, report: Any) -> None:
        """Report a collector that failed or was skipped."""
        if not report.passed:
            self._emit_report(report)

    def pytest_itemcollected(self, item: Any) -> None:
        """Fix a test's id, before another plugin changes it."""
        id_of_node(item)

    # Before xdist tells its controller, which then starts the tests.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: Any) -> None:
        """List the tests that are to run. xdist checks that its workers agree on them."""
        path = os.path.join(self._folder, "collection.json")
        if os.path.exists(path):
            return
        tests = [(id_of_node(item), item.nodeid, place) for item, place in _places(session.items)]
        only_listed = bool(session.config.getoption("collectonly"))
        draft = f"{path}.{uuid.uuid4().hex}"
        with open(draft, "w", encoding="utf-8") as file:
            file.write(dumps({**self._facts, "tests": tests, "only_listed": only_listed}))
        os.replace(draft, path)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        """Report that a test has started."""
        self._emit(event="started", node=nodeid)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any) -> "HookWrapper":
        """Name a test's report. xdist carries the attribute to its controller."""
        outcome = yield
        if not outcome.excinfo:
            outcome.get_result().tfci_id = id_of_node(item)

    # Last, since pytest's terminal fails a test here if its subtests failed.
    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        """Report one phase of a test, or a subtest."""
        self._emit_report(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        """Report that a test has finished."""
        self._emit(event="finished", node=nodeid)

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        """Report `pytest.exit()`, an interrupt, or pytest's own decision to stop."""
        text = str(excinfo.value)
        if isinstance(excinfo.value, pytest.exit.Exception):
            text = f"pytest.exit() was called: {text}"
        self._append({"event": "stopped", "text": text or excinfo.typename})

    def pytest_internalerror(self, excinfo: Any) -> None:
        """Report an error in pytest or in a plugin."""
        self._emit(event="stopped", text=f"internal error: {excinfo.exconly()}")

    def pytest_sessionfinish(self, session: Any) -> None:
        """Report that the session came to its end."""
        self._emit(event="ended", text=str(session.shouldfail or session.shouldstop or ""))

    def _emit_report(self, report: Any) -> None:
        if self._is_worker:
            return
        fields = {
            "event": "report",
            "id": getattr(report, "tfci_id", ""),
            "node": report.nodeid,
            "when": str(report.when),
            "outcome": report.outcome,
            "seconds": getattr(report, "duration", 0),
        }
        if type(report).__name__.lower() == "subtestreport":
            fields["subtest"] = str(report.head_line)
        if report.outcome != "passed":
            fields.update(_describe(report))
        if report.passed and "subtest" not in fields and fields["seconds"] < _SHORT_SECONDS:
            self._unwritten += dumps(fields) + "\n"
        else:
            self._append(fields)

    def _emit(self, **fields: Any) -> None:
        """Write an event, unless this is a worker, whose controller sees the same one."""
        if not self._is_worker:
            self._append(fields)

    def _append(self, fields: "dict[str, Any]") -> None:
        # These functions were bound on import, since a test may be mocking their modules.
        earlier, self._unwritten = self._unwritten, ""
        if getpid() == self._pid:  # A test's forked child may return into pytest.
            write(self._events, f"{earlier}{dumps(fields)}\n".encode())


def _places(items: "list[Any]") -> "Iterator[tuple[Any, str]]":
    """Yield each test with its place, which is looked up once for all parameters of a function."""
    known: dict[Any, str] = {}
    for item in items:
        is_parameter = type(item) is pytest.Function and hasattr(item, "callspec")
        key = (item.parent, item.originalname) if is_parameter else item
        if key not in known:
            known[key] = _place(item)
        yield item, known[key]


def _place(item: Any) -> str:
    """Return the file and the line that define a test."""
    path, line, _ = item.reportinfo()
    start = item.config.invocation_params.dir
    return os.path.relpath(str(path), str(start)) + ("" if line is None else f":{line + 1}")


def _describe(report: Any) -> "dict[str, str]":
    """Return the message, the text and the output of a report that did not pass."""
    longrepr = report.longrepr
    if hasattr(report, "wasxfail") and report.skipped:
        return {"message": f"Expected to fail: {report.wasxfail}".rstrip(": ")}
    if isinstance(longrepr, (tuple, list)):  # A skip: the file, the line and the reason.
        return {"message": str(longrepr[2]).replace("Skipped: ", "", 1)}
    crash = getattr(longrepr, "reprcrash", None)
    output = "".join(f"--- {title} ---\n{text}\n" for title, text in report.sections)
    return {
        "message": _shorten(crash.message) if crash else "",
        "text": _shorten(str(longrepr or "")),
        "place": f"{crash.path}:{crash.lineno}" if crash else "",
        "output": _shorten(output),
    }


def _shorten(text: str) -> str:
    half = _MAX_TEXT // 2
    return text if len(text) <= _MAX_TEXT else f"{text[:half]}\n...\n{text[-half:]}"
