"""Keeps the records of what each `pytest` step's tests depend on. It does not look inside them.

A step leaves its record in the output folder, so that `tfci history import` finds it too.
"""

import sqlite3
from collections import defaultdict
from pathlib import Path

import msgspec

from tfci.history import store
from tfci.model.result import RunResult
from tfci.util.files import atomic_write_bytes

_FOLDER = "pytest-dependencies"


def write(output: Path, run_id: str, key: str, record: bytes) -> None:
    """Leave a step's record in an output folder."""
    atomic_write_bytes(output / _FOLDER / ".gitignore", b"*\n")
    atomic_write_bytes(output / _FOLDER / f"{key}.bin", f"{run_id}\n".encode() + record)


def files_in(output: Path) -> list[Path]:
    """Return the records in an output folder."""
    return sorted((output / _FOLDER).glob("*.bin"))


def add(database: sqlite3.Connection, result: RunResult, output: Path) -> None:
    """Store the records that a run left, and delete those that they replace."""
    identity = result.recorded_identity()
    # A shard's label names its code, so that its record does not break up a complete set.
    label = identity.shard and f"{identity.shard} {identity.commit}+{identity.changes}"
    for path in files_in(output):
        run_id, _, record = path.read_bytes().partition(b"\n")
        if run_id == result.id.encode():
            database.execute(
                "INSERT INTO dependencies VALUES (?, ?, ?, ?) ON CONFLICT (key, shard) DO UPDATE"
                " SET started = excluded.started, record = excluded.record"
                " WHERE excluded.started >= started",
                [path.stem, label, result.started, record],
            )
            _delete_replaced(database, path.stem)


def load(file: Path, key: str) -> list[bytes]:
    """Return the records of a step: the newest complete set, and then the rest, newest first."""
    with store.transaction(file, write=False) as database:
        if not store.has_table(database, "dependencies"):
            return []
        query = "SELECT shard, record FROM dependencies WHERE key = ? ORDER BY started DESC"
        records = msgspec.convert(dict(database.execute(query, [key])), dict[str, bytes])
    complete = _newest_complete_set(list(records))
    return [records[label] for label in sorted(records, key=lambda each: each not in complete)]


def _delete_replaced(database: sqlite3.Connection, key: str) -> None:
    """Keep the newest complete set of a step's records, and the newest record of each shard."""
    query = "SELECT shard FROM dependencies WHERE key = ? ORDER BY started DESC"
    labels = [str(label) for (label,) in database.execute(query, [key])]
    newest = {label.partition(" ")[0]: label for label in reversed(labels)}
    replaced = set(labels).difference(newest.values(), _newest_complete_set(labels))
    query = "DELETE FROM dependencies WHERE key = ? AND shard = ?"
    database.executemany(query, [(key, label) for label in replaced])


def _newest_complete_set(labels: list[str]) -> list[str]:
    """Return the label of a run without shards, or those of all the shards of the same code."""
    sets: dict[str, list[str]] = defaultdict(list)
    for label in labels:
        sets[label.partition("/")[2]].append(label)
    complete = (
        each for name, each in sets.items() if name.partition(" ")[0] in ("", f"{len(each)}")
    )
    return next(complete, [])
