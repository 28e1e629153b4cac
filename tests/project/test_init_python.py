"""What `tfci init` makes of the files of a Python project."""

import json
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

from tfci.project.init.python.project import poetry_requirements
from tfci.project.init.python.suites import find_suites, find_tests

PACKAGE = "[build-system]\n[project]\nname = 'demo'\n"
POETRY = """\
build-system.build-backend = 'poetry.core.masonry.api'
tool.poetry = {name = 'my-app', dependencies = {a = '^1'}}
"""
WORKFLOW = ".github/workflows/ci.yml"
EXTRAS = (
    PACKAGE + "optional-dependencies = {test = ['pytest'], a = ['x'], b = ['y'], gpu = ['jax']}"
)


def workflow(*scripts):
    jobs = {f"j{n}": {"steps": [{"run": script}]} for n, script in enumerate(scripts)}
    return {WORKFLOW: json.dumps({"jobs": jobs})}


@pytest.fixture
def suites(write, tmp_path):
    def find(files):
        files = {"pyproject.toml": PACKAGE, "tests/test_a.py": "", **files}
        for name, text in files.items():
            if text is not None:
                write(name, text)
        paths = {PurePosixPath(name) for name, text in files.items() if text is not None}
        return find_suites(tmp_path, paths, find_tests(tmp_path, paths), ())

    return find


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({}, "-e . pytest"),
        (
            {"pyproject.toml": PACKAGE + "[dependency-groups]\ntest = ['pytest']\ndev = ['a']"},
            "-e . --group test",
        ),
        (
            {"pyproject.toml": PACKAGE + "optional-dependencies = {dev = ['pytest'], docs = []}"},
            "-e '.[dev]'",
        ),
        (
            {"setup.py": "X = {'testing': ['pytest'] + more}\nsetup(extras_require=X)"},
            "-e '.[testing]'",
        ),
        ({"setup.py": "setup(extras_require=dict(test=['pytest']))"}, "-e '.[test]'"),
        ({"setup.py": "X = {}\nX['test'] = f()\nsetup(extras_require=X)"}, "-e '.[test]' pytest"),
        (
            {"pyproject.toml": None, "Pipfile": "[packages]\na = '*'\n[dev-packages]\nb = '>1'"},
            "a 'b>1' pytest",
        ),
        ({"pyproject.toml": POETRY}, "'a>=1,<2' pytest"),
        ({"pyproject.toml": POETRY, "my_app/__init__.py": ""}, "-e . pytest"),
        (
            {
                "pyproject.toml": PACKAGE + "[dependency-groups]\ntest = []\nx = ['pytest-html']",
                "pytest.ini": "[pytest]\naddopts = --html=report.html",
            },
            "-e . --group test pytest pytest-html",
        ),
        ({"setup.cfg": "[options.extras_require]\r\ntests =\r\n  pytest\r\n"}, "-e '.[tests]'"),
        (
            {"tests/requirements.txt": "\ufeffpytest==8.0  # x", "docs/requirements.txt": "sphinx"},
            "-e . -r tests/requirements.txt",
        ),
        (
            {
                "tox.ini": "[testenv]\ndeps =\n pytest>=8\n py27: mock\n"
                " -r{toxinidir}/r.txt\n {[a]b}",
                "r.txt": "",
            },
            "-e . -r r.txt 'pytest>=8'",
        ),
        (
            {"noxfile.py": "def tests(s):\n s.install('-r', name, 'pytest', '--pre', '-e', '.')"},
            "-e . pytest",
        ),
        (
            {"hatch.toml": "[envs.hatch-test]\nextra-dependencies = ['trio']"},
            "-e . trio pytest",
        ),
        (
            {
                "hatch.toml": "[envs.default]\ndependencies = ['pytest', 'torch', 'jax']",
                "tests/test_a.py": "import jax",
            },
            "-e . pytest jax",
        ),
        (
            {
                "pyproject.toml": "[build-system]\n[tool.poetry.group.dev.dependencies]\n"
                "pytest = '^7.1'\nlocal = {path = 'x'}",
                "poetry.lock": "",
            },
            "-e . 'pytest>=7.1,<8', at the versions in poetry.lock",
        ),
        (
            {"pytest.ini": "[pytest]\naddopts = -n auto --cov=demo\nasyncio_mode = auto"},
            "-e . pytest pytest-asyncio pytest-cov pytest-xdist",
        ),
        (
            {"tests/test_a.py": "def fs(): ...\n@mark.timeout(1)\ndef test(mocker, fs): ..."},
            "-e . pytest pytest-mock pytest-timeout",
        ),
        (
            {
                "tests/test_a.py": "import os, yaml, helper\nimportorskip('jax')\nimport jax",
                "tests/helper.py": "",
            },
            "-e . pytest pyyaml",
        ),
        (
            {
                "pyproject.toml": PACKAGE + "optional-dependencies.all = ['rare>=2', 'big']",
                "tests/test_a.py": "def test():\n import rare\ndef test_b():\n skip()\n import big",
            },
            "-e . pytest 'rare>=2'",
        ),
        (
            {"pyproject.toml": "[project]\nname = 'app'\ndependencies = ['a']"},
            "-r pyproject.toml pytest",
        ),
        (
            {
                "tests/test_a.py": "from .shared import x",
                "tests/shared.py": "import numpy",
                "tests/unused.py": "import torch",
                "demo/__init__.py": "",
                "demo/numpy.py": "",
            },
            "-e . pytest numpy",
        ),
        (
            {"setup.py": "import setuptools, numpy, mine\nfrom Cython import Build", "mine.py": ""},
            "-e . pytest, built with cython numpy",
        ),
        (
            {"pyproject.toml": PACKAGE + "[tool.uv.sources]\nb.workspace = true", "uv.lock": ""},
            "--no-sources -e . pytest",
        ),
        (
            {"pyproject.toml": PACKAGE + "[tool.uv]\nrequired-version = '0.5.1'"},
            "--no-config -e . pytest",
        ),
        ({"pyproject.toml": "[tool.ruff]", "requirements.txt": ""}, "-r requirements.txt pytest"),
        (
            {
                "pyproject.toml": EXTRAS,
                "tox.ini": "[testenv]\nextras =\n unit: a\n docs: b\ndeps =\n unit-!py315: c\n"
                " docs,unit: d\n unit-old: e\n py39: f\n !unit: g\n"
                "commands =\n docs: sphinx-build\n py{39,310}-unit: pytest",
            },
            "-e '.[test,a]' c d",
        ),
        (
            {"pyproject.toml": EXTRAS, "justfile": "test *a='-x':\n uv run --all-extras pytest"},
            "-e '.[test,a,b]'",
        ),
        (
            {"pyproject.toml": EXTRAS, "Makefile": "test: x\n\tuv run --extra=b pytest --extra a"},
            "-e '.[test,b]'",
        ),
        (
            {
                "pyproject.toml": EXTRAS,
                "ci/needs.txt": "",
                "tests/test_a.py": "import rare",
                **workflow(
                    "pip install -e '.[a]' -r ci/needs.txt rare codecov && pytest",
                    "pip install '.[b]' && pip install -r ci/needs.txt '.[a]' rare codecov\npytest",
                    "pip install pytest '.[gpu]'\nmypy",
                ),
            },
            "-e '.[test,a]' -r ci/needs.txt rare",
        ),
        (
            {
                "pyproject.toml": EXTRAS,
                WORKFLOW: "jobs: {j: {steps: [{if: x, run: 'pip install .[gpu]'}, {run: pytest}]}}",
                ".github/workflows/broken.yml": "jobs: [",
            },
            "-e '.[test]'",
        ),
        (
            {"tox.ini": "[testenv]\ndeps = setuptools", "tests/test_a.py": "import pkg_resources"},
            "-e . setuptools pytest 'setuptools<81'",
        ),
        ({"demo/__init__.py": "from pkg_resources import x"}, "-e . pytest 'setuptools<81'"),
        ({"docs/conf.py": "import pkg_resources"}, "-e . pytest"),
        ({"requirements.txt": "twine", "tox.ini": "[testenv]\ndeps = pytest"}, "-e . pytest"),
        (
            {"requirements.txt": "numpy", "requirements-test.txt": "pytest"},
            "-e . -r requirements.txt -r requirements-test.txt",
        ),
        ({"pyproject.toml": EXTRAS, "tests/test_a.py": "import b"}, "-e '.[test]' y"),
    ],
)
def test_what_is_installed(suites, files, wanted):
    [suite] = suites(files)
    assert suite.install.describe() == wanted


def test_an_unknown_import_is_named_and_not_fetched_from_the_index(suites):
    [suite] = suites({"tests/test_a.py": "import in_house_thing"})
    assert suite.install.packages == ("pytest",)
    assert "in_house_thing" in suite.notes[0]


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({"scripts/test_notebooks.py": ""}, ["--ignore=scripts"]),
        ({"scripts/test_b.py": "", "tox.ini": "[pytest]\ntestpaths = tests scripts"}, []),
        ({"demo/test_b.py": ""}, []),
        ({"docs/test_b.py": "", "examples/test_c.py": ""}, ["tests"]),
        ({"tests/test_a.py": None, "examples/test_c.py": ""}, []),
        ({"tests/test_a.py": None, "tests.py": "def test(): ..."}, ["-o", "python_files=test*.py"]),
        (
            {"tox.ini": "[testenv]\ncommands = py -m pytest -m 'not slow' --ignore x {posargs}"},
            ["--ignore=x", "-m", "not slow"],
        ),
        ({"pyproject.toml": None, "src/a.py": ""}, ["-o", "pythonpath=src"]),
        ({"tox.ini": "[testenv]\ncommands = unit: pytest --deselect=x"}, ["--deselect=x"]),
        (
            workflow("pytest -n auto \\\n --ignore=x", "pytest --ignore x --ignore y"),
            ["--ignore=x"],
        ),
        (workflow("pytest -m 'not slow'", "pytest -m slow"), []),
        ({"other/test_a.py": ""}, ["--import-mode=importlib"]),
        ({"other/test_a.py": "", "other/__init__.py": ""}, []),
        ({"other/test_a.py": "", **workflow("pytest --ignore=other")}, ["--ignore=other"]),
        ({"other/test_a.py": "", "pytest.ini": "[pytest]\nnorecursedirs = oth*"}, []),
        (
            {"tests/__init__.py": "", "more/tests/__init__.py": "", "more/tests/test_b.py": ""},
            ["--import-mode=importlib"],
        ),
    ],
)
def test_which_tests_run(suites, files, arguments):
    [suite] = suites(files)
    assert suite.arguments == arguments


def test_a_helper_whose_docstring_shows_a_test_is_no_suite(suites):
    assert not suites({"tests/test_a.py": None, "demo/testing.py": '"""Use it on `def test_x`."""'})


def test_each_project_gets_a_step_with_the_projects_that_it_needs(suites):
    files = {"pyproject.toml": None, "tests/test_a.py": None}
    for name, needs in (("core", []), ("ui", ["core>=1"]), ("cli", ["ui"])):
        text = f"[build-system]\n[project]\nname = '{name}'\ndependencies = {needs}"
        files |= {f"libs/{name}/pyproject.toml": text, f"libs/{name}/tests/test_a.py": ""}
    assert [(suite.arguments, suite.install.projects) for suite in suites(files)] == [
        (["libs/cli"], ("libs/cli", "libs/ui", "libs/core")),
        (["libs/core"], ("libs/core",)),
        (["libs/ui"], ("libs/ui", "libs/core")),
    ]


def test_a_member_of_a_workspace_gets_the_test_dependencies_of_the_root(suites):
    root = """
        dependency-groups.dev = ['pytest', 'rare', 'ruff', 'member']
        tool.uv.sources.member.workspace = true
        tool.pytest.ini_options.addopts = '--cov'
        """
    files = {"pyproject.toml": root, "a/pyproject.toml": PACKAGE, "a/tests/test_a.py": ""}
    [suite] = suites({**files, "tests/test_a.py": None})
    assert suite.install.describe() == "-e ./a pytest rare pytest-cov"


@pytest.mark.parametrize(
    ("settings", "path"), [("other.ini", "web"), ("pytest.ini", "web"), ("web/pytest.ini", ".")]
)
def test_an_application_in_a_subfolder(suites, settings, path):
    files = {"pyproject.toml": None, "tests/test_a.py": None, settings: "[pytest]\naddopts = -q"}
    manage = "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site_.settings')"
    files |= {"web/requirements.txt": "django", "web/test_a.py": "", "web/manage.py": manage}
    [suite] = suites(files)
    assert suite.arguments == ["web", "-o", f"pythonpath={path}", "--ds=site_.settings"]
    assert suite.install.describe() == "-r web/requirements.txt pytest pytest-django"


def test_variables_without_which_the_tests_raise(suites):
    text = """
        import os, numpy
        NAME = "DEMO_BACKENDS"
        if NAME not in os.environ:
            raise RuntimeError
        if "DEMO_URL" not in os.environ:
            raise RuntimeError
        os.environ.get("OPTIONAL")
        """
    tox = "[testenv]\nsetenv =\n OPTIONAL = 1\n COVERAGE_FILE = x\n py27: TZ = UTC"
    [suite] = suites({"tests/__init__.py": text, "tox.ini": tox})
    assert suite.variables == {"DEMO_BACKENDS": "numpy", "DEMO_URL": "", "OPTIONAL": "1"}


@given(st.sampled_from(["^", "~", "", ">="]), st.lists(st.integers(0, 3), min_size=1, max_size=3))
def test_a_poetry_range_holds_its_own_version(operator, parts):
    version = ".".join(map(str, parts))
    [text] = poetry_requirements({"a": operator + version})
    allowed = Requirement(text).specifier
    assert version in allowed
    assert (f"{parts[0] + 1}" in allowed) == (operator == ">=")
