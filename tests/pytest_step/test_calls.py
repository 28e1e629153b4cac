"""The plugin finds the functions that a test calls, within its limits of time."""

import sys

import pytest

from tfci.pytest.plugin import calls

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 12), reason="It needs no profiler")


def called():
    pass


@pytest.mark.parametrize(
    ("credit", "min_events", "found"), [(0, 300, True), (0, 0, False), (10**6, 0, True)]
)
def test_a_lack_of_time_leaves_only_the_minimum(monkeypatch, credit, min_events, found):
    monkeypatch.setattr(calls, "_FIRST_EVENTS", credit)
    tracer = calls.CallTracer()
    tracer.start(min_events)
    called()
    tracer.stop()
    assert ((__file__, "called") in tracer.take()) == found
