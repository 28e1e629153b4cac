# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.losses`."""

import numpy as np

from tensorlet.python.eager.tensor import Tensor, TensorLike, convert_to_tensor
from tensorlet.python.ops import math_ops
from tensorlet.python.ops.array_ops import reshape_like, where
from tensorlet.python.ops.nn_ops import log_softmax

_EPSILON = 1e-7


class Loss:
    """A subclass gives each example's loss in `call`. `reduction` may also be "sum" or "none"."""

    def __init__(self, reduction: str | None = "sum_over_batch_size") -> None:
        if reduction not in ("sum_over_batch_size", "sum", "none", None):
            raise ValueError(f"reduction is {reduction!r}. Use sum_over_batch_size, sum or none")
        self.reduction = reduction

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define call()")

    def __call__(self, y_true: TensorLike, y_pred: TensorLike) -> Tensor:
        predicted = convert_to_tensor(y_pred)
        if not predicted.dtype.is_floating:
            predicted = math_ops.cast(predicted, "float32")
        losses = self.call(math_ops.cast(y_true, predicted.dtype), predicted)
        if self.reduction == "sum_over_batch_size":
            return math_ops.reduce_mean(losses)
        return math_ops.reduce_sum(losses) if self.reduction == "sum" else losses


class MeanSquaredError(Loss):
    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        # A column against a row would broadcast to a square.
        if y_pred.shape[y_true.ndim :] == [1]:
            y_true = reshape_like(y_true, y_pred)
        elif y_true.shape[y_pred.ndim :] == [1]:
            y_pred = reshape_like(y_pred, y_true)
        return math_ops.reduce_mean(math_ops.square(y_pred - y_true), -1)


class SparseCategoricalCrossentropy(Loss):
    """Labels are class numbers. One that is out of range gives NaN."""

    def __init__(
        self, from_logits: bool = False, *, reduction: str | None = "sum_over_batch_size"
    ) -> None:
        super().__init__(reduction)
        self.from_logits = from_logits

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        if not self.from_logits:
            y_pred = math_ops.log(math_ops.maximum(y_pred, _EPSILON))
        return -_of_label(y_true, log_softmax(y_pred))


def accuracy(y_true: TensorLike, y_pred: Tensor) -> Tensor:
    """The share of examples whose label scores higher than every other class."""
    score = _of_label(math_ops.cast(y_true, y_pred.dtype), y_pred, keepdims=True)
    rivals = math_ops.reduce_sum(math_ops.cast(y_pred >= score, y_pred.dtype), -1)
    return math_ops.reduce_mean(math_ops.cast(rivals == 1, y_pred.dtype))


def _of_label(labels: Tensor, scores: Tensor, keepdims: bool = False) -> Tensor:
    column = reshape_like(labels, math_ops.reduce_max(scores, -1, keepdims=True))
    chosen = column == np.arange(scores.shape[-1])
    matches = math_ops.reduce_sum(math_ops.cast(chosen, scores.dtype), -1, keepdims)
    return math_ops.reduce_sum(where(chosen, scores, 0), -1, keepdims) / matches
