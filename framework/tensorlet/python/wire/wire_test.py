# SPDX-License-Identifier: Apache-2.0
import math

import numpy as np
import pytest

from tensorlet.python.errors import errors
from tensorlet.python.framework import dtypes
from tensorlet.python.wire import wire


def round_trip(value):
    return wire.decode_attr(wire.loads(wire.dumps({"a": wire.encode_attr(value)}))["a"])


@pytest.mark.parametrize("dtype", ["bool", "float32", "float64", "int32", "int64"])
def test_array_reads_back(dtype):
    for shape in (), (0, 2), (2, 3, 4):
        array = np.asarray(np.random.default_rng(0).normal(size=shape) * 3).astype(dtype).T
        np.testing.assert_array_equal(round_trip(array), array, strict=True)


def test_attribute_keeps_its_type_and_value():
    for value in True, 2**62, -0.0, math.inf, math.nan, "é", dtypes.int64, (), (1, -1), (0.1,):
        assert repr(round_trip(value)) == repr(value)


@pytest.mark.parametrize(
    "change",
    [{"dtype": "object"}, {"shape": [2**40]}, {"shape": [-1]}, {"shape": [None]}, {"content": "?"}],
    ids=str,
)
def test_malformed_array(change):
    with pytest.raises(errors.InvalidArgumentError), wire.reading("it"):
        wire.decode_array(wire.encode_array(np.ones(2)) | change)


def test_size_is_limited(monkeypatch):
    monkeypatch.setattr(wire, "MAX_BYTES", 1)
    for use in lambda: wire.dumps({}), lambda: wire.loads(b"{}"):
        with pytest.raises(errors.ResourceExhaustedError):
            use()
