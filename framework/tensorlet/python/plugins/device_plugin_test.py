# SPDX-License-Identifier: Apache-2.0
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tensorlet.python.client.executor import async_scope
from tensorlet.python.config.device_lists import list_physical_devices
from tensorlet.python.eager.devices import device
from tensorlet.python.eager.tensor import convert_to_tensor as tensor
from tensorlet.python.eager.tensor import execute
from tensorlet.python.errors import errors
from tensorlet.python.plugins.load_library import load_library

load_library("examples/plugins/libxpu.so")


def unit(x):
    return x.device.removeprefix("/job:localhost/replica:0/task:0/device:")


def test_devices_are_listed():
    names = [found.name for found in list_physical_devices("XPU")]
    assert names == ["/physical_device:XPU:0", "/physical_device:XPU:1"]


@pytest.mark.parametrize("shapes", [((), ()), ((2, 3), (3,)), ((2, 1, 2), (3, 1)), ((0, 2), (1,))])
def test_kernels_agree_with_numpy(shapes):
    x, y = (np.arange(np.prod(shape), dtype="float32").reshape(shape) + 2 for shape in shapes)
    with device("XPU:1"):
        result = tensor(x) * y + x
    assert unit(result) == "XPU:1"
    assert_array_equal(result.numpy(), x * y + x, strict=True)


def test_unplaced_op_follows_its_input():
    with device("XPU:1"):
        x = tensor([1.0, 2.0])
    assert [unit(x), unit(1 + x), unit(tensor(1.0) + 1)] == ["XPU:1", "XPU:1", "CPU:0"]


def test_op_without_a_kernel_there_runs_on_the_cpu():
    with device("XPU:0"):
        negated, integer = -tensor([1.0, 2.0]), tensor(1) + 2
    assert (unit(negated), unit(integer)) == ("CPU:0", "CPU:0")
    assert (negated.numpy().tolist(), int(integer)) == ([-1, -2], 3)


def test_identity_moves_a_tensor_from_device_to_device():
    x = tensor([1, 2])
    for name in "XPU:0", "XPU:1", "CPU:0":
        with device(name):
            x = execute("Identity", x)
        assert (unit(x), x.numpy().tolist()) == (name, [1, 2])


def test_memory_runs_out_and_is_given_back():
    ten_mib = np.zeros(10 << 18, "float32")
    with device("XPU:0"):
        first = tensor(ten_mib)
        with pytest.raises(errors.ResourceExhaustedError, match="XPU:0"):
            tensor(ten_mib)
        del first
        assert unit(tensor(ten_mib)) == "XPU:0"


def test_kernels_error_surfaces_from_the_background():
    with (
        pytest.raises(errors.InvalidArgumentError, match=r"Incompatible shapes \[Op:AddV2\]"),
        async_scope(),
        device("XPU:0"),
    ):
        tensor([1.0, 2.0]) + tensor([1.0, 2.0, 3.0])
