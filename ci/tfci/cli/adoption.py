"""`tfci init`, `doctor` and `configure`."""

import click

COMMANDS: tuple[click.Command, ...] = ()
