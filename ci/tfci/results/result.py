"""What a run came to. `result.json` is a `RunResult`; keys are added, and never changed."""

from typing import Literal

import msgspec

from tfci.results.cases import Counts

Verdict = Literal["passed", "failed", "infrastructure", "interrupted"]


class TargetResult(msgspec.Struct, frozen=True):
    label: str
    status: str  # Bazel's word, such as PASSED, FLAKY, TIMEOUT or NO_STATUS.
    seconds: float  # Over all its shards and attempts.
    cached: bool


class Checkout(msgspec.Struct, frozen=True):
    """The code that ran. Outside a repository, or before its first commit, all is empty."""

    commit: str = ""
    branch: str = ""
    changes: str = ""  # A hash of what is not committed, or empty if the tree is clean.


class PullAttempt(msgspec.Struct, frozen=True):
    reference: str
    started: float
    seconds: float
    error: str  # Empty if it worked.


class Image(msgspec.Struct, kw_only=True):
    """The image that ran, filled in as the run learns of it."""

    reference: str
    digest: str = ""
    id: str = ""
    source: str = ""  # The reference that was pulled, or `local`, or `built`.
    attempts: list[PullAttempt] = []


class StepResult(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    argv: list[str] | None
    where: Literal["host", "container"]
    verdict: Verdict | Literal["skipped"]
    reason: str = ""
    exit_code: int | None = None  # The step's own.
    started: float | None = None  # Seconds since the epoch.
    seconds: float = 0.0
    counts: Counts = Counts()
    notes: list[str] = []
    targets: list[TargetResult] = []


class EntryResult(msgspec.Struct, frozen=True, kw_only=True):
    """One entry of a pipeline. If it ran, its own reports are in the subfolder named `id`."""

    id: str
    job: str
    layers: list[str]
    verdict: Verdict | Literal["skipped"]
    optional: bool = False
    resumed: bool = False  # It had passed already, and did not run again.


class RunResult(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    verdict: Verdict
    exit_code: int
    counts: Counts
    steps: list[StepResult]
    job: str
    layers: list[str]
    id: str = ""  # Unique to the run.
    checkout: Checkout = Checkout()
    settings_key: str = ""  # Equal for runs whose settings are, wherever the checkout lies.
    image: Image | None = None
    gpus: list[str] | None = None  # None unless the job asked for some.
    quarantined: int = 0  # How many of the failures were forgiven.
    notes: list[str] = []
    entries: list[EntryResult] = []  # A pipeline's, whose name is then `job`.
    started: float
    seconds: float
