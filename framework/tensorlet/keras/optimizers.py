# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.optimizers`."""

from tensorlet.python.keras.optimizers import SGD

__all__ = ["SGD"]
