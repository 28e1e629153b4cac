"""Ranks tests by how likely a change is to break them. This only orders tests."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tfci import git
from tfci.pytest.selection.affected import Affected

CALLS_CHANGE, NEW_OR_FAILED, USES_CHANGED_NAME, CALLS_FILE, DEPENDS = range(5)
_MAX_PARSED = 200  # A change to more files than this says little about any test.
# The search for the users of a constant reads and parses this many bytes, nearest modules first.
_MAX_SEARCHED_BYTES, _MAX_PARSED_BYTES = 30_000_000, 1_500_000
_ONLY_WORDS = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))  # For `bytes.translate`.
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Ranking(NamedTuple):
    """The ranks of tests and of files. The lowest runs first."""

    tests: dict[str, int]  # By key.
    files: dict[str, tuple[int, int]]  # The rank of its other tests, and its place in any rank.


class _Edit(NamedTuple):
    """The functions of one file that changed, and those that use another name that changed."""

    functions: frozenset[str] = frozenset()
    users: frozenset[str] = frozenset()
    constants: frozenset[str] = frozenset()  # The bare names of those that other modules may use.
    others: int = CALLS_FILE  # The rank of the callers of its other functions.

    def rank(self, function: str) -> int:
        """Return the rank of the callers of a function. Before Python 3.11 it has a bare name."""
        name = function.partition(".<locals>")[0]
        for rank, names in ((CALLS_CHANGE, self.functions), (USES_CHANGED_NAME, self.users)):
            if name in names or ("." not in name and any(n.endswith(f".{name}") for n in names)):
                return rank
        return self.others


def rank_tests(affected: Affected, root: Path, base: str) -> Ranking:
    """Rank the recorded tests. `base` is the commit with which functions are compared."""
    record, edits = affected.record, {}
    for path in affected.paths[:_MAX_PARSED]:
        if path.endswith(".py"):
            known = path in record.callers or f"file:{path}" in affected.users
            if known and (root / path).is_file():
                before = git.file_at(root, base, path) or b""
                edits[path] = _compare(before, (root / path).read_bytes())
        else:  # The code that reads a data file is the first to be affected by it.
            readers = affected.users.get(f"file:{path}", ())
            edits |= {node[5:]: edits.get(node[5:], _Edit()) for node in readers}
    ranks: dict[str, int] = {}
    for path, edit in (*edits.items(), *_uses_elsewhere(affected, root, edits)):
        for function, indexes in record.callers.get(path, {}).items():
            if (rank := edit.rank(function)) == DEPENDS:
                continue
            for key in (record.tests[index] for index in indexes if index < len(record.tests)):
                ranks[key] = min(rank, ranks.get(key, rank))
    words = {word for path in (*affected.paths, *edits) for word in _words(path)}
    distances = {file: len(affected.path_to_change(file)) for file in record.test_files()}
    order = sorted(
        (file for file, distance in distances.items() if distance),
        key=lambda file: (-len(_words(file) & words), distances[file], file),
    )
    return Ranking(ranks, {file: (DEPENDS, place) for place, file in enumerate(order)})


def _words(path: str) -> set[str]:
    """Return the words by which a test file is often named after what it tests."""
    file = PurePosixPath(path)
    return set(re.findall(r"[a-z0-9]+", f"{file.parent.name} {file.stem}".lower())) - {
        *("test", "tests", "init", "src")
    }


def _compare(before: bytes, after: bytes) -> _Edit:
    if not ((old_tree := _parse(before)) and (new_tree := _parse(after))):
        return _Edit()
    old, new = _by_name(old_tree), _by_name(new_tree)
    dumps = [{name: list(map(ast.dump, nodes)) for name, nodes in d.items()} for d in (old, new)]
    changed = {name for name in {*old, *new} if dumps[0].get(name) != dumps[1].get(name)}
    reached = _with_users(changed, new)
    return _Edit(frozenset(changed), reached, _constants(reached, old) | _constants(reached, new))


def _uses_elsewhere(
    affected: Affected, root: Path, edits: Mapping[str, _Edit]
) -> Iterator[tuple[str, _Edit]]:
    """Yield the modules that depend on a changed constant's file, with what uses it there."""
    constants = {name for edit in edits.values() for name in edit.constants}
    to_search, to_parse = _MAX_SEARCHED_BYTES, _MAX_PARSED_BYTES
    for path in _dependents(affected, [path for path in edits if edits[path].constants]):
        try:
            source = (root / path).read_bytes()
        except OSError:
            continue
        to_search -= len(source)
        if to_search < 0:
            return
        if len(source) > to_parse or not _mentions(source, constants):
            continue
        to_parse -= len(source)
        if tree := _parse(source):
            edit = _uses(tree, constants)
            constants |= edit.constants
            yield path, edit


def _dependents(affected: Affected, paths: Iterable[str]) -> Iterator[str]:
    """Yield the Python files that depend on some files, nearest first."""
    pending = [f"file:{path}" for path in paths]
    seen: set[str] = set()
    for node in pending:
        for user in affected.users.get(node, ()):
            if user not in seen:
                seen.add(user)
                pending.append(user)
                if user.startswith("file:") and user.endswith(".py"):
                    yield user[5:]


def _mentions(source: bytes, names: set[str]) -> bool:
    return not names.isdisjoint(source.translate(_ONLY_WORDS).decode(errors="replace").split())


def _uses(tree: ast.AST, constants: set[str]) -> _Edit:
    """Return what uses another module's constants, as attributes or by importing them."""
    imported, renamed = set(), set()
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.ImportFrom) else ():
            if alias.name == "*":
                imported |= constants
            elif alias.name in constants:
                imported.add(alias.asname or alias.name)
                renamed.add(alias.asname or alias.name)
    definitions = _by_name(tree)
    direct = {
        name
        for name, nodes in definitions.items()
        for node in nodes
        for each in ast.walk(node)
        if (isinstance(each, ast.Attribute) and each.attr in constants)
        or (isinstance(each, ast.Name) and each.id in imported)
    }
    users = _with_users(direct, definitions)
    return _Edit(users=users, constants=_constants(users, definitions) | renamed, others=DEPENDS)


def _with_users(names: set[str], definitions: Mapping[str, list[ast.AST]]) -> frozenset[str]:
    """Return some names of a module, and those that are computed from them."""
    if not names:
        return frozenset()
    uses = {
        name: {used for node in nodes for used in _names_in(node)}
        for name, nodes in definitions.items()
    }
    reached = set(names)
    for _ in range(3):
        last_parts = {name.rpartition(".")[2] for name in reached}
        reached |= {name for name, used in uses.items() if not last_parts.isdisjoint(used)}
    return frozenset(reached)


def _constants(names: Iterable[str], definitions: Mapping[str, list[ast.AST]]) -> frozenset[str]:
    """Return the last parts of those names that are assigned to, as `X` is and `os.environ` not."""
    return frozenset(
        last
        for name in names
        for node in definitions.get(name, ())
        if not isinstance(node, _FUNCTIONS)
        for each in ast.walk(node)
        if isinstance(each, ast.Name) and (last := each.id) == name.rpartition(".")[2]
    )


def _parse(source: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):  # It may be for a newer Python.
        return None


def _by_name(tree: ast.AST) -> Mapping[str, list[ast.AST]]:
    found: dict[str, list[ast.AST]] = {}
    for name, node in _definitions(tree, ""):
        found.setdefault(name, []).append(node)
    return found


def _definitions(parent: ast.AST, prefix: str) -> Iterator[tuple[str, ast.AST]]:
    """Yield the functions and the assignments outside functions, with their qualified names."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, _FUNCTIONS):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from _definitions(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from ((prefix + name, node) for each in targets for name in _names_in(each))
        elif not isinstance(node, ast.expr):
            yield from _definitions(node, prefix)


def _names_in(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Attribute):
            yield node.attr
