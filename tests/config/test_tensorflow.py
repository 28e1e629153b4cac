"""The preset against what TensorFlow's own scripts were recorded to do."""

import json

import pytest

from tests.support import REPOSITORY, result_of

HEAD = "0123456789abcdef0123456789abcdef01234567"


def recorded(name, keep=lambda record: True):
    path = REPOSITORY.parent / "shared/tensorflow-ci/expected" / name
    records = filter(keep, json.loads(path.read_text())) if path.exists() else [{"TFCI": "absent"}]
    return pytest.mark.parametrize("record", list(records), ids=lambda record: record["TFCI"])


@pytest.fixture
def replay(tensorflow, tfci, stand_in, monkeypatch):
    """Calls tfci as the record's caller did, and puts the record's placeholders in its output."""
    stand_in("git", f"echo {HEAD}")
    monkeypatch.setenv("HOME", "/home/someone")

    def call(record, *command):
        for name, value in {"TFCI": record["TFCI"], **record["caller_env"]}.items():
            monkeypatch.setenv(name, value)
        done = tfci(*command, "--json", "--host", record["host"])
        done.stdout = done.stdout.replace(str(tensorflow), "{root}").replace(
            "/home/someone", "{home}"
        )
        return done

    return call


@recorded("settings.json")
def test_settings(replay, record):
    done = replay(record, "env", "show")
    if record["vars"] is None or record["TFCI"] == "py311,rbe":
        assert done.exit_code == 2
    else:
        values = json.loads(done.stdout)
        assert {name: values.get(name) for name in record["vars"]} == record["vars"]


@recorded("commands.json", lambda run: run["job"] == "pycpp" and run["host"] == "linux")
def test_pycpp_commands(replay, record):
    done = replay(record, "plan", "pycpp")
    commands = [
        {"argv": [a for a in s["argv"] if not a.startswith("--build_event_")], "where": s["where"]}
        for s in json.loads(done.stdout)["steps"]
        if s["argv"]
    ]
    assert commands == record["commands"]
    assert "warning" not in done.stderr


@recorded("commands.json", lambda run: run["host"] == "linux" and run["job"] != "any")
def test_container_options(replay, record):
    container = json.loads(replay(record, "plan", "pycpp").stdout).get("container", {})
    assert container.get("run_args") == record["docker_run_args"]
    assert container.get("user", "root") == "root"


def test_lint_only_warns_of_what_tensorflow_ships(tensorflow, tfci):
    done = tfci("env", "lint", "--env", "py311,linux_x86_tpu")
    assert done.exit_code == 0
    assert "warning: ci/official/envs/linux_x86_tpu:3: --config linux_tpu_pycpp_test" in done.stderr
    assert "TFCI_OUTPUT_WIN_DOCKER_DIR has no explicit default" in done.stderr


@pytest.mark.parametrize(
    "layers",
    ["linux_x86,py311", "py311,no_docker,linux_x86", "py311,linux_x86,rbe,disk_cache", "linux_x86"],
)
def test_lists_that_the_scripts_ran_wrongly_are_noticed(tensorflow, tfci, layers):
    assert "warning: " in tfci("env", "show", "--env", layers).stderr


def test_extends_lays_a_projects_keys_over_the_preset(tensorflow, tfci, write):
    write("tfci.yaml", "extends: tensorflow\nenvs: {layers: [py312, linux_x86]}")
    assert "--config=linux_cpu_pycpp_test" in tfci("plan", "pycpp").stdout
    write("tfci.yaml")
    assert "no layer py312" in tfci("plan", "pycpp", "--env", "py312").stderr


def test_variables_of_later_revisions_count_once_declared(tensorflow, tfci):
    with (tensorflow / "ci/official/envs/ci_default").open("a") as defaults:
        defaults.write("TFCI_BAZEL_HERMETIC_CUDA_UMD_ENABLE=\nTFCI_GITHUB_ACTIONS=\n")
    plan = ["plan", "pycpp", "--env", "py311,linux_x86"]
    assert "cuda" not in tfci(*plan).stdout
    with_umd = tfci(*plan, "--set", "TFCI_BAZEL_HERMETIC_CUDA_UMD_ENABLE=1").stdout
    assert "--config=hermetic_cuda_umd --@local_config_cuda" in with_umd
    assert "container" not in tfci(*plan, "--set", "TFCI_GITHUB_ACTIONS=true").stdout


def test_numpy1_locks_last_as_long_as_the_job(tensorflow, tfci, write, stand_in):
    for name in ("old.txt", "new.txt"):
        write(f"ci/official/requirements_updater/numpy1_requirements/{name}", "numpy 1\n")
    write("old.txt", "numpy 2\n")
    stand_in("bazel", "cat old.txt new.txt; exit 3")
    done = tfci("run", "pycpp", "--env", "py39,linux_x86,numpy1,no_docker")
    assert (done.exit_code, "numpy 1\nnumpy 1\n" in done.stdout) == (3, True)
    assert (tensorflow / "old.txt").read_text() == "numpy 2\n"
    assert not (tensorflow / "new.txt").exists()
    assert result_of(tensorflow)["steps"][-1]["exit_code"] == 3, "the profile is still analysed"
