# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.optimizers`."""

from collections.abc import Iterable

import numpy as np

from tensorlet.python.eager.tensor import Tensor, TensorLike
from tensorlet.python.ops.math_ops import cast
from tensorlet.python.variables.variables import Variable


class SGD:
    """Gradient descent, with or without momentum."""

    def __init__(
        self, learning_rate: float = 0.01, momentum: float = 0.0, nesterov: bool = False
    ) -> None:
        if not 0 <= momentum <= 1:
            raise ValueError(f"momentum must be from 0 to 1, but is {momentum}")
        # A variable, so that a change reaches the functions that are already traced.
        self._learning_rate = Variable(learning_rate, False, name="learning_rate", dtype="float32")
        self.momentum = momentum
        self.nesterov = nesterov
        self.iterations = Variable(0, False, name="iterations", dtype="int64")
        # By the id of a variable, which is held too.
        self._velocities: dict[int, tuple[Variable, Variable]] = {}

    @property
    def learning_rate(self) -> Variable:
        return self._learning_rate

    @learning_rate.setter
    def learning_rate(self, value: TensorLike) -> None:
        self._learning_rate.assign(value)

    def apply_gradients(self, grads_and_vars: Iterable[tuple[Tensor | None, Variable]]) -> None:
        """Takes one step. A variable whose gradient is None is left as it is."""
        pairs = [(grad, variable) for grad, variable in grads_and_vars if grad is not None]
        if not pairs:
            raise ValueError("No variable has a gradient. Compute the loss within the tape")
        for gradient, variable in pairs:
            step = -cast(self._learning_rate, variable.dtype) * gradient
            if self.momentum:
                velocity = self._velocity(variable)
                velocity.assign(self.momentum * velocity + step)
                step = self.momentum * velocity + step if self.nesterov else velocity.read_value()
            variable.assign_add(step)
        self.iterations.assign_add(1)

    def _velocity(self, variable: Variable) -> Variable:
        if id(variable) not in self._velocities:
            zeros = np.zeros(variable.shape.as_list(), variable.dtype.name)
            self._velocities[id(variable)] = variable, Variable(zeros, False, name="velocity")
        return self._velocities[id(variable)][1]
