# SPDX-License-Identifier: Apache-2.0
"""`tf.TensorSpec`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tensorlet.python.framework.dtypes import DTypeLike, as_dtype, float32
from tensorlet.python.framework.tensor_shape import Size, TensorShape


class TensorSpec:
    """The dtype and shape of a tensor. A size of None stands for any size."""

    def __init__(
        self, shape: Iterable[Size] | None, dtype: DTypeLike = float32, name: str | None = None
    ) -> None:
        if shape is None:
            raise ValueError("The rank must be known. Give a shape, such as [] or [None, 3]")
        self.shape = TensorShape(shape)
        self.dtype = as_dtype(dtype)
        self.name = name

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> TensorSpec:
        return cls(tensor.shape, tensor.dtype, name)

    def is_compatible_with(self, spec_or_tensor: Any) -> bool:
        other = spec_or_tensor
        return self.dtype == other.dtype and self.shape.is_compatible_with(other.shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"
