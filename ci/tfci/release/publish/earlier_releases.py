"""Finds what is already published under the name that a release has, or will have."""

from collections.abc import Callable

from tfci import git
from tfci.errors import TfciError
from tfci.release.publish.catalog import list_releases, manifest_of, require_not_withdrawn
from tfci.release.publish.destinations import read_folders
from tfci.release.publish.provenance import publishes
from tfci.release.publish.staging import WITHDRAWN
from tfci.release.records import MANIFEST, ReleaseId, nightly_build, read_local_manifest
from tfci.release.store import STAGING, Store
from tfci.settings.model import Settings


def require_new_version(settings: Settings, versions: Store, commit: str, version: str) -> None:
    """Raise an error if a version is withdrawn, or was published from another commit."""
    require_not_withdrawn(versions, release := ReleaseId(version))
    equal = (manifest_of(versions, r) for r in list_releases(versions) if r.key == release.key)
    manifest = next(filter(None, equal), None)
    # The files hold their commit's time, so only with a fixed time can two commits give the same.
    if manifest and manifest.commit != commit and not settings.environment.get("SOURCE_DATE_EPOCH"):
        problem = f"{version} is already published, from the commit {manifest.commit[:12]}."
        raise TfciError(problem, "A published file is never replaced. Raise the version.")


def require_new_nightly(
    settings: Settings, versions: Store, commit: str, warn: Callable[[str], None]
) -> None:
    """Raise an error if this nightly needs a higher build number to replace one of the same day."""
    date, build = settings.values["TFCI_NIGHTLY_DATE"], nightly_build(settings)
    of_day = [r for r in list_releases(versions) if r.date and f"{r.date:%Y%m%d}" == date]
    # A version with a local part, such as the commit's hash, does not clash with the next one.
    for release in (r for r in reversed(of_day) if r.build >= build and not r.key[0].local):
        manifest = manifest_of(versions, release)
        if not manifest or (manifest.commit == commit and not manifest.withdrawn):
            continue
        state = manifest.withdrawn or f"published from the commit {manifest.commit[:12]}"
        problem = f"the nightly {release} was {state}."
        following = max(1, *(each.build for each in of_day)) + 1
        hint = f"To replace it, add --set TFCI_NIGHTLY_BUILD={following}."
        # Another branch may publish its own version to this folder, and a clone may be shallow.
        known = git.resolve_commit(settings.root, manifest.commit) if manifest.commit else ""
        if known and git.merge_base(settings.root, known) == known:
            raise TfciError(problem, hint)
        warn(f"{problem} {hint}")


def why_upload_is_undone(settings: Settings) -> str:
    """Return why the release of the `upload` in the output folder may be out of use, or nothing."""
    if not publishes(settings):
        return ""
    try:
        release = read_local_manifest(settings.output_dir).release
    except (OSError, TfciError):
        return f"its {MANIFEST} cannot be read"
    folders = read_folders(settings)
    versions = folders.versions if folders else Store.from_variable(settings, STAGING) / WITHDRAWN
    if (manifest := manifest_of(versions, release)) and manifest.withdrawn:
        return f"{release} was {manifest.withdrawn}"
    return f"{release} is no longer in {versions}" if folders and not manifest else ""
