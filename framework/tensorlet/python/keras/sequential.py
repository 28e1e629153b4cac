# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.Sequential`, and its training loop."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tensorlet.python.data.dataset import Dataset
from tensorlet.python.eager.tensor import Tensor, TensorLike
from tensorlet.python.function.function import Function
from tensorlet.python.gradients.gradient_tape import GradientTape
from tensorlet.python.graph.nodes import SymbolicTensor
from tensorlet.python.keras import losses
from tensorlet.python.keras.input_spec import InputSpec
from tensorlet.python.keras.layers import Input, Layer, resolve
from tensorlet.python.keras.optimizers import SGD

_LOSSES = {
    "mean_squared_error": losses.MeanSquaredError(),
    "mse": losses.MeanSquaredError(),
    "sparse_categorical_crossentropy": losses.SparseCategoricalCrossentropy(),
}
_METRICS = {"accuracy": losses.accuracy}
_BATCH_SIZE = 32


@dataclass
class History:
    """The loss and each metric, by name, with a value for each epoch."""

    history: dict[str, list[float]] = field(default_factory=dict)


class Sequential(Layer):
    """Layers in a row. With an `Input` first, it is built at once and checks inputs against it."""

    def __init__(
        self, layers: Iterable[Layer | SymbolicTensor] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.layers: list[Layer] = []
        self._output: Tensor | None = None
        self._steps: tuple[Function, Function] | None = None
        for layer in layers or ():
            self.add(layer)

    def add(self, layer: Layer | SymbolicTensor) -> None:
        if isinstance(layer, Layer):
            if self._output is not None:
                self._output = layer(self._output)
            self.layers.append(layer)
        elif isinstance(layer, SymbolicTensor) and not self.layers and self._output is None:
            self._output, self.built = layer, True
            self.input_spec = InputSpec(shape=[None, *layer.shape[1:]])
            if layer.dtype.is_floating:
                self.dtype = layer.dtype.name
        else:
            raise ValueError(f"Expected a layer, or an Input before any, but got {layer!r}")

    @property
    def output_shape(self) -> tuple[int | None, ...]:
        if self._output is None:
            raise AttributeError("The model has no output_shape, since it begins with no Input")
        return tuple(self._output.shape)

    def build(self, input_shape: Sequence[int | None]) -> None:
        """Builds the layers for inputs of this shape, whose first axis is the batch's."""
        self(Input(input_shape[1:], dtype=self.dtype))

    def __call__(self, inputs: TensorLike, training: bool | None = None) -> Tensor:
        self.built = True  # Each layer builds itself as the input reaches it.
        return super().__call__(inputs, training)

    def call(self, inputs: Tensor) -> Tensor:
        for layer in self.layers:
            inputs = layer(inputs)
        return inputs

    def compile(
        self,
        optimizer: SGD | str,
        loss: Callable[..., Tensor] | str,
        metrics: Sequence[Any] | None = None,
    ) -> None:
        """A metric is "accuracy", or a function of labels and predictions that gives a mean."""
        self.optimizer: SGD = resolve("optimizer", optimizer, {"sgd": SGD()})
        self.loss = resolve("loss", loss, _LOSSES)
        functions = [resolve("metric", each, _METRICS) for each in metrics or ()]
        self._metrics = {function.__name__: function for function in functions}
        self._steps = Function(self._train_step), Function(self._test_step)

    def fit(
        self,
        x: Any,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int = 1,
        *,
        shuffle: bool = True,
    ) -> History:
        """Trains on arrays `x` and `y`, or on a dataset `x` of batches of both."""
        batches, result = _batches(x, y, batch_size, shuffle), History()
        for epoch in range(1, epochs + 1):
            logs = self._epoch(batches, training=True)
            for name, value in logs.items():
                result.history.setdefault(name, []).append(value)
            if verbose:
                print(f"Epoch {epoch}/{epochs} - {_text(logs)}")
        return result

    def evaluate(
        self,
        x: Any,
        y: Any = None,
        batch_size: int | None = None,
        verbose: int = 1,
        *,
        return_dict: bool = False,
    ) -> Any:
        """The loss or, if there are metrics, a list of the loss and them."""
        logs = self._epoch(_batches(x, y, batch_size, shuffle=False), training=False)
        if verbose:
            print(_text(logs))
        if return_dict:
            return logs
        return list(logs.values()) if self._metrics else logs["loss"]

    def predict(self, x: Any, batch_size: int | None = None, verbose: int = 0) -> Any:
        """The outputs as one NumPy array. Labels in a dataset are passed over."""
        batches = x if isinstance(x, Dataset) else _batch(Dataset.from_tensor_slices(x), batch_size)
        inputs = (batch[0] if isinstance(batch, tuple) else batch for batch in batches)
        return np.concatenate([self(batch).numpy() for batch in inputs])

    def _epoch(self, batches: Dataset, training: bool) -> dict[str, float]:
        if self._steps is None:
            raise RuntimeError("Call compile() before fit() or evaluate()")
        sizes, rows = [], []
        for batch in batches:
            if not isinstance(batch, tuple) or len(batch) != 2:
                raise ValueError("Expected a dataset of (inputs, labels), or both x and y")
            if not self.built:
                self(batch[0])
            rows.append(list(map(float, self._steps[0 if training else 1](*batch))))
            sizes.append(len(batch[0]))
        if not rows:
            raise ValueError("There are no examples")
        means = np.average(rows, axis=0, weights=sizes).tolist()
        return dict(zip(["loss", *self._metrics], means, strict=True))

    def _test_step(self, x: Tensor, y: Tensor) -> list[Tensor]:
        predicted = self(x)
        return [measure(y, predicted) for measure in (self.loss, *self._metrics.values())]

    def _train_step(self, x: Tensor, y: Tensor) -> list[Tensor]:
        with GradientTape() as tape:
            results = self._test_step(x, y)
        weights = self.trainable_weights
        gradients = tape.gradient(results[0], weights)
        self.optimizer.apply_gradients(zip(gradients, weights, strict=True))
        return results


def _batches(x: Any, y: Any, batch_size: int | None, shuffle: bool) -> Dataset:
    if isinstance(x, Dataset) != (y is None):
        raise ValueError("Give arrays as x and y, or a dataset of (inputs, labels) as x alone")
    if isinstance(x, Dataset):
        return x
    examples = Dataset.from_tensor_slices((x, y))
    return _batch(examples.shuffle(len(examples) or 1) if shuffle else examples, batch_size)


def _batch(examples: Dataset, size: int | None) -> Dataset:
    return examples.batch(_BATCH_SIZE if size is None else size)


def _text(logs: dict[str, float]) -> str:
    return " - ".join(f"{name}: {value:.4f}" for name, value in logs.items())
