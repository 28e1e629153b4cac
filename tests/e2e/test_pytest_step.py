"""The `pytest` step with the real pytest: its cases, shards, quarantine, repro and bisect."""

import json
import os
import shlex
import sys

import pytest

from tests.support.git import commit_all, git
from tests.support.output import read_result
from tests.support.prerequisites import require_toolchain
from tests.support.pytest_step import failures, outcomes, start_repository, use_this_pytest

ODD = ["a*b", "aXb", "x::y", "p/../q.py", "[it's] $HOME é", ""]
ODD_TESTS = f"""
    import pytest
    @pytest.mark.parametrize("text", {ODD!r})
    def test_odd(text): assert text == "aXb" and not open("broken").read()
    def test_good(): pass
"""


@pytest.fixture(autouse=True)
def out(tmp_path, monkeypatch):
    use_this_pytest(monkeypatch, tmp_path)
    return tmp_path / "build_output"


@pytest.fixture
def run(tfci, job):
    def run_step(arguments="", *options, step=None, **config):
        job({"pytest": arguments, **(step or {})}, **config)
        return tfci("run", "j", *options)

    return run_step


def entry(test):
    return {"test": test, "reason": "Racy.", "expires": "2999-01-01"}


@pytest.mark.parametrize("workers", ["", "-n 2"])
def test_each_test_is_one_case_with_its_outcome(run, write, out, workers):
    write(
        "lib.py", 'def double(x):\n    """\n    >>> double(2)\n    5\n    """\n    return 2 * x\n'
    )
    write("test_skipped.py", "import pytest\npytest.importorskip('nosuchdep')\n")
    write(
        "test_a.py",
        """
        import os, unittest, pytest
        @pytest.fixture
        def early(): raise KeyError("setup")
        @pytest.fixture
        def late():
            yield
            raise KeyError("teardown")
        def test_pass(): pass
        def test_fail():
            print("some \\x1b[31moutput\\x00")
            assert 1 == 2, "<b>" + ("" if os.getenv("PYTEST_XDIST_WORKER") else "\\udc80")
        def test_setup(early): pass
        def test_teardown(late): pass
        @pytest.mark.xfail
        def test_xfail(): assert 0
        @pytest.mark.xfail(strict=True)
        def test_xpass(): pass
        @pytest.mark.flaky(reruns=1)
        def test_flaky():
            if not os.path.exists("build_output/tried"):
                open("build_output/tried", "w").close()
                assert 0, "first attempt"
        @pytest.mark.flaky(reruns=1)
        def test_never(): assert 0
        class TestSub(unittest.TestCase):
            def test_fails(self):
                for number in range(3):
                    with self.subTest(number=number): self.assertNotEqual(number, 1)
        def test_skips(subtests):
            with subtests.test("one"): pytest.skip("only this")
        """,
    )
    assert run(f"--doctest-modules {workers}").exit_code == 1
    assert outcomes(out) == {
        "lib.lib.double": "failure",
        "test_skipped": "skipped",
        "test_a.test_pass": "passed",
        "test_a.test_fail": "failure",
        "test_a.test_setup": "error",
        "test_a.test_teardown": "error",
        "test_a.test_xfail": "skipped",
        "test_a.test_xpass": "failure",
        "test_a.test_flaky": "flakyFailure",
        "test_a.test_never": "failure",
        "test_a.TestSub.test_fails": "failure",
        "test_a.test_skips": "passed",
    }
    found = {name: each["case"] for name, each in failures(out).items()}
    assert found["test_fail"]["message"].startswith("AssertionError: <b>")
    assert "test_a.py:11: AssertionError" in found["test_fail"]["detail"]
    assert "test_a.py:16: in test_a.py::test_xpass" in found["test_xpass"]["detail"]
    assert "number=1" in found["test_fails"]["detail"].replace("'", "")  # xdist quotes it.
    assert "first attempt" in (out / "junit.xml").read_text()


@pytest.mark.parametrize(
    ("ending", "arguments", "later", "words"),
    [
        ("pytest.exit('enough', returncode=0)", "", "error", "pytest.exit() was called: enough"),
        ("os._exit(0)", "", "error", "pytest exited with code 0"),
        ("os.abort()", "", "error", "killed by SIGABRT"),
        ("os.kill(os.getpid(), 9)", "-n 1", "passed", "crashed while running"),
        ("pytest.exit('enough', returncode=0)", "-n 1", "error", ""),
        ("raise KeyError('late')", "-x", "skipped", "late"),
    ],
)
def test_an_early_end_is_red_and_named(run, write, out, ending, arguments, later, words):
    write(
        "test_a.py",
        f"""
        import os, pytest, resource
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        @pytest.fixture
        def ends():
            yield
            {ending}
        def test_first(): pass
        def test_ends(ends): pass
        def test_later(): pass
        """,
    )
    assert run(arguments).exit_code not in (0, 2, 75)
    found = outcomes(out)
    tests = [found[f"test_a.test_{name}"] for name in ("first", "ends", "later")]
    assert tests == ["passed", "error", later]
    assert words in failures(out)["test_ends"]["case"]["message"]


@pytest.mark.parametrize(
    ("file", "text", "name", "words"),
    [
        ("test_b.py", "import nosuchdep", "test_b", "No module named 'nosuchdep'"),
        ("test_b.py", "import os; os._exit(0)", "test_b", "was being collected"),
        ("conftest.py", "import nosuchdep", "step 1", "No module named 'nosuchdep'"),
        ("conftest.py", "import os; os._exit(0)", "step 1", "did not come to the end"),
        ("conftest.py", "def pytest_runtestloop(): return True", "test_a", "never ran"),
        ("pytest.ini", "[pytest]\npython_files = none", "step 1", "collected no test"),
    ],
)
def test_a_failure_outside_the_tests_has_a_case(run, write, out, file, text, name, words):
    write("test_a.py", "def test_a(): pass")
    write(file, text)
    assert run().exit_code not in (0, 2, 75)
    [case] = (each["case"] for each in failures(out).values())
    assert case["name"] == name
    assert words in case["message"] + case["detail"]


def test_a_crash_in_a_teardown_fails_that_test_and_not_the_one_before(run, write, out):
    crash = "def test_crash(request): request.addfinalizer(lambda: os._exit(0))"
    write("test_a.py", f"import os\ndef test_before(): pass\n{crash}\n")
    assert run().exit_code == 1
    assert outcomes(out) == {"test_a.test_before": "passed", "test_a.test_crash": "error"}


def test_an_exit_in_a_teardown_fails_a_run_step_too(tfci, job, write, out):
    write(
        "test_a.py",
        """
        import pytest
        def test_ends(request): request.addfinalizer(lambda: pytest.exit("enough", returncode=0))
        def test_later(): pass
        """,
    )
    job({"run": "python -m pytest --junitxml=unit.xml", "junit": "unit.xml"})
    assert tfci("run", "j").exit_code == 1
    assert outcomes(out) == {"test_a.test_ends": "passed", "test_a.test_later": "error"}


def test_a_junit_key_does_not_count_the_cases_twice(run, write, out):
    write("test_a.py", "def test_a(): pass")
    assert run("-W error --junitxml=unit.xml", step={"junit": "unit.xml"}).exit_code == 0
    assert outcomes(out) == {"test_a.test_a": "passed"}


def test_repro_gives_an_entry_the_variables_of_its_stage(tfci, job, write, out):
    write("envs/ci_default", "TFCI_X64=0\n")
    write("test_a.py", "import os\ndef test_a(): assert os.environ['TFCI_X64'] == '0'")
    job({"pytest": ""}, pipelines={"p": {"stages": {"j": {"matrix": [["TFCI_X64=1"]]}}}})
    assert tfci("run", "p").exit_code == 1
    outcome = tfci("repro", out)
    assert (outcome.exit_code, "still fails" in outcome.output) == (1, True)


@pytest.mark.parametrize("method", ["signal", "thread"])
def test_pytest_7_with_absltest_and_a_timeout(run, write, out, monkeypatch, method):
    monkeypatch.setenv("PATH", str(require_toolchain("pytest7")), prepend=os.pathsep)
    write(
        "test_a.py",
        """
        import pytest, time
        from absl.testing import parameterized
        class SumTest(parameterized.TestCase):
            @parameterized.named_parameters(("_one", 1), ("_two: a.b", 2))
            def test_is_one(self, number): self.assertEqual(number, 1)
        @pytest.mark.timeout(0.2, func_only=True)
        def test_hangs(): time.sleep(600)
        """,
    )
    entries = [entry("test_a.py::SumTest::test_is_one_two: a.b"), entry("test_a.py::test_hangs")]
    assert run(f"--timeout-method={method}", quarantine=entries).exit_code == 1
    assert outcomes(out)["test_a.SumTest.test_is_one_one"] == "passed"
    forgiven = {name: bool(each["quarantine"]) for name, each in failures(out).items()}
    assert forgiven == {"test_is_one_two: a.b": True, "test_hangs": False}


def test_a_missing_report_shows_the_end_of_the_log(tfci, job, out):
    job({"run": "echo the cause; exit 4", "junit": "$TFCI_OUTPUT_DIR/unit.xml"})
    assert tfci("run", "j").exit_code == 4
    assert "the cause" in failures(out)["report"]["case"]["detail"]


def test_a_python_without_pytest_is_a_usage_error(run, stand_in, write):
    write("test_a.py", "def test_a(): pass")
    stand_in("python3", f'exec {shlex.quote(sys.executable)} "$@"')
    write("pytest.py", "raise SystemExit('python: No module named pytest')")
    outcome = run()
    assert (outcome.exit_code, "pytest is not installed" in outcome.output) == (2, True)


def test_packages_with_their_own_settings_keep_their_paths(run, write, out):
    for package in "abc":
        write(f"{package}/pytest.ini")
        write(f"{package}/test_{package}.py", f"def test_it(): assert '{package}' != 'b'")
    assert run("a b c", quarantine=[entry("b/test_b.py::test_it")]).exit_code == 0
    assert list(outcomes(out)) == [f"{each}.test_{each}.test_it" for each in "abc"]


def test_shards_are_disjoint_and_complete_and_use_recorded_times(run, tfci, write, out):
    write("test_none.py", "import pytest\npytest.importorskip('nosuchdep')\n")
    write(
        "test_a.py",
        """
        import pytest, time
        @pytest.mark.parametrize("n", range(6))
        def test_n(n): time.sleep(0.003 if n else 0.5)
        """,
    )
    run()
    whole = sorted(outcomes(out))
    assert tfci("history", "durations", "-o", "times.json").exit_code == 0
    for options, sizes in ([], [4, 3]), (["--set", "TFCI_SHARD_DURATIONS=times.json"], [2, 5]):
        shards, splits = [], set()
        for shard in ("1/2", "2/2"):
            assert run("", "--shard", shard, *options).exit_code == 0
            shards.append(list(outcomes(out)))
            splits.add(read_result(out.parent)["identity"]["split"])
        assert (sorted(shards[0] + shards[1]), list(map(len, shards))) == (whole, sizes)
        assert len(splits) == 1
    assert (run("", "--shard", "9/9").exit_code, outcomes(out)) == (0, {})
    assert run("-k nothing", "--shard", "9/9").exit_code == 5


def test_another_shard_does_not_hide_a_failure_in_the_history(run, tfci, write):
    write("test_a.py", "def test_a(): pass\ndef test_b(): assert 0\n")
    assert [run("", "--shard", shard).exit_code for shard in ("2/2", "1/2")] == [1, 0]
    assert "test_b" in tfci("history", "failing").output


def test_a_node_id_works_with_any_parameter_text(run, tfci, write, out):
    write("tests/test_a.py", ODD_TESTS)
    write("broken", "yes")
    assert run().exit_code == 1
    commands = [shlex.split(each["reproduce"]) for each in failures(out).values()]
    ids = [command[-1] for command in commands]
    assert len(ids) == len(ODD)
    for node_id in ids:
        record = json.loads(tfci("history", "test", node_id, "--json").stdout)
        assert record["name"] == node_id.partition("::")[2]

    assert tfci(*commands[0][1:], *(f"--test={each}" for each in ids[2:])).exit_code == 1
    assert len(outcomes(out)) == len(ODD) - 1
    assert read_result(out.parent)["partial"]
    assert tfci("run", "j", "--test", "tests/test_a.py::test_nosuch").exit_code == 1

    # The `*` of the first is text, so it does not cover the second.
    assert run(quarantine=[entry(each) for each in (ids[0], *ids[2:])]).exit_code == 1
    assert [name for name, f in failures(out).items() if not f["quarantine"]] == ["test_odd[aXb]"]
    assert run("-x -n 1", quarantine=list(map(entry, ids))).exit_code == 0


def test_a_quarantine_does_not_hide_the_coverage_threshold(run, write):
    write("test_a.py", "def test_bad(): assert 0\ndef unused():\n    pass\n")
    quarantine = [entry("test_a.py::test_bad")]
    assert run("--cov=. --cov-fail-under=50", quarantine=quarantine).exit_code == 0
    assert run("--cov=. --cov-fail-under=100", quarantine=quarantine).exit_code == 1


def test_repro_reruns_only_what_failed(run, tfci, write, out):
    write("tests/test_a.py", ODD_TESTS)
    write("tests/test_b.py", "def test_odd(): pass")
    write("broken")
    assert run().exit_code == 1
    failed = [name for name, outcome in outcomes(out).items() if outcome == "failure"]
    write("tests/test_b.py", "raise SystemExit('not to be collected')")
    outcome = tfci("repro", out)
    assert (outcome.exit_code, list(outcomes(out / "repro"))) == (1, failed)


def test_bisect_takes_a_node_id(run, tfci, write, tmp_path):
    write("tests/test_a.py", ODD_TESTS)
    write("broken")
    run()
    start_repository(tmp_path)
    run()  # The history gives the good commit, although other tests fail there.
    write("broken", "yes")
    commit_all(tmp_path)
    culprit = git(tmp_path, "rev-parse", "HEAD").strip()
    outcome = tfci("bisect", "tests/test_a.py::test_odd[aXb]")
    assert f"The first bad commit is {culprit}" in outcome.output


def test_recording_does_not_look_like_a_memory_leak(run, write, out):
    write(
        "test_a.py",
        """
        import tracemalloc
        def nothing(): pass
        def test_leak():
            nothing()
            tracemalloc.start()
            for _ in range(10_000): nothing()
            retained, _ = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            assert retained < 4096
        """,
    )
    start_repository(out.parent)
    assert run().exit_code == 0


@pytest.mark.parametrize(
    "skipped", ["@pytest.mark.skip\ndef {}(): pass", "def {}(): pytest.skip()"]
)
def test_a_shard_of_skipped_tests_passes_unless_all_are(tfci, job, write, skipped):
    skipped = f"import pytest\n{skipped.format('test_a')}\n"
    job({"pytest": ""})
    for other, exit_code in (("def test_b(): pass", 0), ("def test_b(): pytest.skip()", 1)):
        write("test_a.py", skipped + other)
        assert tfci("run", "j", "--shard", "1/2").exit_code == exit_code


def test_each_parameter_that_never_ran_has_the_place_of_its_own_function(run, write, out):
    method = "    @pytest.mark.parametrize('n', [1, 2])\n    def test_it(self, n): os._exit(1)\n"
    write("test_a.py", f"import os, pytest\nclass TestA:\n{method}class TestB:\n{method}")
    run()
    report = "".join(path.read_text() for path in out.rglob("*.xml"))
    assert "test_a.py:3: in test_a.py::TestA::test_it[2]" in report
    assert "test_a.py:6: in test_a.py::TestB::test_it[2]" in report
