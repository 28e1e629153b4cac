"""Fixtures that record a project, and ask what a change affects."""

import json
import textwrap

import pytest

from tests.support.pytest_selection import FILES
from tests.support.pytest_step import start_repository, use_this_pytest


@pytest.fixture
def out(tmp_path):
    return tmp_path / "build_output"


@pytest.fixture
def record(tfci, job, write, tmp_path, monkeypatch):
    """Commits a project, and runs all its tests once."""
    use_this_pytest(monkeypatch, tmp_path)

    def run_all(arguments="", files=FILES, exit_code=0, **config):
        for name, text in files.items():
            write(name, textwrap.dedent(text))
        write(".gitignore", "build_output/\ngenerated/\nsite/\n.coverage\n")
        job({"pytest": arguments}, **config)
        start_repository(tmp_path)
        outcome = tfci("run", "j")
        assert outcome.exit_code == exit_code, outcome.output

    return run_all


@pytest.fixture
def affected(tfci):
    def ask(*options):
        outcome = tfci("affected", "--base", "HEAD", "--json", *options)
        assert outcome.exit_code == 0, outcome.output
        return json.loads(outcome.stdout)

    return ask
