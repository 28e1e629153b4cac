"""The preset's release jobs against what TensorFlow's own scripts were recorded to do."""

import json

from tests.config.test_tensorflow import recorded, replay  # noqa: F401

JOBS = ("wheel", "libtensorflow", "installer_wheel")
OURS = ("bazel", "python", "python3", "nvidia-smi")


@recorded("commands.json", lambda run: run["job"] in JOBS)
def test_commands_and_staging(replay, record):  # noqa: F811
    done = replay(record, "plan", record["job"])
    steps = json.loads(done.stdout)["steps"]
    commands = [
        {"argv": [a for a in s["argv"] if not a.startswith("--build_event_")], "where": s["where"]}
        for s in steps
        if s["argv"] and s["argv"][0] in OURS
    ]
    wanted = [c for c in record["commands"] if c["argv"][0] in OURS]
    assert commands == [c for c in wanted if c["argv"][1:] != ["--version"]]  # macOS's set-up.

    copies = [c["argv"] for c in record["commands"] if "gsutil" in " ".join(c["argv"])]
    places = [f"stage in {argv[-1].split()[-1].strip(chr(39))}" for argv in copies]
    names = [step["name"] for step in steps]
    assert names[names.index("accept") :] == ["accept", *places], "nothing is staged untested"


def test_a_hermetic_driver_adds_its_flags_once_declared(tensorflow, tfci):
    with (tensorflow / "ci/official/envs/ci_default").open("a") as defaults:
        defaults.write("TFCI_BAZEL_HERMETIC_CUDA_UMD_ENABLE=1\n")
    plan = tfci("plan", "wheel", "--env", "py311,linux_x86_cuda").stdout
    assert "--config=hermetic_cuda_umd --verbose_failures" in plan
    assert "=true --config=hermetic_cuda_umd --repo_env=TF_PYTHON_VERSION" in plan


def test_the_release_jobs_do_not_fail_lint(tensorflow, tfci):
    done = tfci("env", "lint", "--env", "py311,linux_arm64_cross_compile")
    assert done.exit_code == 0, done.stderr
