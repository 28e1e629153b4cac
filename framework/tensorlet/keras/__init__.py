# SPDX-License-Identifier: Apache-2.0
"""`tf.keras`."""

from tensorlet.keras import layers, losses, optimizers
from tensorlet.python.keras.layers import Input
from tensorlet.python.keras.sequential import Sequential

__all__ = ["Input", "Sequential", "layers", "losses", "optimizers"]
