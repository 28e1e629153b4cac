# SPDX-License-Identifier: Apache-2.0
from examples.classifier.spirals import train


def test_training_reaches_95_percent_on_unseen_points():
    assert train(epochs=0) < 0.6
    assert train() >= 0.95
