# SPDX-License-Identifier: Apache-2.0
"""`tf.config.experimental`."""

from tensorlet.python.client.executor import get_synchronous_execution, set_synchronous_execution

__all__ = ["get_synchronous_execution", "set_synchronous_execution"]
