# SPDX-License-Identifier: Apache-2.0
"""`tf.train`."""

from tensorlet.python.distribute.cluster import ClusterSpec, ServerDef

__all__ = ["ClusterSpec", "ServerDef"]
