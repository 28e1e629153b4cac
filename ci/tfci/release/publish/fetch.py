"""Downloads the staged files and checks all of them, before anything is published."""

import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tfci.config.project import Project
from tfci.engine.context import RunContext
from tfci.model.cases import Case
from tfci.release.publish import folders, preflight, provenance
from tfci.release.publish.catalog import require_not_withdrawn
from tfci.release.publish.destinations import Destinations
from tfci.release.publish.expected_entries import (
    ExpectedEntry,
    covered_ids,
    entry_cases,
    release_case,
)
from tfci.release.publish.preflight import require_passing
from tfci.release.publish.staged_set import (
    StagedSet,
    parse_printed_version,
    select_by_version,
    select_for_pipeline,
)
from tfci.release.publish.staging import WITHDRAWN
from tfci.release.records import MANIFEST, Manifest, encode, read_manifest, remove_own_file
from tfci.release.store import Store
from tfci.util.files import atomic_write_bytes
from tfci.util.plurals import name_some


class FetchStagedSet(NamedTuple):
    """The action that downloads and checks the files of the version to publish."""

    project: Project
    staging: Store
    entries: tuple[ExpectedEntry, ...]
    version_output: Path | None  # The output of the version step, if there is one.
    destinations: Destinations
    work: Path  # Holds the files and their manifest for the later steps, until the job ends.

    def describe(self) -> str:
        """Return the plan's description of this action."""
        ids = ", ".join(f"{e.id} (optional)" if e.optional else e.id for e in self.entries)
        what = f"what these entries staged: {ids}" if ids else "the staged set"
        return f"fetch and verify {what}"

    def perform(self, context: RunContext) -> None:
        """Download the files to `work`, check them, and write their manifest there."""
        settings, work, release_folders = context.settings, self.work, self.destinations.folders
        remove_own_file(settings.output_dir / MANIFEST, Manifest, context.note)
        shutil.rmtree(work, ignore_errors=True)
        context.cleanup.callback(shutil.rmtree, work, ignore_errors=True)

        manifest, present = self._select(context)
        preflight.require_publishable(settings, self.destinations, manifest)
        if any(self.destinations):
            require_not_withdrawn(self.staging / WITHDRAWN, manifest.release)
        if (job := context.job) and provenance.publishes(settings):
            # This checkout may not be the one that built the files. It says where they go.
            provenance.require_matching_tag(settings, job.code.checkout.commit, manifest.version)
            if not job.scope.pipeline:  # A pipeline's records are of this very checkout.
                provenance.require_clean_checkout(settings, job.code.uncommitted)
        require_passing(context, _name_cases(manifest))
        sources = {
            file.name: (self.staging, record.staged_path(file))
            for record in manifest.records
            for file in record.files
        }
        folder = release_folders.versions / str(manifest.release) if release_folders else None
        if folder and (published := read_manifest(folder)):
            # Include what is published already, so that an optional entry can be added later.
            manifest = folders.merge_manifests(published, manifest, folder)
            present = {*present, *covered_ids(self.entries, published.records)}
            sources = {file.name: (folder, file.name) for file in manifest.files} | sources
        require_passing(
            context,
            entry_cases(self.entries, present),
            f"Run the missing entries of {manifest.pipeline} with a layer that stages. To publish "
            "what is staged as it is, run this job alone with --set TFCI_PIPELINE=.",
        )
        missing = [entry for entry in self.entries if entry.id not in present]
        manifest = replace(manifest, missing=tuple(entry.id for entry in missing))
        for warning in _warnings(manifest):
            context.note(warning)

        preflight.fetch_files(context, manifest, sources, work)
        verify = self.project.config.verify
        if any(entry.makes_wheels for entry in missing):
            verify = replace(verify, tags=[])  # Its wheels may be the only ones with some tag.
        preflight.check_release(context, manifest, verify, self.destinations, work)

        for target in (work, settings.output_dir):
            atomic_write_bytes(target / MANIFEST, encode(manifest))
        for file in manifest.files:
            context.log.say(f"{file.sha256}  {file.name}")

    def _select(self, context: RunContext) -> StagedSet:
        settings, job, printed = context.settings, context.job, self.version_output
        assert job, "only a job publishes"
        version = parse_printed_version(printed.read_text("utf-8")) if printed else ""
        if job.scope.pipeline:
            return select_for_pipeline(
                self.project, settings, job, self.staging, self.entries, version, context.note
            )
        return select_by_version(
            settings, job.code.checkout, self.staging, self.entries, version, context.note
        )


def _warnings(manifest: Manifest) -> Iterator[str]:
    for label in sorted({record.label for record in manifest.records if record.changes}):
        yield f"{label} was built with changes that {manifest.commit[:12]} does not hold."
    if names := sorted({name for record in manifest.records for name in record.ignored_files}):
        yield f"{manifest.version} may be built from {name_some(names)}, which git ignores."
    for name in manifest.missing:
        yield f"{manifest.version} lacks the optional entry {name}."


def _name_cases(manifest: Manifest) -> Iterator[Case]:
    for name, count in Counter(file.name for file in manifest.files).items():
        if count > 1:
            labels = [r.label for r in manifest.records if name in (f.name for f in r.files)]
            yield release_case(
                "has one content", f"its bytes differ among {', '.join(labels)}.", name
            )
