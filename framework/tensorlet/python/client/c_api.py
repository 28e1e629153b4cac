# SPDX-License-Identifier: Apache-2.0
"""The functions of the C API, through ctypes. A failing call raises the error of its status."""

import ctypes
import os
from collections.abc import Callable, Sequence
from ctypes import POINTER, Array, c_char_p, c_double, c_int, c_int64, c_size_t, c_ubyte, c_void_p
from pathlib import Path
from typing import Any

from tensorlet.python.errors import errors

# Not resolved: among a test's runfiles this file is a link, and the library lies beside the link.
library = ctypes.CDLL(str(Path(__file__).parents[2] / "c" / "libtensorlet.so"))


class CFileStatistics(ctypes.Structure):
    _fields_ = (("length", c_int64), ("mtime_nsec", c_int64), ("is_directory", c_ubyte))


_INTS = POINTER(c_int64)
_HANDLES = POINTER(c_void_p)
_INT, _FLAG, _TEXT = POINTER(c_int), POINTER(c_ubyte), POINTER(c_char_p)
_STATUS = object()
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "TL_GetCode": (c_int, [c_void_p]),
    "TL_Message": (c_char_p, [c_void_p]),
    "TL_DeleteStatus": (None, [c_void_p]),
    "TL_StringListItems": (_STATUS, [c_void_p, POINTER(_TEXT), _INT]),
    "TL_DeleteStringList": (None, [c_void_p]),
    "TL_ListDevices": (_STATUS, [_HANDLES]),
    "TL_LoadLibrary": (_STATUS, [c_char_p, _HANDLES]),
    "TL_NewTensor": (_STATUS, [c_int, _INTS, c_int, c_void_p, c_size_t, _HANDLES]),
    "TL_DeleteTensor": (None, [c_void_p]),
    "TL_TensorType": (_STATUS, [c_void_p, _INT]),
    "TL_TensorDevice": (_STATUS, [c_void_p, _TEXT]),
    "TL_TensorCopyToDevice": (_STATUS, [c_void_p, c_char_p, _HANDLES]),
    "TL_TensorDescribe": (_STATUS, [c_void_p, POINTER(c_int), POINTER(_INTS), POINTER(c_int)]),
    "TL_TensorRead": (_STATUS, [c_void_p, c_void_p, c_size_t]),
    "TL_FindOpDef": (_STATUS, [c_char_p, _HANDLES]),
    "TL_OpDefDescribe": (_STATUS, [c_void_p, _INT, _INT, _INT, _FLAG]),
    "TL_OpDefInput": (_STATUS, [c_void_p, c_int, _TEXT, _INT, _TEXT]),
    "TL_OpDefOutput": (_STATUS, [c_void_p, c_int, _TEXT, _INT, _TEXT]),
    "TL_OpDefAttr": (_STATUS, [c_void_p, c_int, _TEXT, _INT, _FLAG, _FLAG]),
    "TL_RestartRandomStreams": (_STATUS, []),
    "TL_NewOp": (_STATUS, [c_char_p, _HANDLES]),
    "TL_DeleteOp": (None, [c_void_p]),
    "TL_OpSetAttrBool": (_STATUS, [c_void_p, c_char_p, c_ubyte]),
    "TL_OpSetAttrInt": (_STATUS, [c_void_p, c_char_p, c_int64]),
    "TL_OpSetAttrFloat": (_STATUS, [c_void_p, c_char_p, c_double]),
    "TL_OpSetAttrString": (_STATUS, [c_void_p, c_char_p, c_char_p, c_size_t]),
    "TL_OpSetAttrType": (_STATUS, [c_void_p, c_char_p, c_int]),
    "TL_OpSetAttrIntList": (_STATUS, [c_void_p, c_char_p, _INTS, c_int]),
    "TL_OpSetDevice": (_STATUS, [c_void_p, c_char_p]),
    "TL_NewExecutor": (_STATUS, [c_ubyte, _HANDLES]),
    "TL_DeleteExecutor": (None, [c_void_p]),
    "TL_ExecutorWaitForAllPendingNodes": (_STATUS, [c_void_p]),
    "TL_ExecutorClearError": (_STATUS, [c_void_p]),
    "TL_ExecuteOn": (_STATUS, [c_void_p, c_void_p, _HANDLES, c_int, _HANDLES, c_int]),
    "TL_ListSchemes": (_STATUS, [_HANDLES]),
    "TL_ListFilesystemOptions": (_STATUS, [c_char_p, _HANDLES]),
    "TL_GetFilesystemOption": (_STATUS, [c_char_p, c_char_p, _INTS]),
    "TL_SetFilesystemOption": (_STATUS, [c_char_p, c_char_p, c_int64]),
    "TL_FileStat": (_STATUS, [c_char_p, POINTER(CFileStatistics)]),
    "TL_FilesExist": (_STATUS, [_TEXT, c_int, _FLAG]),
    "TL_GetChildren": (_STATUS, [c_char_p, _HANDLES]),
    "TL_CreateDir": (_STATUS, [c_char_p]),
    "TL_RecursivelyCreateDir": (_STATUS, [c_char_p]),
    "TL_RenameFile": (_STATUS, [c_char_p, c_char_p]),
    "TL_DeleteFile": (_STATUS, [c_char_p]),
    "TL_DeleteRecursively": (_STATUS, [c_char_p, _INTS, _INTS]),
    "TL_OpenFile": (_STATUS, [c_char_p, c_int, _HANDLES]),
    "TL_FileRead": (_STATUS, [c_void_p, c_int64, c_void_p, c_size_t, POINTER(c_size_t)]),
    "TL_FileAppend": (_STATUS, [c_void_p, c_void_p, c_size_t]),
    "TL_CloseFile": (_STATUS, [c_void_p]),
}


def _raise_on_error(status: Any, *_call: object) -> Any:
    if status is not None:
        error_type = errors.exception_type_from_error_code(library.TL_GetCode(status))
        message = library.TL_Message(status).decode(errors="replace")
        library.TL_DeleteStatus(status)
        raise error_type(None, None, message)


for _name, (_result, _arguments) in _SIGNATURES.items():
    _function = getattr(library, _name)
    _function.argtypes = _arguments
    _function.restype = c_void_p if _result is _STATUS else _result
    if _result is _STATUS:
        _function.errcheck = _raise_on_error


def c_string(text: str | bytes | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:  # C would take it for the end.
        raise ValueError(f"{text!r} holds a NUL")
    return encoded


def int64s(values: Sequence[int]) -> Array[c_int64]:
    array = (c_int64 * len(values))(*values)
    if array[:] != list(values):  # ctypes truncates without a word.
        raise ValueError(f"{values} is out of range for int64")
    return array


def strings(function: Callable[..., None], *arguments: object) -> list[str]:
    """Calls a function whose last parameter receives a TL_StringList."""
    pointer, items, count = c_void_p(), _TEXT(), c_int()
    function(*arguments, pointer)
    try:
        library.TL_StringListItems(pointer, items, count)
        return [os.fsdecode(items[index]) for index in range(count.value)]
    finally:
        library.TL_DeleteStringList(pointer)
