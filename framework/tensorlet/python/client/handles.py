# SPDX-License-Identifier: Apache-2.0
"""Python owners of the C API's tensors and ops."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from ctypes import POINTER, Array, c_int, c_int64, c_void_p
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tensorlet.python.client.c_api import library
from tensorlet.python.framework.dtypes import DType, as_dtype
from tensorlet.python.framework.tensor_shape import TensorShape

AttrValue: TypeAlias = bool | int | float | str | DType | tuple[int, ...]


class TensorHandle:
    """An immutable native tensor."""

    # Held by the class, because a module's globals may be gone before its objects are.
    _delete = library.TL_DeleteTensor

    def __init__(self, pointer: c_void_p) -> None:
        self.pointer = pointer

    def __del__(self) -> None:
        self._delete(self.pointer)

    def __reduce__(self) -> tuple[object, ...]:
        return TensorHandle.from_array, (self.to_array(),)

    @staticmethod
    def from_array(array: NDArray[Any]) -> TensorHandle:
        dtype = as_dtype(array.dtype).as_datatype_enum
        array = np.asarray(array, order="C")
        pointer = c_void_p()
        library.TL_NewTensor(
            dtype, _int64s(array.shape), array.ndim, array.ctypes.data, array.nbytes, pointer
        )
        return TensorHandle(pointer)

    def to_array(self) -> NDArray[Any]:
        dtype, shape = self.description
        array = np.empty(shape.as_list(), dtype.as_numpy_dtype)
        library.TL_TensorRead(self.pointer, array.ctypes.data, array.nbytes)
        return array

    @property
    def dtype(self) -> DType:
        return self.description[0]

    @property
    def shape(self) -> TensorShape:
        return self.description[1]

    @property
    def device(self) -> str:
        return "/job:localhost/replica:0/task:0/device:CPU:0"

    @functools.cached_property
    def description(self) -> tuple[DType, TensorShape]:
        dtype, dims, rank = c_int(), POINTER(c_int64)(), c_int()
        library.TL_TensorDescribe(self.pointer, dtype, dims, rank)
        return as_dtype(dtype.value), TensorShape(dims[: rank.value])


class OpHandle:
    """An op of one output, with its attributes set. Running it is one C call."""

    _delete = library.TL_DeleteOp

    def __init__(self, name: str, /, **attrs: AttrValue) -> None:
        self._pointer = c_void_p()
        library.TL_NewOp(name.encode(), self._pointer)
        for attr, value in attrs.items():
            if isinstance(value, bool):
                library.TL_OpSetAttrBool(self._pointer, attr.encode(), value)
            elif isinstance(value, int):
                library.TL_OpSetAttrInt(self._pointer, attr.encode(), _int64s([value])[0])
            elif isinstance(value, float):
                library.TL_OpSetAttrFloat(self._pointer, attr.encode(), value)
            elif isinstance(value, str):
                text = value.encode()
                library.TL_OpSetAttrString(self._pointer, attr.encode(), text, len(text))
            elif isinstance(value, DType):
                library.TL_OpSetAttrType(self._pointer, attr.encode(), value.as_datatype_enum)
            else:
                library.TL_OpSetAttrIntList(
                    self._pointer, attr.encode(), _int64s(value), len(value)
                )

    def __del__(self) -> None:
        self._delete(self._pointer)

    def run(self, inputs: Sequence[TensorHandle]) -> TensorHandle:
        pointers = (c_void_p * len(inputs))(*(handle.pointer for handle in inputs))
        output = c_void_p()
        library.TL_Execute(self._pointer, pointers, len(inputs), output, 1)
        return TensorHandle(output)


def restart_random_streams() -> None:
    """Starts every seeded stream of RandomUniform again."""
    library.TL_RestartRandomStreams()


def _int64s(values: Sequence[int]) -> Array[c_int64]:
    array = (c_int64 * len(values))(*values)
    if array[:] != list(values):  # ctypes truncates without a word.
        raise ValueError(f"{values} is out of range for int64")
    return array
