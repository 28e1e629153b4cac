# SPDX-License-Identifier: Apache-2.0
"""`tf.experimental`."""

from tensorlet.python.client.executor import async_clear_error, async_scope
from tensorlet.python.io.filesystems import get_filesystem_options, set_filesystem_option
from tensorlet.python.plugins.load_library import register_filesystem_plugin

__all__ = [
    "async_clear_error",
    "async_scope",
    "get_filesystem_options",
    "register_filesystem_plugin",
    "set_filesystem_option",
]
