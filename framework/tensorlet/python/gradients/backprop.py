# SPDX-License-Identifier: Apache-2.0
"""Reverse-mode differentiation over a tape."""

from collections.abc import Iterable, Sequence

from tensorlet.python.autodiff import registry
from tensorlet.python.autodiff.tape import Tape
from tensorlet.python.eager.tensor import Operand, Tensor
from tensorlet.python.framework.tensor_shape import TensorShape
from tensorlet.python.gradients import array_grad, math_grad  # noqa: F401  They fill the registry.
from tensorlet.python.ops.array_ops import reshape
from tensorlet.python.ops.math_ops import reduce_sum


def backpropagate(
    tape: Tape, seeds: Iterable[tuple[Operand, Tensor]], sources: Sequence[Operand]
) -> dict[int, Tensor]:
    """Carries each target's seed back, and gives the gradients of the connected sources by id."""
    gradients: dict[int, Tensor] = {}
    wanted = set(map(id, sources))

    def accumulate(value: Operand, gradient: Tensor | None) -> None:
        key = id(value)
        if gradient is not None and key in tape.watched and value.dtype.is_floating:
            gradient = _unbroadcast(gradient, value.shape)
            gradients[key] = gradients[key] + gradient if key in gradients else gradient

    for target, seed in seeds:
        accumulate(target, seed)
    for operation in reversed(tape.downstream_of(sources)):
        [key] = map(id, operation.outputs)
        incoming = gradients.get(key) if key in wanted else gradients.pop(key, None)
        if incoming is not None and (function := registry.lookup(operation.type)):
            for value, gradient in zip(
                operation.inputs, function(operation, incoming), strict=True
            ):
                accumulate(value, gradient)
    return {key: gradients[key] for key in wanted & gradients.keys()}


def _unbroadcast(gradient: Tensor, shape: TensorShape) -> Tensor:
    """Sums a gradient over the axes that a value of `shape` was broadcast along."""
    if gradient.shape == shape:
        return gradient
    padded = [1] * (gradient.ndim - shape.rank) + shape.as_list()
    axes = [axis for axis, size in enumerate(padded) if size == 1]
    return reshape(reduce_sum(gradient, axes), shape)
