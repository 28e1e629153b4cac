"""`tfci repro`: reruns what failed, once or many times."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import click

from tfci.config.project import Project
from tfci.engine import plan_view
from tfci.engine.plan import Plan
from tfci.errors import UsageError
from tfci.jobs.base import base_of_job
from tfci.jobs.plan import plan_job, utc_today
from tfci.jobs.run import preview
from tfci.model.provider import CIProvider
from tfci.model.result import RunResult
from tfci.model.scope import RunMode, Scope
from tfci.repro import replan, rerun
from tfci.repro.comparison import RunCases
from tfci.repro.overrides import check_overrides
from tfci.repro.recorded_run import RecordedRun, RecordedStep, failed_subfolders, read_runs
from tfci.repro.stages import StageSettings, stage_settings
from tfci.repro.summary import Summary
from tfci.settings.model import Settings
from tfci.util import console
from tfci.util.secrets import MASK


class ReproOptions(NamedTuple):
    """The options of `tfci repro`."""

    layers: str | None  # In place of the recorded ones.
    runs: int
    whole: bool
    only_plan: bool

    @property
    def mode(self) -> RunMode:
        """The mode of every rerun."""
        return rerun.run_mode(fresh=True, repeated=self.runs > 1)


class _Rerun(NamedTuple):
    title: str
    recorded: RecordedRun
    failed: Sequence[RecordedStep]
    plan: Plan
    plan_after_failure: Plan  # Has another output folder, to keep the first failure's reports.

    @property
    def alone(self) -> bool:
        """Whether the failed tests run without the others of their process."""
        return any(step.runs_cases_alone for step in self.plan.steps)


def reproduce(
    project: Project,
    path: Path,
    options: ReproOptions,
    load_settings: Callable[[str, StageSettings], Settings],
    provider: CIProvider,
) -> int:
    """Rerun what failed in the result at `path`, and return the exit code.

    `load_settings` takes layers and what a stage adds. Everything is planned before anything runs.
    """
    name, runs = read_runs(path)
    reruns = _plan_reruns(project, path, runs, options, load_settings)
    if not reruns:
        console.echo(
            f"{path} holds a run of {name} that passed, so there is nothing to reproduce."
            " --whole runs it again."
        )
        for folder in failed_subfolders(path):
            console.echo(f"Another run there did not pass: tfci repro {shlex.quote(str(folder))}")
        return 0
    if not options.only_plan:
        return _run_all(reruns, options, provider)
    for each in reruns:
        plan = preview(rerun.as_rerun(each.plan, options.mode), base_of_job(each.plan, provider))
        console.echo("\n".join(plan_view.as_text(plan)))
    return 0


def _plan_reruns(
    project: Project,
    path: Path,
    runs: Sequence[RecordedRun],
    options: ReproOptions,
    load_settings: Callable[[str, StageSettings], Settings],
) -> list[_Rerun]:
    sources = [path.resolve(), *(run.file.resolve() for run in runs)]
    reruns, refusal = [], None
    for run in runs:
        failed = run.failed_steps(flaky=options.runs > 1)
        if run.result.verdict == "passed" and not (failed or options.whole):
            continue
        replan.require_job(project, run)
        try:
            rerun.refuse_publishing(project, run.result.job)
        except UsageError as error:
            refusal = error
        else:
            reruns.append(_plan_rerun(project, run, failed, options, load_settings, sources))
    if refusal and not reruns:
        raise refusal
    if refusal:
        console.warn(refusal)
    return reruns


def _plan_rerun(
    project: Project,
    run: RecordedRun,
    failed: Sequence[RecordedStep],
    options: ReproOptions,
    load_settings: Callable[[str, StageSettings], Settings],
    sources: Sequence[Path],
) -> _Rerun:
    job = run.result.job
    layers, layer_notes = replan.choose_layers(project, run, options.layers)
    settings = load_settings(",".join(layers), stage_settings(project, run))
    setting_notes = check_overrides(project, settings, run)
    settings, image_notes = replan.with_recorded_image(settings, run)
    notes = (*replan.code_notes(settings, run), *layer_notes, *setting_notes, *image_notes)

    def plan_into(folder: Path) -> Plan:
        own = rerun.rerun_settings(project, settings, folder, options.mode)
        if options.whole:
            plan = plan_job(project, own, job, Scope(), utc_today())
        else:
            plan = replan.plan_failures(project, own, run, failed)
        plan = plan._replace(notes=(*notes, *plan.notes))
        if not plan.steps:
            problem = " ".join([f"nothing of {job} is left to run here.", *plan.notes])
            raise UsageError(problem, "Check out the commit that ran, or pass --whole.")
        return plan

    names = chain(["repro"], (f"repro-{number}" for number in count(2)))
    folders = (settings.output_dir / name for name in names)
    free = next(f for f in folders if not any(s.is_relative_to(f.resolve()) for s in sources))
    first = plan_into(free / run.entry)
    later = plan_into(free / run.entry / "later") if options.runs > 1 else first
    return _Rerun(run.entry or job, run, failed, first, later)


def _run_all(reruns: Iterable[_Rerun], options: ReproOptions, provider: CIProvider) -> int:
    """Return the exit code of the first run that failed, or that did not test the failure."""
    lines: list[str] = []
    codes: list[int] = []
    for each in reruns:
        for note in each.plan.notes:
            console.warn(note)
        summary = _repeat(each, options, provider)
        last = summary.results[-1]
        codes += [result.exit_code for result in summary.results]
        reason = _untested_reason(each, last)
        if not reason and last.verdict == "passed" and (absent := summary.never_ran()):
            reason = f"{len(absent):,} of the failed cases did not run here"
        same_code = not replan.code_differs(last.checkout, each.recorded)
        unchanged = same_code and bool(each.recorded.result.checkout.commit)
        if reason:
            codes.append(UsageError.exit_code)
            lines.append(f"{each.title}: {reason}, so this pass does not show that it is fixed.")
            lines.append("  Use the commit and the environment variables of that run.")
        elif each.alone and unchanged and last.verdict == "passed" and options.runs == 1:
            codes.append(UsageError.exit_code)
            lines.append(
                f"{each.title}: the code has not changed, so this pass does not show that it is"
                " fixed. --runs N tries N times."
            )
        else:
            lines += [f"{each.title}: {line}" for line in summary.headline(same_code=same_code)]
        lines += summary.details()
        if names := _changed_variables(each.recorded, last):
            lines.append(f"  These variables are not as in that run: {', '.join(names)}")
        lines.append(f"  Reports: {each.plan.settings.output_dir}")
    console.echo("\n".join(["", *lines]))
    return next(filter(None, codes), 0)


def _repeat(each: _Rerun, options: ReproOptions, provider: CIProvider) -> Summary:
    summary, plan = Summary(each.recorded.failures(), alone=each.alone), each.plan
    for number in range(1, options.runs + 1):
        console.echo(click.style(f"==> {each.title}, run {number} of {options.runs}", bold=True))
        result = rerun.run(plan, options.mode, provider)
        summary.add(RunCases(result, plan.settings.output_dir))
        if not rerun.is_conclusive(result) or _untested_reason(each, result):
            break
        if result.verdict == "failed":
            plan = each.plan_after_failure
    return summary


def _changed_variables(recorded: RecordedRun, result: RunResult) -> list[str]:
    """Return the environment variables that both runs read, and whose values differ."""
    if not (recorded.result.identity and result.identity):
        return []
    then = recorded.result.identity.variables
    return [name for name, now in result.identity.variables.items() if then.get(name, now) != now]


def _untested_reason(each: _Rerun, result: RunResult) -> str:
    """Return why a rerun that passed did not test what had failed, or nothing if it did."""
    if result.verdict != "passed":
        return ""
    if not result.steps:
        return "nothing ran here"
    ran = {step.name for step in result.steps}
    ran |= {t.label for step in result.steps for t in step.targets if t.status != "NO_STATUS"}
    # What has no exit code, such as a pull that failed, need not be a step here.
    steps = [step for step in each.failed if step.exit_code is not None]
    expected = [name for step in steps for name in (step.name, *sorted(step.failed_targets()))]
    missing = (name for name in expected if name not in ran and MASK not in name)
    return next((f"{name!r:.200} did not run here" for name in missing), "")
