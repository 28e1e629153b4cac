import pytest

from tests.github.actions_runner import Job


@pytest.fixture
def actions(tmp_path, tmp_path_factory, monkeypatch):
    return Job(tmp_path, tmp_path_factory.mktemp("runner"), monkeypatch)
