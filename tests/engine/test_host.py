"""Reading the output of a command on the host."""

import os
import sys
import time
from types import SimpleNamespace

import pytest

from tfci.engine import host
from tfci.engine.process import Command


@pytest.fixture
def read_all(monkeypatch, tmp_path):
    """Runs a script as if it had started `age` seconds ago. Returns the chunks and the pauses."""

    def run(script, size, age):
        clock, chunks, pauses = SimpleNamespace(monotonic=lambda: 0), [], []
        monkeypatch.setattr(host, "time", clock)
        command = Command((sys.executable, "-c", f"import os, time\n{script}"), tmp_path)
        process = host.HostProcess(command, os.environ, "run")
        clock.monotonic = lambda: age
        clock.sleep = lambda seconds: pauses.append(time.sleep(seconds))
        while sum(map(len, chunks)) < size:
            chunks.append(process.read(60))
            assert chunks[-1]
        result = len(chunks), len(pauses)
        while process.poll() is None:
            time.sleep(0.01)
        process.close()
        return result

    return run


def test_light_output_is_read_in_batches(read_all):
    reads, _ = read_all("for _ in range(300): os.write(1, b'.'); time.sleep(0.001)", 300, age=60)
    assert reads < 150


def test_heavy_output_in_small_writes_is_not_held_up(read_all):
    _, pauses = read_all("for _ in range(100_000): os.write(1, b'x' * 80)", 8_000_000, age=60)
    assert pauses < 10


def test_a_short_command_is_not_held_up(read_all):
    assert read_all("os.write(1, b'x')", 1, age=0.1) == (1, 0)
