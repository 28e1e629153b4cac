# SPDX-License-Identifier: Apache-2.0
import weakref

import pytest

from tensorlet.python.autodiff import registry
from tensorlet.python.errors import errors
from tensorlet.python.gradients.gradient_tape import GradientTape
from tensorlet.python.ops import array_ops, math_ops
from tensorlet.python.variables.variables import Variable


@pytest.fixture
def x():
    return Variable(3.0)


def test_uses_of_a_variable_add_up(x):
    with GradientTape() as tape:
        y = x * x + x
    assert tape.gradient(y, x).numpy() == 7


def test_constant_must_be_watched():
    a, b = array_ops.constant(2.0), array_ops.constant(5.0)
    with GradientTape() as tape:
        tape.watch(a)
        y = a * b
    assert tape.gradient(y, [a, b]) == [5, None]


def test_only_trainable_variables_are_watched(x):
    frozen = Variable(2.0, trainable=False)
    with GradientTape() as tape:
        y = x * frozen
    assert tape.gradient(y, {"x": x, "frozen": (frozen,)}) == {"x": 2, "frozen": (None,)}
    assert list(map(id, tape.watched_variables())) == [id(x)]


def test_watching_variables_can_be_turned_off(x):
    with GradientTape(watch_accessed_variables=False) as tape:
        y = x * x
    assert tape.gradient(y, x) is None


def test_unconnected_gradient_can_be_zero(x):
    with GradientTape() as tape:
        y = x * x
    assert tape.gradient(y, Variable([1.0]), unconnected_gradients="zero").numpy().tolist() == [0]


def test_gradient_of_an_intermediate_value(x):
    with GradientTape() as tape:
        y = x * x
        z = y * y
    assert tape.gradient(z, [x, y, z]) == [108, 18, 1]


def test_targets_are_weighted_and_summed(x):
    with GradientTape() as tape:
        targets = [x * x, 2 * x]
    assert tape.gradient(targets, x, output_gradients=[10, None]).numpy() == 62


def test_assignment_does_not_change_what_was_recorded(x):
    with GradientTape() as tape:
        y = x * x
    x.assign(100)
    assert tape.gradient(y, x).numpy() == 6


def test_used_tape_frees_its_activations_and_refuses_more(x):
    with GradientTape() as tape:
        hidden = x * x
        y = -hidden
    hidden = weakref.ref(hidden)
    tape.gradient(y, x)
    assert hidden() is None
    with pytest.raises(RuntimeError, match="only once"):
        tape.gradient(y, x)


def test_persistent_tape_records_its_own_gradient(x):
    with GradientTape(persistent=True) as tape:
        slope = tape.gradient(x**3, x)
    assert (slope.numpy(), tape.gradient(slope, x).numpy()) == (27, 18)


def test_stop_recording(x):
    with GradientTape() as tape:
        with tape.stop_recording():
            factor = x * x
        y = factor * x
    assert tape.gradient(y, x).numpy() == 9


@pytest.mark.parametrize(
    "block",
    [
        array_ops.stop_gradient,
        lambda x: x // 1,
        lambda x: math_ops.cast(math_ops.cast(x, "int32"), "float32"),
    ],
    ids=["stop_gradient", "floordiv", "integers"],
)
def test_gradient_stops(block, x):
    with GradientTape() as tape:
        y = block(x)
    assert tape.gradient(y, x) is None


def test_tied_maxima_share_the_gradient():
    x = Variable([2.0, 1.0, 2.0])
    with GradientTape() as tape:
        y = math_ops.reduce_max(x)
    assert tape.gradient(y, x).numpy().tolist() == [0.5, 0, 0.5]


def test_cast_gives_the_gradient_in_the_dtype_of_the_source(x):
    with GradientTape() as tape:
        y = math_ops.cast(x, "float64") * 2
    gradient = tape.gradient(y, x)
    assert (gradient.dtype, gradient.numpy()) == ("float32", 2)


def test_misuse():
    with GradientTape() as tape:
        with pytest.raises(ValueError, match="Expected a tensor"):
            tape.watch(1.0)
        with pytest.raises(ValueError, match="already recording"):
            tape.__enter__()


def test_recording_tape_frees_a_branch_that_nothing_uses(x):
    with GradientTape(persistent=True) as tape:
        hidden = x * x
        unused, y = -hidden, 2 * x
        hidden = weakref.ref(hidden)
        assert hidden() is not None
        del unused
        assert hidden() is None
    assert tape.gradient(y, x).numpy() == 2


def test_activations_are_freed_while_the_gradient_is_carried_back(x, monkeypatch):
    with GradientTape() as tape:
        late = math_ops.exp(array_ops.identity(x))
        y = -(late * late)
    late, seen = weakref.ref(late), []
    monkeypatch.setitem(registry._functions, "Identity", lambda op, g: seen.append(late()) or g)
    assert tape.gradient(y, x) is not None
    assert seen == [None]


def test_missing_gradient_is_not_found(x, monkeypatch):
    monkeypatch.delitem(registry._functions, "Neg")
    with GradientTape() as tape:
        y = -x
    with pytest.raises(errors.NotFoundError, match="op Neg"):
        tape.gradient(y, x)


def test_three_nested_tapes(x):
    with GradientTape() as third:
        with GradientTape() as second:
            with GradientTape() as first:
                y = x**4
            y = first.gradient(y, x)
        y = second.gradient(y, x)
    assert third.gradient(y, x).numpy() == 72
