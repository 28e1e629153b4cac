"""`--base` with a `pytest` step: no test that a change breaks is left out."""

import hashlib
import json
import os
import shutil
import sys
import textwrap
import zlib

import pytest

from tests.support.git import commit_all, git
from tests.support.output import read_result
from tests.support.pytest_step import outcomes, start_repository, use_this_pytest

# Each way to depend on a file. `USE` is tested twice, in two files, so that the second finds
# modules, caches and fixtures already filled. Changing `1` to `2` in the named file breaks both.
WAYS = {
    "constant": ("a/constant.py", "from a import through; got = through.VALUE"),
    "default": ("a/default.py", "from a.default import f; got = f()"),
    "cached": ("a/behind_cache.py", "from a.cached import imported; got = imported()"),
    "document": ("README.md", "from a.reader import read; got = read()"),
    "computed": ("a/computed.py", "got = importlib.import_module('a.' + 'computed').VALUE"),
    "builtin": ("a/builtin.py", "got = __import__('a.' + 'builtin', fromlist=['x']).VALUE"),
    "star": ("a/star/inner.py", "from a import starred; got = starred.inner.VALUE"),
    "lazy": ("a/lazy/inner.py", "from a import lazy; got = getattr(lazy, 'in' + 'ner').VALUE"),
    "patched": ("a/patched.py", "got = pkgutil.resolve_name('a.' + 'patched:VALUE')"),
    "path": ("tools/script.py", "got = runpy.run_path('tools/script.py')['VALUE']"),
    "text": ("tools/text.py", "got = int(open('tools/text.py').read()[-2])"),
    "fixture": ("a/fixture.py", "got = request.getfixturevalue('shared')"),
    "ignored": ("generated/made.py", "from generated.made import VALUE as got"),
}
FILES = {
    **{file: "VALUE = 1\n" for file, _ in WAYS.values()},
    **dict.fromkeys(["a/__init__.py", "b/__init__.py", "tools/child.py"], ""),
    "README.md": "1",
    "NOTES.md": "",
    "data.json": "1",
    "a/through.py": "from .constant import VALUE",
    "a/default.py": "def f(x=1): return x",
    "a/log.py": "import traceback\ndef log(): traceback.format_stack()",
    "a/cached.py": """
        import functools
        @functools.lru_cache
        def imported():
            from a import behind_cache
            return behind_cache.VALUE
        """,
    "a/reader.py": """
        import functools
        @functools.lru_cache
        def read():
            with open("README.md") as file: return int(file.read())
        """,
    "a/star/__init__.py": "__all__ = ['inner']",
    "a/starred.py": "from a.star import *",
    "a/lazy/__init__.py": """
        import importlib
        def __getattr__(name): return importlib.import_module(f"a.lazy.{name}")
        """,
    "b/core.py": "LIMIT = 1\n" + "".join(f"def f{n}(): return 1\n" for n in range(20)),
    "tests/a/conftest.py": """
        import importlib, pytest
        @pytest.fixture(scope="session")
        def shared(): return importlib.import_module("a." + "fixture").VALUE
        """,
    "tests/b/test_core.py": "from b import core\n"
    + "".join(f"def test_{n}(tmp_path): assert core.f{n}() == 1\n" for n in range(20)),
    "tests/test_listing.py": "import os\ndef test_it(): assert len(os.listdir('tools')) == 3",
    "tests/test_optional.py": """
        import importlib.util
        def test_it(): assert not importlib.util.find_spec("optional")
        """,
    "tests/test_process.py": """
        import subprocess, sys
        def test_it(): subprocess.run([sys.executable, "-S", "tools/child.py"], check=True)
        """,
    **{
        f"tests/a/test_{way}_{turn}.py": "import importlib, pkgutil, runpy, a.log\n"
        f"def test_it(request):\n    a.log.log()\n    {use}\n    assert got == 1\n"
        for way, (_, use) in WAYS.items()
        for turn in (1, 2)
    },
}
PROCESS = "tests/test_process.py"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "build_output"


@pytest.fixture
def record(tfci, job, write, tmp_path, monkeypatch):
    """Commits a project, and runs all its tests once."""
    use_this_pytest(monkeypatch, tmp_path)

    def run_all(arguments="", files=FILES, exit_code=0, **config):
        for name, text in files.items():
            write(name, textwrap.dedent(text))
        write(".gitignore", "build_output/\ngenerated/\nsite/\n.coverage\n")
        job({"pytest": arguments}, **config)
        start_repository(tmp_path)
        outcome = tfci("run", "j")
        assert outcome.exit_code == exit_code, outcome.output

    return run_all


@pytest.fixture
def affected(tfci):
    def ask(*options):
        outcome = tfci("affected", "--base", "HEAD", "--json", *options)
        assert outcome.exit_code == 0, outcome.output
        return json.loads(outcome.stdout)

    return ask


def stored_record(root):
    (file,) = root.glob("build_output/pytest-dependencies/*.bin")
    return json.loads(zlib.decompress(file.read_bytes().partition(b"\n")[2]))


def edit(path, old="1", new="2"):
    path.write_text(path.read_text().replace(old, new))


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


SHARED = {
    "shared.py": """
        REGISTRY, CACHE, LIMIT, calls = {}, {}, 1, 0
        class Config:
            strict = False
        config, HANDLERS = Config(), [Config()]
        def square(n):
            global calls
            calls += 1
            return CACHE.setdefault(n, n * n)
        import array, functools, os
        ORDER, PAIR, WEIGHTS = [1, 2], (Config(), 1), array.array("d", [0])
        def make_switch():
            value = 0
            def switch(new=0):
                nonlocal value
                value = new or value
                return value
            return switch
        switch = make_switch()
        def remember(entry=None, seen=[]):
            seen += filter(None, [entry])
            return seen
        @functools.lru_cache
        def options(): return {"mode": os.environ.get("MODE")}
        @functools.lru_cache(None)
        def mode(name): return os.environ.get(name)
        @functools.singledispatch
        def show(value): return ""
        def register(name):
            assert name not in REGISTRY
            REGISTRY[name] = 1
        """,
    "conftest.py": "import pytest\n@pytest.fixture(scope='session')\ndef box(): return {}",
}
# How `test_a.py` writes some state, and how `test_b.py` sees that it has.
STATES = {
    "registry": ("shared.REGISTRY['k'] = 1", "'k' in shared.REGISTRY"),
    "attribute": ("shared.LIMIT = 2", "shared.LIMIT == 2"),
    "class": ("shared.Config.strict = True", "shared.config.strict"),
    "instance": ("shared.config.strict = True", "shared.config.strict"),
    "variable": ("os.environ['MODE'] = 'x'", "'MODE' in os.environ"),
    "library": ("colorsys.rgb_to_hls = repr", "colorsys.rgb_to_hls is repr"),
    "setting": ("decimal.getcontext().prec = 5", "decimal.getcontext().prec == 5"),
    "fixture": ("box['k'] = 1", "'k' in box"),
    "list": ("shared.HANDLERS.append(shared.Config())", "shared.HANDLERS[1:]"),
    "member": ("shared.HANDLERS[0].strict = True", "shared.HANDLERS[0].strict"),
    "order": ("shared.ORDER.reverse()", "shared.ORDER[0] == 2"),
    "tuple": ("shared.PAIR[0].strict = True", "shared.PAIR[0].strict"),
    "array": ("shared.WEIGHTS[0] = 1", "shared.WEIGHTS[0]"),
    "closure": ("shared.switch(1)", "shared.switch()"),
    "default": ("shared.remember(1)", "shared.remember()"),
    "result": ("shared.options()['k'] = 1", "'k' in shared.options()"),
    "cached": ("os.environ['M'] = 'x'; shared.mode('M'); del os.environ['M']", "shared.mode('M')"),
    "entry": ("shared.CACHE[3] = 0", "shared.square(3) == 0"),
    "inspected": ("shared.square(4)", "4 in shared.CACHE"),
    "dispatch": ("shared.show.register(int, str)", "shared.show(1)"),
    "path": ("os.sys.path.append(os.path.abspath('lib'))", "os.sys.path[-1].endswith('lib')"),
}


def a_test(body, top=""):
    return f"import colorsys, decimal, os, shared\n{top}\ndef test_it(box):\n    {body}\n"


@pytest.mark.parametrize("way", STATES)
@pytest.mark.parametrize("change", ["adds", "removes"])
def test_a_change_to_what_a_file_leaves_for_another_is_seen(record, tfci, write, out, way, change):
    writing, seeing = STATES[way]
    before, after = ("pass", writing) if change == "adds" else (writing, "pass")
    check = f"assert bool({seeing}) == {change == 'removes'}"
    record(files={**SHARED, "test_a.py": a_test(before), "test_b.py": a_test(check)})
    write("test_a.py", a_test(after))
    outcome = tfci("run", "j", "--base", "HEAD")
    assert "every test runs after all, because test_a.py does not leave" in outcome.output
    assert (outcome.exit_code, outcomes(out)["test_b.test_it"]) == (1, "failure")


@pytest.mark.parametrize("arguments", ["", "-n 2 --import-mode=importlib"])
def test_a_change_to_state_from_an_import_is_seen(record, affected, tfci, write, arguments):
    writing, seeing = STATES["registry"]
    files = {"test_a.py": a_test(f"assert {seeing}"), "test_b.py": a_test("pass", "import fill")}
    record(arguments, {**SHARED, **files, "fill.py": f"import shared\n{writing}"})
    write("fill.py", "")
    assert "does not leave shared.REGISTRY" in affected()["reason"]
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1


def test_code_and_files_that_another_test_file_leaves_are_dependencies(record, affected, tmp_path):
    files = {
        "fill.py": "import shared\nclass Op: size = 1\nshared.REGISTRY['op'] = Op",
        "text.py": "TEXT = '1'",
        "generated/keep": "",
        "test_a.py": "import text\ndef test_it(): print(text.TEXT, file=open('generated/x', 'w'))",
        "test_b.py": "def test_it(): assert int(open('generated/x').read()) == 1",
        "test_c.py": "import fill\ndef test_it(): pass",
        "test_d.py": a_test("assert shared.REGISTRY['op'].size == 1"),
    }
    record(files={**SHARED, **files})
    edit(tmp_path / "text.py")
    assert affected()["targets"] == ["test_a.py", "test_b.py"]
    edit(tmp_path / "fill.py")
    assert len(affected()["targets"]) == 4


def test_a_module_that_loads_a_temporary_file_does_not_link_its_users(record, affected, tmp_path):
    source = """
        import core, tempfile, {0}
        def test_it():
            with tempfile.TemporaryDirectory() as folder:
                print({0}.VALUE, file=open(folder + "/x", "w"))
                assert core.load(folder + "/x")
        """
    files = {"core.py": "def load(path): return open(path).read()"}
    for name in "ab":
        files |= {f"{name}.py": "VALUE = 1", f"test_{name}.py": source.format(name)}
    record(files=files)
    edit(tmp_path / "a.py")
    assert affected()["targets"] == ["test_a.py"]


def test_caches_and_counters_do_not_run_more_tests(record, tfci, write, out):
    using = "assert shared.square(3) == 9 and shared.options()"
    files = {f"test_{name}.py": a_test(using) for name in "ab"}
    record(files={**SHARED, **files, "test_c.py": a_test("shared.mode('later')")})
    write(
        "test_b.py", a_test(f"{using}; shared.square(4), shared.mode('new'), shared.mode('later')")
    )
    outcome = tfci("run", "j", "--base", "HEAD")
    assert outcome.exit_code == 0 and "Repeating" not in outcome.output
    assert list(outcomes(out)) == ["test_b.test_it"]


@pytest.mark.parametrize(
    "change",
    [
        {"test_b.py": a_test("shared.register('k')")},
        {"test_new.py": a_test("shared.register('k')"), "data.json": ""},  # It moves past test_a.
        {"core.py": "import shared\ndef f(): assert not shared.REGISTRY"},
    ],
)
def test_changed_code_meets_the_entry_that_an_earlier_file_leaves(record, tfci, write, change):
    files = {"test_a.py": a_test("shared.register('k')"), "core.py": "def f(): pass"}
    record(files={**SHARED, **files, "test_b.py": a_test("core.f()", "import core")})
    for name, text in change.items():
        write(name, text)
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1


def test_an_entry_that_the_change_does_not_use_runs_no_more_tests(record, tfci, write):
    record(files={**SHARED, "test_a.py": a_test("shared.register('k')"), "test_b.py": a_test("1")})
    write("test_b.py", a_test("2"))
    outcome = tfci("run", "j", "--base", "HEAD")
    assert outcome.exit_code == 0 and "test_a.py" not in outcome.output


def test_state_that_comes_from_a_process_is_compared(record, tfci, write):
    asking = "shared.LIMIT = int(os.popen('sh limit.py').read())"
    files = {"test_a.py": a_test(asking), "test_b.py": a_test("assert shared.LIMIT == 1")}
    record(files={**SHARED, **files, "limit.py": "echo 1"})
    write("limit.py", "echo 2")
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1


@pytest.mark.parametrize(
    ("holder", "preparing"),
    [("test_0", "1"), ("alias", "1"), ("alias", "shared.REGISTRY = {}")],
)
def test_state_is_followed_in_the_module_that_a_test_imports(
    record, tfci, write, holder, preparing
):
    files = {
        "alias.py": "from shared import REGISTRY",
        "test_0.py": a_test(preparing, "REGISTRY = {}"),
        "test_a.py": a_test("pass", f"import {holder}"),
        "test_b.py": a_test(f"assert not {holder}.REGISTRY", f"import {holder}"),
    }
    record(files={**SHARED, **files})
    write("test_a.py", a_test(f"{holder}.REGISTRY['k'] = 1", f"import {holder}"))
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1


@pytest.mark.parametrize(
    ("way", "before"), [("setting", ""), ("attribute", "import shared"), ("attribute", "")]
)
def test_a_file_that_leaves_a_setting_runs_before_the_selected_ones(
    record, tfci, write, way, before
):
    writing, seeing = STATES[way]
    files = {"test_a.py": a_test(writing), "test_b.py": f"{before}\ndef test_it(): pass"}
    record(files={**SHARED, **files})
    write("test_b.py", a_test(f"assert not {seeing}"))
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1


@pytest.mark.parametrize("arguments", ["", "-x", "-n 1"])
def test_a_failure_that_only_the_selection_causes_does_not_count(
    record, tfci, write, out, arguments
):
    writing, seeing = STATES["registry"]
    ordered = "import core\nseen = []\ndef test_1(): seen.append(1)\n"
    ordered += "def test_2(): assert core.f() and seen\ndef test_3(): pass"
    files = {"test_a.py": a_test(writing), "test_b.py": a_test(f"assert {seeing}", "import core")}
    files |= {"test_c.py": ordered, "test_d.py": "def test_it(): pass"}
    record(arguments, {**SHARED, **files, "core.py": "def f(): return 1"})
    write("core.py", "def f(): return 2")
    outcome = tfci("run", "j", "--base", "HEAD")
    assert "not in pytest's own order" in outcome.output
    assert (outcome.exit_code, list(outcomes(out).values())) == (0, ["passed"] * 5)
    write("core.py", "def f(): return 0")
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1
    assert [name for name, was in outcomes(out).items() if was == "failure"] == ["test_c.test_2"]


@pytest.mark.parametrize("start", ["", "random.seed(1)"])
def test_a_failure_is_confirmed_with_the_files_whose_state_it_uses(record, tfci, write, out, start):
    files = {
        "test_a.py": a_test("shared.register('k')"),
        "test_b.py": a_test("random.random()", f"import random\n{start}"),
        "test_c.py": a_test("assert core.f(random.random())", "import core, random"),
    }
    record(files={**SHARED, **files, "core.py": "def f(x): return 1"})
    write("core.py", "def f(x): return 0")
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1
    assert set(outcomes(out)) == {"test_c.test_it", *(["test_b.test_it"] if start else [])}


def test_recording_survives_a_fake_file_system(record, tmp_path):
    # Like pyfakefs, this replaces the functions of `os` that modules have imported by name.
    source = """
        import inspect, os, sys, pytest
        from os import stat
        BIG = 0
        @pytest.fixture(scope="module")
        def fake():
            with pytest.MonkeyPatch.context() as patch:
                for module in (sys.modules[__name__], sys.modules["tfci_pytest.opens"]):
                    for name in ("stat", "read"):
                        if inspect.isbuiltin(getattr(module, name, None)):
                            patch.setattr(module, name, None)
                yield
        def test_1(fake): assert stat is None
        def test_2(fake): globals()["BIG"] = 10**5000
        """
    record(files={"test_a.py": source})
    assert len(stored_record(tmp_path)["passed"]) == 2


def test_recording_runs_no_code_of_lazy_modules_and_proxies(record):
    lazy = """
        import os, sys, types
        class Proxy:
            __dict__ = __class__ = property(lambda self: os._exit(9))
        class Lazy(types.ModuleType):
            __dict__ = property(lambda self: os._exit(9))
        held = {"proxy": Proxy(), "module": Lazy("other")}
        sys.modules["other"] = held["module"]
        """
    record(files={"lazy.py": lazy, "test_a.py": "def test_it(): import lazy, other"})


# Like pytest-regressions, it fails when it has to write its expected output.
SNAPSHOT = """
import os
def test_snapshot():
    if not os.path.exists("expected.txt"):
        open("expected.txt", "w").close()
        raise AssertionError("expected.txt was missing")
"""


@pytest.mark.parametrize("arguments", ["", "-x", "-n 2"])
def test_a_failure_that_the_order_does_not_explain_counts(record, tfci, write, out, arguments):
    record(arguments, {"test_a.py": "def test_a(): pass"})
    write("test_a.py", "def test_a(): pass" + SNAPSHOT)
    outcome = tfci("run", "j", "--base", "HEAD")
    assert "so the order is not the cause" in outcome.output
    assert outcome.exit_code == 1
    assert outcomes(out) == {"test_a.test_a": "passed", "test_a.test_snapshot": "failure"}
    assert tfci("run", "j", "--base", "HEAD").exit_code == 0


def test_a_test_that_reads_what_another_wrote_keeps_its_place(record, tfci, write, tmp_path):
    source = "import core\ndef test_1(): open('made.txt', 'w').close()\n"
    source += "def test_2(): core.f(), open('made.txt').close()"
    record(files={"test_a.py": source, "core.py": "def f(): return 1"})
    (tmp_path / "made.txt").unlink()
    edit(tmp_path / "core.py")
    assert tfci("run", "j", "--base", "HEAD").exit_code == 0


@pytest.mark.parametrize("way", ["repeat", "control"])
def test_an_extra_run_leaves_the_reports_alone(record, tfci, write, tmp_path, way):
    before = {"repeat": "decimal.getcontext().prec = 5", "control": "shared.REGISTRY[1] = 1"}[way]
    check = "core.f()" + (" and shared.REGISTRY" if way == "control" else "")
    files = {"test_a.py": a_test(before), "test_b.py": a_test(f"assert {check}", "import core")}
    files |= {"test_c.py": "import core\n" + "".join(f"def test_{n}():\n 1\n" for n in range(12))}
    arguments = "--cov=. --cov-report=json:generated/c.json --junitxml=generated/j.xml -W error"
    record(arguments, {**SHARED, **files, "core.py": "def f(): return 1"})
    edit(tmp_path / "core.py")
    outcome = tfci("run", "j", "--base", "HEAD")
    assert outcome.exit_code == 0
    assert {"repeat": "Repeating", "control": "Checking that"}[way] in outcome.output
    assert (tmp_path / "generated/j.xml").read_text().count("<testcase ") == 14
    covered = json.loads((tmp_path / "generated/c.json").read_text())["files"]
    assert not covered["test_c.py"]["missing_lines"]


def test_the_record_has_no_digest_of_a_credential(record, monkeypatch, tmp_path):
    source = """
        import os, shared
        def test_it():
            shared.password = os.environ["DB_PASSWORD"]
            shared.pin = os.environ["CARD_PASSWORD"]
            shared.REGISTRY["Bearer " + shared.password] = open("generated/.env").read()
        """
    monkeypatch.setenv("DB_PASSWORD", "swordfish")
    monkeypatch.setenv("CARD_PASSWORD", "4711")
    record(files={**SHARED, "test_a.py": source, "generated/.env": "hunter2"})
    text = json.dumps(stored_record(tmp_path))
    assert "shared.password" in text
    for secret in ("'swordfish'", "4711", "'4711'", "('Bearer swordfish',)", "hunter2"):
        digest = hashlib.sha256(secret.encode()).hexdigest()
        assert not any(f'{digest[:length]}"' in text for length in (4, 6, 16)), secret


@pytest.mark.parametrize("way", ["attribute", "registry"])
def test_a_test_that_moved_past_changed_state_runs_again(record, tfci, write, out, way):
    writing, seeing = STATES[way]
    record(files={**SHARED, "test_a.py": a_test("exec(CODE)", "CODE = ''")})
    write("test_a.py", a_test("exec(CODE)", f"CODE = {writing!r}"))
    write("test_b.py", a_test(f"assert not {seeing}"))
    outcome = tfci("run", "j", "--base", "HEAD")
    assert (outcome.exit_code, outcomes(out)["test_b.test_it"]) == (1, "failure")


def test_a_new_test_that_moved_past_a_setting_runs_again(record, tfci, write, out):
    writing, seeing = STATES["attribute"]
    record(files={**SHARED, "test_a.py": a_test(writing)})
    write("data.json", "")
    write("test_b.py", a_test(f"assert not {seeing}"))
    outcome = tfci("run", "j", "--base", "HEAD")
    assert (outcome.exit_code, outcomes(out)["test_b.test_it"]) == (1, "failure")


@pytest.mark.parametrize("quarantined", [False, True])
def test_a_later_full_run_does_not_undo_a_first_failure(record, tfci, write, quarantined):
    files = {"test_a.py": a_test("exec(CODE)", "CODE = ''"), "test_b.py": a_test("pass")}
    entry = {"test": "test_snapshot", "reason": "Known.", "expires": "2999-01-01"}
    record(files={**SHARED, **files}, quarantine=[entry] if quarantined else [])
    write("test_a.py", a_test("exec(CODE)", "CODE = 'shared.LIMIT = 2'") + SNAPSHOT)
    outcome = tfci("run", "j", "--base", "HEAD")
    assert "every test runs after all" in outcome.output
    assert outcome.exit_code == (0 if quarantined else 1)
