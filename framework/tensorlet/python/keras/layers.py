# SPDX-License-Identifier: Apache-2.0
"""Layers: a computation with the weights that it learns."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tensorlet.python.eager.tensor import Tensor, TensorLike, convert_to_tensor
from tensorlet.python.framework.dtypes import DTypeLike, as_dtype
from tensorlet.python.framework.tensor_shape import TensorShape
from tensorlet.python.graph import scope
from tensorlet.python.graph.graph import Graph, placeholder
from tensorlet.python.graph.nodes import SymbolicTensor
from tensorlet.python.keras.input_spec import InputSpec, check
from tensorlet.python.ops import array_ops, math_ops, nn_ops
from tensorlet.python.random.random_ops import uniform
from tensorlet.python.variables.variables import Variable


def _glorot_uniform(shape: Sequence[int], dtype: DTypeLike) -> Tensor:
    limit = math.sqrt(6 / max(shape[0] + shape[-1], 1)) if shape else math.sqrt(3)
    return uniform(shape, -limit, limit, dtype)


_INITIALIZERS = {
    "glorot_uniform": _glorot_uniform,
    "ones": array_ops.ones,
    "zeros": array_ops.zeros,
}
_ACTIVATIONS = {
    "linear": array_ops.identity,
    "relu": math_ops.relu,
    "sigmoid": math_ops.sigmoid,
    "softmax": nn_ops.softmax,
    "tanh": math_ops.tanh,
}


def resolve(kind: str, identifier: Any, known: dict[str, Any]) -> Any:
    """What a name stands for. Anything but a name stands for itself."""
    if not isinstance(identifier, str):
        return identifier
    if identifier.lower() not in known:
        raise ValueError(f"Unknown {kind} {identifier!r}. Use one of {', '.join(known)}")
    return known[identifier.lower()]


def Input(  # noqa: N802
    shape: Iterable[int | None],
    batch_size: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    name: str | None = None,
) -> SymbolicTensor:
    """Stands for a batch of examples of `shape`. Calling a layer on it builds the layer."""
    with Graph().as_default():
        return placeholder(dtype or "float32", [batch_size, *shape], name or "input")


class Layer:
    """A subclass makes its weights in `build` and computes in `call`.

    Each input is checked against `input_spec`, unless that is None.
    """

    def __init__(
        self, *, trainable: bool = True, dtype: DTypeLike | None = None, name: str | None = None
    ) -> None:
        self.trainable = trainable
        self.dtype = as_dtype(dtype or "float32").name
        self.name = name or type(self).__name__.lower()
        self.built = False
        self.input_spec: InputSpec | None = None
        self._weights: list[Variable] = []

    def build(self, input_shape: TensorShape) -> None:
        """Called once, before the first `call`."""

    def call(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define call()")

    def __call__(self, inputs: TensorLike, training: bool | None = None) -> Tensor:
        """No layer here trains otherwise than it predicts, so `training` changes nothing."""
        x = convert_to_tensor(inputs)
        with contextlib.ExitStack() as stack:
            if isinstance(x, SymbolicTensor) and scope.executing_eagerly():
                stack.enter_context(x.graph.as_default())
            if x.dtype.is_floating:
                x = math_ops.cast(x, self.dtype)
            check(self.input_spec, x, self.name)
            if not self.built:
                self.build(x.shape)
                self.built = True
            return self.call(x)

    def add_weight(
        self,
        shape: Sequence[int] = (),
        initializer: str | Callable[..., TensorLike] = "glorot_uniform",
        *,
        trainable: bool = True,
        name: str | None = None,
    ) -> Variable:
        with scope.init_scope():
            value = resolve("initializer", initializer, _INITIALIZERS)(tuple(shape), self.dtype)
        self._weights.append(Variable(value, trainable, name=name, dtype=self.dtype))
        return self._weights[-1]

    @property
    def weights(self) -> list[Variable]:
        """Its own, and then those of the layers that it holds."""
        return _distinct(self._weights, *(layer.weights for layer in self._layers()))

    @property
    def trainable_weights(self) -> list[Variable]:
        own = [weight for weight in self._weights if weight.trainable]
        held = (layer.trainable_weights for layer in self._layers())
        return _distinct(own, *held) if self.trainable else []

    variables, trainable_variables = weights, trainable_weights

    def get_weights(self) -> list[Any]:
        return [weight.numpy() for weight in self.weights]

    def set_weights(self, weights: Sequence[TensorLike]) -> None:
        values = [convert_to_tensor(value, self.dtype) for value in weights]
        expected, given = ([tuple(x.shape) for x in side] for side in (self.weights, values))
        if expected != given:
            raise ValueError(f"Layer {self.name!r} has weights of shapes {expected}, not {given}")
        for weight, value in zip(self.weights, values, strict=True):
            weight.assign(value)

    def _layers(self) -> list[Layer]:
        groups = (v if isinstance(v, list | tuple) else [v] for v in vars(self).values())
        return [item for group in groups for item in group if isinstance(item, Layer)]


class Dense(Layer):
    """`activation(inputs @ kernel + bias)`, along the last axis."""

    def __init__(
        self,
        units: int,
        activation: str | Callable[[Tensor], Tensor] | None = None,
        use_bias: bool = True,
        kernel_initializer: str | Callable[..., TensorLike] = "glorot_uniform",
        bias_initializer: str | Callable[..., TensorLike] = "zeros",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if units <= 0:
            raise ValueError(f"units must be positive, but is {units}")
        self.units = units
        self.activation: Callable[[Tensor], Tensor]
        self.activation = resolve("activation", activation or "linear", _ACTIVATIONS)
        self.use_bias = use_bias
        self.kernel_initializer = kernel_initializer
        self.bias_initializer = bias_initializer
        self.input_spec = InputSpec(min_ndim=2)

    def build(self, input_shape: TensorShape) -> None:
        if self.built:
            return
        if (size := input_shape[-1]) is None:
            raise ValueError(f"Layer {self.name!r} must know the size of its input's last axis")
        self.kernel = self.add_weight([size, self.units], self.kernel_initializer, name="kernel")
        if self.use_bias:
            self.bias = self.add_weight([self.units], self.bias_initializer, name="bias")
        if self.input_spec is not None:
            self.input_spec.axes = {-1: size, **(self.input_spec.axes or {})}
        self.built = True

    def call(self, inputs: Tensor) -> Tensor:
        product = math_ops.cast(inputs, self.dtype) @ self.kernel
        return self.activation(product + self.bias if self.use_bias else product)


def _distinct(*groups: list[Variable]) -> list[Variable]:
    return list({id(weight): weight for group in groups for weight in group}.values())
