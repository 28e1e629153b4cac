"""The job that runs chosen targets or a script."""

from tfci.jobs.steps import BuiltIn

JOBS: dict[str, BuiltIn] = {}
