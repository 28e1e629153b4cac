"""`any` in TensorFlow's checkout."""

import json

from tests.config.test_tensorflow import recorded, replay  # noqa: F401


@recorded("commands.json", lambda run: run["job"] == "any")
def test_recorded_runs(replay, record):  # noqa: F811
    plan = json.loads(replay(record, "plan", "any").stdout)
    [step] = (step for step in plan["steps"] if step["argv"] and step["argv"][0] == "bazel")
    startup = ["--output_user_root=C:/t"] * (record["host"] == "windows")
    expected = record["commands"][-1]
    argv = [word for word in step["argv"] if not word.startswith("--build_event_")]
    assert (argv, step["where"]) == (["bazel", *startup, *expected["argv"][1:]], expected["where"])
    assert plan.get("container", {}).get("run_args") == record["docker_run_args"]


def test_a_leading_or_extra_nightly_upload_is_swapped_too(tensorflow, tfci, write, monkeypatch):
    write("show", '#!/bin/sh\necho "layers: $TFCI."\n')
    monkeypatch.setenv("TF_ANY_SCRIPT", "show")
    monkeypatch.setenv("TF_ANY_EXTRA_ENV", "py311,nightly_upload")
    assert (
        "layers: public_cache,disk_cache,py311."
        in tfci("run", "any", "--env=nightly_upload").stdout
    )
    monkeypatch.setenv("TF_ANY_EXTRA_ENV", "no_dcoker")
    assert "$TF_ANY_EXTRA_ENV: there is no layer" in tfci("run", "any").stderr
