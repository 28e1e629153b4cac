"""`--base` with a `pytest` step: no test that a change breaks is left out."""

import os
import shutil
import sys
import textwrap

import pytest

from tests.support.git import commit_all, git
from tests.support.output import read_result
from tests.support.pytest_selection import FILES, PROCESS, WAYS, edit, stored_record
from tests.support.pytest_step import outcomes


@pytest.mark.parametrize("arguments", ["", "-n 2 --import-mode=importlib"])
def test_every_way_to_depend_on_a_file_selects_its_tests(record, tfci, tmp_path, out, arguments):
    record(arguments)
    for half in (list(WAYS)[::2], list(WAYS)[1::2]):
        for way in half:
            edit(tmp_path / WAYS[way][0])
        assert tfci("run", "j", "--base", "HEAD").exit_code == 1
        expected = {f"tests.a.test_{way}_{n}.test_it": "failure" for way in half for n in (1, 2)}
        assert outcomes(out) == {**expected, "tests.test_process.test_it": "passed"}
        for way in half:
            edit(tmp_path / WAYS[way][0], "2", "1")


def test_affected_says_what_runs_and_why(record, affected, tfci, write, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    record(selection={"everything": ["b/__init__.py"]})

    def after(name, text="# Changed.\n"):
        if text is None:
            (tmp_path / name).unlink()
        else:
            write(name, text)
        answer = affected()
        git(tmp_path, "reset", "-q", "--hard")
        git(tmp_path, "clean", "-qfd")
        return answer["targets"] if answer["mode"] == "some" else answer["reason"]

    assert after("NOTES.md") == [PROCESS]
    assert after("tools/new.py") == ["tests/test_listing.py", PROCESS]
    assert after("tests/test_new.py", "def test_new(): pass") == ["tests/test_new.py", PROCESS]
    assert after("b/core.py", None) == ["tests/b/test_core.py", PROCESS]
    assert "neither Python nor" in after("data.json")
    assert "configures the job" in after("tfci.yaml", (tmp_path / "tfci.yaml").read_text() + "\n")
    assert "imported as optional" in after("optional.py")
    assert "conftest.py can affect" in after("tests/b/conftest.py")
    assert "selection.everything" in after("b/__init__.py")
    edit(tmp_path / "a/constant.py")
    why = affected("--why", "tests/a/test_constant_2.py")["path"]
    assert why == ["a/constant.py", "a/through.py", "tests/a/test_constant_2.py"]
    assert "installed extra is not" in after("site/extra-1.dist-info/METADATA")


def test_without_a_usable_record_everything_runs(record, tfci, out, tmp_path, monkeypatch):
    record(files={"test_a.py": "def test_a(): pass"})
    assert (tfci("run", "j", "--base", "HEAD").exit_code, outcomes(out)) == (0, {})
    monkeypatch.setenv("PYTEST_ADDOPTS", "-q", prepend=" ")
    assert (tfci("run", "j", "--base", "HEAD").exit_code, len(outcomes(out))) == (0, 1)
    assert "no record" in read_result(tmp_path)["notes"][0]


def test_what_failed_or_changed_since_the_record_runs(record, tfci, write, out, tmp_path):
    files = {f"test_{n}.py": f"import m{n}\ndef test_it(): assert m{n}.OK" for n in "abc"}
    files |= {"ma.py": "OK = 0", "mb.py": "OK = 1", "mc.py": "OK = 1", "new.py": "OK = 1"}
    record(files=files, exit_code=1)
    write("mb.py", "from new import OK")  # The record does not know this import.
    commit_all(tmp_path)
    write("new.py", "OK = 0")
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1
    assert outcomes(out) == {"test_a.test_it": "failure", "test_b.test_it": "failure"}


def test_plugins_and_hooks_for_the_whole_session_reach_every_test(record, affected, tmp_path):
    files = {
        "plug.py": "VALUE = 1",
        "hooked.py": "VALUE = 1",
        "local.py": "VALUE = 1",
        "x/conftest.py": "import hooked\ndef pytest_collection_modifyitems(items): pass",
        "y/conftest.py": "import local",
        **{f"{name}/test_{name}.py": "def test_it(): pass" for name in "xyz"},
    }
    record("-p plug", files)
    for name, count in (("plug.py", 3), ("hooked.py", 3), ("local.py", 1)):
        edit(tmp_path / name)
        assert len(affected()["targets"]) == count
        edit(tmp_path / name, "2", "1")


def test_what_an_installed_package_loads_reaches_its_users(record, affected, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site/site-packages"))
    web = """
        import functools, importlib, pathlib
        @functools.lru_cache
        def load(): return importlib.import_module("urls"), pathlib.Path("page.md").read_text()
        """
    files = {
        "site/site-packages/web.py": web,
        "site/site-packages/plug.py": "def pytest_configure(): __import__('settings')",
        **dict.fromkeys(["urls.py", "settings.py", "page.md"], "1"),
        **{f"test_{name}.py": "import web\ndef test_it(): web.load()" for name in "ab"},
        "test_other.py": "def test_it(): pass",
    }
    record("-p plug", files)
    for name, count in (("urls.py", 2), ("page.md", 2), ("settings.py", 3)):
        edit(tmp_path / name)
        assert len(affected()["targets"]) == count, name
        edit(tmp_path / name, "2", "1")


def test_a_variable_that_the_code_reads_is_a_dependency(record, affected, monkeypatch):
    files = {
        "backend.py": "import os\nload = lambda: __import__(os.getenv('BACKEND', 'json'))",
        "test_a.py": "import backend\ndef test_it(): backend.load()",
        "test_b.py": "import os\ndef test_it(): os.environ['API_TOKEN'], os.environ.copy()",
        "test_c.py": "import os\ndef test_it(): os.getenv('_TFCI_STEP')",
    }
    monkeypatch.setenv("API_TOKEN", "fG3kP9xQ2mZ7vB5nR8tW")
    record(files=files, selection={"ignore_variables": ["BACK*"]})
    monkeypatch.setenv("API_TOKEN", "hJ4dL6yC1sX0wE9uK3aV")
    monkeypatch.setenv("BACKEND", "other")
    assert affected()["reasons"] == {"test_a.py": "the variable BACKEND"}


def test_any_other_variable_runs_everything(record, affected, monkeypatch, tmp_path):
    monkeypatch.setenv("DB_PASSWORD", "swordfish")
    record(files={"test_a.py": "def test_a(): pass"})
    assert not {"DB_PASSWORD", "PATH"} & set(stored_record(tmp_path)["variables"])
    for name in ("GITHUB_RUN_ID", "TERM", "TMUX_PANE", "SHLVL", "DB_PASSWORD"):
        monkeypatch.setenv(name, "77")
    assert affected()["mode"] == "none"
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert "the variable TZ is not" in affected()["reason"]


def test_a_test_that_is_no_longer_skipped_runs(record, tfci, out, monkeypatch):
    source = """
        import os, unittest
        class TestGpu(unittest.TestCase):
            @unittest.skipUnless(os.getenv("HAS_GPU"), "no GPU")
            def test_it(self): import kernel
        def test_other(): pass
        """
    files = {"test_a.py": source, "kernel.py": "raise ValueError"}
    record(files=files, selection={"ignore_variables": ["HAS_GPU"]})
    assert (tfci("run", "j", "--base", "HEAD").exit_code, outcomes(out)) == (0, {})
    monkeypatch.setenv("HAS_GPU", "1")
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1


def test_a_coverage_threshold_runs_everything(record, tfci, out):
    record("--cov=. --cov-fail-under=100", {"test_a.py": "def test_a(): pass"})
    assert (tfci("run", "j", "--base", "HEAD").exit_code, len(outcomes(out))) == (0, 1)


@pytest.mark.parametrize(("reorder", "first"), [(True, "test_17"), (False, "test_0")])
def test_callers_of_a_changed_function_run_first(record, tfci, tmp_path, out, reorder, first):
    files = {name: FILES[name] for name in ("b/core.py", "tests/b/test_core.py")}
    record(files=files, selection={"reorder": reorder})
    edit(tmp_path / "b/core.py", "f17(): return 1", "f17(): return 2")
    outcome = tfci("run", "j", "--base", "HEAD")
    assert outcome.exit_code == 1
    assert ("Confirming 1 failure" in outcome.output) == reorder
    assert "First failure: tests/b/test_core.py::test_17 assert 2 == 1" in outcome.output
    assert (next(iter(outcomes(out))), len(outcomes(out))) == (f"tests.b.test_core.{first}", 20)


def test_the_records_of_shards_reach_another_machine(record, tfci, job, tmp_path, out):
    files = {f"test_{n}.py": f"import m{n}\ndef test_1(): pass\ndef test_2(): pass" for n in "ab"}
    stages = {"j": {"shards": 2}}
    record(files={**files, "ma.py": "1", "mb.py": "1"}, pipelines={"p": {"stages": stages}})
    shutil.rmtree(out)
    assert tfci("run", "p", "--jobs", "2").exit_code == 0
    carried = out.rename(tmp_path.with_name(f"{tmp_path.name}-carried"))
    os.remove(os.environ["TFCI_HISTORY_FILE"])
    assert tfci("merge", "p", carried).exit_code == 0
    assert tfci("history", "import", out).exit_code == 0
    edit(tmp_path / "ma.py")
    assert tfci("run", "p", "--base", "HEAD").exit_code == 0
    assert sorted(outcomes(out)) == ["test_a.test_1", "test_a.test_2"]


NATIVE = {
    "native.py": """
        import ctypes, ctypes.util, functools, os
        libc = ctypes.CDLL(ctypes.util.find_library("c"))
        @functools.lru_cache
        def read(name):
            descriptor = libc.open(name.encode(), 0)
            text = os.read(descriptor, 99)
            os.close(descriptor)
            return text
        """,
    **dict.fromkeys(["docs/data.bin", "generated/data.bin", "NOTES.md", "source.py"], "1"),
    "test_import.py": "import source\ndef test_it(): pass",
    "test_other.py": "def test_it(): pass",
    "test_source.py": "import native\ndef test_it(): assert native.read('source.py') == b'1'",
    **{
        f"test_data_{turn}.py": "import native\ndef test_it():\n"
        "    assert native.read('docs/data.bin') + native.read('generated/data.bin') == b'11'"
        for turn in (1, 2)
    },
}
# Stands in for a machine that refuses some of Linux's calls, as Docker does.
REFUSE = """
    import ctypes
    for name in {!r}:
        setattr(ctypes.CDLL, name, lambda *_: -1)
    """


@pytest.fixture
def refuse(write, monkeypatch, tmp_path):
    def calls(*names):
        write("site/sitecustomize.py", textwrap.dedent(REFUSE.format(names)))
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))

    return calls


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux reports opens.")
@pytest.mark.parametrize("arguments", ["", "-n 2"])
@pytest.mark.parametrize("refused", [[], ["fanotify_init"]])
def test_a_file_that_compiled_code_opens_is_a_dependency(
    record, affected, refuse, tmp_path, arguments, refused
):
    refuse(*refused)
    record(arguments, NATIVE)
    readers = {"test_data_1.py", "test_data_2.py"}
    for name, wanted in (
        ("docs/data.bin", readers),
        ("generated/data.bin", readers),
        ("source.py", {"test_import.py", "test_source.py"}),
        ("NOTES.md", set()),
    ):
        edit(tmp_path / name)
        selected = set(affected()["targets"])
        assert selected >= wanted, name
        assert wanted or not selected
        edit(tmp_path / name, "2", "1")


def test_a_document_with_no_extension_selects_the_tests_that_read_it(record, affected, tmp_path):
    reader = "def test_it(): assert open('CHANGELOG').read() == '1'"
    record(
        files={
            "README": "1",
            "CHANGELOG": "1",
            "test_a.py": reader,
            "test_b.py": "def test(): pass",
        }
    )
    edit(tmp_path / "README")
    assert affected()["mode"] == "none"
    edit(tmp_path / "CHANGELOG")
    assert affected()["targets"] == ["test_a.py"]


def test_where_opens_cannot_be_seen_an_unknown_file_runs_everything(
    record, affected, refuse, tmp_path
):
    refuse("fanotify_init", "inotify_init1")
    record(files=NATIVE, selection={"inert": ["NOTES.md"]})
    edit(tmp_path / "NOTES.md")
    assert affected()["mode"] == "none"
    edit(tmp_path / "docs/data.bin")
    assert "could not see which files" in affected()["reason"]


@pytest.mark.parametrize("start", ["libc.system(b'true')", "libc.popen(b'cat', b'w')"])
def test_a_test_whose_compiled_code_starts_a_process_always_runs(record, affected, start):
    files = {name: NATIVE[name] for name in ("native.py", "test_other.py")}
    files["test_a.py"] = f"def test_it():\n    from native import libc\n    {start}"
    record(files=files)
    assert affected()["reasons"] == {"test_a.py": "a process or a connection"}


def test_a_test_that_imports_a_compiled_client_always_runs(record, affected, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site/site-packages"))
    files = {"site/site-packages/grpc.py": "", "client.py": "import grpc"}
    files |= {"test_a.py": "import client\ndef test_it(): pass", "test_b.py": "def test_it(): pass"}
    record(files=files)
    assert affected()["reasons"] == {"test_a.py": "a process or a connection"}


def test_a_test_that_reaches_the_recursion_limit_always_runs(record, affected):
    source = """
        import os, pytest
        def dive(): os.environ.get("A"), dive()
        def test_it(): pytest.raises(RecursionError, dive)
        """
    record(files={"test_a.py": source, "test_b.py": "def test_it(): pass"})
    assert affected()["targets"] == ["test_a.py"]


def test_a_check_for_a_path_is_a_dependency(record, affected, write):
    checks = {
        "a": "os.path.exists('docs/a/new.md')",
        "b": "pathlib.Path('docs/b').is_dir()",
        "c": "os.access('generated/c', os.R_OK)",
    }
    source = "import os, pathlib\ndef test_it(): assert not {}"
    record(files={f"test_{name}.py": source.format(check) for name, check in checks.items()})
    assert affected()["targets"] == []
    for count, path in enumerate(("docs/a/new.md", "docs/b/new.md", "generated/c"), 1):
        write(path, "")
        assert affected()["targets"] == ["test_a.py", "test_b.py", "test_c.py"][:count]


def test_recording_adds_no_object_to_those_that_a_test_counts(record):
    source = """
        import gc
        def helper(): pass
        def test_it():
            gc.disable()
            before = len(gc.get_objects())
            helper()
            after = len(gc.get_objects())
            gc.enable()
            assert after == before
        """
    record(files={"test_a.py": source})


@pytest.mark.parametrize(
    "conftest",
    [
        "def pytest_runtest_call(): lib.around()",
        """
        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_pyfunc_call():
            lib.around()
            yield
        """,
        "def pytest_runtest_setup(item): item.runtest = lib.around",
        """
        class Late:
            def pytest_runtest_call(self): lib.around()
        def pytest_runtestloop(session): session.config.pluginmanager.register(Late())
        """,
    ],
    ids=["hook", "wrapper", "runtest", "late plugin"],
)
def test_what_a_plugin_calls_around_a_test_is_recorded(record, tmp_path, conftest):
    files = {
        "lib.py": "def around(): pass",
        "tests/conftest.py": f"import lib, pytest\n{textwrap.dedent(conftest)}",
        "tests/test_a.py": "def test_it(): pass",
    }
    record(files=files)
    assert stored_record(tmp_path)["callers"]["lib.py"] == {"around": [0]}
