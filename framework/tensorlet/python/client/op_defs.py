# SPDX-License-Identifier: Apache-2.0
"""What each registered op takes and gives."""

import functools
from ctypes import c_char_p, c_int, c_ubyte, c_void_p
from dataclasses import dataclass

from tensorlet.python.client.c_api import c_string, library
from tensorlet.python.framework.dtypes import DType, as_dtype

# In the order of TL_AttrType.
_ATTR_TYPES = ("string", "int", "float", "bool", "type")


@dataclass(frozen=True)
class ArgDef:
    """An input or output. With neither `dtype` nor `type_attr`, it has the op's shared dtype."""

    name: str
    dtype: DType | None
    type_attr: str | None


@dataclass(frozen=True)
class AttrDef:
    name: str
    type: str  # "int", "list(int)" and so on.
    has_default: bool


@dataclass(frozen=True)
class OpDef:
    name: str
    inputs: tuple[ArgDef, ...]
    outputs: tuple[ArgDef, ...]
    attrs: tuple[AttrDef, ...]
    is_stateful: bool


@functools.cache
def op_def(name: str) -> OpDef:
    """Raises NotFoundError if no op has that name."""
    pointer, stateful = c_void_p(), c_ubyte()
    inputs, outputs, attrs = c_int(), c_int(), c_int()
    library.TL_FindOpDef(c_string(name), pointer)
    library.TL_OpDefDescribe(pointer, inputs, outputs, attrs, stateful)
    return OpDef(
        name,
        tuple(_arg("TL_OpDefInput", pointer, index) for index in range(inputs.value)),
        tuple(_arg("TL_OpDefOutput", pointer, index) for index in range(outputs.value)),
        tuple(_attr(pointer, index) for index in range(attrs.value)),
        bool(stateful.value),
    )


def _arg(function: str, pointer: c_void_p, index: int) -> ArgDef:
    name, dtype, type_attr = c_char_p(), c_int(), c_char_p()
    getattr(library, function)(pointer, index, name, dtype, type_attr)
    return ArgDef(_text(name), as_dtype(dtype.value) if dtype else None, _text(type_attr) or None)


def _attr(pointer: c_void_p, index: int) -> AttrDef:
    name, number, is_list, has_default = c_char_p(), c_int(), c_ubyte(), c_ubyte()
    library.TL_OpDefAttr(pointer, index, name, number, is_list, has_default)
    kind = _ATTR_TYPES[number.value]
    return AttrDef(_text(name), f"list({kind})" if is_list else kind, bool(has_default))


def _text(pointer: c_char_p) -> str:
    return (pointer.value or b"").decode()
