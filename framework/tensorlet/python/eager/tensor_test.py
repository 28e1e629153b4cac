# SPDX-License-Identifier: Apache-2.0
import copy
import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tensorlet.python.eager.tensor import Tensor, interceptors
from tensorlet.python.eager.tensor import convert_to_tensor as tensor
from tensorlet.python.errors import errors


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "matmul",
        "lt",
        "le",
        "gt",
        "ge",
        "eq",
        "ne",
    ],
)
def test_operator_matches_numpy_from_either_side(name):
    apply = getattr(operator, name)
    x, y = np.array([[7, -3], [2, 5]]), np.array([[2, 4], [2, 3]])
    for result in apply(tensor(x), y), apply(x, tensor(y)), apply(tensor(x), tensor(y)):
        assert isinstance(result, Tensor)
        assert_array_equal(result.numpy(), apply(x, y), strict=True)


def test_logical_and_unary_operators():
    x = tensor([-2, 0, 3])
    assert_array_equal(((x < 0) | ~(x < 1)) & (abs(-x) > 2), [False, False, True])


def test_python_number_takes_the_dtype_of_the_tensor():
    assert_allclose((0.1 + tensor(1, "float64")).numpy(), 1.1, rtol=1e-15)
    with pytest.raises(TypeError, match=r"Cannot convert 0\.5"):
        tensor(1) * 0.5


def test_tensors_of_two_dtypes_do_not_mix():
    with pytest.raises(errors.InvalidArgumentError, match=r"float32, but is int32 \[Op:AddV2\]"):
        tensor(1.0) + tensor(1)
    with pytest.raises(ValueError, match="Expected float32"):
        tensor(tensor(1), "float32")


def test_scalar_acts_as_a_number():
    assert type(tensor(1.5).numpy()) is np.float32
    assert (float(tensor(1.5)), "abc"[tensor(2)], f"{tensor(0.5):.2f}") == (1.5, "c", "0.50")
    assert not tensor(0)


def test_truth_of_many_elements_is_ambiguous():
    with pytest.raises(ValueError, match="ambiguous"):
        bool(tensor([1, 2]))


def test_prints_as_tensorflow_does():
    assert str(tensor([[1], [2]])) == "tf.Tensor(\n[[1]\n [2]], shape=(2, 1), dtype=int32)"
    assert repr(tensor(1.5)) == "<tf.Tensor: shape=(), dtype=float32, numpy=1.5>"


def test_deep_copy_outlives_the_original():
    assert_array_equal(copy.deepcopy(tensor([1, 2])), [1, 2])


def test_list_of_tensors_is_refused_rather_than_cut_off_the_tape():
    with pytest.raises(ValueError, match="from a Tensor"):
        tensor([tensor(1.0)])


def test_interceptor_may_run_an_op_or_pass():
    interceptors.append(lambda op_type, inputs, attrs: inputs[1] if op_type == "Mul" else None)
    try:
        assert (int(tensor(3) * 0), int(tensor(3) * 5), int(tensor(3) + 5)) == (0, 5, 8)
    finally:
        interceptors.pop()
