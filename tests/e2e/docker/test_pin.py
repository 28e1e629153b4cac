import json

import pytest

OLD = "sha256:" + "0" * 64


@pytest.fixture
def files(registry, write):
    """Each file's text, with a place for the digest of each tag."""
    name = f"{registry.address}/ml/build"
    texts = {
        "envs/linux": f'\ufeffTFCI_DOCKER_IMAGE="{name}:a@{{a}}" # é\r\n',
        "my images/Dockerfile": f"FROM {name}:a@{{a}} AS a\nFROM {name}:2.9@{{b}}",
        "configs.bzl": f'MAP = [\n    "build-r2.9": "docker://{name}@{{b}}",\n]\n',
    }
    pins = [
        {"files": ["envs/*", "**/Dockerfile"]},
        {"files": "*.bzl", "tags": {r'"build-r(.*?)"': r"\1"}},
    ]
    write("tfci.yaml", json.dumps({"docker": {"pins": pins}}))
    paths = {write(path, text.format(a=OLD, b=OLD).encode()): text for path, text in texts.items()}
    return lambda a, b: all(p.read_bytes() == t.format(a=a, b=b).encode() for p, t in paths.items())


def test_pin_changes_the_digests_and_nothing_else(tfci, registry, files, tmp_path):
    a, b = registry.publish("a"), registry.publish("2.9")
    (tmp_path / "envs/linux").chmod(0o755)
    checked = tfci("docker", "pin", "--check")
    assert (checked.exit_code, "configs.bzl:2: " in checked.stdout, files(OLD, OLD)) == (
        1,
        True,
        True,
    )
    assert (tfci("docker", "pin").exit_code, files(a, b)) == (0, True)
    assert (tmp_path / "envs/linux").stat().st_mode & 0o777 == 0o755
    assert tfci("docker", "pin", "--check").exit_code == 0


@pytest.mark.parametrize(("faults", "exit_code"), [({}, 2), ({"manifest": 503}, 75)])
def test_one_failed_look_up_changes_nothing(tfci, registry, files, faults, exit_code):
    registry.publish("a")
    registry.faults = faults
    done = tfci("docker", "pin")
    assert (done.exit_code, "no file was changed" in done.stderr) == (exit_code, True)
    assert files(OLD, OLD)
