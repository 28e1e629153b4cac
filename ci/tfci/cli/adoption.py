"""`tfci init`, `doctor` and `configure`."""

import click

from tfci.cli.completion import completion

COMMANDS: tuple[click.Command, ...] = (completion,)
