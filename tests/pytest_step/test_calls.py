"""The plugin finds the functions that a test calls, within its limits of time."""

import sys

import pytest

from tfci.pytest.plugin import calls

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 12), reason="It needs no profiler")


def called():
    pass


@pytest.mark.parametrize(
    ("credit", "is_repeat", "found"), [(0, False, True), (0, True, False), (10**6, True, True)]
)
def test_only_a_repeat_is_passed_over_for_lack_of_time(monkeypatch, credit, is_repeat, found):
    monkeypatch.setattr(calls, "_FIRST_EVENTS", credit)
    tracer = calls.CallTracer()
    tracer.start(is_repeat=is_repeat)
    called()
    tracer.stop()
    assert ((__file__, "called") in tracer.take()) == found
