# SPDX-License-Identifier: Apache-2.0
"""Tensors and attributes as JSON, for saved graphs and remote workers. Reading runs no code."""

import base64
import contextlib
import json
import struct
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tensorlet.python.errors import errors
from tensorlet.python.framework.dtypes import DType, as_dtype

T = TypeVar("T")

MAX_BYTES = 256 * 2**20
MAX_RANK = 32


def dumps(document: dict[str, Any]) -> bytes:
    """Equal documents give equal bytes."""
    return _within_limit(json.dumps(document, sort_keys=True, separators=(",", ":")).encode())


def loads(data: bytes) -> dict[str, Any]:
    return expect(dict, json.loads(_within_limit(data)))


@contextlib.contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns whatever malformed data makes this module or its caller raise into one error."""
    try:
        yield
    except (LookupError, RecursionError, TypeError, ValueError, struct.error) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise errors.InvalidArgumentError(None, None, f"Cannot read {what}: {problem}") from None


def expect(kind: type[T], value: object) -> T:
    if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
        raise TypeError(f"expected {kind.__name__}, but found {type(value).__name__}")
    return value


def decode_shape(sizes: object) -> list[Any]:
    shape = [size if size is None else expect(int, size) for size in expect(list, sizes)]
    if len(shape) > MAX_RANK or any(size is not None and size < 0 for size in shape):
        raise ValueError(f"a shape has a negative size, or more than {MAX_RANK} axes")
    return shape


def encode_array(array: NDArray[Any]) -> dict[str, Any]:
    content = base64.b64encode(array.astype(array.dtype.newbyteorder("<")).tobytes()).decode()
    return {"dtype": array.dtype.name, "shape": list(array.shape), "content": content}


def decode_array(data: Any) -> NDArray[Any]:
    dtype = np.dtype(as_dtype(expect(str, data["dtype"])).name)
    content = base64.b64decode(data["content"], validate=True)
    # Bytes become bools by a cast, since native code takes only 0 and 1.
    stored = np.dtype("u1") if dtype.kind == "b" else dtype.newbyteorder("<")
    return np.frombuffer(content, stored).reshape(decode_shape(data["shape"])).astype(dtype)


def encode_attr(value: object) -> Any:
    if isinstance(value, np.ndarray):
        return {"tensor": encode_array(value)}
    if isinstance(value, DType):
        return {"type": value.name}
    if isinstance(value, float):  # JSON has no infinity and no NaN.
        return {"float": struct.pack(">d", value).hex()}
    return list(map(encode_attr, value)) if isinstance(value, tuple) else value


def decode_attr(data: Any) -> Any:
    if isinstance(data, list):
        return tuple(map(_decode_scalar, data))
    if isinstance(data, dict) and "tensor" in data:
        return decode_array(data["tensor"])
    return _decode_scalar(data)


def _decode_scalar(data: Any) -> Any:
    if isinstance(data, bool | int | str):
        return data
    if "type" in expect(dict, data):
        return as_dtype(expect(str, data["type"]))
    return struct.unpack(">d", bytes.fromhex(data["float"]))[0]


def _within_limit(data: bytes) -> bytes:
    if len(data) > MAX_BYTES:
        message = f"{len(data)} bytes are more than a graph or a message may have, {MAX_BYTES}"
        raise errors.ResourceExhaustedError(None, None, message)
    return data
