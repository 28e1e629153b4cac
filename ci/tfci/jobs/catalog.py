"""The jobs of a project: the built-in ones, and its own."""

from tfci.config.places import place_of
from tfci.config.project import Project
from tfci.config.settings import Settings
from tfci.errors import UsageError, did_you_mean
from tfci.jobs import pycpp
from tfci.jobs.preparation import container_spec, preparation
from tfci.jobs.steps import Planner
from tfci.run.plan import Plan

_BUILT_IN = {"pycpp": pycpp}


def descriptions(project: Project) -> dict[str, str]:
    built_in = {name: module.DESCRIPTION for name, module in _BUILT_IN.items()}
    return built_in | {name: job.description for name, job in project.config.jobs.items()}


def plan_job(project: Project, settings: Settings, name: str) -> Plan:
    planner = Planner(project, settings)
    if key := next((key for key in project.config.jobs if key == name), None):
        if not project.config.jobs[key].steps:
            problem = f"the job {name} has no steps, so it could not fail."
            raise UsageError(problem, "Add one under `steps:`.", place_of(key))
        steps = tuple(planner.declared(project.config.jobs[key].steps, key))
    elif name in _BUILT_IN:
        steps = tuple(_BUILT_IN[name].steps(planner))
    else:
        cure = f"{did_you_mean(name, descriptions(project))}`tfci list` shows the jobs."
        raise UsageError(f"there is no job {name}.", cure)
    container = container_spec(settings) if planner.where == "container" else None
    return Plan(name, project, settings, container, tuple(preparation(settings, container)), steps)
