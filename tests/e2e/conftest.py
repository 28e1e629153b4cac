"""A clone of this repository, at an awkward path, whose Bazel server the tests share."""

import shutil
import subprocess

import pytest

from tests.support import REPOSITORY, missing


def copy_checkout(target):
    """What a clone would hold if the working tree were committed."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(command, cwd=REPOSITORY, text=True).split("\0"):
        if (REPOSITORY / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, target / name)
    return target


def commit_all(root):
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "x"]):
        subprocess.run(["git", *command], cwd=root, check=True)


@pytest.fixture
def checkout(tmp_path):
    root = copy_checkout(tmp_path / "my clone")
    commit_all(root)
    return root


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """Its framework also has the package `//scenarios`."""
    if not shutil.which("bazel"):
        missing("Bazel is not on PATH; utilities/test.sh puts it there")
    root = copy_checkout(tmp_path_factory.mktemp("e2e") / "a clone é")
    shutil.copytree(REPOSITORY / "tests/e2e/scenarios", root / "framework/scenarios")
    (root / "framework/scenarios/BUILD.in").rename(root / "framework/scenarios/BUILD")
    commit_all(root)
    yield root
    subprocess.run(
        [root / "utilities/bin/bazel", "clean", "--expunge"], cwd=root / "framework", check=True
    )
