# SPDX-License-Identifier: Apache-2.0
"""The gradient function of each op."""

from collections.abc import Callable
from typing import Any, TypeAlias

from tensorlet.python.errors import errors

# Takes the Operation and its output's gradient. Gives each input's gradient, or None for one that
# has none; a single one needs no list. It may keep the axes that the op broadcast its input along.
GradientFunction: TypeAlias = Callable[..., Any]

_functions: dict[str, GradientFunction | None] = {}


def register_gradient(op_type: str) -> Callable[[GradientFunction], GradientFunction]:
    """Decorates the gradient function of an op."""

    def register(function: GradientFunction) -> GradientFunction:
        _add(op_type, function)
        return function

    return register


def no_gradient(op_type: str) -> None:
    """Declares that an op is not differentiable, so that gradients stop at it."""
    _add(op_type, None)


def lookup(op_type: str) -> GradientFunction | None:
    """The gradient function of an op, or None if it is not differentiable."""
    if op_type not in _functions:
        raise errors.NotFoundError(None, None, f"No gradient is registered for op {op_type}")
    return _functions[op_type]


def differentiable_ops() -> set[str]:
    return {op_type for op_type, function in _functions.items() if function}


def _add(op_type: str, function: GradientFunction | None) -> None:
    if op_type in _functions:
        raise errors.AlreadyExistsError(None, None, f"Op {op_type} already has a gradient")
    _functions[op_type] = function
