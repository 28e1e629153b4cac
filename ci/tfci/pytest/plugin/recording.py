"""Tells the watcher which test is running, and writes what each test file depends on."""

import functools
import json
import os
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .calls import FEW_EVENTS, MAX_EVENTS
from .choosing import is_marked_skip
from .graph import portable_graph, portable_path
from .installed import is_library, is_own
from .names import file_of, id_of_node, key_of, relative_path
from .sources import PROCESS, SESSION
from .values import attributes
from .watching import Watcher

if TYPE_CHECKING:
    from collections.abc import Generator, Iterable, Iterator

    HookWrapper = Generator[None, Any, None]

# The hooks of a conftest.py that cannot change the result of a test outside its folder.
_LOCAL_HOOKS = (
    *("pytest_runtest_setup", "pytest_runtest_call", "pytest_runtest_teardown", "pytest_pyfunc_"),
    *("pytest_runtest_makereport", "pytest_generate_tests", "pytest_assertrepr_compare"),
    *("pytest_ignore_collect", "pytest_collect_file", "pytest_pycollect_", "pytest_report_header"),
)
# pytest makes each parameter a fixture with this function, which only returns the value.
_PARAMETER = getattr(sys.modules.get("_pytest.python"), "get_direct_param_fixture_func", None)
_RUNTEST = pytest.Function.runtest  # It only calls the hook `pytest_pyfunc_call`.
_MAX_CALLERS = 200  # For each function. Beyond that, only one test of each file is kept.


class RecordingPlugin:
    """Records the dependencies of the tests that run in this process."""

    def __init__(self, config: Any, folder: str, watcher: Watcher, changed: "list[str]") -> None:
        """`changed` has the files that differ under --base."""
        self._config = config
        self._changed = set(changed)
        self._folder = folder
        self._watcher = watcher
        self._pid = os.getpid()
        self._tests: list[str] = []  # Their keys.
        self._marked_skip: list[str] = []
        self._partly_profiled: set[str] = set()  # Test files.
        self._callers: dict[tuple[str, str], list[int]] = {}  # Indexes into the tests.
        self._last_file: dict[tuple[str, str], str] = {}
        self._paths: dict[str, str] = {}  # Of each `tests` node.
        self._by_folder: dict[str, list[str]] = {}  # The `tests` nodes below each real folder.
        self._fixtures: dict[str, set[str]] = {}  # The names that each `tests` node asks for.
        self._defined: set[tuple[str, str, str]] = set()  # A fixture's node, file and name.
        self._writer: str | None = ""  # The test file that is running. Empty during collection.
        self._last_function: Any = None  # The previous test, without its parameters.
        self._only_pytest_between = False  # See `_modules_between`.
        self._writes: list[tuple[str, dict[str, Any]]] = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> "HookWrapper":
        """Attribute what a file does while it is collected to its tests."""
        in_file = collector.getparent(pytest.File) and collector.path.name != "__init__.py"
        outer = list(self._watcher.contexts)
        self._settle()
        self._watcher.contexts[:] = [self._node_of(collector)] if in_file else []
        self._watcher.collected_file = str(collector.path) if in_file else ""
        yield
        self._settle()
        self._watcher.contexts[:] = outer

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        """Note the state that importing the test files has left."""
        self._settle()
        self._end_writes()
        self._only_pytest_between = all(
            name.startswith("_pytest.") for name in _modules_between(self._config.hook)
        )

    def pytest_plugin_registered(self) -> None:
        """Allow for the hooks of a plugin that comes after collection."""
        self._only_pytest_between = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> "HookWrapper":
        """Attribute what a test does to its file."""
        watcher, node = self._watcher, self._node_of(item)
        if is_marked_skip(item):
            self._marked_skip.append(key_of(id_of_node(item)))
        watcher.contexts[:] = [node]
        self._writer = file_of(id_of_node(item))
        yield
        if watcher.calls.missed_some:
            self._partly_profiled.add(file_of(id_of_node(item)))
        called = watcher.calls.take()
        self._settle(file for file, _ in called)
        watcher.contexts.clear()
        if not nextitem or file_of(id_of_node(nextitem)) != self._writer:
            self._end_writes()
        # A pool that an earlier test started may have worked for this one.
        if getattr(sys.modules.get("multiprocessing.process"), "_children", None):
            watcher.edges[node].add(PROCESS)
        for function in called:
            callers = self._callers.setdefault(function, [])
            if self._last_file.get(function) != node:
                self._last_file[function] = node
                watcher.edges[node].add(f"file:{function[0]}")
            elif len(callers) >= _MAX_CALLERS:
                continue
            callers.append(len(self._tests))
        self._tests.append(key_of(id_of_node(item)))

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> "HookWrapper":
        """Find the functions that a test calls, unless the next hook will find them all."""
        if self._only_pytest_between and getattr(item.runtest, "__func__", None) is _RUNTEST:
            yield
        else:
            yield from self.pytest_pyfunc_call(item)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: Any) -> "HookWrapper":
        """Find the functions that a test calls. Starting here keeps pytest's own unprofiled."""
        function = pyfuncitem.parent, getattr(pyfuncitem, "originalname", pyfuncitem.name)
        self._find_calls(0 if function == self._last_function else FEW_EVENTS)
        self._last_function = function
        yield
        self._watcher.calls.stop()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self, item: Any) -> "HookWrapper":
        """Note a test's fixtures, with those that it asked for while it ran."""
        names = self._fixtures.setdefault(self._node_of(item), set())
        for holder in (item, getattr(item, "_request", None)):
            names.update(getattr(holder, "fixturenames", ()))
        yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> "HookWrapper":
        """Attribute what a fixture does to the fixture too, since later tests may share it."""
        if fixturedef.func is _PARAMETER and fixturedef.scope == "function":
            yield
            return
        watcher, code = self._watcher, getattr(fixturedef.func, "__code__", None)
        file = getattr(fixturedef.func, "__globals__", {}).get("__file__") or ""
        node = f"fixture:{fixturedef.argname} of {relative_path(self._config, file or '.')}"
        if file.endswith("conftest.py"):
            watcher.sources.fixtures[code] = node
        self._defined.add((node, file, fixturedef.argname))
        watcher.contexts.append(node)
        self._find_calls(FEW_EVENTS)
        yield
        watcher.calls.stop()
        if fixturedef.scope in ("session", "package") and file and not is_library(file):
            get = functools.partial(_value_of, fixturedef)
            name = f"the fixture {fixturedef.argname}"
            watcher.guarded(lambda: watcher.state.follow(f"file:{file}", name, get))
        if fixturedef.scope != "function":
            self._settle(file for file, _ in watcher.calls.so_far())
        if fixturedef.scope == "session":  # No test comes after its teardown.
            fixturedef.addfinalizer(self._end_writes)
        watcher.contexts[:] = [each for each in watcher.contexts if each != node]

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        """Write the record, unless the watcher missed something."""
        root = os.path.join(str(self._config.invocation_params.dir), "")
        with suppress(Exception):  # tfci reports a missing record, and it must not fail the tests.
            if os.getpid() == self._pid and self._watcher.stop() and not is_library(root):
                self._write()

    def _find_calls(self, min_events: int) -> None:
        # An edited test whose calls are not all known is repeated after more files.
        self._watcher.calls.start(MAX_EVENTS if self._writer in self._changed else min_events)

    def _settle(self, called: "Iterable[str]" = ()) -> None:
        if os.getpid() == self._pid:  # A test's forked child may return into pytest.
            self._watcher.settle(called)

    def _end_writes(self) -> None:
        """Note what the running file has written, once."""
        if self._writer is not None:
            self._watcher.guarded(self._add_writes, self._writer)
        self._writer = None

    def _add_writes(self, writer: str) -> None:
        watcher, root = self._watcher, str(self._config.invocation_params.dir)
        writes: dict[str, list[str]] = {}
        for owner, found in watcher.state.take().items():
            stored = f"file:{portable_path(root, owner[5:])}" if owner[:5] == "file:" else owner
            writes.update((f"{stored}\n{name}", digests) for name, digests, _ in found)
            # Whoever uses the owner can now reach the code of these modules.
            origins = filter(is_own, {origin for _, _, origin in found})
            watcher.edges[owner].update(f"module:{origin}" for origin in origins)
        self._writes.append((writer, writes))

    def _write(self) -> None:
        watcher, config = self._watcher, self._config
        for node, test_file in self._paths.items():
            for folder in Path(test_file).parents:
                self._by_folder.setdefault(os.path.realpath(folder), []).append(node)
        for source, target in (*self._plugin_edges(), *self._fixture_edges()):
            watcher.edges[source].add(target)
        root = str(config.invocation_params.dir)
        files = {file: portable_path(root, file) for file, _ in self._callers}
        callers: dict[str, dict[str, list[int]]] = {}
        for (file, name), tests in self._callers.items():
            callers.setdefault(files[file], {})[name] = tests
        record = {
            "format": 3,
            "edges": portable_graph(watcher, root),
            "created": [portable_path(root, path) for path in watcher.created],
            "searched": sorted(map(str, watcher.searched)),
            "import_paths": [relative_path(config, os.path.abspath(each)) for each in sys.path],
            "tests": self._tests,
            "marked_skip": self._marked_skip,
            "callers": callers,
            "partly_profiled": sorted(self._partly_profiled),
            "writes": [self._writes],
            "saw_every_open": watcher.opens.is_complete,
        }
        path = os.path.join(self._folder, f"dependencies-{uuid.uuid4().hex}.json")
        with open(path, "w", encoding="utf-8") as output:
            output.write(json.dumps(record))

    def _node_of(self, pytest_node: Any) -> str:
        node = f"tests:{file_of(id_of_node(pytest_node))}"
        if node not in self._paths:
            self._paths[node] = str(pytest_node.path)
            packages = (folder / "__init__.py" for folder in pytest_node.path.parents)
            own = [pytest_node.path, *(path for path in packages if path.exists())]
            self._watcher.edges[node].update([SESSION, *(f"file:{path}" for path in own)])
        return node

    def _plugin_edges(self) -> "Iterator[tuple[str, str]]":
        """Link the session to every plugin, and test files to the conftest.py files above them."""
        for plugin in self._config.pluginmanager.get_plugins():
            own = attributes(plugin)
            scope = own if "__file__" in own else attributes(sys.modules.get(_module_of(plugin)))
            file = scope.get("__file__") or ""
            hooks = [name for name in own if name.startswith("pytest_") and callable(own[name])]
            is_local = (
                scope is own
                and os.path.basename(file) == "conftest.py"
                and all(name.startswith(_LOCAL_HOOKS) for name in hooks)
            )
            if file:
                for source in self._below(file) if is_local else [SESSION]:
                    yield source, f"file:{file}"

    def _fixture_edges(self) -> "Iterator[tuple[str, str]]":
        """Link test files to the fixtures whose names they ask for, and that they can see."""
        for node, file, name in self._defined:
            users = [source for source, names in self._fixtures.items() if name in names]
            if file.endswith("conftest.py"):
                users = list(set(users).intersection(self._below(file)))
            elif file in self._paths.values():
                # A test file that imports it from there has its dependencies through that import.
                users = [f"file:{file}"]
            for source in users:
                yield source, node

    def _below(self, conftest: str) -> "list[str]":
        """Return the tests of a conftest.py, which may have been imported through a link."""
        return self._by_folder.get(os.path.realpath(os.path.dirname(conftest)), [])


def _modules_between(hook: Any) -> "list[str]":
    """Return the modules whose hooks run between this one's two hooks around a test's call."""
    outer, inner = (
        [str(getattr(each.function, "__module__", "")) for each in caller.get_hookimpls()]
        for caller in (hook.pytest_runtest_call, hook.pytest_pyfunc_call)
    )
    # pluggy runs each list from its end.
    return outer[: outer.index(__name__)] + inner[inner.index(__name__) + 1 :]


def _value_of(fixturedef: Any) -> Any:
    """Return a fixture's value in a dictionary, unless it has been torn down."""
    cached = fixturedef.cached_result
    return cached and {"value": cached[0]}


def _module_of(plugin: Any) -> str:
    name: str = (plugin if isinstance(plugin, type) else type(plugin)).__module__
    return name
