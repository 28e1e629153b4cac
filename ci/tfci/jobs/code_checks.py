"""The jobs that run the project's checks."""

from tfci.jobs.steps import BuiltIn

JOBS: dict[str, BuiltIn] = {}
