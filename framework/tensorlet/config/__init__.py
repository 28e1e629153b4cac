# SPDX-License-Identifier: Apache-2.0
"""`tf.config`."""

from tensorlet.config import experimental
from tensorlet.python.config.device_lists import (
    LogicalDevice,
    PhysicalDevice,
    list_logical_devices,
    list_physical_devices,
)

__all__ = [
    "LogicalDevice",
    "PhysicalDevice",
    "experimental",
    "list_logical_devices",
    "list_physical_devices",
]
