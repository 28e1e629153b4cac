"""What `--resume` keeps: the pipeline's date, and each pass that has the right identity."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from tfci.engine.output_folder import PIPELINE, refuse_tracked, set_aside
from tfci.engine.plan import Plan
from tfci.jobs.registry import find_job
from tfci.model.identity import Identity
from tfci.model.result import Checkout, RunResult
from tfci.pipeline.outcomes import stored_result
from tfci.util import console
from tfci.util.files import atomic_write_bytes


class _PipelineFile(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1
    pipeline: str
    checkout: Checkout
    date: str


def save_date(folder: Path, pipeline: str, checkout: Checkout, date: str) -> None:
    """Record a run's date in `pipeline.json`."""
    content = msgspec.json.encode(_PipelineFile(pipeline=pipeline, checkout=checkout, date=date))
    if not _read(folder):
        refuse_tracked(folder, [PIPELINE])
        set_aside(folder / PIPELINE, console.warn)
    atomic_write_bytes(folder / PIPELINE, msgspec.json.format(content) + b"\n")


def earlier_date(folder: Path, pipeline: str, checkout: Checkout) -> str:
    """Return the date of the last run, if it was of this pipeline and this code."""
    if earlier := _read(folder):
        then = (earlier.pipeline, earlier.checkout.commit, earlier.checkout.changes)
        if checkout.commit and then == (pipeline, checkout.commit, checkout.changes):
            return earlier.date
    return ""


def earlier_pass(plan: Plan, expected: Identity) -> tuple[RunResult | None, str]:
    """Return the pass in an entry's folder if it still counts, or else why it does not."""
    result = stored_result(plan.settings.output_dir)
    if not result or result.verdict != "passed":
        return None, ""
    reason = result.recorded_identity().mismatch(expected, same_machine=True)
    if not reason and find_job(plan.project, plan.job).publishes:
        from tfci.release.publish import earlier_releases  # Most pipelines release nothing.

        reason = earlier_releases.why_upload_is_undone(plan.settings)
    return (None, reason) if reason else (result, "")


def _read(folder: Path) -> _PipelineFile | None:
    with suppress(OSError, ValueError, RecursionError, msgspec.DecodeError):
        return msgspec.json.decode((folder / PIPELINE).read_bytes(), type=_PipelineFile)
    return None
