"""`tfci repro` and `bisect`."""

import click

COMMANDS: tuple[click.Command, ...] = ()
