"""The plugin notices each change to an object that it follows, and disturbs none."""

import functools
import gc
import weakref
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfci.pytest.plugin.following import Followed


def closure(value):
    return lambda: value


def with_default(value):
    return lambda held=[value]: held[0]


def cached(limit, value):
    function = functools.lru_cache(limit)(lambda key: value if key == 2 else key + 1)
    return [function(key) for key in range(4)] and function


HOLDERS = {
    "dict": lambda value: {"key": value, 1: 2},
    "class key": lambda value: {int: value},
    "partial": lambda value: functools.partial(print, end=value),
    "list": lambda value: [0, value],
    "tuple": lambda value: (0, [value]),
    "instance": lambda value: SimpleNamespace(name=value),
    "closure": closure,
    "default": with_default,
    "cache": functools.partial(cached, None),
    "limited cache": functools.partial(cached, 8),
}


def follow(scope):
    return Followed("project", lambda: scope, False, {})


@pytest.mark.parametrize("holder", HOLDERS)
@given(
    before=st.lists(st.integers(0, 3), max_size=4), after=st.lists(st.integers(0, 3), max_size=4)
)
def test_there_is_a_write_exactly_when_a_value_has_changed(holder, before, after):
    value = list(before)
    followed = follow({"held": HOLDERS[holder](value)})
    assert followed.read() == []
    value[:] = after
    assert bool(followed.read()) == (before != after)
    assert followed.read() == []


@pytest.mark.parametrize("holder", HOLDERS)
def test_following_keeps_no_instance_alive(holder):
    value = {1}
    scope, reference = {"held": HOLDERS[holder]([value])}, weakref.ref(value)
    followed = follow(scope)
    del value, scope["held"]
    assert reference() is None
    assert followed.read()


def test_following_keeps_no_class_alive():
    scope = {"held": type("Temporary", (), {})()}
    followed, reference = follow(scope), weakref.ref(type(scope["held"]))
    scope.clear()
    gc.collect()
    assert reference() is None
    assert followed.read()
