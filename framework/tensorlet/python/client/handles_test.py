# SPDX-License-Identifier: Apache-2.0
import numpy as np
import pytest

from tensorlet.python.client.handles import OpHandle, TensorHandle
from tensorlet.python.errors import errors


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "bool"])
def test_strided_array_round_trips(dtype):
    array = np.arange(12).reshape(3, 4).astype(dtype).T[::2]
    np.testing.assert_array_equal(TensorHandle.from_array(array).to_array(), array, strict=True)


def test_tensor_shares_no_memory_with_numpy():
    array = np.ones(1)
    handle = TensorHandle.from_array(array)
    array[0] = 2
    handle.to_array()[0] = 3
    assert handle.to_array()[0] == 1


def test_op_runs_more_than_once():
    op = OpHandle("Sum", axis=(0,), keep_dims=True)
    sums = [op.run([TensorHandle.from_array(np.arange(n))]).to_array().tolist() for n in (3, 4)]
    assert sums == [[3], [6]]


def test_status_becomes_its_exception():
    with pytest.raises(errors.NotFoundError, match="Op Nothing is not registered"):
        OpHandle("Nothing")


def test_attribute_too_large_is_not_truncated():
    with pytest.raises(ValueError, match="out of range"):
        OpHandle("Sum", axis=(2**64,))
