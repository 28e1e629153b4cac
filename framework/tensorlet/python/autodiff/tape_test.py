# SPDX-License-Identifier: Apache-2.0
from concurrent.futures import ThreadPoolExecutor

from tensorlet.python.autodiff.tape import Operation, Tape, recording


def apply(tape, name, *inputs):
    output = object()
    tape.record(Operation(name, inputs, (output,), {}))
    return output


def test_holds_only_what_depends_on_a_watched_value():
    tape, x = Tape(), object()
    tape.watch(x)
    y = apply(tape, "Related", x)
    apply(tape, "Unrelated", object())
    assert list(tape.watched.values()) == [x, y]


def test_downstream_leaves_out_other_sources():
    tape, x, y = Tape(), object(), object()
    tape.watch(x)
    tape.watch(y)
    apply(tape, "Both", apply(tape, "OfX", x), apply(tape, "OfY", y))
    assert [operation.type for operation in tape.downstream_of([y])] == ["OfY", "Both"]


def test_nothing_is_downstream_of_an_unwatched_value():
    tape, x, y = Tape(), object(), object()
    tape.watch(x)
    apply(tape, "Both", x, y)
    assert tape.downstream_of([y]) == []


def test_each_thread_has_its_own_tapes(monkeypatch):
    monkeypatch.setattr(recording, "tapes", [Tape()])
    with ThreadPoolExecutor() as pool:
        assert pool.submit(lambda: recording.tapes).result() == []
