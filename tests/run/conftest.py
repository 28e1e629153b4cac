import json
import subprocess

import pytest

from tests.support import TFCI


@pytest.fixture
def job(write):
    """Declares the job `j`. A step is a mapping, or the text of its `run`."""

    def declare(*steps, **config):
        listed = [{"run": step} if isinstance(step, str) else step for step in steps]
        write("tfci.yaml", json.dumps({"jobs": {"j": {"steps": listed}}, **config}))

    return declare


@pytest.fixture
def start(tmp_path):
    """Starts `tfci run j` as a process of its own."""
    started = []

    def start_run(*arguments):
        command = [*TFCI, "run", "j", *arguments]
        started.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE))
        return started[-1]

    yield start_run
    for process in started:
        process.terminate()
        process.stdout.close()
        process.wait()
