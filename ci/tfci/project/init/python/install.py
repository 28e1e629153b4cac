"""Chooses what a pytest step installs."""

import re
from collections.abc import Collection, Iterator
from importlib import metadata

from tfci.project.init.python.declared import (
    Needs,
    all_requirements,
    declared_needs,
    requirements_of,
)
from tfci.project.init.python.implied import (
    WITH_PKG_RESOURCES,
    SuiteCode,
    build_imports,
    django_settings,
    imports_pkg_resources,
    package_for,
)
from tfci.project.init.python.project import PythonProject, requirement_name
from tfci.project.init.python.version import supports
from tfci.python.plan import Install
from tfci.util.toml import strings, table

_LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml")


def choose_install(
    project: PythonProject,
    files: Collection[str],
    code: SuiteCode,
    local: Collection[str],
    projects: Collection[PythonProject],
) -> tuple[Install, list[str]]:
    """Return what to install, and the modules that the tests import from an unknown package.

    `files` are the project's, `local` the repository's modules, and `projects` all of its projects.
    """
    needs = declared_needs(project, files)
    implied, unknown = _implied(project, needs, files, code, local)
    required = set(map(requirement_name, [*requirements_of(project, needs), *implied]))
    siblings = list(_siblings(project, required, projects))
    extras, requirements, packages = needs.extras, needs.requirements, [*needs.packages, *implied]
    if not project.is_installable:
        packages += [requirement for name in extras for requirement in project.extras[name]]
        extras = []
        if table(project.pyproject, "project").get("dependencies"):
            requirements = [project.path("pyproject.toml"), *requirements]
        else:
            packages = [*project.dependencies, *packages]
    options = list(_uv_options(project, projects))
    locks = (name for name in _LOCK_FILES if name in files and not (options and name == "uv.lock"))
    lock = next(map(project.path, locks), "")
    is_default_file = project.folder == "." or lock.endswith("uv.lock")
    prefix = "" if is_default_file else f"{project.path('pyproject.toml')}:"
    own_names = {sibling.name for sibling in siblings}
    install = Install(
        projects=tuple(each.folder for each in (project, *siblings) if each.is_installable),
        extras=tuple(extras),
        groups=tuple(prefix + name for name in needs.groups),
        requirements=tuple(requirements),
        packages=tuple(text for text in packages if requirement_name(text) not in own_names),
        build=tuple(_undeclared_build_requirements(project, local)),
        lock=lock,
        options=tuple(options),
    )
    return install, unknown


def _implied(
    project: PythonProject,
    needs: Needs,
    files: Collection[str],
    code: SuiteCode,
    local: Collection[str],
) -> tuple[list[str], list[str]]:
    """Return the packages that the tests need beyond `needs`, and the imports that are unknown."""
    covered = {project.name, *map(requirement_name, requirements_of(project, needs))}
    optional = {requirement_name(text): text for text in all_requirements(project, files)}
    options = project.configured_by.pytest_options or {}
    wanted, unknown = ["pytest", *code.plugins(options)], []
    wanted += ["pytest-django"] if django_settings(project, code) else []
    # As `--nbval` or `html_report` calls for the plugin of that name in another extra or group.
    words = {
        re.split("[-_=]", word.lstrip("-"))[0] for word in (*options, *options.get("addopts", ()))
    }
    wanted += (optional[name] for word in sorted(words) if (name := f"pytest-{word}") in optional)
    for module in sorted((code.imports | code.late_imports).difference(local, ["pytest"])):
        package = package_for(module, {*covered, *optional})
        if package in optional or (package and module in code.imports):
            wanted.append(optional.get(package, package))
        elif module in code.imports and module in project.extras:  # As `bson = ["pymongo"]`.
            wanted += project.extras[module]
        elif module in code.imports and not needs:
            unknown.append(module)
    by_name = {requirement_name(text): text for text in wanted}
    missing = {name: text for name, text in by_name.items() if name not in covered}
    if imports_pkg_resources(project, files, code):
        # `python -m venv` supplies it before 3.12. uv does not, nor does a recent setuptools.
        missing["setuptools"] = WITH_PKG_RESOURCES
    return list(missing.values()), unknown


def _undeclared_build_requirements(project: PythonProject, local: Collection[str]) -> Iterator[str]:
    """Yield what an old `setup.py` imports, such as NumPy, and expects to be installed already."""
    if not strings(table(project.pyproject, "build-system").get("requires")):
        modules = build_imports(project.text("setup.py")).difference(local, ["setuptools"])
        named = set(map(requirement_name, project.dependencies))
        yield from filter(None, (package_for(module, named) for module in sorted(modules)))


def _uv_options(project: PythonProject, projects: Collection[PythonProject]) -> Iterator[str]:
    """Yield the options that make uv ignore those of the project's settings that cannot be met."""
    required = re.sub(r"^(?=\d)", "==", str(project.tool("uv").get("required-version", "")))
    if required and not supports(required, metadata.version("uv")):
        yield "--no-config"
    names = {each.name for each in projects}
    for name, source in project.tool("uv", "sources").items():
        # A source distribution leaves out the other members of its workspace.
        if isinstance(source, dict) and (
            (source.get("workspace") and requirement_name(name) not in names)
            or not (project.root / project.path(source.get("path", "."))).exists()
        ):
            yield "--no-sources"
            return


def _siblings(
    project: PythonProject, required: Collection[str], projects: Collection[PythonProject]
) -> Iterator[PythonProject]:
    """Yield the repository's other projects that this one needs, directly or through others."""
    rest = [other for other in projects if other is not project and other.is_installable]
    if project.folder == "." and not project.is_installable:
        yield from rest  # Tests at the root of a repository that only holds projects.
        return
    wanted = set(required)
    while found := next((other for other in rest if other.name and other.name in wanted), None):
        rest.remove(found)
        wanted.update(map(requirement_name, found.dependencies))
        yield found
