# SPDX-License-Identifier: Apache-2.0
import numpy as np
import pytest

from tensorlet.python.errors import errors
from tensorlet.python.ops import math_ops

FLOATS = ["float32", "float64"]
NUMBERS = [*FLOATS, "int32", "int64"]
BROADCASTS = [((), ()), ((2, 3), ()), ((3,), (2, 3)), ((2, 1, 3), (4, 1)), ((0, 3), (1, 3))]
REFERENCES = {
    "floordiv": np.floor_divide,
    "floormod": np.mod,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
}


@pytest.fixture
def sample():
    """Makes arrays of both signs that hold no zero."""
    random = np.random.default_rng(0)
    return lambda shape, dtype: np.asarray(
        random.uniform(1, 5, shape) * random.choice([-1, 1], shape)
    ).astype(dtype)


def assert_same(tensor, expected):
    actual, expected = np.asarray(tensor), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    tolerance = {"float32": 1e-5, "float64": 1e-12}.get(actual.dtype.name, 0)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def assert_matches_numpy(name, *arrays):
    reference = REFERENCES.get(name) or getattr(np, name)
    with np.errstate(all="ignore"):
        assert_same(getattr(math_ops, name)(*arrays), reference(*arrays))


@pytest.mark.parametrize("name", ["abs", "negative", "relu", "sign", "square"])
def test_unary_on_numbers(name, sample):
    for dtype in NUMBERS:
        assert_matches_numpy(name, sample((2, 5), dtype))


@pytest.mark.parametrize("name", ["abs", "exp", "log", "relu", "sigmoid", "sign", "sqrt", "tanh"])
def test_unary_on_special_floats(name):
    for dtype in FLOATS:
        assert_matches_numpy(name, np.array([-np.inf, -2.5, 0, 0.3, 4, np.inf, np.nan], dtype))


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "subtract",
        "multiply",
        "floordiv",
        "floormod",
        "maximum",
        "minimum",
        "equal",
        "not_equal",
        "less",
        "less_equal",
        "greater",
        "greater_equal",
    ],
)
@pytest.mark.parametrize("dtype", NUMBERS)
def test_binary_broadcasts(name, dtype, sample):
    for left, right in BROADCASTS:
        assert_matches_numpy(name, sample(left, dtype), sample(right, dtype))


@pytest.mark.parametrize("dtype", NUMBERS)
def test_pow(dtype, sample):
    assert_matches_numpy("pow", sample((4, 1), dtype), np.arange(6, dtype=dtype))


@pytest.mark.parametrize("name", ["maximum", "minimum"])
def test_nan_wins_from_either_side(name):
    assert_matches_numpy(name, np.array([np.nan, 1]), np.array([1, np.nan]))


@pytest.mark.parametrize("name", ["logical_and", "logical_or"])
def test_truth_table(name):
    assert_matches_numpy(name, np.array([[False], [True]]), np.array([False, True]))


@pytest.mark.parametrize("target", [*NUMBERS, "bool"])
def test_cast(target):
    for source in [*NUMBERS, "bool"]:
        x = np.array([-2.7, 0, 0.5, 3]).astype(source)
        assert_same(math_ops.cast(x, target), x.astype(target))


@pytest.mark.parametrize("transpose_a", [False, True])
@pytest.mark.parametrize("transpose_b", [False, True])
def test_matmul_of_broadcast_batches(transpose_a, transpose_b, sample):
    for dtype in NUMBERS:
        a, b = sample((2, 1, 3, 4), dtype), sample((6, 4, 5), dtype)
        product = math_ops.matmul(
            a.mT if transpose_a else a, b.mT if transpose_b else b, transpose_a, transpose_b
        )
        assert_same(product, a @ b)


@pytest.mark.parametrize("name", ["sum", "mean", "max", "min"])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()], ids=str)
def test_reduction(name, axis, sample):
    for dtype in NUMBERS:
        x = sample((2, 3, 4), dtype)
        for keepdims in False, True:
            expected = getattr(np, name)(x, axis, keepdims=keepdims).astype(dtype)
            assert_same(getattr(math_ops, f"reduce_{name}")(x, axis, keepdims), expected)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("add", ([1, 2], [1, 2, 3]), r"Incompatible shapes: \[2\] vs. \[3\]"),
        ("sqrt", (4,), "No kernel for dtype int32"),
        ("reduce_sum", ([1], 1), "Axis 1 is out of range"),
    ],
)
def test_invalid_argument(name, arguments, message):
    with pytest.raises(errors.InvalidArgumentError, match=message):
        getattr(math_ops, name)(*arguments)
