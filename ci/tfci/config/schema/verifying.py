"""How wheels are installed and tried."""

from tfci.config.schema.section import Section


class Verify(Section, frozen=True):
    """How wheels are installed and tried."""
