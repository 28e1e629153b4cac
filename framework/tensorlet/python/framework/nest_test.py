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
