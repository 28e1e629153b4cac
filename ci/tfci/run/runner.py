"""Executes a plan, and leaves its reports in the output folder however it ends."""

import json
import shlex
import time
from collections.abc import Iterator

import msgspec

from tfci.errors import UsageError
from tfci.files import atomic_write
from tfci.reports import terminal
from tfci.reports.messages import warn
from tfci.results.cases import Case
from tfci.results.invocations import write_invocations
from tfci.results.junit.merge import Merger
from tfci.results.result import RunResult
from tfci.run import output_folder
from tfci.run.log import Log
from tfci.run.plan import Plan
from tfci.run.steps import Steps
from tfci.run.supervise import catching_signals


def run(plan: Plan) -> RunResult:
    if any(step.where == "container" for step in plan.steps):
        raise UsageError(
            "TFCI_DOCKER_ENABLE is 1, and this tfci runs steps only on the host.",
            "Add the no_docker layer.",
            plan.settings.origin("TFCI_DOCKER_ENABLE"),
        )
    folder, secrets = plan.settings.output_dir, plan.secrets()
    started = time.time()
    first_red: list[Case] = []

    def remember(case: Case) -> None:
        if len(first_red) < terminal.MOST_FAILURES:
            first_red.append(case)

    with (
        catching_signals() as signals,
        output_folder.claim(folder, plan.job, warn),
        (folder / output_folder.LOG).open("wb") as log_file,
    ):
        log = Log(log_file, secrets)
        log.say("\n".join(_preamble(plan)), terminal=False)
        with Merger(folder / output_folder.JUNIT, redact=secrets.mask, on_red=remember) as merger:
            steps = Steps(plan, secrets, log, merger, signals)
            outcome = steps.run_all()
        write_invocations(folder / output_folder.INVOCATIONS, steps.invocations)
        result = RunResult(
            verdict=outcome.verdict,
            exit_code=outcome.exit_code,
            counts=merger.counts,
            steps=steps.results,
            job=plan.job,
            layers=list(plan.settings.layers),
            started=round(started, 3),
            seconds=round(time.time() - started, 3),
        )
        with atomic_write(folder / output_folder.RESULT) as file:
            file.write(f"{json.dumps(msgspec.to_builtins(result), indent=2)}\n".encode())
        log.say(terminal.summary(result, first_red, folder))
    return result


def _preamble(plan: Plan) -> Iterator[str]:
    settings = plan.settings
    yield f"# tfci run {plan.job} --env {shlex.quote(','.join(settings.layers))}"
    yield from settings.layer_output.splitlines()
    yield from (f"warning: {finding}" for finding in settings.findings)
    yield from settings.listing()
