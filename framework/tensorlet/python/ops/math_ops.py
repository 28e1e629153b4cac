# SPDX-License-Identifier: Apache-2.0
"""Elementwise arithmetic, matmul and reductions. `name` is accepted and, being eager, unused."""

from tensorlet.python.eager.tensor import (
    Tensor,
    TensorLike,
    convert_to_tensor,
    execute,
    execute_binary,
)
from tensorlet.python.framework.dtypes import DTypeLike, as_dtype
from tensorlet.python.ops.array_ops import as_ints


def abs(x: TensorLike, name: str | None = None) -> Tensor:
    return execute("Abs", x)


def exp(x: TensorLike, name: str | None = None) -> Tensor:
    return execute("Exp", x)


def log(x: TensorLike, name: str | None = None) -> Tensor:
    return execute("Log", x)


def logical_not(x: TensorLike, name: str | None = None) -> Tensor:
    return execute("LogicalNot", x)


def negative(x: TensorLike, name: str | None = None) -> Tensor:
    return execute("Neg", x)


def sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    return execute("Sigmoid", x)


def sign(x: TensorLike, name: str | None = None) -> Tensor:
    return execute("Sign", x)


def sqrt(x: TensorLike, name: str | None = None) -> Tensor:
    return execute("Sqrt", x)


def square(x: TensorLike, name: str | None = None) -> Tensor:
    return execute("Square", x)


def tanh(x: TensorLike, name: str | None = None) -> Tensor:
    return execute("Tanh", x)


def relu(features: TensorLike, name: str | None = None) -> Tensor:
    return execute("Relu", features)


def add(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("AddV2", x, y)


def subtract(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("Sub", x, y)


def multiply(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("Mul", x, y)


def floordiv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("FloorDiv", x, y)


def floormod(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("FloorMod", x, y)


def pow(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("Pow", x, y)


def maximum(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("Maximum", x, y)


def minimum(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("Minimum", x, y)


def equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("Equal", x, y)


def not_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("NotEqual", x, y)


def less(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("Less", x, y)


def less_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("LessEqual", x, y)


def greater(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("Greater", x, y)


def greater_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("GreaterEqual", x, y)


def logical_and(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("LogicalAnd", x, y)


def logical_or(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return execute_binary("LogicalOr", x, y)


def cast(x: TensorLike, dtype: DTypeLike, name: str | None = None) -> Tensor:
    """Floats become integers by truncation. Those out of range saturate, and NaN becomes 0."""
    tensor = convert_to_tensor(x)
    return tensor if tensor.dtype == dtype else execute("Cast", tensor, DstT=as_dtype(dtype))


def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    *,
    name: str | None = None,
) -> Tensor:
    """Multiplies the matrices in the last two axes, and broadcasts the other axes."""
    return execute_binary(
        "MatMul", a, b, transpose_a=bool(transpose_a), transpose_b=bool(transpose_b)
    )


def reduce_sum(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    return _reduce("Sum", input_tensor, axis, keepdims)


def reduce_mean(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    return _reduce("Mean", input_tensor, axis, keepdims)


def reduce_max(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    return _reduce("Max", input_tensor, axis, keepdims)


def reduce_min(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    return _reduce("Min", input_tensor, axis, keepdims)


def _reduce(op_type: str, value: TensorLike, axis: TensorLike, keepdims: bool) -> Tensor:
    tensor = convert_to_tensor(value)
    axes = tuple(range(tensor.ndim)) if axis is None else as_ints(axis)
    return execute(op_type, tensor, axis=axes, keep_dims=bool(keepdims))
