"""Warnings and errors, on stderr."""

import os

import click


def warn(text: object) -> None:
    _say(click.style("warning:", fg="yellow", bold=True), text)


def complain(text: object) -> None:
    _say(click.style("error:", fg="red", bold=True), text)


def _say(label: str, text: object) -> None:
    from tfci.secrets import Secrets

    click.echo(f"{label} {Secrets.among(list(os.environ.items())).mask(str(text))}", err=True)
