"""The job that publishes what was staged."""

from tfci.jobs.steps import BuiltIn

JOBS: dict[str, BuiltIn] = {}
