# SPDX-License-Identifier: Apache-2.0
"""`tf.test`."""

from tensorlet.test import experimental

__all__ = ["experimental"]
