# SPDX-License-Identifier: Apache-2.0
"""Python owners of the C API's tensors and ops."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int, c_int64, c_void_p
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tensorlet.python.client import executor
from tensorlet.python.client.c_api import c_string, int64s, library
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
            dtype, int64s(array.shape), array.ndim, array.ctypes.data, array.nbytes, pointer
        )
        return TensorHandle(pointer)

    def to_array(self) -> NDArray[Any]:
        array = np.empty(self.shape.as_list(), self.dtype.as_numpy_dtype)
        library.TL_TensorRead(self.pointer, array.ctypes.data, array.nbytes)
        return array

    def copy_to(self, device: str) -> TensorHandle:
        pointer = c_void_p()
        library.TL_TensorCopyToDevice(self.pointer, c_string(device), pointer)
        return TensorHandle(pointer)

    @functools.cached_property
    def dtype(self) -> DType:
        number = c_int()
        library.TL_TensorType(self.pointer, number)
        return as_dtype(number.value)

    @functools.cached_property
    def shape(self) -> TensorShape:
        """Waits for the op that makes the tensor."""
        dims, rank = POINTER(c_int64)(), c_int()
        library.TL_TensorDescribe(self.pointer, c_int(), dims, rank)
        return TensorShape(dims[: rank.value])

    @property
    def device(self) -> str:
        name = c_char_p()
        library.TL_TensorDevice(self.pointer, name)
        return (name.value or b"").decode()


class OpHandle:
    """An op of one output, with its attributes set. Running it is one C call."""

    _delete = library.TL_DeleteOp

    def __init__(self, name: str, device: str = "", /, **attrs: AttrValue) -> None:
        self._pointer = c_void_p()
        library.TL_NewOp(c_string(name), self._pointer)
        library.TL_OpSetDevice(self._pointer, c_string(device))
        for attr, value in attrs.items():
            if isinstance(value, bool):
                library.TL_OpSetAttrBool(self._pointer, c_string(attr), value)
            elif isinstance(value, int):
                library.TL_OpSetAttrInt(self._pointer, c_string(attr), int64s([value])[0])
            elif isinstance(value, float):
                library.TL_OpSetAttrFloat(self._pointer, c_string(attr), value)
            elif isinstance(value, str):
                text = value.encode()
                library.TL_OpSetAttrString(self._pointer, c_string(attr), text, len(text))
            elif isinstance(value, DType):
                library.TL_OpSetAttrType(self._pointer, c_string(attr), value.as_datatype_enum)
            else:
                library.TL_OpSetAttrIntList(
                    self._pointer, c_string(attr), int64s(value), len(value)
                )

    def __del__(self) -> None:
        self._delete(self._pointer)

    def run(self, inputs: Sequence[TensorHandle]) -> TensorHandle:
        pointers = (c_void_p * len(inputs))(*(handle.pointer for handle in inputs))
        output = c_void_p()
        library.TL_ExecuteOn(
            executor.current.executor.pointer, self._pointer, pointers, len(inputs), output, 1
        )
        return TensorHandle(output)


def restart_random_streams() -> None:
    """Starts every seeded stream of RandomUniform again."""
    executor.sync_devices()
    library.TL_RestartRandomStreams()
