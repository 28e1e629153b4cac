import json

import pytest


@pytest.fixture(autouse=True)
def project(write):
    write("envs/ci_default", "TFCI_A=0\nTFCI_B=\n")
    write("envs/one", "# The first.\nTFCI_A=1\nTFCI_A=1\n")
    write("envs/two", "source envs/one\nTFCI_A+=2\nTFCI_B=$TFCI_A\n")
    write("tfci.yaml", "jobs:\n  unit:\n    description: Mine.\n    steps: [run: echo $TFCI_A]\n")


def test_explain_gives_every_assignment_the_winner_and_the_readers(tfci, monkeypatch):
    monkeypatch.setenv("TFCI_A", "12")
    assert tfci("env", "explain", "TFCI_A", "--env", "two").stdout.splitlines() == [
        "TFCI_A=12",
        "Assigned by:",
        "  envs/ci_default:1         0",
        "  envs/one:2                1",
        "  envs/one:3                1",
        "  envs/two:2                12",
        "  the caller's environment  12  <- wins",
        "Read by:",
        "  envs/two:3",
        "  tfci.yaml:4",
    ]


def test_explain_shows_what_set_overrode(tfci):
    done = tfci("env", "explain", "TFCI_A", "--env", "one", "--set", "TFCI_A=x", "--json")
    assert [(a["where"], a["value"]) for a in json.loads(done.stdout)["assignments"]] == [
        ("envs/ci_default:1", "0"),
        ("envs/one:2", "1"),
        ("envs/one:3", "1"),
        ("--set", "x"),
    ]


def test_explain_offers_the_nearest_name(tfci):
    done = tfci("env", "explain", "TFCI_OUTPUT")
    assert (done.exit_code, "Did you mean TFCI_OUTPUT_DIR?" in done.stderr) == (2, True)


def test_diff(tfci):
    assert tfci("env", "diff", "one", "two").stdout.splitlines() == [
        "- TFCI_A=1  # envs/one:3",
        "+ TFCI_A=12  # envs/two:2",
        "- TFCI_B=''  # envs/ci_default:2",
        "+ TFCI_B=12  # envs/two:3",
    ]
    assert json.loads(tfci("env", "diff", "", "one", "--json").stdout) == {"TFCI_A": ["0", "1"]}
    assert "the same" in tfci("env", "diff", "one", "one,one").stdout


def test_list(tfci):
    listed = json.loads(tfci("list", "--json").stdout)
    assert listed["layers"] == {"one": "The first.", "two": ""}
    assert listed["jobs"]["unit"] == "Mine."
    assert "pycpp" in tfci("list").stdout
