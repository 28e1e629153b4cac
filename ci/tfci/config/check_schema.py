"""The shape of the checks in `tfci.yaml`."""

from tfci.config.section import Section


class Check(Section, frozen=True):
    """A code check."""
