import pytest

from tests.release.publish.releases import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
