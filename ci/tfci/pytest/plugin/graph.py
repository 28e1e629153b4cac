"""Completes the watcher's graph, and reduces it to what can change in a checkout."""

import collections
import functools
import os
import re
import sys
from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING

from .installed import is_library, is_own
from .sources import PROCESS, SESSION
from .values import attributes, bases_of, module_of
from .watching import Watcher

if TYPE_CHECKING:
    from collections.abc import Iterator

    Edges = dict[str, set[str]]

_BYTECODE = re.compile(r"__pycache__[/\\]([^.]+)\..*\.pyc$")
_ATTRIBUTE = re.compile(rb"""[."']([A-Za-z_]\w*)""")
_TEST_MODULE = re.compile(r"\.(?:tests?(?:[._]|$)|conftest$)|_test$")
_TOOL_FOLDERS = re.compile(r"__pycache__|\.hypothesis|\.pytest_cache")
_SYSTEM_FOLDERS = ("/dev/", "/proc/", "/sys/")


def portable_path(root: str, path: str) -> str:
    """Return a path from the root if it is in there, and otherwise an absolute one."""
    path = os.path.normpath(os.path.join(root, path))
    inside = path == root or path.startswith(os.path.join(root, ""))
    return os.path.relpath(path, root).replace(os.sep, "/") if inside else path


def portable_graph(watcher: Watcher, root: str) -> "dict[str, list[str]]":
    """Return the edges that lead to a file, a folder, a variable or a process.

    Installed files get the kind `library`. They stay only where they lead to one of those.
    """
    edges = watcher.edges
    for source, target in [
        *_unresolved_modules(watcher),
        *_submodule_uses(watcher),
        *_hidden_imports(),
        *_written_files(watcher),
    ]:
        edges[source].add(target)
    names = {node: _rename(root, node) for node in set(edges).union(*edges.values())}
    users: Edges = collections.defaultdict(set)
    for source, targets in edges.items():
        is_installed = all(name.startswith("library:") for name in names[source])
        for target in targets:
            for name in names[target]:
                if not (is_installed and _is_about_the_machine(name)):
                    users[name].update(names[source])
    pending = [
        node
        for node in users
        if node.startswith(("file:", "folder:", "path:", "variable:", PROCESS))
    ]
    seen, kept = set(pending), collections.defaultdict(list)
    for node in pending:
        for user in users.get(node, set()) - {node}:
            kept[user].append(node)
            if user not in seen:
                seen.add(user)
                pending.append(user)
    return kept


def _is_about_the_machine(node: str) -> bool:
    """A library may run `lscpu` or read a font cache when it is imported."""
    kind, _, path = node.partition(":")
    is_data = kind == "folder" or (kind == "file" and not path.endswith(".py"))
    return node == PROCESS or (is_data and os.path.isabs(path))


def _rename(root: str, node: str) -> "list[str]":
    """Return a node's stored names. A file that is reached through a link has two."""
    kind, _, path = node.partition(":")
    if kind not in ("file", "folder", "path"):
        return [node]
    if is_library(path):
        return [f"library:{path}"]
    if "\0" in path or path.startswith(_SYSTEM_FOLDERS):
        return []
    if kind == "path":
        return [f"path:{portable_path(root, path)}"]
    path = os.path.join(root, _BYTECODE.sub(r"\1.py", path))
    spellings = {portable_path(root, path), portable_path(root, os.path.realpath(path))}
    return [f"{kind}:{each}" for each in spellings]


def _unresolved_modules(watcher: Watcher) -> "Iterator[tuple[str, str]]":
    """Link the names of modules that failed, were unloaded or were replaced to their files."""
    nodes = set().union(*watcher.edges.values())
    for node in nodes:
        if node.startswith("file:") and not is_library(node[5:]):
            path = _BYTECODE.sub(r"\1.py", node[5:])
            parts = re.split(r"[/\\]", re.sub(r"([/\\]__init__)?\.py$", "", path))
            for start in range(len(parts)) if path.endswith(".py") else ():
                module = "module:" + ".".join(parts[start:])
                if module in nodes and not watcher.edges.get(module):
                    yield module, node


def _submodule_uses(watcher: Watcher) -> "Iterator[tuple[str, str]]":
    """Link code to the submodules that it can reach as attributes, as others imported them."""
    children = collections.defaultdict(set)
    for name, module in list(sys.modules.items()):
        parent, _, child = name.rpartition(".")
        file = attributes(module).get("__file__")
        if parent and isinstance(file, str) and not is_library(file):
            children[f"module:{parent}"].add(child)
            package = sys.modules.get(parent)
            if "__getattr__" in attributes(package) or type(package) is not ModuleType:
                yield f"module:{parent}", f"module:{name}"  # The package loads it on first use.
    for source, targets in watcher.edges.items():
        pending = [target for target in targets if target in children]
        if pending and source.startswith("file:") and not is_library(source[5:]):
            mentioned = _attributes_in(source[5:])
            for node in pending:
                for child in children.get(node, set()) & mentioned:
                    pending.append(f"{node}.{child}")
                    yield source, f"{node}.{child}"


def _hidden_imports() -> "Iterator[tuple[str, str]]":
    """Link modules to those that they may use with no import that can be seen.

    An extension may use all of its package, and `__subclasses__` finds the classes of any module.
    """
    files = {
        name: attributes(module).get("__file__") for name, module in sys.modules.copy().items()
    }
    own = {n: f for n, f in files.items() if isinstance(f, str) and not is_library(f)}
    for name, file in own.items():
        if file.endswith((".so", ".pyd")):
            package = name.partition(".")[0]
            for other in own:
                if other.partition(".")[0] == package and not _TEST_MODULE.search(other):
                    yield f"file:{file}", f"module:{other}"
        elif "__subclasses__" in _attributes_in(file):
            yield from ((f"file:{file}", f"module:{other}") for other in filter(_extends, own))


@functools.lru_cache(None)
def _extends(module: str) -> bool:
    """Return whether a module defines a subclass of a class that another of the project's does."""
    held = list(attributes(sys.modules.get(module)).values())
    classes = [each for each in held if issubclass(type(each), type) and module_of(each) == module]
    bases = {module_of(base) for each in classes for base in bases_of(each)}
    return any(map(is_own, bases - {module}))


def _written_files(watcher: Watcher) -> "Iterator[tuple[str, str]]":
    """Link a file to the tests that wrote it, since another file's tests may read it."""
    for path, writers in watcher.writers.items():
        node = f"file:{path}"
        # `tempfile` names only the folder of the file that it makes.
        if not (
            _TOOL_FOLDERS.search(path) or node in watcher.edges[SESSION] or os.path.isdir(path)
        ):
            yield from ((node, writer) for writer in writers)


@functools.lru_cache(None)
def _attributes_in(path: str) -> "set[str]":
    with suppress(OSError), open(path, "rb") as file:
        return {name.decode() for name in set(_ATTRIBUTE.findall(file.read()))}
    return set()
