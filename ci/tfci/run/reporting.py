"""The reports that a job and a pipeline both end with."""

import json
from collections.abc import Callable

import msgspec

from tfci.config.settings import Settings
from tfci.files import write_whole
from tfci.reports import messages, terminal
from tfci.results.failures import write_failures
from tfci.results.junit.read import read_cases
from tfci.results.result import RunResult
from tfci.run import output_folder
from tfci.run.log import Log
from tfci.run.output_folder import OutputFolder


def write_result(folder: OutputFolder, result: RunResult) -> None:
    with folder.writing(output_folder.RESULT) as path:
        write_whole(path, f"{json.dumps(msgspec.to_builtins(result), indent=2)}\n".encode())


def present(
    report: terminal.Report,
    folder: OutputFolder,
    log: Log,
    settings: Settings,
    mask: Callable[[str], str],
) -> None:
    """Writes `failures.json` and `index.html`, prints the summary, and tells the CI service."""
    from tfci.reports.html import write_report

    result, failures = report.result, report.failures
    with folder.writing(output_folder.FAILURES) as path:
        write_failures(path, failures)
    listed = [(k, mask(value), str(settings.origin(k))) for k, value in settings.values.items()]
    with folder.writing(output_folder.HTML) as path:
        write_report(path, result, failures, read_cases(folder.path / output_folder.JUNIT), listed)
    log.say(terminal.summary(result, failures, folder.path))
    messages.frontend.reported(report)
