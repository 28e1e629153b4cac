"""Executes a plan, and leaves its reports in the output folder however it ends."""

import datetime
import hashlib
import json
import shlex
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from tfci.config.settings import Settings
from tfci.files import write_whole
from tfci.reports import terminal
from tfci.reports.messages import warn
from tfci.results import history
from tfci.results.failures import Failure
from tfci.results.invocations import write_invocations
from tfci.results.junit.merge import Merger
from tfci.results.junit.read import read_cases
from tfci.results.quarantine import Quarantine
from tfci.results.result import Checkout, RunResult
from tfci.run import output_folder
from tfci.run.log import Log
from tfci.run.plan import Plan, Scope
from tfci.run.red_cases import RedCases
from tfci.run.session import Session
from tfci.run.signals import Signals
from tfci.run.steps import Steps
from tfci.tools import git

# Settings that say where results go, or how an image is fetched, and so cannot change a result.
_BOOKKEEPING = ("TFCI_BASE_BRANCH", "TFCI_DOCKER_PULL_", "TFCI_HISTORY_", "TFCI_OUTPUT_DIR")


def run(plan: Plan) -> RunResult:
    settings, secrets = plan.settings, plan.secrets()
    folder = settings.output_dir
    with (
        Signals() as signals,
        output_folder.claim(folder, plan.job, warn),
        (folder / output_folder.LOG).open("wb") as log_file,
    ):
        session = Session(settings, secrets, Log(log_file, secrets), signals)
        session.log.say("\n".join(_preamble(plan)), terminal=False)
        loading = threading.Timer(0.02, _load_reporters)
        loading.start()
        result, failures = _run_steps(plan, session)
        loading.join()
        _report(session, result, failures)
    return result


def _run_steps(plan: Plan, session: Session) -> tuple[RunResult, list[Failure]]:
    settings, secrets, started = plan.settings, session.secrets, time.time()
    junit = settings.output_dir / output_folder.JUNIT
    checkout = git.state(settings.root, [settings.output_dir, history.history_file(settings)])
    quarantine = Quarantine(
        plan.project, plan.job, datetime.datetime.now(datetime.timezone.utc).date()
    )
    red = RedCases(plan, secrets, quarantine)
    with Merger(junit, redact=secrets.mask, on_red=red.add) as merger:
        steps = Steps(plan, session, merger, red)
        outcome = steps.run_all()
    write_invocations(settings.output_dir / output_folder.INVOCATIONS, steps.invocations)

    complete = all(step.verdict == "passed" for step in steps.results)
    notes = quarantine.notes(
        read_cases(junit), settings.values["TFCI_BASE_BRANCH"], complete=complete
    )
    result = RunResult(
        verdict=outcome.verdict,
        exit_code=outcome.exit_code,
        counts=merger.counts,
        steps=steps.results,
        job=plan.job,
        layers=list(settings.layers),
        id=str(uuid.uuid4()),
        checkout=Checkout(*checkout),
        settings_key=_settings_key(settings, plan.scope),
        image=session.image,
        gpus=session.gpus,
        quarantined=red.forgiven,
        notes=[*session.notes, *map(secrets.mask, (*plan.notes, *notes))],
        started=round(started, 3),
        seconds=round(time.time() - started, 3),
    )
    return result, red.failures()


def _report(session: Session, result: RunResult, failures: list[Failure]) -> None:
    from tfci.reports.html import write_report

    settings, mask = session.settings, session.secrets.mask
    folder = settings.output_dir
    junit = folder / output_folder.JUNIT
    text = json.dumps(msgspec.to_builtins(result), indent=2)
    write_whole(folder / output_folder.RESULT, f"{text}\n".encode())

    if settings.on("TFCI_HISTORY_ENABLE"):
        marks = history.consult_and_record(
            settings,
            result,
            junit,
            [failure.case for failure in failures],
            lambda message: session.log.say(terminal.warning(message)),
        )
        failures = [
            msgspec.structs.replace(f, mark=m) for f, m in zip(failures, marks, strict=True)
        ]
    listed = [
        (name, mask(value), str(settings.origin(name))) for name, value in settings.values.items()
    ]
    write_report(folder / output_folder.HTML, result, failures, read_cases(junit), listed)
    session.log.say(terminal.summary(result, failures, folder))


def _load_reporters() -> None:
    """Uses the time in which tfci only waits. What fails here fails again where it matters."""
    with suppress(Exception):
        import tfci.results.history.writing
        import tfci.results.junit.own  # noqa: F401
        from tfci.reports.html import prepare

        prepare()


def _preamble(plan: Plan) -> Iterator[str]:
    settings = plan.settings
    yield f"# tfci run {plan.job} --env {shlex.quote(','.join(settings.layers))}"
    yield from settings.layer_output.splitlines()
    yield from (f"warning: {finding}" for finding in settings.findings)
    yield from settings.listing()


def _settings_key(settings: Settings, scope: Scope) -> str:
    mask = settings.secrets().mask
    values = [(k, mask(v)) for k, v in settings.values.items() if not k.startswith(_BOOKKEEPING)]
    text = "\0".join(f"{name}={value}" for name, value in values)
    if scope.shard or scope.base is not None:  # A step may fail in one part and pass in another.
        text += f"\0{scope.shard}{scope.base}"
    for folder in filter(None, (str(settings.root), settings.inherited.get("HOME"))):
        text = text.replace(folder, "~")
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:16]
