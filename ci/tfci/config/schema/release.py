"""What the jobs that make a release build."""

from tfci.config.schema.section import Section


class Wheel(Section, frozen=True):
    """The wheel job."""


class InstallerWheel(Section, frozen=True):
    """The installer_wheel job."""


class Library(Section, frozen=True):
    """The libtensorflow job."""
