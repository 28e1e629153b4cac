# SPDX-License-Identifier: Apache-2.0
"""`tf.test.experimental`."""

from tensorlet.python.client.executor import sync_devices

__all__ = ["sync_devices"]
