"""What a project does differently on each operating system."""

from typing import Annotated

from msgspec import Meta, field

from tfci.config.schema.jobs import Step
from tfci.config.schema.section import Name, Section


class Host(Section, frozen=True):
    """What is particular to one operating system."""

    values: Annotated[
        dict[Name, str],
        Meta(description="Text for `$NAME` wherever tfci expands it. Programs do not see these."),
    ] = {}
    setup: Annotated[
        list[Step],
        Meta(description="Steps on the host, before each job and its container."),
    ] = []
    container_variables: Annotated[
        dict[Name, str], Meta(description="More variables for the steps in a container.")
    ] = {}


class WindowsHost(Host, frozen=True):
    """What is particular to Windows."""

    drive: Annotated[
        str, Meta(description="The folder of a container that stands for the checkout's drive.")
    ] = "C:"


class Hosts(Section, frozen=True):
    """`TFCI_HOST_OS` chooses among these."""

    linux: Host = field(default_factory=Host)
    macos: Host = field(default_factory=Host)
    windows: WindowsHost = field(default_factory=WindowsHost)
