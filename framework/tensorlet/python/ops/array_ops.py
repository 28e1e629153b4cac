# SPDX-License-Identifier: Apache-2.0
"""Ops that make tensors or move their elements. `name` is accepted and, being eager, unused."""

import numpy as np

from tensorlet.python.eager.tensor import (
    Operand,
    Tensor,
    TensorLike,
    convert_pair,
    convert_to_tensor,
    execute,
)
from tensorlet.python.framework import dtypes
from tensorlet.python.framework.conversion import to_array
from tensorlet.python.framework.dtypes import DTypeLike, as_dtype
from tensorlet.python.framework.tensor_shape import TensorShape


def as_ints(value: TensorLike) -> tuple[int, ...]:
    """A shape or axes, given as an integer, a sequence of integers or a tensor of them."""
    if isinstance(value, Operand):
        value = value.numpy()
    elif isinstance(value, TensorShape):
        value = value.as_list()
    array = to_array(value, dtypes.int64)
    if array.ndim > 1:
        raise ValueError(f"Expected an integer or a list of integers, but got {value!r}")
    return tuple(map(int, array.flat))


def constant(
    value: TensorLike,
    dtype: DTypeLike | None = None,
    shape: TensorLike = None,
    name: str | None = None,
) -> Tensor:
    """A tensor of `value`. Given a `shape`, one element fills it and several are reshaped to it."""
    tensor = convert_to_tensor(value, dtype)
    if shape is None:
        return tensor
    wanted = TensorShape(as_ints(shape))
    if tensor.shape.num_elements() == wanted.num_elements():
        return reshape(tensor, wanted)
    if tensor.shape.num_elements() == 1:
        return fill(wanted, reshape(tensor, []))
    raise TypeError(f"A value of shape {tensor.shape} does not fit shape {wanted}")


def fill(dims: TensorLike, value: TensorLike, name: str | None = None) -> Tensor:
    scalar = convert_to_tensor(value)
    if scalar.ndim:
        raise ValueError(f"Expected a scalar to fill with, but got shape {scalar.shape}")
    return broadcast_to(scalar, dims)


def zeros(shape: TensorLike, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> Tensor:
    return fill(shape, np.zeros((), as_dtype(dtype).as_numpy_dtype))


def ones(shape: TensorLike, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> Tensor:
    return fill(shape, np.ones((), as_dtype(dtype).as_numpy_dtype))


def zeros_like(
    input: TensorLike, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    tensor = convert_to_tensor(input)
    return zeros(tensor.shape, tensor.dtype if dtype is None else dtype)


def ones_like(input: TensorLike, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    tensor = convert_to_tensor(input)
    return ones(tensor.shape, tensor.dtype if dtype is None else dtype)


def identity(input: TensorLike, name: str | None = None) -> Tensor:
    return execute("Identity", input)


def stop_gradient(input: TensorLike, name: str | None = None) -> Tensor:
    return execute("StopGradient", input)


def reshape(tensor: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """One size in `shape` may be -1, and is then inferred."""
    return execute("Reshape", tensor, shape=as_ints(shape))


def broadcast_to(input: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    return execute("BroadcastTo", input, shape=as_ints(shape))


def transpose(a: TensorLike, perm: TensorLike = None, *, name: str | None = None) -> Tensor:
    """Axis i of the result is axis perm[i] of `a`. By default the axes are reversed."""
    tensor = convert_to_tensor(a)
    return execute(
        "Transpose", tensor, perm=as_ints(range(tensor.ndim)[::-1] if perm is None else perm)
    )


def where(condition: TensorLike, x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x` where `condition` holds and `y` elsewhere. All three broadcast."""
    return execute("SelectV2", condition, *convert_pair(x, y))
