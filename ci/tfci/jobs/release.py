"""The jobs that build and verify a release."""

from tfci.jobs.steps import BuiltIn

JOBS: dict[str, BuiltIn] = {}
