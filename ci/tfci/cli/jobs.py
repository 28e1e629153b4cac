"""`tfci run`, `plan` and `list`."""

from typing import Any

import click

from tfci.cli import options


@click.command(epilog="Example: tfci run pycpp --env py312,linux_x86,no_docker")
@click.argument("job")
@options.env_option
@options.set_option
@options.scope_options
def run(
    job: str, base: str | None, shard: tuple[int, int] | None, fix: bool, **choices: Any
) -> None:
    """Run a job, and leave its reports in the output folder."""
    from tfci.jobs.catalog import plan_job
    from tfci.run import runner
    from tfci.run.plan import Scope

    project = options.current_project()
    settings = options.load_settings(project, strict=True, dry=False, **choices)
    result = runner.run(plan_job(project, settings, job, Scope(base, shard, fix)))
    raise click.exceptions.Exit(result.exit_code)


@click.command(epilog="Example: tfci plan pycpp --env py312,macos_arm64 --host macos")
@click.argument("job")
@options.settings_options
@options.scope_options
@options.json_option
def plan(
    job: str,
    base: str | None,
    shard: tuple[int, int] | None,
    fix: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Show the steps that `run` would execute."""
    from tfci.jobs.catalog import plan_job
    from tfci.run import showing
    from tfci.run.plan import Scope

    project = options.current_project()
    settings = options.load_settings(project, **choices)
    planned = plan_job(project, settings, job, Scope(base, shard, fix))
    if as_json:
        options.print_json(showing.as_json(planned))
    else:
        click.echo("\n".join(showing.as_text(planned)))


@click.command("list")
@options.json_option
def list_(as_json: bool) -> None:
    """List the jobs and the layers."""
    from tfci.config.mentions import opening_comment
    from tfci.jobs.catalog import descriptions

    project = options.current_project()
    layers = {name: opening_comment(path) for name, path in project.layers().items()}
    sections = {"jobs": descriptions(project), "layers": layers}
    if as_json:
        options.print_json(sections)
        return
    formatter = click.get_current_context().make_formatter()
    for title, entries in sections.items():
        with formatter.section(title.capitalize()):
            formatter.write_dl(list(entries.items()) or [("(none)", "")])
    click.echo(formatter.getvalue(), nl=False)
