# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.layers`."""

from tensorlet.python.keras.input_spec import InputSpec
from tensorlet.python.keras.layers import Dense, Input, Layer

__all__ = ["Dense", "Input", "InputSpec", "Layer"]
