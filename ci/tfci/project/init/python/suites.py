"""Decides on the pytest steps of a repository: one for each project that has tests."""

import fnmatch
import os
import re
import shlex
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tfci.project.init.python.declared import tox_variables
from tfci.project.init.python.implied import ARRAY_LIBRARIES, SuiteCode, django_settings
from tfci.project.init.python.install import choose_install
from tfci.project.init.python.project import PythonProject
from tfci.project.init.python.scripts import exclusions
from tfci.python.plan import Install
from tfci.util.files import read_text

ROOT = PurePosixPath(".")
_APPLICATION_FILES = ("requirements.txt", "Pipfile")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", *_APPLICATION_FILES)
_TEST_FOLDER = re.compile(r"(?i)_?(unit_?)?test(s|ing|suite)?")
_NOT_THE_SUITE = re.compile(
    r"(asv_)?bench(marks?)?|ci|demos?|docs?|downstream|examples?|notebooks|samples?|scripts?|tools"
    r"|tutorials?|deps|extern(al)?"
)
_USUAL_TEST_FILES = ("test_*.py", "*_test.py")
_UNITTEST_FILES = ("test*.py", "*_tests.py")
_DEFINES_TEST = re.compile(r"(?m)^\s*(async )?def test")
_READ_BY_LIBRARIES = ("DJANGO_SETTINGS_MODULE", "MPLBACKEND", "QT_QPA_PLATFORM", "TZ")
_NEVER_COLLECTED = {"build", "dist"}  # By pytest.
_MAX_IGNORED = 8


class Suite(NamedTuple):
    """One pytest step."""

    project: PythonProject
    arguments: list[str]
    install: Install
    variables: dict[str, str]  # That the tests need, each with a first value.
    notes: list[str]  # What the user should know of it.


def find_tests(root: Path, files: Collection[PurePosixPath]) -> set[PurePosixPath]:
    """Return the files that pytest collects or, if there are none, those named as for unittest."""
    modules = {p for p in files if p.suffix == ".py" and _NEVER_COLLECTED.isdisjoint(p.parts)}
    usual = {path for path in modules if any(map(path.match, _patterns(PythonProject(root))))}
    return usual or {
        path
        for path in modules
        if any(map(path.match, _UNITTEST_FILES)) and _DEFINES_TEST.search(read_text(root / path))
    }


def _patterns(project: PythonProject) -> Collection[str]:
    return (project.pytest_options or {}).get("python_files") or _USUAL_TEST_FILES


def shared_with_bazel(
    root: Path, tests: Collection[PurePosixPath], for_bazel: Collection[PurePosixPath]
) -> set[PurePosixPath]:
    """Return the tests in the `tests` folder, if both Bazel and pytest run them, as in JAX.

    That is taken to be so in a package that has settings for pytest.
    """
    project = PythonProject(root)
    if not for_bazel or not project.is_installable or project.pytest_options is None:
        return set()
    in_folder = {test for test in tests if _TEST_FOLDER.fullmatch(test.parts[0])}
    return set() if in_folder.isdisjoint(for_bazel) else in_folder


def find_suites(
    root: Path,
    files: Collection[PurePosixPath],
    tests: Collection[PurePosixPath],
    others: Collection[PurePosixPath],
    ignored_globs: Collection[str] = (),
) -> list[Suite]:
    """Return the steps that run `tests`, and leave out the files and folders in `others`."""
    projects, local = _projects(root, files), _local_modules(files)
    by_folder: dict[PurePosixPath, set[PurePosixPath]] = {}
    for test in tests:
        by_folder.setdefault(next(p for p in test.parents if p in projects), set()).add(test)
    suites = []
    for folder, own in sorted(by_folder.items()):
        project = projects[folder]
        elsewhere = {path for path in (*tests, *others) if folder in path.parents} - own
        kept, arguments, notes = _choose_tests(project, own, elsewhere, ignored_globs)
        names = {str(path.relative_to(folder)) for path in files if folder in path.parents}
        code = _read_code(root, kept, files)
        options = project.configured_by.pytest_options or {}
        if not project.is_installable and "pythonpath" not in options:
            arguments += _import_path(project, names)
        if settings := django_settings(project, code):
            arguments.append(f"--ds={settings}")
        if not any(test.match(pattern) for test in kept for pattern in _patterns(projects[ROOT])):
            used = (pattern for pattern in _UNITTEST_FILES if any(t.match(pattern) for t in kept))
            arguments += ["-o", f"python_files={' '.join(used)}"]
        if excluded := exclusions(project):
            arguments += excluded
            notes.append(f"Like the project's own scripts, it passes {shlex.join(excluded)}.")
        if _names_collide(project, kept, files, [*options.get("addopts", ()), *excluded]):
            arguments.append("--import-mode=importlib")
        install, unknown = choose_install(project, names, code, local, list(projects.values()))
        if unknown:
            notes.append(f"The tests import {', '.join(unknown)}. If need be, add it to `install`.")
        suites.append(Suite(project, arguments, install, _variables(project, code), notes))
    return suites


def _projects(root: Path, files: Collection[PurePosixPath]) -> dict[PurePosixPath, PythonProject]:
    """Return the root and each project under it, except those that are examples or test data."""
    projects = {ROOT: PythonProject(root)}
    for folder in sorted({path.parent for path in files if path.name in _PROJECT_FILES}):
        aside = any(_TEST_FOLDER.fullmatch(p) or _NOT_THE_SUITE.fullmatch(p) for p in folder.parts)
        in_package = folder / "__init__.py" in files
        if not aside and not in_package and not any("{{" in part for part in folder.parts):
            project = PythonProject(root, str(folder), projects[ROOT])
            # In a package, such a file is more likely to list the needs of one optional part.
            is_application = any(map(project.has, _APPLICATION_FILES)) and not any(
                projects[outer].is_installable for outer in folder.parents if outer in projects
            )
            has_metadata = "project" in project.pyproject or project.tool("poetry")
            if folder != ROOT and (project.is_installable or has_metadata or is_application):
                projects[folder] = project
    return projects


def _choose_tests(
    project: PythonProject,
    tests: set[PurePosixPath],
    others: set[PurePosixPath],
    ignored_globs: Collection[str],
) -> tuple[set[PurePosixPath], list[str], list[str]]:
    """Return the tests to run, pytest's arguments for them, and notes on those left out."""
    folder = PurePosixPath(project.folder)
    named = [project.path(path) for path in (project.pytest_options or {}).get("testpaths", ())]
    in_testpaths = {
        test
        for test in tests
        if any(fnmatch.filter(map(str, (test, *test.parents)), pattern) for pattern in named)
    }
    if in_testpaths:
        # pytest applies testpaths by itself only in the project's own folder.
        found = (path for pattern in named for path in sorted(project.root.glob(pattern)))
        paths = [] if folder == ROOT else [str(path.relative_to(project.root)) for path in found]
        return in_testpaths, paths, []

    def top(test: PurePosixPath) -> PurePosixPath:
        return folder / test.relative_to(folder).parts[0]

    aside = {name for test in tests if _NOT_THE_SUITE.fullmatch(name := top(test).name)}
    kept = {test for test in tests if top(test).name not in aside - {project.name}} or tests
    left_out = sorted({str(top(test)) for test in tests - kept})
    notes = [f"The tests in {', '.join(left_out)} are left out."] if left_out else []
    # Ignoring the rest, instead of listing the tests, means that a new folder of tests is run.
    used = {parent for test in kept for parent in test.parents}
    unwanted = others | (tests - kept)
    ignored = {next(p for p in (*path.parents[::-1], path) if p not in used) for path in unwanted}
    paths = [] if folder == ROOT else [project.folder]
    tops = {top(test) for test in kept}
    outside = {path for path in ignored if top(path) not in tops}
    if len(outside) > _MAX_IGNORED or (len(outside) > len(tops) and project.is_installable):
        paths, ignored, ignored_globs = sorted(map(str, tops)), ignored - outside, ()
        notes = [f"It runs only the tests in {', '.join(paths)}."]
    ignores = [f"--ignore={path}" for path in sorted(ignored)]
    return kept, [*paths, *ignores, *(f"--ignore-glob={glob}" for glob in ignored_globs)], notes


def _names_collide(
    project: PythonProject,
    tests: Collection[PurePosixPath],
    files: Collection[PurePosixPath],
    options: Collection[str],
) -> bool:
    """Return whether pytest would import two tests, or two packages of tests, under one name."""
    text = " ".join(options)
    ignored = {PurePosixPath(path) for path in re.findall(r"--ignore[= ](\S+)", text)}
    ignored |= {project.folder / path for path in ignored}
    skipped = (project.configured_by.pytest_options or {}).get("norecursedirs", ())
    outermost = {
        next((p for p in (test, *test.parents) if p.parent / "__init__.py" not in files), ROOT)
        for test in tests
        if ignored.isdisjoint((test, *test.parents))
        and not any(folder.match(pattern) for folder in test.parents for pattern in skipped)
    }
    return "--import-mode" not in text and len({p.name for p in outermost}) < len(outermost)


def _import_path(project: PythonProject, names: Collection[str]) -> list[str]:
    """Return the arguments that let the tests import code which is not installed."""
    has_src = "src/__init__.py" not in names and fnmatch.filter(names, "src/*.py")
    folder = project.path("src") if has_src else project.folder
    if folder == ".":
        return []  # `python -m pytest` puts it on the path.
    # The path starts at the folder of pytest's settings file, or else where pytest starts.
    settings = project.configured_by
    has_file = settings.pytest_options is not None or settings.has("pyproject.toml")
    return ["-o", f"pythonpath={os.path.relpath(folder, settings.folder if has_file else '.')}"]


def _read_code(
    root: Path, tests: Collection[PurePosixPath], files: Collection[PurePosixPath]
) -> SuiteCode:
    """Read the tests, their `conftest.py` files, and the helper modules that they import."""
    folders = {parent for test in tests for parent in test.parents}
    own = {folder for folder in folders if any(map(_TEST_FOLDER.fullmatch, folder.parts))}
    support = {f / "conftest.py" for f in folders} | {f / "__init__.py" for f in own}
    read = {*tests, *support.intersection(files)}
    code = SuiteCode([read_text(root / path) for path in sorted(read)])
    for path in files:
        if (
            path.parent in own
            and path.suffix == ".py"
            and path.stem in code.modules
            and path not in read
        ):
            code.add(read_text(root / path))
    return code


def _local_modules(files: Collection[PurePosixPath]) -> set[str]:
    """Return the names by which the repository's own code might be imported."""
    sources = (path for path in files if {".py", ".pyx", ".pyi"}.intersection(path.suffixes))
    paths = {each for path in sources for each in (path, *path.parents)}
    return {
        path.name.partition(".")[0]
        for path in paths
        if path.parent / "__init__.py" not in files or _TEST_FOLDER.fullmatch(path.parent.name)
    }


def _variables(project: PythonProject, code: SuiteCode) -> dict[str, str]:
    """Return the variables that the tests require, and those that tox sets for them."""
    required = {name: _first_value(name, code) for name in sorted(code.variables)}
    return required | {
        name: value
        for name, value in tox_variables(project).items()
        if name in code.words or name in _READ_BY_LIBRARIES
    }


def _first_value(variable: str, code: SuiteCode) -> str:
    """Return the array library that every test run has, for a variable that selects backends."""
    installed = (name for name in ARRAY_LIBRARIES if name in code.imports)
    return next(installed, "") if variable.endswith(("_BACKEND", "_BACKENDS")) else ""
