# SPDX-License-Identifier: Apache-2.0
"""The types of a tensor's elements."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np


class DType:
    """An element type. It equals its name and its NumPy type."""

    def __init__(self, name: str, number: int) -> None:
        self.name = name
        self.as_datatype_enum = number
        numpy_dtype = np.dtype(name)
        self.as_numpy_dtype: type[np.generic] = numpy_dtype.type
        self.size = numpy_dtype.itemsize
        self.is_floating = numpy_dtype.kind == "f"
        self.is_integer = numpy_dtype.kind == "i"
        self.is_bool = numpy_dtype.kind == "b"

    def __eq__(self, other: Any) -> bool:
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return self.as_datatype_enum

    def __reduce__(self) -> tuple[object, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: {self.name!r}>"


DTypeLike: TypeAlias = DType | str | int | type | np.dtype[Any]

float32 = DType("float32", 1)
float64 = DType("float64", 2)
int32 = DType("int32", 3)
int64 = DType("int64", 9)
bool_ = DType("bool", 10)

_KNOWN: dict[object, DType] = {
    float: float32,
    "float": float32,
    "double": float64,
    bool: bool_,
    **{
        key: dtype
        for dtype in (float32, float64, int32, int64, bool_)
        for key in (dtype.name, dtype.as_datatype_enum, dtype.as_numpy_dtype, np.dtype(dtype.name))
    },
}


def as_dtype(type_value: DTypeLike) -> DType:
    """The DType of a name, a number or a NumPy type."""
    if isinstance(type_value, DType):
        return type_value
    if type_value not in _KNOWN:
        raise TypeError(f"{type_value!r} is none of float32, float64, int32, int64 and bool")
    return _KNOWN[type_value]
