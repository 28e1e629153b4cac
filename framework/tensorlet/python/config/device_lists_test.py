# SPDX-License-Identifier: Apache-2.0
import pytest

from tensorlet.python.config.device_lists import list_logical_devices, list_physical_devices
from tensorlet.python.eager.devices import device
from tensorlet.python.eager.tensor import convert_to_tensor as tensor
from tensorlet.python.errors import errors


def test_lists_the_cpu():
    assert list_physical_devices("CPU") == [("/physical_device:CPU:0", "CPU")]
    assert list_logical_devices()[0] == ("/device:CPU:0", "CPU")
    assert list_physical_devices("GPU") == []


@pytest.mark.parametrize("name", ["cpu", "/CPU:0", "/job:localhost", "/task:0/device:CPU:0"])
def test_op_runs_on_the_cpu_under_any_of_its_names(name):
    with device(name):
        assert (tensor(1) + 1).device == "/job:localhost/replica:0/task:0/device:CPU:0"


@pytest.mark.parametrize("name", ["GPU:0", "CPU:1", "/task:1"])
def test_unknown_device_is_refused(name):
    with device(name), pytest.raises(errors.InvalidArgumentError, match="This process has CPU:0"):
        tensor(1) + 1
