# SPDX-License-Identifier: Apache-2.0
from collections import namedtuple

from tensorlet.python.framework import nest


def test_mapping_keeps_the_containers():
    pair = namedtuple("Pair", "x y")
    mapped = nest.map_structure(str, {"a": [1, (2,)], "b": pair(3, 4)})
    assert mapped == {"a": ["1", ("2",)], "b": ("3", "4")}
    assert mapped["b"].y == "4"


def test_dicts_flatten_in_key_order():
    assert nest.flatten([{"b": 1, "a": 2}, None]) == [2, 1, None]


def test_packing_reverses_flattening():
    assert nest.pack_sequence_as({"b": 0, "a": [0, 0]}, "xyz") == {"b": "z", "a": ["x", "y"]}


def test_outline_tells_containers_apart_but_not_leaves():
    assert nest.outline({"a": [1], "b": 2}) == nest.outline({"b": None, "a": ["x"]})
    assert len(set(map(nest.outline, [1, [1], (1,), [[1]], [1, 1], {"a": 1}, {"b": 1}]))) == 7
