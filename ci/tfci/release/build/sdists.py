"""Makes a source distribution reproducible, so that every entry that builds it stages the same."""

from pathlib import Path

from tfci import git
from tfci.errors import TfciError
from tfci.release.build.packing import repack_tar, source_date
from tfci.release.verify.archive import BadWheelError
from tfci.release.verify.sdist import read_sdist
from tfci.settings.model import Settings
from tfci.util.plurals import name_some


def seal_sdist(source: Path, target: Path, settings: Settings) -> None:
    """Write a source distribution to `target` with a fixed order, owner and time."""
    if target.exists():
        raise TfciError(f"two steps made {target.name}.", "Let only one of them build it.")
    try:
        sdist = read_sdist(source)
    except BadWheelError as error:
        raise TfciError(f"{error}.", "Fix the step that builds it.", source.name) from None
    # Some back ends pack all that the top .gitignore does not name, such as this job's own log.
    packed = {member.name.partition("/")[2] for member in sdist.members if member.isfile()}
    outputs = [path for path in settings.output_paths if not settings.root.is_relative_to(path)]
    own = sorted(
        name
        for name in packed
        if any((settings.root / name).is_relative_to(folder) for folder in outputs)
    )
    if own:
        problem = f"{source.name} holds {name_some(own)}, which tfci wrote."
        raise TfciError(problem, f"Add /{own[0].partition('/')[0]} to the top .gitignore.")
    markers = sorted(name for name in packed if name.endswith("/pyvenv.cfg"))
    if environments := [name for name in markers if not git.tracked(settings.root, name)]:
        folder = environments[0].rpartition("/")[0]
        problem = f"{source.name} holds the virtual environment {folder}."
        raise TfciError(problem, f"Add /{folder} to the top .gitignore.")
    repack_tar(source, target, source_date(settings))
