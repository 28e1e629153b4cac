import pytest
from stats import moving_average


def test_each_window_is_averaged():
    assert moving_average([1, 3, 5, 7], 2) == [2, 4, 6]


def test_a_window_longer_than_the_values_gives_nothing():
    assert moving_average([1], 2) == []


def test_an_empty_window_is_refused():
    with pytest.raises(ValueError, match="at least 1"):
        moving_average([1], 0)
