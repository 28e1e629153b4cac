# SPDX-License-Identifier: Apache-2.0
"""`tf.raw_ops`: a function for each registered op, the plugins' included."""

from tensorlet.python.plugins.raw_ops import __getattr__  # noqa: F401
