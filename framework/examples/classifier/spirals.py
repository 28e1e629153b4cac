# SPDX-License-Identifier: Apache-2.0
"""Trains a classifier to tell three interleaved spirals apart, which no straight line can."""

import numpy as np

import tensorlet as tf

CLASSES = 3


def spirals(count: int, seed: int) -> tf.data.Dataset:
    """Points of the plane, each with the number of its spiral."""
    random = np.random.default_rng(seed)
    labels, radius = random.integers(CLASSES, size=count), random.uniform(0.2, 2, count)
    angle = 2 * np.pi * labels / CLASSES + 2.5 * radius + random.normal(0, 0.2, count)
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    return tf.data.Dataset.from_tensor_slices((points, labels))


def train(epochs: int = 20, seed: int = 0) -> float:
    """Gives the accuracy on points that the model was not trained on."""
    tf.random.set_seed(seed)
    model = tf.keras.Sequential(
        [
            tf.keras.Input(shape=(2,)),
            tf.keras.layers.Dense(32, activation="relu"),
            tf.keras.layers.Dense(32, activation="relu"),
            tf.keras.layers.Dense(CLASSES),
        ]
    )
    model.compile(
        optimizer=tf.keras.optimizers.SGD(learning_rate=0.1, momentum=0.9),
        loss=tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
    )
    examples = spirals(300, seed=1)
    model.fit(examples.shuffle(examples.cardinality()).batch(50), epochs=epochs)
    _loss, accuracy = model.evaluate(spirals(300, seed=2).batch(100))
    return float(accuracy)


if __name__ == "__main__":
    train()
