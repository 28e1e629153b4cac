"""A pipeline publishes what its own entries staged, or refuses."""

import json
import shutil
from contextlib import nullcontext

import pytest

from tests.support.git import commit_all, git
from tests.support.releases import Site, archive, wheel
from tests.support.servers import pypiserver

CONFIG = """
installer_wheel:
  build: {run: 'cp built/*.whl "$TFCI_OUTPUT_DIR"; test ! -e built/edit || echo more >>code'}
  tags: py3-none-any
libtensorflow: {archives: {source: built/lib.zip}}
upload: {allow_ignored: /built/}
jobs: {smoke: {steps: [{run: "true"}]}}
pipelines:
  release:
    stages:
      wheel: {job: installer_wheel, layers: a}
      upload: {layers: up, needs: wheel}
  indirect:
    stages:
      wheel: {job: installer_wheel, layers: a}
      smoke: {needs: wheel}
      upload: {layers: up, needs: smoke}
  both:
    stages:
      wheel: {job: installer_wheel, layers: a}
      lib: {job: libtensorflow, layers: a, optional: true}
      upload: {layers: up, needs: [wheel, lib]}
  bare:
    stages: {upload: {layers: up}}
"""


@pytest.fixture
def site(tmp_path, tfci, write):
    site = Site(tmp_path, tfci)
    write("tfci.yaml", CONFIG)
    write("code", "committed")
    commit_all(site.root)
    return site


@pytest.mark.parametrize("pipeline", ["release", "indirect"])
def test_a_newer_version_left_in_staging_is_not_published(site, pipeline):
    site.will_build(wheel("11.0"))
    site.call("run", pipeline, "--entry=wheel")
    site.will_build(wheel("1.1"))
    site.call("run", pipeline)
    assert site.versions() == ["1.1"]
    before = site.published("1.1")
    site.call("run", pipeline)
    assert site.published("1.1") == before


def test_upload_as_one_entry_takes_only_what_this_code_and_these_settings_staged(site, write):
    def refused(reason):
        assert reason in site.call("run", "release", "--entry=upload", exit_code=1).output
        assert not site.final.exists()

    site.will_build(wheel("11.0"))
    site.call("run", "release", "--entry=wheel", "--env=b")
    refused("it ran with the layers a,b")
    site.call("run", "release", "--entry=wheel", "--set=TFCI_TAG=other")
    refused("another value of TFCI_TAG")
    write("code", "edited")
    site.call("run", "release", "--entry=wheel")
    write("code", "committed")
    refused("other uncommitted changes")

    site.will_build(wheel("1.1"))
    site.call("run", "release", "--entry=wheel")
    commit_all(site.root)
    commit = git(site.root, "rev-parse", "HEAD")
    refused("it is of the commit")
    site.call("run", "release", "--entry=wheel")
    site.call("run", "release", "--entry=upload", "--env=b", "--set=TFCI_ARTIFACT_INDEX_TIMEOUT=1")
    assert (site.versions(), site.manifest("1.1")["commit"]) == (["1.1"], commit)


def test_resume_and_after_need_the_record_of_the_run_that_passed(site):
    site.will_build(wheel("11.0"))
    site.call("run", "release", "--entry=wheel")
    leftovers = site.staging.rename(site.root / "dist/leftovers")
    site.will_build(wheel("1.1"))
    site.call("run", "release", "--entry=wheel")
    reports = shutil.copytree(site.root / "build_output", site.root / "dist/reports")
    own = site.staging.rename(site.root / "dist/own")
    leftovers.rename(site.staging)
    after = ("--entry=upload", f"--after={reports}")
    for options in (["--resume"], after):
        assert "no record of that run" in site.call("run", "release", *options, exit_code=1).output
    shutil.copytree(own, site.staging, dirs_exist_ok=True)
    site.call("run", "release", *after)
    assert site.versions() == ["1.1"]


@pytest.mark.parametrize("index_only", [False, True])
def test_resume_does_not_keep_the_upload_of_a_withdrawn_version(site, index_only):
    site.will_build(wheel("1.1"))
    with pypiserver(site.root / "dist/packages") if index_only else nullcontext() as url:
        if index_only:
            site.use_index(url)
            site.set(ARTIFACT_FINAL_GCS_ENABLE=0)
        site.call("run", "release")
        assert site.call("run", "release", "--resume").output.count("is not repeated") == 2
        site.call("release", "withdraw", "1.1", "--reason=crashes", "--yes")
        said = site.call("run", "release", "--resume", exit_code=1).output
    assert "Its earlier pass does not count: 1.1 was withdrawn" in said
    assert "(crashes), so it is not published" in said and "under a new version" in said
    assert said.count("is not repeated") == 1 and not site.published("latest")


@pytest.mark.parametrize("lost", ["dist/published", "build_output/upload/manifest.json"])
def test_resume_uploads_again_unless_it_finds_the_version_published(site, lost):
    site.will_build(wheel("1.1"))
    site.call("run", "release")
    (site.root / lost).rename(site.root / "dist/lost")
    said = site.call("run", "release", "--resume").output
    assert "Its earlier pass does not count" in said and said.count("is not repeated") == 1
    assert site.manifest("latest")["version"] == "1.1"


def test_an_optional_entry_that_failed_is_not_replaced_by_a_leftover_and_can_come_later(site):
    site.will_build(archive("x"))
    site.call("run", "both", "--entry=lib")
    site.will_build(wheel("1.1"))
    site.call("run", "both", exit_code=1)
    assert site.manifest("1.1")["missing"] == ["lib"] and "lib.zip" not in site.published("1.1")
    site.will_build(archive("x"))
    site.call("run", "both", "--entry=lib")
    site.call("run", "both", "--entry=upload")
    assert site.manifest("1.1")["missing"] == [] and "lib.zip" in site.published("latest")


def test_entries_that_differ_only_in_a_setting_are_each_needed(site, write):
    stages = """
      wheel:
        job: installer_wheel
        matrix: [[a], [TFCI_TAG=py311-none-any, TFCI_TAG=py312-none-any]]
      smoke: {needs: wheel}
      upload: {layers: up, needs: smoke, variables: {TFCI_STOP_GRACE: 5}}
      tell: {job: smoke, needs: upload}
    """
    write("tfci.yaml", f"{CONFIG.replace('py3-none-any', '$TFCI_TAG')}  axis:\n    stages:{stages}")
    commit_all(site.root)
    site.will_build(wheel("1.1"))
    site.call("run", "axis", "--entry=wheel-tag_py311-none-any")
    refused = site.call("run", "axis", "--entry=upload", exit_code=1)
    assert "has wheel-tag_py312-none-any" in refused.output and not site.versions()
    site.call("run", "axis", "--jobs=2")
    assert sum(name.endswith(".whl") for name in site.published("1.1")) == 2


def test_a_run_whose_code_changed_stages_nothing(site, write):
    site.will_build(wheel("1.1"))
    write("built/edit")
    assert (
        "the code changed while it ran" in site.call("run", "installer_wheel", exit_code=1).output
    )
    assert not site.staging.exists()


def test_what_a_pipeline_cannot_claim_is_still_published_by_upload_alone(site):
    site.stage(wheel("1.1"))
    assert "no entry of this pipeline stages" in site.call("run", "bare", exit_code=1).output
    path = next((site.staging / "records").iterdir())
    record = json.loads(path.read_text())
    del record["identity"], record["run_id"], record["staged_at"]
    path.write_text(json.dumps(record))
    assert "an earlier tfci" in site.call("run", "release", "--entry=upload", exit_code=1).output
    site.upload()
    assert site.manifest("1.1")["records"] == [record]


def test_upload_alone_prefers_this_code_and_never_mixes_two(site, write):
    write("code", "edited")
    site.stage(wheel("11.0"), wheel("1.1"), wheel("1.2"))
    write("code", "committed")
    site.stage(wheel("1.1"))
    site.upload()
    assert site.versions() == ["1.1"]
    site.stage(wheel("1.2"), layers="b")
    assert "different uncommitted changes" in site.upload(exit_code=1).output


@pytest.mark.parametrize("name", ["code", "untracked.py"])
def test_uncommitted_work_is_refused_before_the_build_and_can_still_be_staged(site, write, name):
    site.will_build(wheel("1.1"))
    write(name, "debugging")
    said = site.call("run", "release", exit_code=2).output
    assert name in said and not (site.root / "build_output/wheel").exists()
    site.call("run", "release", "--set=TFCI_ARTIFACT_FINAL_GCS_ENABLE=0")
    site.call("run", "release", "--entry=wheel")
    assert "uncommitted work" in site.call("run", "release", "--entry=upload", exit_code=1).output
    assert not site.final.exists()
    site.call("run", "release", "--set", said.split("--set ")[1].strip(".\n"))
    assert site.versions() == ["1.1"]


def test_what_the_pipelines_own_jobs_write_is_not_uncommitted_work(site, write):
    before = "[{run: 'echo x >>code', edits: code}, {run: 'touch made MODULE.bazel.lock'}]"
    write("tfci.yaml", CONFIG.replace("  tags:", f"  before: {before}\n  tags:"))
    commit_all(site.root)
    write("MODULE.bazel.lock", "as Bazel left it")
    site.will_build(wheel("1.1"), archive("x"))
    site.call("run", "both")
    assert [record["changes"] for record in site.manifest("1.1")["records"]] == ["", ""]


def test_a_commit_with_version_tags_is_published_only_as_one_of_them(site):
    site.will_build(wheel("1.1.1"))
    for tag in ("v1", "20250101", "plugin-2.0"):
        git(site.root, "tag", tag)
    site.call("run", "release")
    git(site.root, "tag", "-am", "x", "v1.1.2-rc0")
    site.will_build(wheel("1.1.2"))
    assert "is tagged v1.1.2-rc0" in site.call("run", "release", exit_code=1).output
    assert site.versions() == ["1.1.1"]
    git(site.root, "tag", "v1.1.2")
    site.call("run", "release")
    site.set(NIGHTLY_UPDATE_VERSION_ENABLE=1, NIGHTLY_DATE=20250101)
    site.will_build(wheel("1.2.dev20250101"))
    site.call("run", "release")
    assert site.versions() == ["1.1.1", "1.1.2", "1.2.dev20250101"]
