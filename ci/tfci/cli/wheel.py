"""`tfci wheel`."""

import click

from tfci.cli import published


@click.group(commands=published.COMMANDS)
def wheel() -> None:
    """Check wheels, before and after they are published."""
