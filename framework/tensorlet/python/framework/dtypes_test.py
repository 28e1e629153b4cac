# SPDX-License-Identifier: Apache-2.0
import copy

import numpy as np
import pytest

from tensorlet.python.framework import dtypes


@pytest.mark.parametrize("value", ["float32", 1, float, np.float32, np.dtype("f4")], ids=repr)
def test_spellings_of_float32(value):
    assert dtypes.as_dtype(value) is dtypes.float32
    assert dtypes.float32 == value
    assert dtypes.float64 != value


@pytest.mark.parametrize("value", ["string", np.float16, None])
def test_unsupported_type(value):
    assert dtypes.float32 != value
    with pytest.raises(TypeError, match="is none of"):
        dtypes.as_dtype(value)


def test_describes_itself():
    assert (repr(dtypes.int64), dtypes.int64.size) == ("tf.int64", 8)
    assert dtypes.int64.is_integer
    assert not dtypes.bool_.is_integer


def test_copy_is_the_same_dtype():
    assert copy.deepcopy(dtypes.int32) is dtypes.int32
