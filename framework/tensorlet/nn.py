# SPDX-License-Identifier: Apache-2.0
"""`tf.nn`."""

from tensorlet.python.ops.math_ops import relu, sigmoid, tanh

__all__ = ["relu", "sigmoid", "tanh"]
