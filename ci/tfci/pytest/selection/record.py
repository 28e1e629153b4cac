"""The record of what a step's tests depended on when they last ran."""

import hashlib
import json
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from tfci.git.snapshot import is_cache

SESSION = "session"  # The node on which all tests depend.
_TEMPORARY = re.compile(r"/(?:\.pytest_cache|\.hypothesis|__pycache__|pytest-of-[^/]*)(?:/|$)")

Writes = dict[str, tuple[str, str, str]]  # The old digest, the new one and a mark.


class Record(msgspec.Struct, kw_only=True):
    """The dependencies that one process, one run or all shards recorded.

    Paths are relative to the checkout's root, or absolute if they are outside it. The nodes of the
    graph are described in `plugin/watching.py`.
    """

    format: Literal[3]
    edges: dict[str, list[str]]  # From each node to those that it depends on.
    searched: list[str]  # The modules that Python looked for, found or not.
    import_paths: list[str]
    tests: list[str]  # The key of each test that ran.
    callers: dict[str, dict[str, list[int]]]  # By file and function: indexes into `tests`.
    partly_profiled: list[str] = []  # The test files that may have made other calls too.
    marked_skip: list[str] = []  # The keys of the tests that a decorator skipped.
    # For each process, in order: a test file, and what it left changed. See `plugin/state.py`.
    writes: list[list[tuple[str, Writes]]]
    saw_every_open: bool  # Also those of compiled code.
    created: list[str] = []  # The files that the tests wrote.
    # tfci adds the rest.
    passed: list[str] = []  # The keys of the tests that passed or were skipped.
    tree: dict[str, str] = {}  # A digest of each file that git does not ignore.
    others: dict[str, str] = {}  # A digest of each other `file`, `folder`, `path` or `variable`.
    variables: dict[str, str] = {}  # A short digest of each variable that is no credential.
    installed: dict[str, str] = {}  # A digest of Python, and of each installed package.

    def test_files(self) -> list[str]:
        """Return the files whose tests were recorded."""
        return sorted(node[6:] for node in self.edges if node.startswith("tests:"))

    def nodes_outside_git(self) -> list[str]:
        """Return the files, folders and variables that were read, and that git cannot show."""
        known = {*self.tree, *self.created, *folders_of(self.tree)}
        nodes = {node for targets in self.edges.values() for node in targets}
        found = []
        for node in sorted(nodes):
            kind, _, path = node.partition(":")
            wanted = kind in ("file", "path") or (kind == "folder" and not Path(path).is_absolute())
            if kind == "variable" or (wanted and path not in known and not is_temporary(path)):
                found.append(node)
        return found


def key_of(node_id: str) -> str:
    """Return the key under which the plugin records a test."""
    return hashlib.sha256(node_id.encode("utf-8", "backslashreplace")).hexdigest()[:16]


def visible_to(files: Iterable[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    """Return the nodes that some test files depend on."""
    pending = [SESSION, *(f"tests:{file}" for file in files)]
    seen = set(pending)
    for node in pending:
        new = set(edges.get(node, ())) - seen
        seen |= new
        pending += new
    return seen


def is_temporary(path: str) -> bool:
    """Return whether a path is a cache or a temporary file of Python's tools."""
    return bool(_TEMPORARY.search(f"/{path}")) or is_cache(f"/{path}")


def folders_of(paths: Iterable[str]) -> set[str]:
    """Return the folders that hold some paths, at any depth."""
    folders = {"."}
    for path in paths:
        folder = path
        while (folder := folder.rpartition("/")[0]) and folder not in folders:
            folders.add(folder)
    return folders


def merge(records: Sequence[Record]) -> Record:
    """Join the records of processes or shards that ran the same code."""
    first, *others = records
    for other in others:
        for node, targets in other.edges.items():
            first.edges[node] = list({*first.edges.get(node, ()), *targets})
        for file, functions in other.callers.items():
            for name, indexes in functions.items():
                callers = first.callers.setdefault(file, {}).setdefault(name, [])
                callers += (index + len(first.tests) for index in indexes)
        for node, digest in other.others.items():
            if first.others.setdefault(node, digest) != digest:
                first.others[node] = "varies"
        for name in {*first.variables, *other.variables}:
            if first.variables.get(name) != other.variables.get(name):
                first.variables[name] = "varies"
        first.saw_every_open &= other.saw_every_open
        first.writes += other.writes
        first.tests += other.tests
        first.passed += other.passed
        first.marked_skip += other.marked_skip
        first.partly_profiled += other.partly_profiled
        first.created += other.created
        first.searched = list({*first.searched, *other.searched})
        first.import_paths = list({*first.import_paths, *other.import_paths})
    return first


def read_from_plugin(folder: Path) -> Record | None:
    """Return what the processes of one run recorded."""
    found = [_parse(path.read_bytes()) for path in sorted(folder.glob("dependencies-*.json"))]
    records = [record for record in found if record]
    return merge(records) if records and len(records) == len(found) else None


def encode(record: Record) -> bytes:
    """Return a record as the history stores it."""
    return zlib.compress(json.dumps(msgspec.structs.asdict(record)).encode(), 3)


def newest(blobs: Iterable[bytes]) -> Record | None:
    """Return the first stored record, joined with those of the same code and packages."""
    records: list[Record] = []
    for blob in blobs:
        with suppress(zlib.error):
            records += filter(None, [_parse(zlib.decompress(blob))])
    same = [r for r in records if (r.tree, r.installed) == (records[0].tree, records[0].installed)]
    return merge(same) if same else None


def _parse(text: bytes) -> Record | None:
    try:
        return msgspec.convert(json.loads(text), Record)  # Only `json` takes surrogates.
    except (ValueError, RecursionError, msgspec.ValidationError):
        return None
