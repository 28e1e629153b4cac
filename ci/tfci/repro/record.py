"""Reads what failed out of a result. The file is untrusted: only checked names leave here."""

import re
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta

from tfci.errors import UsageError
from tfci.reports.messages import warn
from tfci.results.junit.read import read_cases
from tfci.results.result import Verdict
from tfci.run.output_folder import JUNIT, RESULT
from tfci.tools import bazel

_MOST_BYTES = 256 << 20
_CURE = "Give the result.json of a `tfci run`, or the folder that holds it."
_LABEL = (
    r"^(?!.*(/\.\.\.:|:(all|all-targets|\*)\Z))(@@?[\w.~+-]*)?//[^\x00-\x1f:]*:[^\x00-\x1f:]+\Z"
)

_Text = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f-\x9f]+\Z", max_length=1000)]
_Plain = Annotated[str, Meta(pattern=r"^\w[\w.+@=-]*\Z", max_length=255)]


class _Target(msgspec.Struct):
    label: Annotated[str, Meta(pattern=_LABEL)]
    status: str


class _Step(msgspec.Struct):
    name: str  # Only ever compared with the names of planned steps.
    verdict: str
    exit_code: int | None = None
    targets: list[_Target] = []


class _Checkout(msgspec.Struct):
    commit: Annotated[str, Meta(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})?\Z")] = ""
    changes: str = ""


class Image(msgspec.Struct):
    reference: _Text
    digest: Annotated[str, Meta(pattern=r"^(sha256:[0-9a-f]{64})?\Z")] = ""


class _Entry(msgspec.Struct):
    id: _Plain
    job: _Text
    layers: list[_Plain]
    verdict: str


class _Format(msgspec.Struct):
    format: int


class Result(msgspec.Struct):
    """The keys that a rerun needs. A step's `argv` is not among them."""

    verdict: Verdict
    job: _Text
    layers: list[_Plain]
    steps: list[_Step]
    checkout: _Checkout = msgspec.field(default_factory=_Checkout)
    image: Image | None = None
    entries: list[_Entry] = []


class Record(NamedTuple):
    """One job's run."""

    file: Path
    result: Result
    entry: str = ""  # Its id, if it ran in a pipeline.

    def red_cases(self) -> set[tuple[str, str]] | None:
        """Each one's suite and name, or None without a junit.xml beside the result."""
        report = self.file.with_name(JUNIT)
        if not report.is_file():
            return None
        try:
            return {(case.suite, case.name) for case in read_cases(report) if case.red}
        except UsageError as error:
            warn(f"{error.where}: {error.problem} It is left out.")
            return None

    def failures(self, *, flaky: bool) -> dict[str, list[str]]:
        """The steps that did not pass, each with the targets that explain that, if some do.

        With `flaky`, a run that passed gives the tests that needed a retry.
        """
        if self.result.verdict == "passed":
            retried = {
                step.name: [target.label for target in step.targets if target.status == "FLAKY"]
                for step in self.result.steps
            }
            return {name: labels for name, labels in retried.items() if labels and flaky}
        unpassed = [step for step in self.result.steps if step.verdict not in ("passed", "skipped")]
        return {step.name: self._to_blame(step) for step in unpassed}

    def _to_blame(self, step: _Step) -> list[str]:
        if step.verdict != "failed":
            return []
        labels = {t.label for t in step.targets if t.status not in ("PASSED", "FLAKY", "NO_STATUS")}
        if step.exit_code == bazel.TESTS_FAILED:
            return sorted(labels)
        # Only junit.xml names what did not compile. A case for the step says that more went wrong.
        red = self.red_cases()
        if red is None or (self.result.job, step.name) in red:
            return []
        return sorted(labels | {suite for suite, _ in red if re.match(_LABEL, suite)})


def read(path: Path) -> list[Record]:
    """A job's run, or each entry of a pipeline that ran."""
    file = path / RESULT if path.is_dir() else path
    result = _load(file)
    if not result.entries:
        return [Record(file, result)]
    records = []
    for entry in result.entries:
        own = file.parent / entry.id / RESULT
        if entry.verdict != "skipped" and own.is_file():
            records.append(Record(own, _load(own), entry.id))
        elif entry.verdict not in ("passed", "skipped"):
            warn(f"{own} is absent, so what failed in that entry is not known.")
            bare = Result("failed", entry.job, entry.layers, [], result.checkout)
            records.append(Record(own, bare, entry.id))
    if result.verdict != "passed" and all(r.result.verdict == "passed" for r in records):
        cure = "Read its index.html, and run the pipeline again."
        raise UsageError("the pipeline did not pass, but no entry of it failed.", cure, file)
    return records


def _load(file: Path) -> Result:
    try:
        with file.open("rb") as stream:
            content = stream.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise UsageError(f"it is larger than {_MOST_BYTES >> 20} MiB.", _CURE, file)
        text = content.decode("utf-8-sig")
        if (found := msgspec.json.decode(text, type=_Format).format) != 1:
            problem = f"this has format {found}, and this tfci reads only format 1."
            raise UsageError(problem, "Upgrade tfci.", file)
        return msgspec.json.decode(text, type=Result)
    except OSError as error:
        raise UsageError(f"cannot read it: {error.strerror}.", _CURE, file) from None
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        said = re.sub(r"Expected `str` matching regex .* - at", "a malformed name at", str(error))
        raise UsageError(f"this is not a run's result: {said}.", _CURE, file) from None
