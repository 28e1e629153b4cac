"""What is decided before Bazel is asked, and what happens when it gives no answer."""

import json

import pytest

from tests.support.output import read_result


@pytest.fixture(autouse=True)
def workspace(repo, write, stand_in):
    write("tfci.yaml", "selection: {inert: [docs, '*.md', '!used.md'], everything: [/listed]}")
    write("envs/layer")
    write("settings/real.rc", "try-import %workspace%/settings/later.rc")
    write("WORKSPACE", 'local_repository(path = "vendored")\nx(patches = ["//p:fix.patch"])')
    write("p/BUILD")
    write("docs/linked.txt")
    (repo.root / ".bazelrc").symlink_to("settings/real.rc")
    (repo.root / "p/link").symlink_to("../docs/linked.txt")
    write(".gitignore", "asked\nstand-ins\n")
    stand_in("bazel", "touch asked; echo 'ERROR: no graph today' >&2; exit 7")
    repo.save()


@pytest.fixture
def plan(tfci):
    def ask(*arguments):
        outcome = tfci("plan", "pycpp", "--base=HEAD", *arguments)
        assert outcome.exit_code == 0, outcome.stderr
        return outcome.stdout

    return ask


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("settings/later.rc", "configures Bazel"),
        (".bazelversion", "configures Bazel"),
        ("envs/layer", "configures the job"),
        ("listed", "is under selection.everything"),
    ],
)
def test_some_files_run_everything(write, plan, tmp_path, name, reason):
    write(name, "# edited")
    shown = plan()
    assert reason in shown
    assert " //..." in shown
    assert not (tmp_path / "asked").exists()


@pytest.mark.parametrize("name", ["docs/defs.bzl", "MODULE.bazel.lock", "vendored/code.c"])
def test_a_file_that_bazel_loads_needs_no_package_and_is_never_inert(write, plan, name):
    write(name, "# edited")
    assert "the query failed" in plan()


def test_a_file_that_a_conditional_import_names_is_a_bazelrc(repo, write, plan):
    write("settings/real.rc", "try-import-if-bazel-version >=8.0.0 %workspace%/p/new.rc")
    repo.save()
    write("p/new.rc", "build --copt=-Werror")
    assert "p/new.rc configures Bazel" in plan()


def test_a_file_in_a_flag_that_may_apply_runs_everything(repo, write, plan, monkeypatch):
    write("more.rc", "build --workspace_status_command p/status.sh")
    monkeypatch.setenv("BAZELRC", "more.rc")
    repo.save()
    write("p/status.sh", "edited")
    assert "a flag names p/status.sh" in plan()


@pytest.mark.parametrize(
    "name", ["version.txt", ".github/workflows/ci.yml", "used.md", "README.py", "NEWS/feed.py"]
)
def test_a_file_that_no_target_owns_runs_everything(write, plan, name):
    write(name, "edited")
    assert f"no target owns {name}, and it is not in selection.inert" in plan()


def test_documents_and_licences_outside_every_package_are_inert_by_default(repo, write, plan):
    write("tfci.yaml")
    repo.save()
    for name in ("README.md", "docs/conf.py", "LICENSE", "q/COPYING.txt"):
        write(name, "edited")
    for name in ("README", "q/README", "AUTHORS", "CHANGELOG", "NEWS", "q/NEWS/a.md"):
        write(name, "edited")
    assert "only inert files changed" in plan()
    write("p/README.md")
    assert "the query failed" in plan()  # A target may own it.


@pytest.mark.parametrize(
    ("steps", "name", "reason"),
    [
        ("before: {overlay: p/*.lock}", "p/a.lock", "may read p/a.lock"),
        ("before: {run: cp spec.md p/x}", "spec.md", "names spec.md"),
        ("before: {run: head -1 CHANGELOG >p/x}", "CHANGELOG", "names CHANGELOG"),
        ("before: {run: cd p && ./gen.sh}", "p/schema.in", "may read p/schema.in"),
        ("before: {command: python3 -m p.make}", "p/make.py", "names p/make.py"),
        ("after: {run: $PWD/p/gen.sh}", "p/schema.in", "may read p/schema.in"),
    ],
)
def test_what_another_step_reads_runs_everything(repo, write, plan, steps, name, reason):
    write("tfci.yaml", f"pycpp:\n  {steps}")
    write("p/gen.sh", '#!/bin/sh\ncat "$(dirname "$0")/schema.in"')
    repo.save()
    write(name, "edited")
    assert f"the step 'step 1' {reason}" in plan()


@pytest.mark.parametrize(
    ("arguments", "name"),
    [("-f p/image .", "p/image"), (".", "Dockerfile"), ("-f p/Dockerfile .", "p/setup.txt")],
)
def test_what_the_image_is_built_from_runs_everything(repo, write, plan, arguments, name):
    write("p/Dockerfile", "COPY p/setup.txt /")
    repo.save()
    write(name, "edited")
    values = ("ENABLE=1", "IMAGE=image", "REBUILD_ENABLE=1", f"REBUILD_ARGS={arguments}")
    assert "the step 'docker build'" in plan(*(f"--set=TFCI_DOCKER_{each}" for each in values))


def test_a_bazelrc_that_links_elsewhere_runs_everything(plan, tmp_path):
    (tmp_path / ".bazelrc").unlink()
    (tmp_path / ".bazelrc").symlink_to("p/BUILD")
    assert ".bazelrc configures Bazel" in plan()


def test_inert_files_pass_and_start_no_bazel(write, tfci, tmp_path):
    write("docs/guide.txt")
    write("p/README.md")
    assert tfci("run", "pycpp", "--base=HEAD").exit_code == 0
    assert read_result(tmp_path)["verdict"] == "passed"
    assert (
        json.loads(tfci("affected", "--base=HEAD", "--json", "--why=//p").stdout)["mode"] == "none"
    )
    assert not (tmp_path / "asked").exists()


@pytest.mark.parametrize("name", ["p/used.md", "p/BUILD", "docs/linked.txt"])
def test_a_failed_query_runs_everything_in_every_shard(write, plan, name):
    write(name, "edited")
    shown = plan("--shard=2/3")
    assert "the query failed: no graph today" in shown.replace("ERROR: ", "")
    assert "this shard runs every target" in shown
    assert " //..." in shown


@pytest.mark.parametrize(("error", "asked"), [("Error downloading [x]: reset", 3), ("a typo", 1)])
def test_a_query_is_asked_again_after_a_fault_alone(write, plan, stand_in, tmp_path, error, asked):
    stand_in("bazel", f"echo >>asked; echo 'ERROR: {error}' >&2; exit 7")
    write("p/BUILD", "edited")
    assert "the query failed" in plan()
    assert (tmp_path / "asked").read_text() == "\n" * asked


def test_an_empty_list_in_mode_all_comes_with_a_warning(write, tfci):
    write("listed")
    outcome = tfci("affected", "--base=HEAD", "--json")
    assert json.loads(outcome.stdout)["mode"] == "all"
    assert "no target is listed" in outcome.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "d.json: cannot read the durations: No such file"),
        ('{"format": 1,\n"targets": {,}}', "d.json:2: cannot read"),
        ('{"format": 2, "targets": {}}', "$.format"),
        ('{"format": 1, "targets": {"//a": -1}}', ">= 0"),
    ],
)
def test_bad_durations_are_one_error(write, tfci, text, said):
    if text:
        write("d.json", text)
    outcome = tfci("plan", "pycpp", "--shard=1/2", "--set=TFCI_SHARD_DURATIONS=d.json")
    assert outcome.exit_code == 2
    assert said in outcome.stderr
    assert "tfci history durations -o d.json" in outcome.stderr
