# SPDX-License-Identifier: Apache-2.0
import pytest

from tensorlet.python.framework.tensor_shape import TensorShape


def test_equals_lists_and_tuples():
    assert TensorShape([2, 3]) == [2, 3]
    assert TensorShape([2, 3]) == (2, 3)
    assert TensorShape([2, 3]) != [3, 2]


def test_slice_is_a_shape():
    assert repr(TensorShape([2, 3, 4])[1:]) == "TensorShape([3, 4])"


def test_scalar_has_one_element():
    assert (TensorShape([]).rank, TensorShape([]).num_elements()) == (0, 1)


def test_negative_size():
    with pytest.raises(ValueError, match="negative"):
        TensorShape([-1])
