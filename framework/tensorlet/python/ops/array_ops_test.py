# SPDX-License-Identifier: Apache-2.0
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tensorlet.python.errors import errors
from tensorlet.python.ops import array_ops

CUBE = np.arange(24).reshape(2, 3, 4)


def test_constant_fills_or_reshapes():
    assert array_ops.constant(7, shape=[2]).numpy().tolist() == [7, 7]
    assert array_ops.constant([1, 2], shape=[2, 1]).numpy().tolist() == [[1], [2]]
    with pytest.raises(TypeError, match="does not fit"):
        array_ops.constant([1, 2], shape=[3])


def test_zeros_and_ones():
    assert_array_equal(array_ops.zeros([2, 0]).numpy(), np.zeros((2, 0), "float32"), strict=True)
    assert_array_equal(array_ops.ones(2, "bool").numpy(), np.ones(2, bool), strict=True)
    assert_array_equal(array_ops.ones_like(CUBE).numpy(), np.ones_like(CUBE), strict=True)


@pytest.mark.parametrize("perm", [None, (0, 1, 2), (1, 2, 0), (0, 2, 1)], ids=str)
def test_transpose_matches_numpy(perm):
    assert_array_equal(array_ops.transpose(CUBE, perm).numpy(), CUBE.transpose(perm), strict=True)


def test_shape_may_be_a_tensor():
    result = array_ops.reshape(CUBE, array_ops.constant([-1, 6]))
    assert_array_equal(result.numpy(), CUBE.reshape(-1, 6), strict=True)


def test_where_broadcasts_all_three():
    arguments = np.array([[[True]], [[False]]]), CUBE[0, :, :1], -CUBE[0, 0]
    assert_array_equal(array_ops.where(*arguments).numpy(), np.where(*arguments), strict=True)


def test_tensor_larger_than_the_address_space():
    with pytest.raises(errors.ResourceExhaustedError):
        array_ops.zeros([2**30, 2**30])
