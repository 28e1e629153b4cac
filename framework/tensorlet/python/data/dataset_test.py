# SPDX-License-Identifier: Apache-2.0
from collections import namedtuple

import numpy as np
import pytest

from tensorlet.python.data.cardinality import INFINITE, UNKNOWN
from tensorlet.python.data.dataset import Dataset
from tensorlet.python.errors import errors
from tensorlet.python.framework import nest
from tensorlet.python.function.function import function

FIVE = Dataset.range(5)
ODD = FIVE.filter(lambda x: x % 2 == 1)
ENDLESS = FIVE.repeat()

# A name, and then a dataset with its elements and its cardinality.
CASES = {
    "range": (Dataset.range(5, 0, -2), [5, 3, 1], 3),
    "slices": (Dataset.from_tensor_slices([[1, 2], [3, 4]]), [[1, 2], [3, 4]], 2),
    "slices-nested": (Dataset.from_tensor_slices(([1], {"a": [2]})), [(1, {"a": 2})], 1),
    "map": (FIVE.map(lambda x: x * x), [0, 1, 4, 9, 16], 5),
    "map-tuple": (FIVE.take(2).map(lambda x: [x, 1]).map(lambda x, y: y), [1, 1], 2),
    "filter": (ODD, [1, 3], UNKNOWN),
    "batch": (FIVE.batch(2), [[0, 1], [2, 3], [4]], 3),
    "batch-whole": (FIVE.batch(2, drop_remainder=True), [[0, 1], [2, 3]], 2),
    "batch-nested": (ODD.map(lambda x: {"x": x}).batch(5), [{"x": [1, 3]}], UNKNOWN),
    "repeat": (FIVE.take(2).repeat(2), [0, 1, 0, 1], 4),
    "repeat-unknown": (ODD.repeat(2), [1, 3, 1, 3], UNKNOWN),
    "repeat-never": (ENDLESS.repeat(0), [], 0),
    "repeat-empty": (Dataset.range(0).repeat(), [], 0),
    "take-endless": (ENDLESS.take(7), [0, 1, 2, 3, 4, 0, 1], 7),
    "take-too-many": (FIVE.take(9), [0, 1, 2, 3, 4], 5),
    "take-all": (ODD.take(-1), [1, 3], UNKNOWN),
    "zip": (Dataset.zip(FIVE, ENDLESS, Dataset.range(7, 9)), [(0, 0, 7), (1, 1, 8)], 2),
    "zip-nested": (Dataset.zip({"a": ODD, "b": (FIVE,)}).take(1), [{"a": 1, "b": (0,)}], UNKNOWN),
    "zip-keyword": (Dataset.zip(datasets=(ODD, FIVE)), [(1, 0), (3, 1)], UNKNOWN),
    "shuffle-by-one": (FIVE.shuffle(1), [0, 1, 2, 3, 4], 5),
}


def values(dataset):
    return nest.map_structure(lambda array: array.tolist(), list(dataset.as_numpy_iterator()))


@pytest.mark.parametrize("name", CASES)
def test_elements_and_cardinality(name):
    dataset, elements, size = CASES[name]
    assert values(dataset) == values(dataset) == elements
    assert int(dataset.cardinality()) == size


def test_dtypes():
    sliced = Dataset.from_tensor_slices(([1.5], np.array([True])))
    element = next(iter(Dataset.zip(FIVE, sliced).batch(1)))
    assert [tensor.dtype for tensor in nest.flatten(element)] == ["int64", "float32", "bool"]


def test_named_tuple_is_one_argument():
    pairs = Dataset.from_tensor_slices(namedtuple("Pair", "x y")([1], [2]))
    assert values(pairs.map(lambda pair: pair.x + pair.y)) == [3]


def test_only_a_known_length_is_given():
    assert (len(FIVE), int(ENDLESS.batch(2).cardinality())) == (5, INFINITE)
    for dataset, kind in (ENDLESS, "infinite"), (ODD, "unknown"):
        with pytest.raises(TypeError, match=kind):
            len(dataset)


def test_repeating_what_turns_out_empty_ends():
    assert values(FIVE.filter(lambda x: False).repeat()) == []


def test_seed_fixes_the_order_of_every_epoch():
    first, second, other = (Dataset.range(20).shuffle(20, seed) for seed in (1, 1, 2))
    epochs = [values(first), values(first)]
    assert epochs == [values(second), values(second)]
    assert epochs[1] != epochs[0] != values(other)


def test_reshuffling_can_be_turned_off():
    dataset = Dataset.range(20).shuffle(20, reshuffle_each_iteration=False)
    assert values(dataset) == values(dataset) != list(range(20))


def test_small_buffer_looks_only_so_far_ahead():
    order = values(Dataset.range(50).shuffle(3, seed=0))
    assert sorted(order) == list(range(50))
    assert max(value - place for place, value in enumerate(order)) == 2


def test_unknown_cardinality_shuffles_fully():
    dataset = Dataset.range(50).filter(lambda x: True)
    order = values(dataset.shuffle(dataset.cardinality(), seed=0))
    assert order == values(dataset.shuffle(50, seed=0)) != values(dataset.shuffle(25, seed=0))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Dataset.from_tensor_slices(([1], [1, 2])), ValueError, "equal first axes"),
        (lambda: Dataset.from_tensor_slices(1), ValueError, "equal first axes"),
        (lambda: Dataset.zip(FIVE, 1), TypeError, "Expected datasets"),
        (Dataset.zip, TypeError, "Expected datasets"),
        (lambda: Dataset.zip(FIVE, datasets=FIVE), TypeError, "not both"),
        (lambda: FIVE.filter(lambda x: x), ValueError, "scalar bool"),
        (lambda: FIVE.batch(0), errors.InvalidArgumentError, "batch_size must be positive"),
        (lambda: FIVE.batch(3).batch(2), errors.InvalidArgumentError, "Cannot batch"),
        (lambda: FIVE.shuffle(INFINITE), errors.InvalidArgumentError, "must be positive"),
        (lambda: ENDLESS.shuffle(UNKNOWN), errors.InvalidArgumentError, "infinite"),
    ],
)
def test_misuse(make, error, message):
    with pytest.raises(error, match=message):
        values(make())


def test_function_may_map_elements_but_not_freeze_them():
    assert list(FIVE.map(function(lambda x: x * 2))) == [0, 2, 4, 6, 8]
    elements = iter(FIVE)
    for reads in lambda: next(elements), lambda: sum(ENDLESS):
        with pytest.raises(TypeError, match="Iterate outside it"):
            function(reads)()
    assert next(elements) == 0
