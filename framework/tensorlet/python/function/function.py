# SPDX-License-Identifier: Apache-2.0
"""`tf.function`."""

from __future__ import annotations

import functools
import inspect
import threading
import types
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from tensorlet.python.eager.devices import current_device
from tensorlet.python.framework import nest
from tensorlet.python.framework.tensor_spec import TensorSpec
from tensorlet.python.function import signature
from tensorlet.python.function.concrete_function import ConcreteFunction

# One for all functions, so that two that call each other from two threads cannot deadlock.
_tracing = threading.RLock()


class Function:
    """Traces a Python function into a graph once for each signature, and then runs the graph."""

    def __init__(
        self, python_function: Callable[..., Any], input_signature: Sequence[Any] | None = None
    ) -> None:
        if not all(isinstance(spec, TensorSpec) for spec in nest.flatten(input_signature or [])):
            raise TypeError(f"input_signature must hold only TensorSpecs: {input_signature!r}")
        functools.update_wrapper(self, python_function, updated=())
        self.python_function = python_function
        self.input_signature = input_signature
        self._parameters = inspect.signature(python_function)
        self._traces: dict[Hashable, ConcreteFunction] = {}
        self._tracing_count = 0

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        arguments = self._bind(*args, **kwargs)
        return self._concrete(arguments)._run(arguments)

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        """A method has traces of its own for each object, and they go when that does."""
        if instance is None:
            return self
        methods: dict[Hashable, Function] = vars(instance).setdefault("_tf_functions", {})
        key = self, id(instance)  # A copy of the object has the same dict.
        if key not in methods:
            method = types.MethodType(self.python_function, instance)
            methods.setdefault(key, Function(method, self.input_signature))
        return methods[key]

    def get_concrete_function(self, /, *args: Any, **kwargs: Any) -> ConcreteFunction:
        """The trace for these arguments, where a TensorSpec may stand for a tensor."""
        return self._concrete(self._bind(*args or self.input_signature or (), **kwargs))

    def experimental_get_tracing_count(self) -> int:
        return self._tracing_count

    def _bind(self, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
        bound = self._parameters.bind(*args, **kwargs)
        bound.apply_defaults()
        return dict(bound.arguments)

    def _concrete(self, arguments: dict[str, Any]) -> ConcreteFunction:
        fixed = self.input_signature
        expected = signature.of(arguments if fixed is None else self._bind(*fixed))
        key = current_device(), signature.key(expected)
        if key not in self._traces:
            with _tracing:
                if key not in self._traces:
                    self._traces[key] = self._trace(expected, may_make_variables=not self._traces)
        return self._traces[key]

    def _trace(self, expected: dict[str, Any], may_make_variables: bool) -> ConcreteFunction:
        self._tracing_count += 1
        concrete = ConcreteFunction(self.python_function, expected)
        if not concrete.graph._has_made_variables:
            return concrete
        if may_make_variables:  # A second trace shows whether every call would make new ones.
            return self._trace(expected, may_make_variables=False)
        raise ValueError(
            "A tf.function may make variables only on its first call. Make them outside it"
        )


def function(
    func: Callable[..., Any] | None = None, input_signature: Sequence[Any] | None = None
) -> Any:
    """Makes a `Function`. As a decorator, it works with or without arguments."""
    if func is None:
        return functools.partial(Function, input_signature=input_signature)
    return Function(func, input_signature)
