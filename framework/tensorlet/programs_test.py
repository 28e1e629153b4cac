# SPDX-License-Identifier: Apache-2.0
"""Whole programs, written as they would be for TensorFlow."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorlet as tf


def descend(loss, variables, rate, steps):
    for _ in range(steps):
        with tf.GradientTape() as tape:
            value = loss()
        for variable, gradient in zip(variables, tape.gradient(value, variables), strict=True):
            variable.assign_sub(rate * gradient)


def test_linear_regression_finds_the_least_squares_fit():
    random = np.random.default_rng(0)
    x = random.normal(size=(50, 2))
    y = x @ [[2], [-3]] + 1 + random.normal(scale=0.1, size=(50, 1))
    w, b = tf.Variable(tf.zeros([2, 1])), tf.Variable(0.0)
    descend(lambda: tf.reduce_mean(tf.square(x @ w + b - y)), [w, b], rate=0.2, steps=100)
    expected = np.linalg.lstsq(np.c_[x, np.ones(50)], y)[0]
    np.testing.assert_allclose(np.append(w, b), expected.ravel(), atol=1e-4)


def test_hidden_layer_learns_xor():
    random = np.random.default_rng(0)
    x = tf.constant([[0, 0], [0, 1], [1, 0], [1, 1]], tf.float32)
    y = tf.constant([[0], [1], [1], [0]], tf.float32)
    w1, b1, w2 = (
        tf.Variable(random.normal(size=shape), dtype=tf.float32) for shape in [(2, 8), 8, (8, 1)]
    )

    def predict():
        return tf.nn.sigmoid(tf.matmul(tf.nn.tanh(x @ w1 + b1), w2))

    def cross_entropy():
        return -tf.reduce_mean(tf.math.log(tf.where(y == 1, predict(), 1 - predict())))

    descend(cross_entropy, [w1, b1, w2], rate=0.5, steps=300)
    np.testing.assert_allclose(predict(), y, atol=0.1)


def test_failed_op_can_be_caught():
    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        tf.matmul(tf.ones([2, 3]), tf.ones([2, 3]))
    assert caught.value.error_code == tf.errors.INVALID_ARGUMENT


def test_threads_differentiate_independently():
    def slope(at):
        x = tf.Variable(float(at))
        with tf.GradientTape() as tape:
            y = x * x
        return float(tape.gradient(y, x))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(slope, range(100))) == list(range(0, 200, 2))


def test_import_does_not_need_grpc():
    program = "import sys; sys.modules['grpc'] = None; import tensorlet as tf; tf.distribute.Server"
    environ = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-B", "-c", program], env=environ, check=True)
