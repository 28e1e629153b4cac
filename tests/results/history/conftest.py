import pytest

from tests.results.history.harness import Repository


@pytest.fixture
def repo(tmp_path):
    return Repository.create(tmp_path)
