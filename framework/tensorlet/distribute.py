# SPDX-License-Identifier: Apache-2.0
"""`tf.distribute`. Using it needs the `grpc` extra, and importing it does not."""

from tensorlet.python.distribute.remote import check_alive, set_server_def, update_server_def
from tensorlet.python.distribute.server import Server

__all__ = ["Server", "check_alive", "set_server_def", "update_server_def"]
