"""Watches what code imports, reads and starts, and keeps that as a graph.

A node is `kind:name`. The kinds are `file`, `folder` (its listing), `path` (whether it exists),
`variable`, `module`, `tests` (those of one file) and `fixture`. There are also the nodes `session`,
on which all tests depend, and `process`.

The hooks run inside the tests, which may be mocking `os`, so they do not use the file system.
"""

import builtins
import collections
import functools
import importlib
import os
import re
import sys
from os import fsdecode, getcwd
from os.path import isabs, join, normpath
from typing import TYPE_CHECKING, Any

from . import hooks
from .calls import CallTracer
from .children import Children
from .installed import TEST_TOOLS, is_library
from .opens import Opens
from .sources import PROCESS, SESSION, Sources, in_standard_library, package_of
from .state import State
from .values import attributes

if TYPE_CHECKING:
    from collections.abc import Iterable

_PROCESS_EVENTS = (
    *("subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn"),
    *("os.spawn", "os.startfile", "socket.connect"),  # A server is another process too.
)
# These connect to servers from compiled code, which raises no audit event.
_COMPILED_CLIENTS = frozenset(
    f"module:{name}"
    for name in (
        *("grpc", "zmq", "pycurl", "uvloop", "pyarrow.flight", "confluent_kafka"),
        *("psycopg", "psycopg2", "MySQLdb", "pyodbc", "pymssql", "oracledb"),
    )
)
# These start programs only to learn about the machine.
_MACHINE_QUERIES = ("platform", "ctypes.util", "uuid")
_IMPORT_SYSTEM = ("importlib._bootstrap_external", "_frozen_importlib_external")
# These look at every module's file.
_SOURCE_READERS = (*_IMPORT_SYSTEM, "linecache", "inspect", "_pytest._code.code")
_LOOKUPS = ("get", "getenv", "__contains__")  # The functions of `os` that read one variable.
# Many packages read these, and they differ between machines that run the same tests.
_ABOUT_THE_MACHINE = re.compile(
    r"(?i)(HOME|PATH|PWD|USER|LOGNAME|HOSTNAME|SHELL|COLUMNS|LINES|TE?MP|TMPDIR|CI|\w*(TERM|COLOR)"
    r"|(GITHUB|RUNNER|CI|BUILD|BUILDKITE|XDG|SSH|TFCI)_\w*)$"
)
_SENTINEL = "tfci_pytest.names"
_OVERFLOW_IS_FATAL = sys.version_info < (3, 10)  # They abort if the recursion then goes on.


class Watcher:
    """Installs the hooks, and collects the graph until `stop` is called."""

    def __init__(self, folder: str, unwatched: "list[str]", credentials: "list[str]") -> None:
        """`folder` is the step's. The tests have no input in the `unwatched` folders.

        `credentials` has the names of the variables whose values must stay out of the record.
        """
        self._root = getcwd()
        self.opens = Opens(self._root, unwatched, join(folder, "opens"))
        self.state = State(self._root, credentials)
        self._children = Children()
        self._executed: set[str] = set()  # The project's modules that ran since the last `settle`.
        self.edges: dict[str, set[str]] = collections.defaultdict(set)
        self.searched = set(sys.modules)  # The name of every module that was looked for.
        self.created: set[str] = set()  # The files that the tests wrote.
        self.writers: dict[str, set[str]] = collections.defaultdict(set)  # Of those files.
        self.sources = Sources()
        self.contexts = self.sources.contexts
        self.collected_file = ""  # The path of the test file that pytest is importing.
        self.calls = CallTracer()
        self._statements: set[Any] = set()
        self._active, self._whole = True, True
        self._missed = False  # An event since the last `settle` came too deep in the stack.
        self.edges[SESSION].update(f"module:{name}" for name in sys.modules)
        self._handlers = {
            **dict.fromkeys(_PROCESS_EVENTS, self._on_process),
            **dict.fromkeys(("os.listdir", "os.scandir"), self._on_listing),
            **dict.fromkeys(("ctypes.dlopen", "sqlite3.connect"), self._on_open),
            "open": self._on_open,
            "exec": self._on_exec,
        }
        self._install()

    def settle(self, called: "Iterable[str]" = ()) -> None:
        """Attribute what compiled code has done since the last time. `called` has files that ran.

        Nothing says which code did it, or which keeps the result. So data counts for every test,
        and the rest counts for the running tests and for every module whose code ran meanwhile.
        """
        self.guarded(self._settle, called)

    def stop(self) -> bool:
        """Stop watching, and return whether every hook worked until now."""
        self.contexts[:] = ["check"]
        for load in (builtins.__import__, importlib.import_module):
            load(_SENTINEL)
            self._whole &= f"module:{_SENTINEL}" in self.edges.pop("check", ())
        self._active = False
        self._handlers.clear()
        for name in list(sys.modules):
            self._resolve(name)
        return self._whole

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        """Note a module that is looked for. As a finder on `sys.meta_path`, this finds nothing."""
        self.searched.add(name)

    def _install(self) -> None:
        handlers, guarded = self._handlers, self.guarded

        def audit(event: str, arguments: Any) -> None:
            if event in handlers:
                guarded(handlers[event], *arguments)

        def safe(handler: Any) -> Any:
            return functools.partial(guarded, handler)

        sys.addaudithook(audit)
        sys.meta_path.insert(0, self)
        hooks.observe_imports(safe(self._on_import), safe(self._on_import_module), self._statements)
        hooks.observe_loading(safe(self._on_loaded))
        hooks.observe_variables(safe(self._on_variable))
        hooks.observe_spawning(safe(self._on_process))
        for name in ("stat", "lstat", "access"):
            hooks.observe_os(name, safe(self._on_look))
        hooks.observe_os("waitpid", self._children.before_wait, self._children.after_wait)

    def guarded(self, handler: Any, *arguments: Any) -> None:
        """Call a handler. An error in it must not reach the tests, and discards the record."""
        try:
            if self._active:
                handler(*arguments)
        except RecursionError:
            self._missed = True
            if _OVERFLOW_IS_FATAL:
                raise
        except Exception:
            self._whole = False

    def _settle(self, called: "Iterable[str]") -> None:
        by_python = self._children.announced and self.opens.sees_others
        found = {PROCESS} if self._children.take() or self._missed else set()
        if self._missed:
            self._missed = False
            self._statements.clear()
        opened, created = self.opens.take()
        self.created |= created
        for node in [PROCESS] if opened is None else opened:
            if node != PROCESS and not node.endswith(".py"):
                self.edges[SESSION].add(node)
            elif node == PROCESS or not (by_python and self.contexts):  # Such a test always runs.
                found.add(node)
        ran, self._executed = {*self._executed, *called}, set()
        if found:
            for source in (*(self.contexts or [SESSION]), *(f"file:{file}" for file in ran)):
                self.edges[source] |= found

    def _on_exec(self, code: Any) -> None:
        self.calls.on_exec(code)
        file = getattr(code, "co_filename", "")
        if file.endswith(".py") and not is_library(file):
            self._executed.add(file)

    def _on_loaded(self, name: str) -> None:
        # Only code that imports a test file can see its state, so following it waits until then.
        if attributes(sys.modules.get(name)).get("__file__") != self.collected_file:
            self.state.follow_loaded(name)

    def _on_import(
        self, name: Any, scope: Any, fromlist: Any, level: int, importer: "str | None"
    ) -> None:
        if not isinstance(name, str):
            return
        scope = scope if isinstance(scope, dict) else {}
        name = _absolute_name(name, scope.get("__package__") or scope.get("__name__"), level)
        members = list(fromlist or ())
        if "*" in members:
            members += attributes(sys.modules.get(name)).get("__all__", ())
        nodes = self._module_nodes(name) + [self._resolve(f"{name}.{each}") for each in members]
        if importer:
            self.edges[f"file:{importer}"].update(nodes)
            for node in () if is_library(importer) else nodes:
                self.state.follow_module(node.partition(":")[2])
                if node in _COMPILED_CLIENTS and self.edges.get(node):  # It is installed.
                    self.edges[f"file:{importer}"].add(PROCESS)
        else:  # An empty list is from C code such as pickle's, which imports again each time.
            for source in (
                self.sources.find() if fromlist == [] else self.sources.find_with_package()
            ):
                self.edges[source].update(nodes)

    def _on_import_module(self, name: Any, package: Any, level: int) -> None:
        if isinstance(name, str):
            name = _absolute_name(name, package, level)
            nodes = self._module_nodes(name)
            self.state.follow_loaded(name)
            for source in self.sources.find_with_package():
                self.edges[source].update(nodes)

    def _on_open(self, target: Any, _mode: Any = None, flags: int = 0) -> None:
        path = self._path(target)
        if path:
            self.opens.announce(path)
        if path and flags & (os.O_CREAT | os.O_TRUNC):
            self.created.add(path)
            self.writers[path].update(self.contexts)
        if path and not flags & os.O_WRONLY:
            for source in self._readers_of(path):
                self.edges[source].add(f"file:{path}")

    def _readers_of(self, path: str) -> "list[str]":
        # A module that loads one test's temporary file does not depend on that test.
        if self.contexts and path in self.created and not path.startswith(join(self._root, "")):
            return self.contexts
        # Tools read every source file, and outside the tests they read their settings.
        if ".py" in path[-4:]:
            return self.sources.find()
        return self.sources.find_with_package() or [SESSION]

    def _on_listing(self, target: Any) -> None:
        path = self._path("." if target is None else target)
        if path:
            self.opens.announce(path)
            for source in self.sources.find_with_package(unless=_IMPORT_SYSTEM):
                self.edges[source].add(f"folder:{path}")

    def _on_look(self, target: Any = None) -> None:
        path = self._path(target)
        if path.startswith(self._root):
            for source in self.sources.find_with_package(unless=_SOURCE_READERS):
                self.edges[source].add(f"path:{path}")

    def _on_variable(self, name: Any, caller: Any) -> None:
        is_lookup = False
        while caller.f_code.co_name in _LOOKUPS and caller.f_back and in_standard_library(caller):
            caller, is_lookup = caller.f_back, True
        # tfci's own variables are new in each run. Code that loops over the environment reads them.
        if not isinstance(name, str) or name.startswith("_TFCI_") or in_standard_library(caller):
            return
        # Without a lookup, an installed package is probably copying the whole environment.
        if is_library(caller.f_globals.get("__file__") or "") and (
            not is_lookup or _ABOUT_THE_MACHINE.match(name) or package_of(caller) in TEST_TOOLS
        ):
            return
        for source in self.sources.find_with_package():
            self.edges[source].add(f"variable:{name}")

    def _on_process(self, *_: Any) -> None:
        sources = self.sources.find(unless=_MACHINE_QUERIES)
        self._children.announced |= bool(sources or not self.contexts)
        for source in sources:
            self.edges[source].add(PROCESS)

    def _path(self, target: Any) -> str:
        """Return the absolute path of an event's argument, unless it is none or a library's."""
        try:
            path: str = fsdecode(target)
            path = normpath(path if isabs(path) else join(getcwd(), path))
        except (TypeError, OSError):  # A descriptor, or the working folder has been deleted.
            return ""
        return "" if is_library(path) else path

    def _module_nodes(self, name: str) -> "list[str]":
        """Return the nodes of a module and of the packages around it."""
        parts = name.split(".")
        return [self._resolve(".".join(parts[: end + 1])) for end in range(len(parts))]

    def _resolve(self, name: str) -> str:
        """Return a module's node, and link it to the file that it stands for now."""
        node, file = f"module:{name}", attributes(sys.modules.get(name)).get("__file__")
        if isinstance(file, str):
            self.edges[node].add(f"file:{file}")
        return node


def _absolute_name(name: str, package: Any, level: int) -> str:
    if level <= 0 or not isinstance(package, str):
        return name
    return ".".join(filter(None, (package.rsplit(".", level - 1)[0], name)))
