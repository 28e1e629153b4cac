"""The steps that stage a job's files, and the job that publishes what was staged."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from tfci.jobs.steps import BuiltIn, Planner
from tfci.run.plan import Step

if TYPE_CHECKING:
    from tfci.release.store import Store
    from tfci.run.session import Session


class _Stage(NamedTuple):
    job: str
    staging: "Store"

    def describe(self) -> str:
        return f"copy the verified files and their record to {self.staging}"

    def perform(self, session: "Session") -> None:
        from tfci.release.publish.staging import stage

        stage(session, self.job, self.staging)


def staging_steps(planner: Planner, job: str) -> Iterator[Step]:
    """They come last, once the job has called `write_verified`."""
    if planner.settings.on("TFCI_ARTIFACT_STAGING_GCS_ENABLE"):
        from tfci.release.store import STAGING, Store

        staging = Store.named(planner.settings, STAGING)
        yield Step(f"stage in {staging}", planner.project.root, action=_Stage(job, staging))


JOBS: dict[str, BuiltIn] = {}
