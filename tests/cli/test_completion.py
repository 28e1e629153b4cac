import click
import pytest

from tfci.cli import completion
from tfci.cli import tfci as root


@pytest.fixture(autouse=True)
def project(write):
    write(
        "tfci.yaml",
        "{jobs: {presto: {}}, pipelines: {presubmit: {stages: {pycpp: {shards: 2}}}}}",
    )
    write("envs/ci_default", "TFCI_MINE=\ntouch evaluated")
    for layer in ("py311", "py312", "linux"):
        write(f"envs/{layer}")


@pytest.mark.parametrize(
    ("line", "last", "replies"),
    [
        ("env sh", "sh", ["show "]),
        ("env show --env py", "py", ["py311 ", "py312 "]),
        ("env show --env=py311,p", "py311,p", ["py311,py312 "]),
        ("env diff py311 l", "l", ["linux "]),
        ("env explain TFCI_MI", "TFCI_MI", ["TFCI_MINE "]),
        ("env show --set TFCI_MI", "TFCI_MI", ["TFCI_MINE="]),
        ("env show --set TFCI_DOCKER_ENABLE=", "", ["0 ", "1 "]),
        ("env show --set TFCI_MINE='a b' --env l", "l", ["linux "]),
        ("bisect pres", "pres", ["presto "]),
        ("junit summary ", "", []),
    ],
)
def test_replies(tfci, tmp_path, line, last, replies):
    done = tfci("completion", "bash", "--typed", f"tfci {line}", last)
    assert (done.stdout.splitlines(), done.stderr) == (replies, "")
    assert not (tmp_path / "evaluated").exists()


def test_jobs_pipelines_and_entries_of_the_project_that_c_names(tmp_path):
    context = click.Context(root)
    context.params = {"directory": tmp_path, "job": "presubmit"}
    assert completion.jobs(context, None, "p") == ["presto", "presubmit", "pycpp"]
    assert completion.pipelines(context, None, "") == ["presubmit"]
    assert completion.entries(context, None, "") == ["pycpp-1of2", "pycpp-2of2"]


def test_a_broken_project_completes_nothing(tfci, write):
    write("tfci.yaml", "jobs: [")
    done = tfci("completion", "bash", "--typed", "tfci env show --env ", "")
    assert (done.exit_code, done.stdout, done.stderr) == (0, "", "")
