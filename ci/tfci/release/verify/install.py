"""Installs a wheel, or one built from a source distribution, in fresh virtual environments."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_sdist_filename

from tfci.engine.context import RunContext
from tfci.model.cases import Case
from tfci.release.verify import sdist
from tfci.release.verify.archive import BadWheelError, WheelArchive
from tfci.release.verify.environment import Environment, InstallOptions
from tfci.release.verify.imports import Imports
from tfci.release.verify.metadata import parse_wheel_name, read_headers
from tfci.release.verify.outcomes import check_case, skipped_case
from tfci.release.verify.requirements import requirements_of
from tfci.util.plurals import name_some

_INCOMPATIBLE = re.compile("is not a supported wheel on this platform|requires a different Python")
# What depends on the platform or on the repair, and not on the sources.
_BUILD_SPECIFIC = re.compile(r"\.(dist-info|data|libs|dylibs)/|\.(so|pyd|dll|dylib|lib|a)\b")


def install_cases(
    path: Path,
    options: InstallOptions,
    context: RunContext,
    *,
    wheels: Sequence[Path],
    require_compatible: bool,
) -> Iterator[Case]:
    """Install a file under each NumPy version, and yield a case for each command.

    A source distribution is built first, and compared with those of `wheels` that are of its
    project. With `require_compatible`, a file for another Python or system fails.
    """
    scratch = context.settings.scratch_dir  # A container sees it too.
    scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix="verify-", dir=scratch, ignore_cleanup_errors=True
    ) as work:
        environment = Environment(context, options, Path(work), path.name)
        is_sdist = path.name.endswith(sdist.SUFFIX)
        # pip would reuse the wheel that it built from an earlier file at the same path.
        wheel = Path(shutil.copy(path, work)) if context.container or is_sdist else path.resolve()
        if is_sdist:
            yield (built := _build(wheel, environment, wheels))
        if not is_sdist or not built.red:
            wheel = next(Path(work, "built").glob("*.whl")) if is_sdist else wheel
            yield from _Installer(wheel, environment, require_compatible).cases()
        environment.remove()


def _build(source: Path, environment: Environment, wheels: Sequence[Path]) -> Case:
    """Build a wheel from a source distribution, as pip does for a user."""
    environment.create()
    folder = environment.work / "built"
    case = environment.pip("build", "wheel", "--no-deps", "--wheel-dir", str(folder), str(source))
    if case.red:
        return case
    built, (project, version) = next(folder.glob("*.whl")), parse_sdist_filename(source.name)
    errors = []
    if parse_wheel_name(built.name)[:2] != (project, str(version)):
        errors.append(f"it builds {built.name}, which is another project or version")
    for wheel in wheels:
        with suppress(BadWheelError):  # That wheel's own checks report it.
            if parse_wheel_name(wheel.name).project == project and (
                lacking := sorted(_source_files(wheel) - _source_files(built))
            ):
                errors.append(f"a wheel built from it lacks {name_some(lacking)} of {wheel.name}")
    return replace(check_case(case.suite, case.name, errors), seconds=case.seconds)


def _source_files(wheel: Path) -> set[str]:
    with WheelArchive(wheel) as archive:
        return {i.filename for i in archive.files if not _BUILD_SPECIFIC.search(i.filename)}


class _Installer:
    def __init__(self, wheel: Path, environment: Environment, require_compatible: bool) -> None:
        self._wheel, self._environment, self._options = wheel, environment, environment.options
        self._suite, self._require_compatible = environment.suite, require_compatible
        with WheelArchive(wheel) as archive:
            self._metadata = read_headers(archive)
            self._default_imports = Imports(archive, environment)

    def cases(self) -> Iterator[Case]:
        options, version = self._options, self._environment.version
        wanted = self._numpy_requirement(version)
        rounds: dict[str, list[str]] = {}
        uses_numpy = wanted is not None or options.numpy_majors == (1,)
        for major in options.numpy_majors if uses_numpy else ():
            label = f" under NumPy {major}"
            if pin := _numpy_pin(major, version, wanted, alone=len(options.numpy_majors) == 1):
                rounds[label] = [pin]
            else:
                reason = f"no NumPy {major} is made for both this wheel and Python {version}"
                yield skipped_case(self._suite, f"install{label}", reason)
        # With no pin, a missing requirement of NumPy is noticed.
        pending = list(rounds.items()) or [("", [])]
        while pending:
            label, pins = pending.pop(0)
            self._environment.create()
            installed = self._install(f"install{label}", [str(self._wheel), *pins])
            if installed.red and _INCOMPATIBLE.search(installed.detail):
                yield self._incompatible(installed)
                return
            if (
                pins
                and len(options.numpy_majors) > 1
                and "ResolutionImpossible" in installed.detail
            ):
                reason = f"its requirements cannot be met together with {pins[0]}"
                yield skipped_case(self._suite, f"install{label}", reason)
                pending = pending or [("", [])]  # The last round must install the wheel, or fail.
                continue
            yield installed
            if not installed.red:
                yield from self._imports(label)
        if not installed.red:
            yield from self._follow_ups()

    def _incompatible(self, case: Case) -> Case:
        reason = "it is for another Python or another system"
        if not self._require_compatible:
            return skipped_case(case.suite, case.name, reason)
        message = f"{reason}, so it cannot be tested with Python {self._environment.version} here"
        return replace(case, name="compatible", message=message)

    def _numpy_requirement(self, python: str) -> SpecifierSet | None:
        found = None
        markers = {"python_version": python, "python_full_version": f"{python}.0", "extra": ""}
        for need in requirements_of(self._metadata):
            with suppress(ValueError):  # pip reports that.
                if need.name.lower() == "numpy" and (
                    not need.marker or need.marker.evaluate(markers)
                ):
                    found = need.specifier & (found or SpecifierSet())
        return found

    def _imports(self, label: str) -> Iterator[Case]:
        for program in self._options.programs or ():
            yield self._environment.python(
                f"import{label}: {program.name}", "-c", str(program.code)
            )
        if self._options.programs == ():
            yield from self._default_imports.cases(f"import{label}")

    def _follow_ups(self) -> Iterator[Case]:
        offered = set(map(canonicalize_name, self._metadata.get_all("Provides-Extra", [])))
        for follow_up in self._options.follow_ups:
            name, wanted = f"install {follow_up.name}", list(follow_up.install)
            if absent := [e for e in follow_up.extras if canonicalize_name(e) not in offered]:
                # pip would only warn.
                yield check_case(self._suite, name, [f"it has no extra {e}" for e in absent])
                continue
            if follow_up.uninstall:
                argv = ("-m", "pip", "uninstall", "--yes", *follow_up.uninstall)
                yield self._environment.python(f"uninstall for {follow_up.name}", *argv)
            if follow_up.extras:
                wanted.append(f"{self._wheel}[{','.join(follow_up.extras)}]")
            if wanted:
                yield (installed := self._install(name, wanted))
            if follow_up.imports and not (wanted and installed.red):
                yield from self._imports(f" with {follow_up.name}")

    def _install(self, name: str, wanted: Sequence[str]) -> Case:
        return self._environment.pip(name, "install", "--no-compile", *wanted)


def _numpy_pin(major: int, python: str, wanted: SpecifierSet | None, *, alone: bool) -> str:
    """Return the requirement for a major version of NumPy, or an empty string if none fits.

    NumPy 1 has no wheels for Python 3.13, so there it is used only if it `alone` was asked for.
    """
    allowed = wanted or SpecifierSet()
    if major == 2:
        later = (f"2.{minor}.{patch}" for minor in range(30) for patch in range(10))
        return "numpy==2.*" if any(allowed.filter(later)) else ""
    built = tuple(map(int, python.split("."))) < (3, 13)
    earlier = (f"1.{minor}.{patch}" for minor in range(27) for patch in range(7))
    return "numpy==1.*" if alone or (built and any(allowed.filter(earlier))) else ""
