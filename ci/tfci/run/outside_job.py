"""The docker commands and the selection's queries: steps like a job's, with no output folder."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from tfci.config.settings import Settings
from tfci.errors import TfciError
from tfci.reports.messages import warn
from tfci.results import faults, verdict
from tfci.results.verdict import Ending
from tfci.run.log import Log
from tfci.run.plan import Step
from tfci.run.retries import next_attempt
from tfci.run.session import Session
from tfci.run.signals import Signals
from tfci.run.supervise import supervise
from tfci.tools.bazel_console import Console


def prepare(settings: Settings, steps: Iterable[Step], terminal: int) -> Session:
    """Runs steps until one fails, which raises. `terminal` is the descriptor to write to."""
    secrets = settings.secrets()
    with Signals() as signals:
        session = Session(settings, secrets, Log(None, secrets, terminal), signals)
        for step in steps:
            ending = session.execute(step)
            judgement = verdict.judge(verdict.Evidence(ending))
            if judgement.verdict != "passed":
                error = ending.error or TfciError(f"{step.name}: {judgement.reason}")
                error.problem = secrets.mask(error.problem)
                error.exit_code = judgement.exit_code
                raise error
    return session


def capture(session: Session, step: Step, output: Path) -> Ending:
    """Runs a command quietly, with its standard output in a file that the host can read."""
    output.touch()
    argv = ("sh", "-c", 'exec "$@" >"$0"', str(output), *(step.argv or ()))
    with Signals() as signals, open(os.devnull, "wb") as nowhere:
        log = Log(None, session.secrets, nowhere.fileno())
        grace = float(session.settings.checked("TFCI_STOP_GRACE"))
        process = session.start(step._replace(argv=argv))
        ending = supervise(process, log, signals.received, timeout=None, grace=grace)
    if ending.interrupted_by:
        raise SystemExit(128 + ending.interrupted_by)
    return ending


def capture_query(session: Session, step: Step, output: Path) -> Ending:
    """`capture` for a query of Bazel's, which is asked again after a fault."""
    made = 0
    while True:
        ending, console, made = capture(session, step, output), Console(), made + 1
        console.feed(f"{ending.output}\n".encode(errors="replace"))
        fault = faults.classify(ending.exit_code or 0, "query", None, console)
        if not (retry := fault and next_attempt(session.settings, fault, made)):
            return ending
        warn(session.secrets.mask(retry[0]))
        time.sleep(retry[1])


def enter(session: Session, command: Sequence[str]) -> int:
    """Hands the terminal to a shell, or a command, in the session's container."""
    container = session.container
    assert container, "the steps started one"
    # By name alone, so that no value is in a command line.
    own = {
        name
        for name in container.environment
        if session.settings.environment.get(name) == container.environment[name]
    }
    variables = [
        name if name in own else f"{name}={value}" for name, value in container.environment.items()
    ]
    terminal = ["--tty"] if sys.stdin.isatty() and sys.stdout.isatty() else []
    shell = ["sh", "-c", 'exec "$(command -v bash || echo sh)"']
    argv = ["docker", "exec", "--interactive", *terminal, *(f"--env={v}" for v in variables)]
    argv += [container.name, *container.script("attend", session.run_id, *(command or shell))]
    with container.handing_over():
        try:
            return subprocess.call(argv, env=session.settings.environment)
        finally:
            container.ask("orphans", session.run_id)  # The command outlives a stopped client.
