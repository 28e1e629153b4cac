# SPDX-License-Identifier: Apache-2.0
"""The functions of c_api.h, through ctypes. A failing call raises the error of its status."""

import ctypes
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_ubyte, c_void_p
from pathlib import Path
from typing import Any

from tensorlet.python.errors import errors

# Not resolved: among a test's runfiles this file is a link, and the library lies beside the link.
library = ctypes.CDLL(str(Path(__file__).parents[2] / "c" / "libtensorlet.so"))

_INTS = POINTER(c_int64)
_HANDLES = POINTER(c_void_p)
_INT, _FLAG, _TEXT = POINTER(c_int), POINTER(c_ubyte), POINTER(c_char_p)
_STATUS = object()
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "TL_GetCode": (c_int, [c_void_p]),
    "TL_Message": (c_char_p, [c_void_p]),
    "TL_DeleteStatus": (None, [c_void_p]),
    "TL_NewTensor": (_STATUS, [c_int, _INTS, c_int, c_void_p, c_size_t, _HANDLES]),
    "TL_DeleteTensor": (None, [c_void_p]),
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
    "TL_Execute": (_STATUS, [c_void_p, _HANDLES, c_int, _HANDLES, c_int]),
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
