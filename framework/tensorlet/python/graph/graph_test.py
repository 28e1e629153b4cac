# SPDX-License-Identifier: Apache-2.0
import numpy as np
import pytest

from tensorlet.python.errors import errors
from tensorlet.python.graph import inference
from tensorlet.python.graph.graph import Graph, placeholder
from tensorlet.python.graph.session import Session
from tensorlet.python.ops import array_ops, math_ops
from tensorlet.python.variables.variables import Variable

# A name, and then a function of a [None, 3] tensor with the shape that it is known to give.
SHAPES = {
    "broadcast": (lambda x: x + np.ones([2, 1, 1]), [2, None, 3]),
    "broadcast-known": (lambda x: x * np.ones([4, 1]), [4, 3]),
    "broadcast_to": (lambda x: array_ops.broadcast_to(x, [2, 4, 3]), [2, 4, 3]),
    "cast": (lambda x: math_ops.cast(x, "int64"), [None, 3]),
    "compare": (lambda x: x > 0, [None, 3]),
    "matmul": (lambda x: x @ np.ones([2, 3, 5]), [2, None, 5]),
    "matmul-transposed": (lambda x: math_ops.matmul(x, x, transpose_a=True), [3, 3]),
    "ones_like": (array_ops.ones_like, [None, 3]),
    "reduce": (lambda x: math_ops.reduce_max(x, 0), [3]),
    "reduce-keep": (lambda x: math_ops.reduce_sum(x, -1, keepdims=True), [None, 1]),
    "reshape": (lambda x: array_ops.reshape(x, array_ops.constant([2, -1])), [2, None]),
    "transpose": (array_ops.transpose, [3, None]),
    "where": (lambda x: array_ops.where(x > 5, x, 0), [None, 3]),
}


@pytest.fixture
def x():
    with Graph().as_default():
        yield placeholder("float32", [None, 3], name="x")


def run(fetches, **feeds):
    return Session().run(fetches, {f"{name}:0": value for name, value in feeds.items()})


@pytest.mark.parametrize("name", SHAPES)
def test_inferred_dtype_and_shape_are_those_of_the_eager_op(name):
    op, shape = SHAPES[name]
    value = np.arange(12, dtype="float32").reshape(4, 3)
    expected = op(array_ops.constant(value))
    with Session(graph=Graph()) as session:
        x = placeholder("float32", [None, 3])
        y = op(x)
        assert (y.shape, y.dtype) == (shape, expected.dtype)
        np.testing.assert_array_equal(session.run(y, {x: value}), expected, strict=False)


def test_op_with_no_shape_rule_is_probed(x, monkeypatch):
    monkeypatch.delitem(inference._RULES, "Transpose")
    assert array_ops.transpose(x).shape == [3, None]


@pytest.mark.parametrize(
    ("op", "error"),
    [
        (lambda x: x + np.ones(2), ValueError),
        (lambda x: x @ np.ones([2, 2]), ValueError),
        (lambda x: math_ops.reduce_sum(x, 2), ValueError),
        (lambda x: array_ops.transpose(x, [0, 0]), ValueError),
        (lambda x: array_ops.reshape([1, 2, 3], [2, -1]), ValueError),
        (lambda x: array_ops.identity(x, name="a b"), ValueError),
        (lambda x: placeholder("float32"), ValueError),
        (lambda x: x + array_ops.constant(1), TypeError),
        (lambda x: bool(x > 0), TypeError),
    ],
)
def test_mistake_is_found_while_building(x, op, error):
    with pytest.raises(error):
        op(x)


def test_each_output_knows_its_consumers(x):
    two = array_ops.constant(2.0, name="two")
    square = x * x
    total = math_ops.add(square * two, x, name="total")
    assert [op.name for op in x.consumers()] == ["Mul", "total"]
    assert [op.name for op in two.consumers()] == ["Mul_1"]
    assert (two.op.type, total.consumers(), total.op.inputs[1] is x) == ("Const", [], True)


def test_names_are_unique(x):
    names = [math_ops.exp(x, name).name for name in (None, "y", "y", None, "x")]
    assert names == ["Exp:0", "y:0", "y_1:0", "Exp_1:0", "x_1:0"]
    assert x.graph.get_tensor_by_name("y_1:0").op is x.graph.get_operation_by_name("y_1")


def test_only_what_is_fetched_is_run(x):
    middle = math_ops.reduce_sum(x, name="middle")
    assert run({"y": middle + 1, "op": middle.op}, middle=2) == {"y": 3, "op": None}
    with pytest.raises(errors.InvalidArgumentError, match="placeholder 'x'"):
        run(middle)


def test_feed_must_fit(x):
    with pytest.raises(ValueError, match=r"shape \(3,\)"):
        run(x, x=[1, 2, 3])


def test_variable_changes_only_when_its_assignment_is_run(x):
    variable = Variable(array_ops.ones([]) + 1)
    step = variable.assign_add(math_ops.reduce_sum(x))
    assert run(variable) == 2
    assert [run(step, x=[[1, 2, 3]]) for _ in range(2)] + [run(variable)] == [8, 14, 14]


def test_tensor_stays_in_its_graph():
    with Graph().as_default():
        x = placeholder("float32", [])
    with pytest.raises(TypeError, match="out of scope"):
        x + 1
    with Graph().as_default(), pytest.raises(TypeError, match="out of scope"):
        x + 1
    with pytest.raises(ValueError, match="not an element"):
        Session(graph=Graph()).run(x)
