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


def test_unknown_size_is_compatible_with_any():
    shape = TensorShape([None, 3])
    assert (shape.is_fully_defined(), shape.num_elements()) == (False, None)
    assert shape.is_compatible_with([5, 3])
    assert not shape.is_compatible_with([5, 4])
    assert not shape.is_compatible_with([3])
