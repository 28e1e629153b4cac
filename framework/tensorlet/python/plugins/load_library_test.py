# SPDX-License-Identifier: Apache-2.0
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tensorlet.python.errors import errors
from tensorlet.python.plugins import raw_ops
from tensorlet.python.plugins.load_library import load_library, load_op_library

ZERO_OUT = Path("examples/plugins/libzero_out.so")


@pytest.fixture
def zero_out():
    return load_op_library(ZERO_OUT).zero_out


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_example_kernel_runs(zero_out, dtype):
    x = np.array([[1, 2], [3, 4]], dtype)
    assert_array_equal(zero_out(x).numpy(), np.array([[1, 0], [0, 0]], dtype), strict=True)
    assert_array_equal(raw_ops.ZeroOut(to_zero=x, preserve_index=2), [[0, 0], [3, 0]])


def test_kernel_refuses_what_it_cannot_do(zero_out):
    with pytest.raises(errors.InvalidArgumentError, match=r"out of range \[Op:ZeroOut\]"):
        zero_out([1], 1)
    with pytest.raises(errors.InvalidArgumentError, match="No kernel for dtype bool"):
        zero_out([True])


@pytest.mark.parametrize(
    ("args", "kwargs"), [((), {}), ((1, 0, 0), {}), ((1,), {"to_zero": 1}), ((1,), {"other": 1})]
)
def test_wrong_arguments_are_a_type_error(zero_out, args, kwargs):
    with pytest.raises(TypeError, match=r"ZeroOut\(to_zero, preserve_index\)"):
        zero_out(*args, **kwargs)


def test_raw_op_converts_its_inputs_and_attributes():
    x = raw_ops.Cast(x=[1, 2], DstT="float64")
    assert_array_equal(raw_ops.Sum(input=raw_ops.Mul(x=2, y=x), axis=[0]), 6.0)


def test_folder_loads_only_its_libraries(zero_out, tmp_path):
    (tmp_path / "README.md").write_text("Not a library")
    (tmp_path / "folder.so").mkdir()
    load_library(tmp_path)
    shutil.copy(ZERO_OUT, tmp_path / "libcopy.so.1")
    with pytest.raises(RuntimeError, match=r"libcopy\.so\.1: Op ZeroOut is already registered"):
        load_library(tmp_path)


def test_wrong_abi_version_names_both_versions_and_the_cure():
    with pytest.raises(RuntimeError, match=r"libstale.so has .* version 0, .* version 1. Rebuild"):
        load_library("tensorlet/core/plugins/libstale.so")


def test_plugin_that_clashes_adds_nothing():
    with pytest.raises(RuntimeError, match="Op Neg is already registered"):
        load_library("tensorlet/core/plugins/libclashing.so")
    assert not hasattr(raw_ops, "Novel")


def test_refused_plugin_can_be_replaced_without_a_restart(tmp_path):
    def load(name):
        shutil.copyfile(f"tensorlet/core/plugins/lib{name}.so", tmp_path / "new")
        load_library((tmp_path / "new").replace(tmp_path / "plugin.so"))

    for name, problem in ("stale", "ABI version"), ("clashing", "already registered"):
        with pytest.raises(RuntimeError, match=problem):
            load(name)
    load("attributes")
    assert hasattr(raw_ops, "Labelled")


def test_library_that_is_no_plugin_is_refused():
    with pytest.raises(RuntimeError, match="is not a plugin"):
        load_library(np._core._multiarray_umath.__file__)


@pytest.mark.parametrize("path", ["missing.so", ""])
def test_missing_path_is_an_os_error(path):
    with pytest.raises(FileNotFoundError, match="No such plugin"):
        load_library(path)
