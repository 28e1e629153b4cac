# SPDX-License-Identifier: Apache-2.0
"""The global seed, and how it combines with an op's own."""

import operator
import random

# Stands for a seed that was not given. A given one is below it.
_UNSET = 2**62

_global_seed: int | None = None
_draws = random.Random()


def set_global(seed: int | None) -> None:
    global _global_seed  # noqa: PLW0603
    _global_seed = None if seed is None else operator.index(seed)
    _draws.seed(_global_seed)


def pair(seed: int | None) -> tuple[int, int]:
    """The two seeds of a random op. Only when neither is set are both 0, which is unseeded."""
    if seed is None and _global_seed is None:
        return 0, 0
    return _reduced(_global_seed) + 1, _reduced(seed)


def generator(seed: int | None) -> random.Random:
    """A generator that repeats from run to run if either seed is set."""
    return random.Random(_draws.getrandbits(64) if seed is None else str(pair(seed)))


def _reduced(seed: int | None) -> int:
    return _UNSET if seed is None else operator.index(seed) % _UNSET
