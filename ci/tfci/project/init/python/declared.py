"""Finds the test dependencies that a project declares, for pip, tox, nox, Hatch or its CI."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tfci.project.init.python.project import (
    PythonProject,
    ini_section,
    lines,
    parse_python,
    requirement_name,
)
from tfci.project.init.python.scripts import install_arguments, tox_lines
from tfci.util.files import read_text
from tfci.util.toml import strings, table

_TEST = r"(?:unit[-_]?|py)?test(?:s|ing)?"
_DEVELOPMENT = r"dev(?:el|elop|elopment)?"
_LARGE_OR_LINTERS = {"cupy", "jax", "mlx", "tensorflow", "torch", "mypy", "pre-commit", "ruff"}
_REQUIREMENTS_FILE = re.compile(r"(?:[\w-]+/)?[\w.-]*requirements[\w./-]*\.(?:txt|in)")
_PROJECT_WITH_EXTRAS = re.compile(r"(?:-e\s*)?\./?(?:\[([\w\s,.-]+)\])?")


@dataclass
class Needs:
    """What must be installed, besides the project."""

    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)  # From the checkout's root.
    packages: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any((self.extras, self.groups, self.requirements, self.packages))


def declared_needs(project: PythonProject, files: Collection[str]) -> Needs:
    """Return what is declared for the tests or, if nothing is, for development.

    `files` are the project's, from its own folder.
    """
    needs = _named(project, files, _TEST)
    # setuptools no longer reads this key, so its limits on versions tend to be years old.
    needs.packages += filter(None, map(requirement_name, project.setup_list("tests_require")))
    for add in (_add_tox, _add_hatch, _add_nox):
        add(project, needs)
    needs = needs or _named(project, files, _DEVELOPMENT)
    if not needs and project.outer:
        needs.packages += _shared_requirements(project.outer)
    _add_scripts(project, needs)
    if "requirements.txt" in files and not _needs_are_declared_elsewhere(project):
        needs.requirements.insert(0, project.path("requirements.txt"))
    return Needs(
        [name for name in dict.fromkeys(needs.extras) if name in project.extras],
        [name for name in dict.fromkeys(needs.groups) if name in project.groups],
        list(dict.fromkeys(needs.requirements)),
        list(dict.fromkeys(needs.packages)),
    )


def requirements_of(project: PythonProject, needs: Needs) -> Iterator[str]:
    """Yield the requirements that installing the project with `needs` asks for by name."""
    yield from (*project.dependencies, *needs.packages)
    extras = list(needs.extras)
    for name in extras:
        for requirement in project.extras.get(name, ()):
            yield requirement
            if requirement_name(requirement) == project.name:  # As in `own-name[more]`.
                named = re.findall(r"[\w.-]+", requirement.partition("[")[2].partition("]")[0])
                extras += [other for other in named if other not in extras]
    for name in needs.groups:
        yield from project.groups[name]
    for name in needs.requirements:
        yield from filter(requirement_name, lines(read_text(project.root / name)))


def all_requirements(project: PythonProject, files: Collection[str]) -> Iterator[str]:
    """Yield every requirement that the project names for any purpose."""
    yield from filter(_is_requirement, install_arguments(project))
    for listed in (project.extras, project.groups, project.tool_groups):
        yield from (requirement for each in listed.values() for requirement in each)
    for name in sorted(filter(_REQUIREMENTS_FILE.fullmatch, files)):
        yield from filter(None, map(requirement_name, lines(project.text(name))))


def tox_variables(project: PythonProject) -> dict[str, str]:
    """Return the variables that tox sets to a fixed value for every test run."""
    env = ini_section(project.text("tox.ini"), "testenv")
    text = env.get("setenv") or env.get("set_env") or ""
    return dict(re.findall(r"(?m)^([A-Za-z_]\w*) *= *([\w./-]+)$", text))


def _needs_are_declared_elsewhere(project: PythonProject) -> bool:
    """Return whether a package can do without `requirements.txt`, which may list its tools."""
    env = ini_section(project.text("tox.ini"), "testenv")
    deps = env.get("deps", "")
    tox_does = deps and "{" not in deps and not re.search(r"requirements|skip_install", str(env))
    return project.is_installable and bool(project.dependencies or tox_does)


def _shared_requirements(root: PythonProject) -> list[str]:
    """Return the test dependencies that a workspace declares once, for all of its members."""
    if root.is_installable and not root.tool("uv", "workspace"):
        return []
    needs = _named(root, (), _TEST) or _named(root, (), _DEVELOPMENT)
    listed = [*needs.packages, *(text for name in needs.groups for text in root.groups[name])]
    if not any("pytest" in text for text in listed):
        return []  # They are the maintainers' tools.
    sources = set(map(requirement_name, root.tool("uv", "sources")))  # These are on no index.
    return [text for text in listed if requirement_name(text) not in sources | _LARGE_OR_LINTERS]


def _named(project: PythonProject, files: Collection[str], kind: str) -> Needs:
    """Return the extras, groups and requirements files whose name matches `kind`."""
    matches = re.compile(kind, re.IGNORECASE).fullmatch
    file = re.compile(
        rf"(?:ci/|build/)?(?:requirements(?:/requirements)?[-_./]{kind}|{kind}[-_./]requirements)"
        rf"\.txt|{kind}/(?:requirements[-_]{kind}|{kind}[-_]requirements)\.txt"
    )
    needs = Needs(
        extras=list(filter(matches, project.extras)),
        groups=list(filter(matches, project.groups)),
        requirements=[project.path(name) for name in sorted(filter(file.fullmatch, files))],
    )
    for name in filter(matches, project.tool_groups):
        _add_arguments(project, needs, project.tool_groups[name])
    return needs


def _add_tox(project: PythonProject, needs: Needs) -> None:
    def listed(env: dict[str, Any], key: str) -> list[str]:
        texts = {name: value for name, value in env.items() if isinstance(value, str)}
        return strings(env.get(key)) or tox_lines(texts, key)

    inline = str(project.tool("tox").get("legacy_tox_ini", ""))
    for env in (
        *(ini_section(text, "testenv") for text in (project.text("tox.ini"), inline)),
        table(project.toml("tox.toml"), "env_run_base"),
        project.tool("tox", "env_run_base"),
    ):
        _add_arguments(project, needs, listed(env, "deps"))
        needs.extras += " ".join(listed(env, "extras")).replace(",", " ").split()
        needs.groups += " ".join(listed(env, "dependency_groups")).replace(",", " ").split()


def _add_hatch(project: PythonProject, needs: Needs) -> None:
    envs = project.tool("hatch", "envs") | table(project.toml("hatch.toml"), "envs")
    for name in ("hatch-test", "test", "tests", "default"):
        env = table(envs, name)
        if env and (name != "default" or "pytest" in str(env)):
            listed = [*strings(env.get("dependencies")), *strings(env.get("extra-dependencies"))]
            if name == "default":  # If the tests import one of these, it is added for that reason.
                listed = [
                    text for text in listed if requirement_name(text) not in _LARGE_OR_LINTERS
                ]
            _add_arguments(project, needs, listed)
            needs.extras += strings(env.get("features"))
            needs.groups += strings(env.get("dependency-groups"))
            return


def _add_nox(project: PythonProject, needs: Needs) -> None:
    """Add what the session called `test` or `tests` installs, where that is written out."""
    for session in parse_python(project.text("noxfile.py")).body:
        if isinstance(session, ast.FunctionDef) and re.fullmatch(f"(run_)?{_TEST}", session.name):
            for call in ast.walk(session):
                if isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "install":
                    words = [
                        str(a.value) if isinstance(a, ast.Constant) else "{" for a in call.args
                    ]
                    joined = re.sub(r"(?m)^(-\S|--[\w-]+)\n", r"\1 ", "\n".join(words))
                    _add_arguments(project, needs, joined.splitlines())


def _add_scripts(project: PythonProject, needs: Needs) -> None:
    """Add the extras, groups and requirements files that the project's own scripts install.

    Their single packages are often linters and uploaders, so one is added only if the tests use it.
    """
    for argument in install_arguments(project):
        if argument == "--all-extras":
            needs.extras += (
                name
                for name, listed in project.extras.items()
                if {project.name, *_LARGE_OR_LINTERS}.isdisjoint(map(requirement_name, listed))
            )
        elif extra := re.fullmatch(r"--extras?[\s=]+(\S+)", argument):
            needs.extras.append(extra[1])
        elif not _is_requirement(argument):
            _add_arguments(project, needs, [argument])


def _add_arguments(project: PythonProject, needs: Needs, arguments: Iterable[str]) -> None:
    """Add those of pip's arguments that are a requirement, a file of them, or the project."""
    for argument in arguments:
        line = re.sub(r"\{(toxinidir|tox_root)\}(/|\{/\})", "", argument)
        if "{" in line:
            continue
        if file := re.fullmatch(r"(?:-r|--requirement)[\s=]*(\S+)", line):
            if project.has(file[1]):
                needs.requirements.append(project.path(file[1]))
        elif group := re.fullmatch(r"--group[\s=]+(\S+)", line):
            needs.groups.append(group[1])
        elif own := _PROJECT_WITH_EXTRAS.fullmatch(line):
            needs.extras += (own[1] or "").replace(",", " ").split()
        elif _is_requirement(line):
            needs.packages.append(line)


def _is_requirement(text: str) -> bool:
    from packaging.requirements import InvalidRequirement, Requirement  # Slow to import.

    try:
        Requirement(text)
    except InvalidRequirement:
        return False
    return True
