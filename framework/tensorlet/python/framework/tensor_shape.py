# SPDX-License-Identifier: Apache-2.0
"""The shape of a tensor."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import SupportsIndex, overload


class TensorShape(Sequence[int]):
    """The size of each axis. It equals a list or tuple of the same sizes."""

    def __init__(self, dims: Iterable[SupportsIndex]) -> None:
        self._dims = tuple(map(operator.index, dims))
        if any(dim < 0 for dim in self._dims):
            raise ValueError(f"Shape {self} has a negative size")

    @property
    def rank(self) -> int:
        return len(self._dims)

    def as_list(self) -> list[int]:
        return list(self._dims)

    def num_elements(self) -> int:
        return math.prod(self._dims)

    def __len__(self) -> int:
        return len(self._dims)

    @overload
    def __getitem__(self, key: int) -> int: ...
    @overload
    def __getitem__(self, key: slice) -> TensorShape: ...
    def __getitem__(self, key: int | slice) -> int | TensorShape:
        return TensorShape(self._dims[key]) if isinstance(key, slice) else self._dims[key]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorShape | list | tuple) and self._dims == tuple(other)

    def __hash__(self) -> int:
        return hash(self._dims)

    def __repr__(self) -> str:
        return f"TensorShape({self.as_list()})"

    def __str__(self) -> str:
        return str(self._dims)
