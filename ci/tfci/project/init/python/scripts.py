"""Reads how a project runs pytest itself: in `tox.ini`, a GitHub workflow, `make` or `just`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

import yaml

from tfci.project.init.python.project import PythonProject, ini_section, lines
from tfci.util.toml import table

_CONDITIONAL = re.compile(r"([\w{},!.-]+):(?:\s+|$)(.*)")  # As in tox's `py27: mock`.
_PYTHON_FACTOR = re.compile(r"(?:py|pypy|cpython|graalpy)?[\d.]*t?")
_INSTALLS = re.compile(r"\b(?:pip3?|poetry|pdm) install\b|\buv sync\b")
_PYTEST = re.compile(r"(?:^@?|[\s/])py\.?test(?:\s|$)")
_UV_RUN = re.compile(r"\buv run\b")
_RECIPE = re.compile(r"(?m)^@?tests?(?![\w.-]).*:.*\n((?:[ \t].*\n?)+)")
_RECIPE_FILES = ("Makefile", "justfile", "Justfile")
_T = TypeVar("_T")


def exclusions(project: PythonProject) -> list[str]:
    """Return the options with which the project always keeps pytest from running some tests."""
    in_tox = tox_lines(ini_section(project.text("tox.ini"), "testenv"), "commands")
    runs = _pytest_arguments(in_tox)[:1]
    runs = runs or [text for script in _scripts(project) for text in _pytest_arguments(script)]
    options = _shared([list(_excluded(project, text)) for text in runs])
    return [word for option in options for word in option]


def install_arguments(project: PythonProject) -> list[str]:
    """Return the installers' arguments that every script has, each option with its value."""
    return _shared([list(_install_arguments(script)) for script in _scripts(project)])


def tox_lines(env: Mapping[str, str], key: str) -> list[str]:
    """Return the lines of a tox setting that apply where pytest runs, without their conditions.

    A condition holds if it names a factor of the pytest command's own condition, such as `unit`.
    """
    factors = {"test", "tests"}
    for command in _pytest_commands(_joined_lines(env.get("commands", "")))[:1]:
        if found := _CONDITIONAL.fullmatch(command):
            own = _alternatives(found[1])[0]
            factors |= {name for name in own if not _PYTHON_FACTOR.fullmatch(name)}

    def holds(names: list[str]) -> bool:
        wanted = {name for name in names if not name.startswith("!")}
        return bool(wanted) and wanted <= factors and not any(f"!{f}" in names for f in factors)

    return [
        found[2] if found else line
        for line in _joined_lines(env.get(key, ""))
        if not (found := _CONDITIONAL.fullmatch(line)) or any(map(holds, _alternatives(found[1])))
    ]


def _alternatives(condition: str) -> list[list[str]]:
    """Return the factors of each alternative in a condition such as `py{39,310}-unit,cover`."""
    return [
        re.findall(r"!?[\w.]+", re.sub(r"\{([^,}]*)[^}]*\}", r"\1", text))
        for text in re.split(r",(?![^{]*\})", condition)
    ]


def _excluded(project: PythonProject, arguments: str) -> Iterator[tuple[str, ...]]:
    paths = re.findall(r"""(?<!\S)--(ignore|deselect)[= ](["']?)([\w./:-]+)\2(?!\S)""", arguments)
    yield from ((f"--{option}={project.path(path)}",) for option, _, path in paths)
    if marks := re.findall(r"""(?<!\S)-m +["'](not [\w ()]+)["']""", arguments):
        yield "-m", marks[-1]


def _install_arguments(script: Sequence[str]) -> Iterator[str]:
    for command in script:
        if found := _INSTALLS.search(command):
            text = command[found.end() :]
        elif (found := _UV_RUN.search(command)) and (end := _PYTEST.search(command)):
            text = command[found.end() : end.start()]
        else:
            continue
        for word in re.findall(r"(?:(?:-r|--requirement|--extras?|--group)[ =]+)?\S+", text):
            yield re.sub(r"""["']""", "", word)


def _pytest_commands(script: Sequence[str]) -> list[str]:
    return [text for text in script if _PYTEST.search(text) and not _INSTALLS.search(text)]


def _pytest_arguments(script: Sequence[str]) -> list[str]:
    """Return the arguments of each of a script's runs of pytest."""
    return [_PYTEST.split(command, maxsplit=1)[1] for command in _pytest_commands(script)]


def _scripts(project: PythonProject) -> Iterator[list[str]]:
    """Yield the commands of each `test` recipe and workflow job that runs pytest."""
    texts = [text for name in _RECIPE_FILES for text in _RECIPE.findall(project.text(name))]
    for path in sorted((project.root / project.path(".github/workflows")).glob("*.y*ml")):
        with suppress(yaml.YAMLError, ValueError, RecursionError):
            texts += _job_scripts(yaml.safe_load(project.text(f".github/workflows/{path.name}")))
    return (script for script in map(_commands, texts) if _pytest_commands(script))


def _job_scripts(workflow: object) -> Iterator[str]:
    """Yield each job's script, without the installations that only some of its runs make."""
    jobs = table(workflow, "jobs") if isinstance(workflow, dict) else {}
    for name in jobs:
        steps = table(jobs, name).get("steps")
        yield "\n".join(
            step["run"]
            for step in (steps if isinstance(steps, list) else ())
            if isinstance(step, dict) and isinstance(step.get("run"), str)
            if "if" not in step or _pytest_commands(_commands(step["run"]))
        )


def _commands(script: str) -> list[str]:
    split = (re.split(r"&&|\|\||;\s", line) for line in _joined_lines(script))
    return [command.strip() for commands in split for command in commands]


def _joined_lines(text: str) -> list[str]:
    return "\n".join(lines(text)).replace("\\\n", " ").splitlines()


def _shared(listed: Sequence[Sequence[_T]]) -> list[_T]:
    """Return the items that are in every list."""
    return [item for item in listed[0] if all(item in each for each in listed)] if listed else []
