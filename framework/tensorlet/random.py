# SPDX-License-Identifier: Apache-2.0
"""`tf.random`."""

from tensorlet.python.random.random_ops import set_seed, uniform

__all__ = ["set_seed", "uniform"]
