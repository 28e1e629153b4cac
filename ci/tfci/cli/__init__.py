"""The command line: parse, call, print.

Command modules import the rest of tfci inside their functions, so that `--help` stays quick.
"""

import sys
from pathlib import Path

import click

from tfci.cli.junit import junit
from tfci.errors import TfciError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "-C",
    "directory",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run as if started in DIR.",
)
@click.version_option(package_name="tfci")
def tfci(directory: Path | None) -> None:
    """Run the CI of a Bazel-built repository, the same way everywhere."""
    if directory:
        import os

        os.chdir(directory)


tfci.add_command(junit)


def main() -> None:
    """The one place where errors become a message and an exit code."""
    try:
        sys.exit(tfci.main(prog_name="tfci", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(130)
    except TfciError as error:
        click.echo(f"{click.style('error:', fg='red', bold=True)} {error}", err=True)
        sys.exit(error.exit_code)
