# SPDX-License-Identifier: Apache-2.0
from concurrent.futures import ThreadPoolExecutor

import pytest

from tensorlet.python.eager.devices import DeviceSpec, current_device, device


@pytest.mark.parametrize(
    ("name", "canonical"),
    [
        ("", ""),
        ("cpu:0", "/device:CPU:0"),
        ("/CPU", "/device:CPU:*"),
        ("/device:CPU:*", "/device:CPU:*"),
        ("/job:worker/task:0", "/job:worker/task:0"),
        ("/job:a/replica:0/task:12/gpu:1", "/job:a/replica:0/task:12/device:GPU:1"),
    ],
)
def test_name_has_one_canonical_form(name, canonical):
    assert DeviceSpec.from_string(name).to_string() == canonical


@pytest.mark.parametrize("name", ["CPU:x", "/task:-1", "/job:", "/device", "CPU:0/CPU:1", "CPU\0"])
def test_malformed_name_is_refused(name):
    with pytest.raises(ValueError, match="is not a device name"), device(name):
        pass


def test_scopes_merge_and_none_clears_them():
    with device("/job:worker/task:1"), device("CPU:0"):
        with device(None):
            assert current_device() == ""
        assert current_device() == "/job:worker/task:1/device:CPU:0"
    assert current_device() == ""


def test_scope_belongs_to_its_thread():
    with device("CPU:0"), ThreadPoolExecutor() as pool:
        assert pool.submit(current_device).result() == ""
