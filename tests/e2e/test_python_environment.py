"""A step's `install`, with the real uv, setuptools and compiler."""

import os
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE

import pytest

from tests.support.cli import TFCI
from tests.support.git import commit_all, git, make_history
from tests.support.output import failed_cases, read_result
from tests.support.prerequisites import require_toolchain
from tests.support.wheels import make_wheel
from tfci.python.interpreter import own_uv

EXTENSION = """\
#include <Python.h>
#include "word.h"
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_c", WORD SUFFIX};
PyMODINIT_FUNC PyInit__c(void) { return PyModule_Create(&module); }
"""
SETUP = """\
from setuptools import Extension, setup
from pathlib import Path
exec(Path("generator.py").read_text())
extension = Extension("demo._c", ["demo/c.c"], define_macros=[("SUFFIX", f'"{SUFFIX}"')])
setup(name="demo", version="1", packages=["demo"], ext_modules=[extension])
"""
NATIVE = {
    ".gitignore": "*.so\n__pycache__",
    "setup.py": SETUP,
    "generator.py": "SUFFIX = ''",
    "demo/__init__.py": "",
    "demo/c.c": EXTENSION,
    "demo/word.h": '#define WORD "one"',
}
PURE = "[project]\nname = 'demo'\nversion = '1'\n"
MADE = re.compile(r"^(?:Making|Reusing) .*", re.MULTILINE)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path_factory):
    cache = subprocess.check_output([own_uv(), "cache", "dir"], text=True).strip()
    monkeypatch.setenv("UV_CACHE_DIR", cache)
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    return lambda: monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("a cache")))


@pytest.fixture
def run(tfci, own_cache):
    """Runs the job `j`, which must pass. Returns what became of the environment, and the output."""
    own_cache()

    def call(*arguments):
        done = tfci("run", "j", *arguments)
        assert done.exit_code == 0, done.output
        return MADE.search(done.stdout)[0], done.stdout

    return call


@pytest.fixture
def local_index(tmp_path_factory):
    """The options that install only the versions 1.0 and 2.0 of `demo`."""
    folder = tmp_path_factory.mktemp("wheels")
    for version in ("1.0", "2.0"):
        make_wheel(folder, version=version)
    return f"--no-index --find-links {folder}"


def test_an_extension_is_rebuilt_when_its_sources_change(run, job, write, tmp_path):
    for name, text in NATIVE.items():
        write(name, text)
    script = "python -c 'import demo._c as c; print(\"it says\", c.__doc__)'"
    job({"run": script, "install": {"project": "."}})
    commit_all(tmp_path)
    assert "it says one\n" in run()[1]
    assert git(tmp_path, "status", "--porcelain") == ""

    write("demo/__init__.py", "# Edited.")
    write("tests/test_new.py")
    assert run()[0].startswith("Reusing")

    write("demo/word.h", '#define WORD "two"')
    state, output = run()
    assert ("because demo/word.h changed" in state, "it says two\n" in output) == (True, True)
    write("generator.py", "SUFFIX = '!'")
    assert "it says two!\n" in run()[1]
    git(tmp_path, "clean", "-qfX")
    assert "it says two!\n" in run()[1]

    write("setup.py", SETUP.replace("[extension]", "[]"))
    done = subprocess.run([*TFCI, "run", "j"], cwd=tmp_path, capture_output=True, check=False)
    assert b"No module named 'demo._c'" in done.stdout


def test_no_build_replaces_an_extension_that_another_run_is_using(job, write, tmp_path, own_cache):
    own_cache()
    for name, text in NATIVE.items():
        write(name, text)
    write("demo/word.h")
    script = """
        touch "$TFCI_OUTPUT_DIR/started"
        until [[ -e .go ]]; do sleep 0.1; done
        python -c 'import demo._c as c; print("it says", c.__doc__)'
        """
    job({"run": script, "install": {"project": "."}})

    def start(word):
        argv = [*TFCI, "run", "j", f"--set=TFCI_OUTPUT_DIR=.{word}"]
        environment = os.environ | {"CPPFLAGS": f"-DWORD='\"{word}\"'"}
        return subprocess.Popen(argv, cwd=tmp_path, env=environment, stdout=PIPE, text=True)

    with start("one") as first:
        while first.poll() is None and not (tmp_path / ".one/started").exists():
            time.sleep(0.1)
        with start("two") as second:
            next((line for line in second.stdout if re.match("Waiting|Installed", line)), None)
            write(".go")
            assert "it says one\n" in first.stdout.read()
            assert "it says two\n" in second.stdout.read()


def test_a_requirement_that_was_removed_is_gone(run, job, write, local_index):
    write("test.txt", "-r base.txt")
    write("base.txt", "demo==1.0")
    install = {"requirements": "test.txt", "options": local_index}
    job({"run": "cd /; python -c 'import demo' || echo absent", "install": install})
    assert "\nabsent\n" not in run()[1]
    write("base.txt")
    assert "\nabsent\n" in run()[1]


def test_a_copied_project_and_a_folder_of_wheels_are_inputs(run, job, write, tmp_path):
    backend = "[build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'\n"
    write("lib/pyproject.toml", PURE.replace("demo", "copied") + backend)  # It runs no Python.
    write("lib/src/copied/__init__.py", "print('it says one')")
    write("test.txt", "--find-links dist\n./lib\ndemo")
    write(".gitignore", "dist/")
    (tmp_path / "dist").mkdir()
    make_wheel(tmp_path / "dist", version="1.0")
    script = "import copied, importlib.metadata as m; print('it is', m.version('demo'))"
    install = {"requirements": "test.txt", "options": "--no-index"}
    job({"command": f'python -c "{script}"', "install": install})
    commit_all(tmp_path)
    assert "it says one\nit is 1.0\n" in run()[1]
    assert run()[0].startswith("Reusing")
    write("lib/src/copied/__init__.py", "print('it says two')")
    assert "it says two\n" in run()[1]
    make_wheel(tmp_path / "dist", version="2.0")
    assert "it is 2.0\n" in run()[1]


@pytest.mark.parametrize("lock", ["uv.lock", "pylock.toml", "poetry.lock", "pins.txt"])
def test_a_lock_file_fixes_the_versions(run, job, write, tmp_path, local_index, lock):
    project = "[project]\nname = 'app'\nversion = '1'\n[dependency-groups]\ntest = ['demo']\n"
    write("pyproject.toml", project)
    options = [*local_index.split(), "--quiet"]
    subprocess.run([own_uv(), "lock", "-P", "demo==1.0", *options], cwd=tmp_path, check=True)
    export = [own_uv(), "export", "--frozen", "--group=test", "--no-emit-project", "-q", "-o"]
    for name in ("pylock.toml", "pins.txt"):
        subprocess.run([*export, name], cwd=tmp_path, check=True)
    write("poetry.lock", "[[package]]\nname = 'demo'\nversion = '1.0'")
    script = 'python -c \'import importlib.metadata as m; print("it is", m.version("demo"))\''
    job({"run": script, "install": {"groups": "test", "lock": lock, "options": local_index}})
    assert "it is 1.0\n" in run()[1]


def test_only_its_own_step_gets_the_environment(run, job, local_index):
    install = {"packages": "demo", "options": local_index}
    job({"command": "python -c 'import demo'", "install": install}, "! python -c 'import demo'")
    run()


def test_runs_that_start_together_share_one_environment(job, tmp_path, local_index, own_cache):
    own_cache()
    job({"run": "python -c 'import demo'", "install": {"packages": "demo", "options": local_index}})

    def start(number):
        argv = [*TFCI, "run", "j", f"--set=TFCI_OUTPUT_DIR=out{number}"]
        return MADE.search(subprocess.check_output(argv, cwd=tmp_path, text=True))[0].split()[0]

    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(start, range(3))) == ["Making", "Reusing", "Reusing"]


def test_why_an_installation_failed(tfci, job, tmp_path, local_index, own_cache, monkeypatch):
    own_cache()
    job({"run": "true", "install": {"packages": "demo==3.0", "options": local_index}})
    assert tfci("run", "j").exit_code == 1
    assert "demo==3.0" in failed_cases(tmp_path)[0].partition("\n")[2]

    job({"run": "true", "install": {"requirements": "absent.txt"}})
    done = tfci("run", "j")
    assert (done.exit_code, "tfci.yaml:1: there is no file absent.txt" in done.output) == (2, True)

    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        index = f"--default-index http://127.0.0.1:{closed.getsockname()[1]}/simple"
        job({"run": "true", "install": {"packages": "demo", "options": index}})
        assert tfci("run", "j").exit_code == 75


def test_the_version_that_is_asked_for_runs_or_nothing_does(tfci, job, monkeypatch, own_cache):
    minor = "3.13" if sys.version_info[:2] != (3, 13) else "3.12"
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{require_toolchain('python', minor)}")
    own_cache()
    job({"run": "python -V", "install": {"packages": "iniconfig"}})
    assert f"\nPython {minor}." in tfci("run", "j", f"--set=TFCI_PYTHON_VERSION={minor}").stdout
    assert tfci("run", "j", "--set=TFCI_PYTHON_VERSION=3.99").exit_code == 75


def test_a_project_is_built_with_what_build_installs(run, job, write, local_index):
    write("setup.py", "import demo, setuptools\nsetuptools.setup(name='app', py_modules=[])")
    wheel = f"{local_index.split()[-1]}/demo-1.0-py3-none-any.whl"
    job({"run": "true", "install": {"project": ".", "build": wheel}})
    assert "+ app==" in run()[1]


def test_a_meson_project_imports_its_extension(run, job, write):
    build = "[build-system]\nrequires = ['meson-python']\nbuild-backend = 'mesonpy'\n"
    write("pyproject.toml", build + PURE)
    write(
        "meson.build",
        """
        project('demo', 'c')
        python = import('python').find_installation(pure: false)
        python.install_sources('demo/__init__.py', subdir: 'demo')
        python.extension_module('_c', 'demo/c.c', c_args: '-DSUFFIX=',
                                subdir: 'demo', install: true)
        """,
    )
    for name in ("demo/__init__.py", "demo/c.c", "demo/word.h"):
        write(name, NATIVE[name])
    script = "python -c 'import demo._c as c; print(\"it says\", c.__doc__)'"
    job({"run": script, "install": {"project": "."}})
    assert "it says one\n" in run()[1]
    assert run()[0].startswith("Reusing")


def test_an_untagged_source_distribution_keeps_its_version_and_its_files(run, job, write, tmp_path):
    write("PKG-INFO", "Metadata-Version: 2.1\nName: demo\nVersion: 4.5.6\n")
    build = "[build-system]\nrequires = ['setuptools', 'setuptools-scm']\n[tool.setuptools_scm]\n"
    write("pyproject.toml", f"{build}[project]\nname = 'demo'\ndynamic = ['version']\n")
    write("src/demo.py")
    write("src/demo.egg-info/SOURCES.txt", "setup.py")
    write("src/generated.py", "x = 1")
    write(
        "setup.py",
        "import setuptools\nopen('src/generated.py', 'w').write('x = 1')\nsetuptools.setup()",
    )
    job({"run": "true", "install": {"project": "."}})
    commit_all(tmp_path)
    output = run()[1]
    assert ("demo==4.5.6" in output, "note: " in output) == (True, False)
    assert git(tmp_path, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("then", "modified"),
    [("echo >> old.egg-info/PKG-INFO", ""), ("echo >> src/version.py", "src/version.py")],
    ids=["and a step its metadata", "and a step edits it"],
)
def test_a_build_may_regenerate_a_tracked_file(tfci, write, tmp_path, own_cache, then, modified):
    own_cache()
    write("pyproject.toml", PURE)
    write("src/version.py", "old = 1")
    write("src/table.py", "old = 1")
    write("old.egg-info/PKG-INFO")
    setup = """\
        import os, pathlib, setuptools
        pathlib.Path("src/version.py").write_text("new = 1")
        pathlib.Path("table.tmp").write_text("new = 1")
        os.replace("table.tmp", "src/table.py")
        setuptools.setup()
        """
    write("setup.py", setup)
    config = f"""\
        jobs:
          first:
            steps:
              - run: python -c 'from version import new; from table import new'; {then}
                install: {{project: .}}
          second: {{steps: [run: "true"]}}
        pipelines:
          both: {{stages: {{first: {{}}, second: {{needs: first}}}}}}
        """
    write("tfci.yaml", config)
    commit_all(tmp_path)
    done = tfci("run", "both")
    assert done.exit_code == (1 if modified else 0), done.output
    note = "changed files that git tracks: old.egg-info/PKG-INFO, src/table.py, src/version.py."
    assert (f"while the pipeline ran ({modified})" if modified else note) in done.output


def test_init_doctor_and_run_on_a_flat_layout_with_an_extension(tfci, write, tmp_path, own_cache):
    own_cache()
    for name, text in NATIVE.items():
        write(name, text)
    write("demo/tests/__init__.py")
    write("demo/tests/test_c.py", "from demo import _c\ndef test(): assert _c.__doc__ == 'one'")
    write("scripts/test_release.py", "import absent")
    write("pytest.ini", "[pytest]\naddopts = --timeout=300")
    hook = "{id: todo, name: todo, language: pygrep, entry: TODO, files: txt}"
    write(".pre-commit-config.yaml", f"repos: [{{repo: local, hooks: [{hook}]}}]")
    commit_all(tmp_path)
    for command in ("init", "doctor", "run continuous"):
        done = tfci(*command.split())
        assert done.exit_code == 0, done.output
    assert read_result(tmp_path)["counts"]["passed"] == 1

    commit_all(tmp_path)
    write("notes.txt", "TODO")
    done = tfci("run", "code_check_changed_files", "--base=HEAD")
    assert (done.exit_code, "notes.txt:1:TODO" in done.output) == (1, True)


@pytest.mark.parametrize("how", ["src", "flat", "native"])
def test_bisect_tests_each_commits_own_code(
    tfci, tmp_path, tmp_path_factory, monkeypatch, own_cache, how
):
    """The user has run `pip install -e .`, which puts a path or a finder into their environment."""
    own_cache()
    module = "src/demo/_c.py" if how == "src" else "demo/_c.py"
    first = {"pyproject.toml": PURE, module.replace("_c", "__init__"): "", module: "'one'"}
    broken = {module: "'two'"}
    if how == "native":
        first, broken = NATIVE, {"demo/word.h": '#define WORD "two"'}
    step = "run: cd /; python -c 'import demo._c as c; assert c.__doc__ == \"one\"'"
    make_history(
        tmp_path, [first | {"tfci.yaml": f"jobs:\n  j:\n    steps:\n    - {step}"}, {}, broken, {}]
    )
    venv = tmp_path / ".venv" if how == "flat" else tmp_path_factory.mktemp("venv")
    subprocess.run([own_uv(), "venv", "-q", "-p", sys.executable, venv], check=True)
    subprocess.run([own_uv(), "pip", "install", "-q", "-p", venv, "-e", tmp_path], check=True)
    monkeypatch.setenv("PATH", str(venv / "bin"), prepend=os.pathsep)
    done = tfci("bisect", "j", "--good", "c0")
    assert re.search(r"first bad commit is \w+\n +commit 2", done.stdout), done.output
