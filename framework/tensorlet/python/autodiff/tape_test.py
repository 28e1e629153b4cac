# SPDX-License-Identifier: Apache-2.0
import weakref
from concurrent.futures import ThreadPoolExecutor

from tensorlet.python.autodiff.tape import Operation, Tape, backward, recording


class Value:
    pass


def apply(tape, name, *inputs):
    output = Value()
    tape.record(Operation(name, inputs, (output,), {}))
    return output


def test_holds_only_what_depends_on_a_watched_value():
    tape, x = Tape(), object()
    tape.watch(x)
    y = apply(tape, "Related", x)
    z = apply(tape, "Unrelated", object())
    assert [tape.follows(value) for value in (x, y, z)] == [True, True, False]


def test_value_is_kept_until_its_last_use_ends():
    tape, x = Tape(), object()
    tape.watch(x)
    shared = apply(tape, "Shared", x)
    uses = [apply(tape, "First", shared), apply(tape, "Second", shared)]
    shared = weakref.ref(shared)
    uses.pop()
    assert [operation.type for operation in tape.downstream_of([x])] == ["Shared", "First"]
    uses.pop()
    assert (shared(), tape.downstream_of([x])) == (None, [])


def test_chain_longer_than_the_stack_is_freed():
    tape, x = Tape(), object()
    tape.watch(x)
    y = apply(tape, "First", x)
    first = weakref.ref(y)
    for _ in range(5000):
        y = apply(tape, "Next", y)
    del y
    assert first() is None


def test_op_comes_after_every_use_of_its_output():
    tape, x = Tape(), object()
    tape.watch(x)
    shared = apply(tape, "Shared", x)
    _top = apply(tape, "Top", apply(tape, "Twice", shared, shared), shared)
    order = backward(tape.downstream_of([x]))
    assert [operation.type for operation in order] == ["Top", "Twice", "Shared"]


def test_downstream_leaves_out_other_sources():
    tape, x, y = Tape(), object(), object()
    tape.watch(x)
    tape.watch(y)
    _both = apply(tape, "Both", apply(tape, "OfX", x), apply(tape, "OfY", y))
    assert [operation.type for operation in tape.downstream_of([y])] == ["OfY", "Both"]


def test_nothing_is_downstream_of_an_unwatched_value():
    tape, x, y = Tape(), object(), object()
    tape.watch(x)
    _both = apply(tape, "Both", x, y)
    assert tape.downstream_of([y]) == []


def test_each_thread_has_its_own_tapes(monkeypatch):
    monkeypatch.setattr(recording, "tapes", [Tape()])
    with ThreadPoolExecutor() as pool:
        assert pool.submit(lambda: recording.tapes).result() == []
