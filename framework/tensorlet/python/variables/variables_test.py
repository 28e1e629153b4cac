# SPDX-License-Identifier: Apache-2.0
import copy

import pytest

from tensorlet.python.variables.variables import Variable


def test_assignments_chain():
    assert Variable(1.0).assign(5).assign_add(2).assign_sub(0.5).numpy() == 6.5


def test_value_read_earlier_does_not_change():
    variable = Variable([1, 2])
    before = variable.read_value()
    variable.assign_add(variable * 2)
    assert (before.numpy().tolist(), variable.numpy().tolist()) == ([1, 2], [3, 6])


@pytest.mark.parametrize("method", ["assign", "assign_add", "assign_sub"])
def test_shape_is_fixed(method):
    with pytest.raises(ValueError, match=r"w:0 has shape \(2,\), but the value has \(\)"):
        getattr(Variable([1, 2], name="w"), method)(3)


def test_dtype_is_fixed():
    with pytest.raises(ValueError, match="Expected float32"):
        Variable(1.0).assign(Variable(1))


def test_initial_value_may_be_a_function():
    variable = Variable(lambda: 2, dtype="float64")
    assert repr(variable) == "<tf.Variable 'Variable:0' shape=() dtype=float64, numpy=2.0>"


def test_copy_is_independent():
    variable = Variable(1)
    copy.deepcopy(variable).assign(2)
    assert variable.numpy() == 1
