# SPDX-License-Identifier: Apache-2.0
"""The devices of this process."""

from typing import NamedTuple

from tensorlet.python.client.c_api import library, strings
from tensorlet.python.eager.devices import DeviceSpec


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The CPU, and then the plugins' devices."""
    return [PhysicalDevice(f"/physical_device:{unit}", kind) for unit, kind in _units(device_type)]


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """One for each physical device, under a name that `device` takes."""
    return [LogicalDevice(f"/device:{unit}", kind) for unit, kind in _units(device_type)]


def _units(device_type: str | None) -> list[tuple[str, str]]:
    return [
        (f"{spec.device_type}:{spec.device_index}", str(spec.device_type))
        for spec in map(DeviceSpec.from_string, strings(library.TL_ListDevices))
        if device_type in (None, spec.device_type)
    ]
