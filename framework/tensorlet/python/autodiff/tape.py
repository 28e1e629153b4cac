# SPDX-License-Identifier: Apache-2.0
"""Records the ops that depend on watched values. It knows values only by their identity."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Operation:
    """One run of an op, as its gradient function sees it."""

    type: str
    inputs: tuple[Any, ...]
    outputs: tuple[Any, ...]
    attrs: Mapping[str, Any]

    def get_attr(self, name: str) -> Any:
        return self.attrs[name]


class Tape:
    def __init__(self, watch_accessed_variables: bool = True) -> None:
        self.watch_accessed_variables = watch_accessed_variables
        # Holding each value keeps its id from being reused.
        self.watched: dict[int, object] = {}
        self._operations: list[Operation] = []

    def watch(self, value: object) -> None:
        self.watched[id(value)] = value

    def record(self, operation: Operation) -> None:
        if any(id(value) in self.watched for value in operation.inputs):
            self._operations.append(operation)
            for output in operation.outputs:
                self.watch(output)

    def downstream_of(self, sources: Iterable[object]) -> list[Operation]:
        """The recorded ops that depend on `sources`, in the order in which they ran."""
        reached = Tape()
        for source in sources:
            if id(source) in self.watched:
                reached.watch(source)
        for operation in self._operations:
            reached.record(operation)
        return reached._operations


class _Recording(threading.local):
    def __init__(self) -> None:
        self.tapes: list[Tape] = []


# The tapes that record this thread's ops.
recording = _Recording()


def record(operation: Operation) -> None:
    for tape in recording.tapes:
        tape.record(operation)
