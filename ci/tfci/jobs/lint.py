"""`env lint`: the files on their own, then the chosen list, then the plans that it gives."""

from collections.abc import Iterator

from tfci.config.lint import lint_assignments, lint_configs, lint_files
from tfci.config.mentions import read_script
from tfci.config.places import Finding, Place
from tfci.config.project import Project
from tfci.config.resolve import Request, resolve
from tfci.config.settings import Settings
from tfci.errors import UsageError
from tfci.jobs.catalog import descriptions, plan_job
from tfci.run.plan import Scope
from tfci.tools.bazelrc import configs_in


def lint(project: Project, request: Request) -> list[Finding]:
    found: dict[tuple[Place, str], Finding] = {}
    for findings in (lint_files(project, request), _lint_list(project, request)):
        try:
            for finding in findings:
                found.setdefault((finding.where, finding.problem), finding)
        except UsageError as error:
            finding = Finding.of(error)
            found.setdefault((finding.where, finding.problem), finding)
    return sorted(found.values(), key=lambda finding: finding.where)


def _lint_list(project: Project, request: Request) -> Iterator[Finding]:
    settings = resolve(project, request)
    yield from lint_assignments(project, settings)
    yield from settings.findings
    for job in descriptions(project):
        try:
            plan = plan_job(project, settings, job, Scope(linting=True))
        except UsageError as error:
            yield Finding.of(error)
            continue
        configs = [name for step in plan.steps if step.verb for name in configs_in(step.argv or ())]
        uses = [(name, _source(project, settings, name)) for name in configs]
        yield from lint_configs(project, settings, uses)


def _source(project: Project, settings: Settings, config: str) -> Place:
    """The line that brought a config into a plan."""
    prefix = "TFCI_BAZEL_TARGET_SELECTING_CONFIG_PREFIX"
    for assignment in settings.assignments:
        if config in configs_in(assignment.value.split()):
            return assignment.place
    for label, path in project.config_files.items():
        for line, text in enumerate(read_script(path).split("\n"), 1):
            if config in configs_in(text.split()):
                return Place(label, line)
    return settings.origin(prefix)
