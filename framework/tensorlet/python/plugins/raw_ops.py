# SPDX-License-Identifier: Apache-2.0
"""A function for each registered op, made from its definition: `raw_ops.AddV2(x=1, y=2)`."""

import operator
from collections.abc import Callable
from typing import Any

from tensorlet.python.client.handles import AttrValue
from tensorlet.python.client.op_defs import op_def
from tensorlet.python.eager.tensor import Operand, Tensor, convert_to_tensor, execute
from tensorlet.python.errors.errors import NotFoundError
from tensorlet.python.framework.dtypes import as_dtype

_CONVERTERS: dict[str, Callable[[Any], AttrValue]] = {
    "bool": bool,
    "float": float,
    "int": operator.index,
    "list(int)": lambda values: tuple(map(operator.index, values)),
    "string": str,
    "type": as_dtype,
}


def op_function(op_type: str) -> Callable[..., Tensor]:
    """It takes the op's inputs and then its attributes, by position or by name."""
    definition = op_def(op_type)
    names = [part.name for part in definition.inputs] + [part.name for part in definition.attrs]
    optional = {attr.name for attr in definition.attrs if attr.has_default}
    usage = f"{op_type}({', '.join(names)})"

    def run(*args: Any, name: str | None = None, **kwargs: Any) -> Tensor:
        given = dict(zip(names, args, strict=False), **kwargs)
        if len(given) < len(args) + len(kwargs) or set(names) != given.keys() | optional:
            raise TypeError(f"The arguments do not match {usage}")
        attrs = {
            attr.name: _CONVERTERS[attr.type](given[attr.name])
            for attr in definition.attrs
            if attr.name in given
        }
        # A value that is no tensor yet takes the dtype that the op or a tensor asks for.
        free = [given[arg.name] for arg in definition.inputs if not (arg.dtype or arg.type_attr)]
        shared = next((value.dtype for value in free if isinstance(value, Operand)), None)
        inputs = []
        for arg in definition.inputs:
            value = given[arg.name]
            dtype: Any = arg.dtype or (attrs.get(arg.type_attr) if arg.type_attr else shared)
            inputs.append(value if isinstance(value, Operand) else convert_to_tensor(value, dtype))
        return execute(op_type, *inputs, **attrs)

    run.__name__, run.__doc__ = op_type, usage
    return run


def __getattr__(name: str) -> Callable[..., Tensor]:
    try:
        return op_function(name)
    except NotFoundError as error:
        raise AttributeError(error.message) from None
