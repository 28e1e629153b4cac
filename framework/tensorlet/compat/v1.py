# SPDX-License-Identifier: Apache-2.0
"""`tf.compat.v1`: building and running a graph by hand."""

from tensorlet.python.graph.graph import get_default_graph, placeholder
from tensorlet.python.graph.graph_def import GraphDef
from tensorlet.python.graph.session import Session

__all__ = ["GraphDef", "Session", "get_default_graph", "placeholder"]
