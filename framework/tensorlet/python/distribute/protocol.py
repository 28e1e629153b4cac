# SPDX-License-Identifier: Apache-2.0
"""What a client and a worker share. Each call takes and gives one JSON object."""

import importlib
from typing import Any

from tensorlet.python.wire import wire

# The number goes up when an older peer could misread a message.
SERVICE = "tensorlet.v1.Worker"

CHANNEL_OPTIONS = {
    "grpc.max_receive_message_length": wire.MAX_BYTES,
    "grpc.max_send_message_length": wire.MAX_BYTES,
}


def load_grpc() -> Any:
    try:
        return importlib.import_module("grpc")
    except ModuleNotFoundError as error:
        raise ImportError("Remote workers need gRPC: pip install 'tensorlet[grpc]'") from error
