"""Writes a number with its noun, or a list that may be long."""

from collections.abc import Sequence

_MAX_NAMED = 3


def plural(number: int, noun: str) -> str:
    """Return "1 file" or "1,200 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def name_some(names: Sequence[str]) -> str:
    """Return the first few names, and how many more there are."""
    more = len(names) - _MAX_NAMED
    return ", ".join(names[:_MAX_NAMED]) + (f" and {more:,} more" if more > 0 else "")
