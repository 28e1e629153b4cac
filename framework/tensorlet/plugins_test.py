# SPDX-License-Identifier: Apache-2.0
"""The example plugins as a user meets them. The wheel job runs this against the installed wheel."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import tensorlet as tf

ZERO_OUT, XPU = "examples/plugins/libzero_out.so", "examples/plugins/libxpu.so"
PROGRAM = """
import tensorlet as tf
with tf.device("XPU:1"):
    x = tf.constant([1.0, 2.0]) + 2
print(x.device[-5:], tf.raw_ops.ZeroOut(to_zero=x).numpy(), *tf.io.gfile.get_registered_schemes())
"""


@pytest.fixture
def run_with(tmp_path):
    """Runs PROGRAM with these plugins in its site-packages."""

    def run(*plugins):
        folder = tmp_path / "site-packages/tensorlet-plugins"
        folder.mkdir(parents=True)
        for plugin in plugins:
            shutil.copy(plugin, folder)
        environ = os.environ | {"PYTHONPATH": os.pathsep.join([*sys.path, str(folder.parent)])}
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.run(command, env=environ, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def zero_out():
    return tf.load_op_library(ZERO_OUT).zero_out


def test_import_loads_the_packages_own_and_the_installed_ones(run_with):
    done = run_with(ZERO_OUT, XPU)
    assert done.stdout.startswith("XPU:1 [3. 0.] "), done.stderr
    assert "ram" in done.stdout.split()


def test_import_names_a_plugin_of_another_abi_version(run_with):
    *_, error = run_with("tensorlet/core/plugins/libstale.so").stderr.splitlines()
    assert error.startswith("RuntimeError: ")
    assert "tensorlet-plugins/libstale.so has" in error


def test_kernel_is_traced_and_given_a_gradient(zero_out):
    traced, x = tf.function(zero_out, [tf.TensorSpec([None])]), tf.Variable([3.0, 4.0])
    with tf.GradientTape(persistent=True) as tape:
        y = traced(x * x)
    with pytest.raises(tf.errors.NotFoundError, match="ZeroOut"):
        tape.gradient(y, x)
    tf.RegisterGradient("ZeroOut")(lambda op, grad: [zero_out(grad)])
    assert tape.gradient(y, x).numpy().tolist() == [6, 0]


def test_model_trains_alike_on_the_device_and_in_the_background():
    def weights():
        tf.random.set_seed(0)
        model = tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        model.fit(np.eye(2), np.ones(2), epochs=3, verbose=0)
        return model.weights[0]

    tf.load_library(XPU)
    expected = weights()
    with tf.device("XPU:0"), tf.experimental.async_scope():
        placed = weights()
    assert placed.device.endswith("XPU:0")
    np.testing.assert_allclose(placed, expected, rtol=1e-6)
