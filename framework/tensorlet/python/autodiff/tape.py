# SPDX-License-Identifier: Apache-2.0
"""Records the ops that depend on watched values. It knows values only by their identity."""

import functools
import threading
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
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
    """Keeps an op and its inputs while its output is in use, by the program or by a later op."""

    def __init__(self, watch_accessed_variables: bool = True) -> None:
        self.watch_accessed_variables = watch_accessed_variables
        # Holding each value keeps its id from being reused.
        self.watched: dict[int, object] = {}
        # By the id of the output, in the order in which the ops ran.
        self._records: dict[int, tuple[weakref.ref[Any], Operation]] = {}
        self._unused: list[object] = []
        self._dropping = threading.Lock()

    def watch(self, value: object) -> None:
        self.watched[id(value)] = value

    def follows(self, value: object) -> bool:
        """Whether a value is watched, or was computed from one that is."""
        return id(value) in self.watched or id(value) in self._records

    def record(self, operation: Operation) -> None:
        if any(map(self.follows, operation.inputs)):
            [output] = operation.outputs
            forget = functools.partial(Tape._forget, weakref.ref(self), id(output))
            self._records[id(output)] = weakref.ref(output, forget), replace(operation, outputs=())

    def downstream_of(self, sources: Iterable[object]) -> list[Operation]:
        """The recorded ops that depend on `sources`, in the order in which they ran."""
        reached = {id(source) for source in sources if self.follows(source)}
        operations = []
        for key, (reference, operation) in self._records.copy().items():
            output = reference()
            if output is not None and not reached.isdisjoint(map(id, operation.inputs)):
                reached.add(key)
                operations.append(replace(operation, outputs=(output,)))
        return operations

    @staticmethod
    def _forget(owner: "weakref.ref[Tape]", key: int, _output: object) -> None:
        # Dropping a record may end the use of its inputs, and so call this again. The outermost
        # call does all the dropping, so that a long chain needs no deep stack.
        if (tape := owner()) is None:
            return
        tape._unused.append(tape._records.pop(key, None))
        if tape._dropping.acquire(blocking=False):
            while tape._unused:
                tape._unused.pop()
            tape._dropping.release()


def backward(operations: list[Operation]) -> Iterator[Operation]:
    """Yields each op after the last use of its output, and holds it no longer. Empties the list."""
    waiting = {id(operation.outputs[0]): operation for operation in operations}
    operations.clear()
    uses = Counter(id(value) for operation in waiting.values() for value in operation.inputs)
    ready = [key for key in waiting if not uses[key]]
    while ready:
        operation = waiting.pop(ready.pop())
        for key in map(id, operation.inputs):
            uses[key] -= 1
            if not uses[key] and key in waiting:
                ready.append(key)
        yield operation


class _Recording(threading.local):
    def __init__(self) -> None:
        self.tapes: list[Tape] = []


# The tapes that record this thread's ops.
recording = _Recording()


def record(operation: Operation) -> None:
    for tape in recording.tapes:
        tape.record(operation)
