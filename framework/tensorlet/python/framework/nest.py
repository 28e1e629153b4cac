# SPDX-License-Identifier: Apache-2.0
"""Values nested in lists, tuples and dicts."""

from collections.abc import Callable
from typing import Any


def map_structure(function: Callable[[Any], Any], structure: Any) -> Any:
    """The same structure, with `function` applied to each leaf. Dicts are visited in key order."""
    if isinstance(structure, dict):
        mapped = {key: map_structure(function, structure[key]) for key in sorted(structure)}
        return {key: mapped[key] for key in structure}
    if isinstance(structure, list | tuple):
        items = [map_structure(function, item) for item in structure]
        is_named_tuple = hasattr(structure, "_fields")
        return type(structure)(*items) if is_named_tuple else type(structure)(items)
    return function(structure)


def flatten(structure: Any) -> list[Any]:
    leaves: list[Any] = []
    map_structure(leaves.append, structure)
    return leaves
