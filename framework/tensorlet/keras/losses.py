# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.losses`."""

from tensorlet.python.keras.losses import Loss, MeanSquaredError, SparseCategoricalCrossentropy

__all__ = ["Loss", "MeanSquaredError", "SparseCategoricalCrossentropy"]
