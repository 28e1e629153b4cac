# SPDX-License-Identifier: Apache-2.0
"""`tf.compat`."""

from tensorlet.compat import v1

__all__ = ["v1"]
