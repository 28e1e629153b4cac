# SPDX-License-Identifier: Apache-2.0
"""Activations that are made of other ops."""

from tensorlet.python.eager.tensor import Tensor, TensorLike, convert_to_tensor
from tensorlet.python.ops import math_ops
from tensorlet.python.ops.array_ops import stop_gradient


def log_softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    tensor, axis = convert_to_tensor(logits), -1 if axis is None else axis
    # With the largest at 0, no exponential overflows.
    shifted = tensor - stop_gradient(math_ops.reduce_max(tensor, axis, keepdims=True))
    total = math_ops.reduce_sum(math_ops.exp(shifted), axis, keepdims=True)
    return math_ops.subtract(shifted, math_ops.log(total), name)


def softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    return math_ops.exp(log_softmax(logits, axis), name)
