"""Rules that tie a release to its commit: no uncommitted work, and no other version's tag."""

import re
from collections.abc import Sequence

from packaging.version import Version

from tfci import git
from tfci.errors import TfciError, UsageError
from tfci.release.records import BuildRecord, parse_version
from tfci.settings.model import Settings
from tfci.util.plurals import name_some

STAGES = "TFCI_ARTIFACT_STAGING_GCS_ENABLE"
_ALLOW = "TFCI_ARTIFACT_ALLOW_UNCOMMITTED"
_DESTINATIONS = ("TFCI_ARTIFACT_FINAL_GCS_ENABLE", "TFCI_ARTIFACT_FINAL_PYPI_ENABLE")
# Not a date, a moving tag such as v1, or the tag of another package in the repository.
_VERSION_TAG = re.compile(r"(?:(?:rel|releases?|version)[-_/])?(v?\d+\.\d.*)", re.IGNORECASE)

_ANYWAY = f"To publish it anyway, add --set {_ALLOW}=1."
_UNCOMMITTED_HINT = (
    "Commit the files, stash them or have git ignore them. To publish them anyway, such as to a "
    f"local folder for a trial, add --set {_ALLOW}=1."
)


def publishes(settings: Settings) -> bool:
    """Return whether `upload` has a destination with these settings."""
    return any(map(settings.enabled, _DESTINATIONS))


def needs_clean_checkout(settings: Settings) -> bool:
    """Return whether `upload` publishes with these settings, and only committed code."""
    return publishes(settings) and not settings.enabled(_ALLOW)


def require_clean_checkout(settings: Settings, uncommitted: Sequence[str]) -> None:
    """Raise an error if the checkout has uncommitted files, and only committed code may publish."""
    if uncommitted and needs_clean_checkout(settings):
        problem = f"nothing is published from uncommitted work: {name_some(uncommitted)}."
        raise UsageError(problem, _UNCOMMITTED_HINT)


def require_committed(settings: Settings, records: Sequence[BuildRecord]) -> None:
    """Raise an error if files were built from more than their commit, and may not be published."""
    labels = ", ".join(sorted({record.label for record in records if record.changes}))
    if labels and needs_clean_checkout(settings):
        hint = "Empty the staging folder, and stage the version again from a clean checkout."
        problem = f"{labels} built uncommitted work, so nothing is published."
        raise TfciError(problem, f"{hint} {_ANYWAY}")
    require_no_ignored_files(settings, sorted({n for r in records for n in r.ignored_files}))


def require_no_ignored_files(settings: Settings, used: Sequence[str]) -> None:
    """Raise an error if a build used files that git ignores, and it may not be published."""
    if used and needs_clean_checkout(settings):
        raise TfciError(
            f"the build may have used {name_some(used)}, which git ignores and no build of this "
            "commit wrote.",
            "Delete such files, commit them, or have a step of the job write them. If they belong "
            "in the release, as when an earlier step of your workflow makes them, list them under "
            "`upload.allow_ignored` in tfci.yaml. Then build again, with an empty staging folder. "
            "Any read counts, such as a search or a copy of the whole project. A fresh clone has "
            "no such files.",
        )


def version_tags(settings: Settings, commit: str) -> dict[str, Version]:
    """Return the tags of a commit that its release must agree with. A nightly has none."""
    if not commit or settings.enabled("TFCI_NIGHTLY_UPDATE_VERSION_ENABLE"):
        return {}
    matches = filter(None, map(_VERSION_TAG.fullmatch, git.tags_of(settings.root, commit)))
    return {tag[0]: Version(found.public) for tag in matches if (found := parse_version(tag[1]))}


def require_matching_tag(settings: Settings, commit: str, version: str) -> None:
    """Raise an error if the commit has version tags, and none of them is for this release."""
    tags = version_tags(settings, commit)
    if tags and Version(Version(version).public) not in tags.values():
        problem = f"{commit[:12]} is tagged {', '.join(tags)}, but its version is {version}."
        raise TfciError(problem, "Fix the version or the tag, and run it again.")
