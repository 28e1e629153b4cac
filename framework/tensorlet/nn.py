# SPDX-License-Identifier: Apache-2.0
"""`tf.nn`."""

from tensorlet.python.ops.math_ops import relu, sigmoid, tanh
from tensorlet.python.ops.nn_ops import log_softmax, softmax

__all__ = ["log_softmax", "relu", "sigmoid", "softmax", "tanh"]
