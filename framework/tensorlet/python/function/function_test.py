# SPDX-License-Identifier: Apache-2.0
import gc
import weakref
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tensorlet.python.framework.tensor_spec import TensorSpec
from tensorlet.python.function.function import function
from tensorlet.python.gradients.gradient_tape import GradientTape
from tensorlet.python.graph.graph_def import GraphDef
from tensorlet.python.graph.importer import import_graph_def
from tensorlet.python.ops.array_ops import constant, ones
from tensorlet.python.ops.math_ops import reduce_mean
from tensorlet.python.random.random_ops import uniform
from tensorlet.python.variables.variables import Variable

ONE, TWO = constant(1.0), constant(2.0)


@pytest.mark.parametrize(
    ("first", "second", "traces"),
    [
        (ONE, TWO, 1),
        (ONE, np.float32(5), 1),
        ({"a": ONE, "b": 1}, {"b": 1, "a": TWO}, 1),
        (float("nan"), float("nan"), 1),
        (ONE, constant(1), 2),
        (ONE, constant([1.0]), 2),
        (1, 2, 2),
        (1, True, 2),
        (0.0, -0.0, 2),
        ([ONE], (ONE,), 2),
        (Variable(1.0), Variable(1.0), 2),
    ],
)
def test_traces_once_for_each_signature(first, second, traces):
    calls = []
    traced = function(calls.append)
    for argument in first, second, first, second:
        traced(argument)
    assert len(calls) == traced.experimental_get_tracing_count() == traces


def test_keywords_and_defaults_share_a_trace():
    traced = function(lambda x, y=3, *rest, **more: x * y + sum(rest) + sum(more.values()))
    assert [traced(ONE), traced(TWO, 3), traced(y=3, x=TWO)] == [3, 6, 6]
    assert traced.experimental_get_tracing_count() == 1
    assert traced(ONE, 1, TWO, z=TWO) == 5


def test_input_signature_takes_any_size_in_one_trace():
    @function(input_signature=[TensorSpec([None])])
    def mean(x):
        return reduce_mean(x)

    assert [mean([1, 3]), mean(x=ones([5]))] == [2, 1]
    assert mean.get_concrete_function().inputs[0].name == "x:0"
    assert mean.experimental_get_tracing_count() == 1
    for wrong in ONE, constant([1]):
        with pytest.raises(TypeError, match="Argument x must be TensorSpec"):
            mean(wrong)


def test_concrete_function_takes_only_its_signature():
    concrete = function(lambda x, power: x**power).get_concrete_function(TensorSpec([]), 3)
    assert concrete(TWO) == concrete(TWO, power=3) == 8
    for arguments in (), (TWO, 2):
        with pytest.raises(TypeError, match="Argument"):
            concrete(*arguments)


def test_outputs_keep_their_nesting_and_none():
    pair = namedtuple("Pair", "x y")
    result = function(lambda x: {"b": [x + 1, None], "a": pair(None, (x, 7))})(ONE)
    assert result == {"b": [2, None], "a": (None, (1, 7))}
    assert result["a"].y[1].dtype == "int32"
    assert function(lambda: None)() is None
    with pytest.raises(TypeError, match="only tensors and None"):
        function(lambda: "text")()


def test_captured_variable_is_read_and_assigned_in_order():
    v = Variable(1.0)

    @function
    def step():
        before = v.read_value()
        v.assign_add(1)
        v.assign(v * 10)
        return before, v

    assert step() == (1, 20)
    v.assign(0)
    assert (step(), float(v)) == ((0, 10), 10)
    assert list(map(id, step.get_concrete_function().variables)) == [id(v)]


def test_value_of_a_variable_cannot_be_frozen_by_mistake():
    v = Variable(1.0)
    with pytest.raises(TypeError, match="no value until"):
        function(lambda: 1 if v else 2)()


def test_variable_may_be_made_on_the_first_call_only():
    held = []

    @function
    def count():
        if not held:
            held.append(Variable(ones([]) * 5))
        return held[0].assign_add(1)

    assert [count(), count()] == [6, 7]
    with pytest.raises(ValueError, match="only on its first call"):
        function(lambda: Variable(1.0) + 1)()


def test_knows_whether_it_is_stateful():
    v = Variable(1.0)
    bodies = [lambda: ONE + 1, lambda: v + 1, lambda: v.assign(2), function(lambda: uniform([]))]
    stateful = [function(body).get_concrete_function().is_stateful for body in bodies]
    assert stateful == [False, True, True, True]


def test_random_op_draws_at_each_call():
    draw = function(lambda: uniform([], seed=1))
    assert draw() != draw()


def test_gradients_reach_arguments_variables_and_captured_tensors():
    v, captured, x = Variable(3.0), constant(5.0), constant(2.0)
    traced = function(lambda x: (x**3 * v * captured, None))
    with GradientTape() as outer:
        outer.watch(x)
        with GradientTape() as inner:
            inner.watch([x, captured])
            y, _ = traced(x)
        gradients = inner.gradient(y, [x, v, captured])
    assert gradients == [180, 40, 24]
    assert outer.gradient(gradients[0], x) == 180


def test_tape_within_a_function_trains_on_batches_of_any_size():
    w = Variable(0.0)

    @function(input_signature=[TensorSpec([None])])
    def step(x):
        with GradientTape() as tape:
            loss = reduce_mean((x - w) ** 2)
        w.assign_sub(0.5 * tape.gradient(loss, w))
        return w

    assert [step([1, 3]), step([2, 4, 6, 8])] == [2, 5]


def test_inner_function_may_use_the_tensors_of_the_outer():
    outer = function(lambda x: function(lambda y: x * y)(x + 1))
    assert [outer(ONE), outer(TWO)] == [2, 6]


def test_method_is_traced_for_each_object_and_goes_with_it():
    class Scaler:
        def __init__(self, factor):
            self.factor = factor

        @function(input_signature=[TensorSpec([])])
        def scale(self, x):
            return self.factor * x

    scaler = Scaler(2)
    assert [scaler.scale(1), Scaler(3).scale(1), scaler.scale(2)] == [2, 3, 4]
    assert scaler.scale.experimental_get_tracing_count() == 1
    scaler = weakref.ref(scaler)
    gc.collect()
    assert scaler() is None


def test_failed_trace_leaves_ops_eager():
    with pytest.raises(ZeroDivisionError):
        function(lambda: 1 / 0)()
    assert (ONE + 1).numpy() == 2


def test_threads_share_one_trace():
    traced = function(lambda x: x * x)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(traced, map(constant, range(50)))) == [n * n for n in range(50)]
    assert traced.experimental_get_tracing_count() == 1


def test_saved_graph_becomes_a_function_again():
    v = Variable(3.0)
    graph = function(lambda x: x * v).get_concrete_function(ONE).graph
    loaded = GraphDef.FromString(graph.as_graph_def().SerializeToString())
    again = function(lambda x: import_graph_def(loaded, {"x": x}, ["Identity:0"]))
    assert [again(ONE), again(TWO)] == [[3], [6]]
