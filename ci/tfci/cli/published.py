"""`tfci wheel published`."""

import click

COMMANDS: tuple[click.Command, ...] = ()
