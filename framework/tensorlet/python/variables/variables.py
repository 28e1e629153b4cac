# SPDX-License-Identifier: Apache-2.0
"""Tensors that can be assigned to."""

from __future__ import annotations

from tensorlet.python.autodiff import tape
from tensorlet.python.eager.tensor import Operand, Tensor, TensorLike, convert_to_tensor
from tensorlet.python.framework.dtypes import DTypeLike


class Variable(Operand):
    """A value of a fixed dtype and shape. Tapes watch a trainable one as soon as it is read."""

    def __init__(
        self,
        initial_value: TensorLike,
        trainable: bool | None = None,
        *,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        value = initial_value() if callable(initial_value) else initial_value
        self.handle = convert_to_tensor(value, dtype).handle
        self.trainable = trainable is None or trainable
        self.name = f"{name or 'Variable'}:0"

    def read_value(self) -> Tensor:
        """The current value, which later assignments leave as it is."""
        value = Tensor(self.handle)
        for recorder in tape.recording.tapes:
            if self.trainable and recorder.watch_accessed_variables:
                recorder.watch(self)
            if self.dtype.is_floating:
                recorder.record(tape.Operation("ReadVariableOp", (self,), (value,), {}))
        return value

    def _as_tensor(self) -> Tensor:
        return self.read_value()

    def assign(self, value: TensorLike) -> Variable:
        self.handle = self._conforming(value).handle
        return self

    def assign_add(self, delta: TensorLike) -> Variable:
        return self.assign(Tensor(self.handle) + self._conforming(delta))

    def assign_sub(self, delta: TensorLike) -> Variable:
        return self.assign(Tensor(self.handle) - self._conforming(delta))

    def _conforming(self, value: TensorLike) -> Tensor:
        tensor = convert_to_tensor(value, self.dtype)
        if tensor.shape != self.shape:
            raise ValueError(
                f"{self.name} has shape {self.shape}, but the value has {tensor.shape}"
            )
        return tensor

    def __repr__(self) -> str:
        value = repr(self.numpy()) if self.shape.rank else str(self.numpy())
        return (
            f"<tf.Variable {self.name!r} shape={self.shape} dtype={self.dtype.name}, numpy={value}>"
        )
