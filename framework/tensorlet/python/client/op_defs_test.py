# SPDX-License-Identifier: Apache-2.0
import pytest

from tensorlet.python.client.op_defs import ArgDef, AttrDef, op_def
from tensorlet.python.errors import errors
from tensorlet.python.framework import dtypes


def test_lists_inputs_and_outputs():
    select = op_def("SelectV2")
    assert [arg.name for arg in select.inputs] == ["condition", "x", "y"]
    assert select.inputs[0].dtype is dtypes.bool_
    assert select.outputs == (ArgDef("output", None, None),)


def test_output_dtype_may_be_fixed_or_an_attribute():
    assert op_def("Less").outputs[0].dtype is dtypes.bool_
    assert op_def("Cast").outputs[0].type_attr == "DstT"


def test_lists_attributes():
    assert op_def("Sum").attrs == (
        AttrDef("axis", "list(int)", has_default=False),
        AttrDef("keep_dims", "bool", has_default=True),
    )


def test_only_a_random_op_is_stateful():
    assert op_def("RandomUniform").is_stateful
    assert not op_def("MatMul").is_stateful


def test_unknown_op_is_not_found():
    with pytest.raises(errors.NotFoundError, match="Op Nothing is not registered"):
        op_def("Nothing")
