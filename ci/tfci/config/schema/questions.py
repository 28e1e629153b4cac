"""The questions of `tfci configure`."""

from tfci.config.schema.section import Section


class Configure(Section, frozen=True):
    """What `tfci configure` asks."""
