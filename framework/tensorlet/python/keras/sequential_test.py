# SPDX-License-Identifier: Apache-2.0
import numpy as np
import pytest

from tensorlet.python.data.dataset import Dataset
from tensorlet.python.function.function import function
from tensorlet.python.keras.layers import Dense, Input
from tensorlet.python.keras.optimizers import SGD
from tensorlet.python.keras.sequential import Sequential
from tensorlet.python.ops.array_ops import constant
from tensorlet.python.random.random_ops import set_seed
from tensorlet.python.variables.variables import Variable

X = np.random.default_rng(0).normal(size=(20, 2))
Y = X @ [2, -3] + 1


def linear(seed=0):
    set_seed(seed)
    model = Sequential([Dense(1)])
    model.compile(SGD(0.1, momentum=0.5), "mse")
    return model


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, -2), ({"momentum": 0.5}, -2.5), ({"momentum": 0.5, "nesterov": True}, -3.25)],
    ids=str,
)
def test_two_steps_of_sgd(options, expected):
    optimizer, moved, still = SGD(0.5, **options), Variable(0.0), Variable(0.0)
    for _ in range(2):
        optimizer.apply_gradients([(constant(2.0), moved), (None, still)])
    assert [moved, still, optimizer.iterations] == [expected, 0, 2]


def test_new_learning_rate_reaches_a_traced_step():
    optimizer, variable = SGD(1), Variable(0.0)
    step = function(lambda: optimizer.apply_gradients([(constant(1.0), variable)]))
    step()
    optimizer.learning_rate = 10
    step()
    assert variable == -11


def test_input_builds_the_model():
    model = Sequential([Input([3]), Dense(4)])
    model.add(Dense(2, use_bias=False))
    assert [weight.shape for weight in model.weights] == [[3, 4], [4], [4, 2]]
    assert model.output_shape == (None, 2)


def test_shape_builds_the_model():
    model = Sequential([Dense(4), Sequential([Dense(2, use_bias=False)])])
    model.build((None, 3))
    assert [weight.shape for weight in model.weights] == [[3, 4], [4], [4, 2]]


def test_check_against_the_input_allows_none_and_can_be_turned_off():
    model = Sequential([Input([None, 3]), Dense(1)])
    assert model(np.ones([2, 7, 3])).shape == [2, 7, 1]
    with pytest.raises(ValueError, match=r"expected shape=\(None, None, 3\)"):
        model(np.ones([2, 3]))
    model.input_spec = None
    assert model(np.ones([2, 3])).shape == [2, 1]


def test_fit_finds_a_line(capsys):
    model = linear()
    losses = model.fit(X, Y, batch_size=8, epochs=40).history["loss"]
    assert len(losses) == len(capsys.readouterr().out.splitlines()) == 40
    np.testing.assert_allclose(np.append(*model.get_weights()), [2, -3, 1], atol=1e-3)


def test_seed_makes_training_repeat():
    runs = [linear(seed).fit(X, Y, batch_size=8, verbose=0).history for seed in (1, 1, 2)]
    assert runs[0] == runs[1] != runs[2]


def test_evaluate_weighs_a_short_batch_by_its_size():
    model, batches = linear(), Dataset.from_tensor_slices((X, Y)).batch(8)
    expected = np.mean((model.predict(batches)[:, 0] - Y) ** 2)
    assert model.evaluate(batches, verbose=0) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("use", "error"),
    [
        (lambda: Sequential([Dense(1), Input([1])]), ValueError),
        (lambda: Sequential([Dense(1)]).fit(X, Y), RuntimeError),
        (lambda: linear().fit(X), ValueError),
        (lambda: linear().fit(X[:0], Y[:0]), ValueError),
        (lambda: linear().fit(Dataset.range(1)), ValueError),
        (lambda: SGD().apply_gradients([(None, Variable(1.0))]), ValueError),
    ],
)
def test_misuse(use, error):
    with pytest.raises(error):
        use()
