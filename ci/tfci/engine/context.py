"""What the steps of one run share, and the one way for them to run a command."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from tfci.engine.code import CodeWatch
from tfci.engine.edit_journal import EditJournal, open_journal
from tfci.engine.host import HostProcess
from tfci.engine.log import Log, Output
from tfci.engine.process import Command, Executor, Process, ProcessResult, Watcher, supervise
from tfci.engine.quarantine import Quarantine
from tfci.errors import InfrastructureError
from tfci.model.cases import Case, CaseName
from tfci.model.identity import Identity
from tfci.model.result import Image
from tfci.model.scope import Scope
from tfci.settings.model import Settings
from tfci.util import console, signals


class JobState(NamedTuple):
    """What a job's steps may need to know of the run that they are part of."""

    scope: Scope
    code: CodeWatch
    quarantine: Quarantine
    identity_at_start: Identity
    hosted: bool  # On a CI service, where nobody edits the checkout by hand.

    def identity(self) -> Identity:
        """Return the run's identity so far, for a step that records it."""
        changes = self.code.changes_so_far()
        # Here a file that was rewritten may have been edited and then put back.
        changed = changes.modified or changes.built or (changes.rewritten and not self.hosted)
        return replace(self.identity_at_start, code_changed=bool(changed))


class RunContext:
    """The settings, the log and the executors of a run. Leaving it runs the steps' clean-up."""

    def __init__(
        self, settings: Settings, log: Log, run_id: str = "", job: JobState | None = None
    ) -> None:
        self.settings = settings  # With the variables that earlier steps exported.
        self.log = log
        self.run_id = run_id or str(uuid.uuid4())
        self.job = job  # None where commands run outside a job, as for `tfci docker shell`.
        self.cleanup = ExitStack()
        self.killed_run = ""  # The id of an earlier run whose steps may have outlived it.
        self.container: Executor | None = None  # Once a step has started one.
        self._journal: EditJournal | None = None
        self._exports: dict[str, str] = {}
        # What the steps add for the reports.
        self.notes: list[str] = []
        self.cases: list[Case] = []  # An action's checks. A red one fails its step.
        self.announced: set[CaseName] = set()  # The red cases that have been printed already.
        self.splits: list[object] = []  # Like a narrowing's, from steps that split as they run.
        self.unlisted_findings = 0
        self.image: Image | None = None
        self.gpus: list[str] | None = None

    def __enter__(self) -> "RunContext":
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def note(self, text: str) -> None:
        """Print a warning now, and repeat it in every report."""
        self.notes.append(text)
        self.log.say(console.warning_line(text))

    def export(self, variables: Mapping[str, str]) -> None:
        """Give variables to all later commands."""
        self._exports.update(variables)
        self.settings = self.settings.with_exports(variables)

    @contextmanager
    def exported(self, variables: Mapping[str, str]) -> Iterator[None]:
        """Give variables to the commands that run in the block."""
        settings, exports = self.settings, dict(self._exports)
        self.export(variables)
        try:
            yield
        finally:
            self.settings, self._exports = settings, exports

    @property
    def journal(self) -> EditJournal:
        """The journal of the job's edits. Using it locks the checkout until the job ends."""
        if not self._journal:
            edited = self.job.code.edited_by_job if self.job else set()
            stop = self.container.stop_command() if self.container else ()
            journal = open_journal(
                self.settings, self.note, self.log.say, edited, self.run_id, stop
            )
            self._journal = self.cleanup.enter_context(journal)
        return self._journal

    def run(
        self, command: Command, output: Output | None = None, watcher: Watcher | None = None
    ) -> ProcessResult:
        """Run a command to its end. What it prints goes to `output`, or else to the log."""
        grace = command.grace
        if grace is None:
            grace = float(self.settings.checked("TFCI_STOP_GRACE"))
        command = command._replace(variables={**self._exports, **command.variables})
        with signals.deferred():
            if signals.received:
                return ProcessResult(None, interrupted_by=signals.received[0])
            process: Process
            try:
                if command.where == "host":
                    process = HostProcess(command, self.settings.environment, self.run_id)
                    if self._journal and self._journal.watchdog:
                        self._journal.watchdog.add_process_group(process.pid)
                else:
                    assert self.container, "a plan starts its container before any step needs it"
                    process = self.container.start(command)
            except InfrastructureError as error:
                return ProcessResult(None, error=error)
            return supervise(
                process, output or self.log, timeout=command.timeout, grace=grace, watcher=watcher
            )

    def command(self, argv: Sequence[str], timeout: float) -> ProcessResult:
        """Run a command in the checkout: in the container if there is one, else on the host."""
        command = Command(tuple(argv), self.settings.root, timeout=timeout)
        return self.run(command._replace(where="container") if self.container else command)
