# SPDX-License-Identifier: Apache-2.0
"""`tf.io`."""

from tensorlet.python.io import gfile

__all__ = ["gfile"]
