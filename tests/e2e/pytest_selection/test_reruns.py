"""What is reported when a `pytest` step runs some of its tests, or runs them again."""

import json
import xml.etree.ElementTree as ET

import pytest

from tests.support.git import commit_all
from tests.support.pytest_selection import edit
from tests.support.pytest_step import outcomes

FILES = {
    "shared.py": "SEEN = {}\ndef put(key): SEEN[key] = 1\ndef get(key): return SEEN.get(key)",
    "core.py": "import shared\ndef f(): return 1",
    "test_a.py": "import shared\ndef test_1(): shared.put('a')\ndef test_2(): shared.put('a')",
    "test_b.py": """
        import core, shared
        def test_1(): shared.get('a')
        def test_2(): assert core.f()
        def test_3():
            pass
        def test_4():
            assert True
        """,
}
AFTER_OTHERS = ("test_b.py", "pass", "assert not shared.get('a')")
BROKEN = ("core.py", "1", "0")
NEEDS_OTHERS = ("core.py", "1", "shared.get('a')")


def test_repro_does_not_call_a_test_fixed_that_fails_only_after_others(record, tfci, tmp_path, out):
    record(files=FILES)
    edit(tmp_path / AFTER_OTHERS[0], *AFTER_OTHERS[1:])
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1
    outcome = tfci("repro", out)
    assert outcome.exit_code == 2
    assert "passes alone: pytest test_b.test_3" in outcome.output and "--whole" in outcome.output
    assert "still fails: pytest test_b.test_3" in tfci("repro", out, "--whole").output
    edit(tmp_path / "core.py")
    outcome = tfci("repro", out)
    assert (outcome.exit_code, "passes alone" in outcome.output) == (0, True)


@pytest.mark.parametrize(
    ("change", "failed"), [(BROKEN, ["test_2"]), (NEEDS_OTHERS, []), (AFTER_OTHERS, ["test_3"])]
)
def test_pytests_own_reports_are_whole_and_have_the_result(record, tfci, tmp_path, change, failed):
    record("--cov=. --cov-report=json:generated/c.json --junitxml=generated/j.xml", FILES)
    edit(tmp_path / change[0], *change[1:])
    outcome = tfci("run", "j", "--base", "HEAD")
    assert (outcome.exit_code, "Confirming" in outcome.output) == (len(failed), True)
    cases = ET.parse(tmp_path / "generated/j.xml").findall(".//testcase[@classname='test_b']")
    assert len(cases) == 4
    assert [case.get("name") for case in cases if len(case)] == failed
    covered = json.loads((tmp_path / "generated/c.json").read_text())["files"]
    assert not covered["test_b.py"]["missing_lines"]


def test_a_confirmed_failure_under_xdist_is_no_interrupt(record, tfci, tmp_path):
    record("-n2 -p no:junitxml", FILES)
    edit(tmp_path / BROKEN[0], *BROKEN[1:])
    output = tfci("run", "j", "--base", "HEAD").output
    assert "Confirming" in output and "exited with code 1" in output


def test_no_count_of_selected_tests_remains_once_all_have_run(record, tfci, tmp_path):
    record(files=FILES)
    edit(tmp_path / "core.py", "def f", "shared.put('z')\ndef f")
    output = tfci("run", "j", "--base", "HEAD").output
    assert "every test runs after all" in output and "can affect 4 of" not in output


@pytest.mark.parametrize("sharded", [False, True])
def test_one_shard_does_not_displace_a_complete_record(record, tfci, tmp_path, out, sharded):
    def run_shards(*numbers):
        for number in numbers:
            assert tfci("run", "j", "--shard", f"{number}/2").exit_code == 0

    def selected():
        assert tfci("run", "j", "--base", "HEAD").exit_code == 0
        return {name.partition(".")[0] for name in outcomes(out)}

    files = {f"test_{n}.py": f"import {n}\ndef test_1(): pass\ndef test_2(): pass" for n in "abc"}
    record(files=files | {f"{n}.py": "1" for n in "abc"})
    if sharded:  # These replace the first record, in which `a.py` differs.
        edit(tmp_path / "a.py")
        commit_all(tmp_path)
        run_shards(1, 2)
    edit(tmp_path / "b.py")
    run_shards(1)
    assert selected() == {"test_b"}


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("LIMIT", "test_imported"),
        ("DEPTH", "test_derived"),
        ("SIZE", "test_attribute"),
    ],
)
def test_the_users_of_another_modules_constant_run_first(record, tfci, tmp_path, out, name, first):
    files = {
        "limits.py": "LIMIT = 1\nDEPTH = 1\nclass Box:\n    SIZE = 1",
        "derived.py": "from limits import DEPTH as D\nTWICE = 2 * D",
        "core.py": """
            import derived
            from limits import LIMIT, Box
            def limit(): return LIMIT
            def twice(): return derived.TWICE
            def other(SIZE=0): return SIZE
            """,
        "test_a.py": "import core\n"
        + "".join(f"def test_{n}(): core.other()\n" for n in range(12)),
        "test_b.py": """
            import core
            def test_other(): core.other()
            def test_imported(): core.limit()
            def test_derived(): core.twice()
            def test_attribute(): core.Box.SIZE
            """,
    }
    record(files=files)
    edit(tmp_path / "limits.py", f"{name} = 1", f"{name} = 2")
    output = tfci("run", "j", "--base", "HEAD").output
    assert next(iter(outcomes(out))) == f"test_b.{first}", output


def test_confirming_without_coverage_does_not_excuse_a_threshold(record, tfci, tmp_path):
    entry = {"test": "test_b.py::test_2", "reason": "Known.", "expires": "2999-01-01"}
    record("--cov=core --cov-fail-under=100", FILES, quarantine=[entry])
    edit(tmp_path / "core.py", "return 1", "return 0\ndef unused():\n    return 1")
    outcome = tfci("run", "j", "--base", "HEAD")
    assert (outcome.exit_code, "Confirming" in outcome.output) == (1, True)


def test_a_base_or_a_shard_is_not_called_another_setting(record, tfci, tmp_path):
    record(files=FILES)
    edit(tmp_path / BROKEN[0], *BROKEN[1:])
    scope = ("--base", "HEAD", "--shard", "2/2")
    for options, other in ((scope, False), ((*scope, "--set", "TFCI_DOCKER_ARGS=--init"), True)):
        output = tfci("run", "j", *options).output
        assert "new: it passed on main" in output
        assert ("with other settings" in output) == other
