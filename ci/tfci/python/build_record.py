"""Records what an installation read and wrote in the checkout, to tell when it is out of date."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from tfci import git
from tfci.engine.output_folder import LOCK, output_paths
from tfci.git.command import git_output
from tfci.python.local_sources import LocalSources, stamps_of
from tfci.settings.model import Settings
from tfci.util.files import atomic_write_bytes, read_text

_EXTENSION_MODULES = (".so", ".pyd", ".dylib")
_NATIVE_SOURCE = re.compile(r"(?i).*\.(c|cc|cpp|cxx|cu|cuh|h|hh|hpp|inc|f|f90|pyx|pxd|pxi|rs|s)")
# No compiler reads these, so each counts only if the build's own Python code read it.
_NOT_COMPILED = re.compile(
    r".*\.(pyi?|md|rst|ipynb|log|out|(abi3|cpython-[\w-]+)\.so)|tfci\.yaml|coverage\.xml"
)
_TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|conftest)\.py")
_SKIPPED_FOLDER = re.compile(r"\..*|__pycache__|node_modules|.*\.egg-info")
# Build backends start these to learn the version or the platform.
_QUERY_PROGRAMS = {"git", "hg", "jj", "uname", "file", "lsb_release"}


class BuildRecord(msgspec.Struct, frozen=True):
    """The state of the checkout for which an environment was made. The values are digests."""

    read: list[str]  # The files that the installation is known to have read.
    builds: bool  # It built something in the checkout.
    compiles: bool  # It started a program, such as a compiler, whose reads are unknown.
    traced: bool  # The hook ran in the build. Otherwise nothing is known of what it read.
    asks_git: bool
    copied: list[str] = []  # These two are as in `LocalSources`.
    patterns: list[str] = []
    inputs: dict[str, str] = {}
    outputs: dict[str, str] = {}  # The modules that the build left in the checkout.
    other_outputs: list[str] = []  # Its other files there. They need only exist.

    @property
    def extensions(self) -> set[str]:
        """The outputs that are native code."""
        return {name for name in self.outputs if name.endswith(_EXTENSION_MODULES)}


class Checkout:
    """The files of the checkout at one moment."""

    def __init__(self, settings: Settings) -> None:
        self.root = settings.root
        self.stamps = dict(self._walk(set(map(str, output_paths(settings)))))
        self._listed = git.files(self.root)
        for submodule in git.submodules(self.root):
            self._listed |= {f"{submodule}/{name}" for name in git.files(self.root / submodule)}

    def inputs(self, record: BuildRecord) -> dict[str, str]:
        """Return the digest of all that such an installation depends on."""
        names = set(record.read)
        own = self._listed.intersection(self.stamps).difference(record.outputs)
        modules = sorted(n for n in own if n.endswith(".py") and not _TEST_FILE.fullmatch(n))
        if record.builds and not record.traced:
            names.update(modules)
        if record.builds and (record.compiles or not record.traced):
            names.update(name for name in own if not _NOT_COMPILED.fullmatch(name))
            names.update(filter(_NATIVE_SOURCE.fullmatch, self.stamps))  # Even if git ignores it.
        for folder in record.copied:
            names.update(name for name in own if folder == "." or name.startswith(f"{folder}/"))
        found = self.digests(names.difference(record.outputs))
        found |= {each: _digest(ascii(stamps_of(each)).encode()) for each in record.patterns}
        if record.builds:
            found["the list of Python modules"] = _digest(os.fsencode("\0".join(modules)))
        if record.asks_git:
            found["the commit"] = _describe_head(self.root)
        return found

    def digests(self, names: Iterable[str]) -> dict[str, str]:
        """Return the digest of each of these files that exists."""
        found = {}
        for name in names:
            with suppress(OSError):
                found[name] = _digest((self.root / name).read_bytes())
        return found

    def _walk(self, excluded: Collection[str]) -> Iterator[tuple[str, tuple[int, int]]]:
        for folder, folders, files in os.walk(self.root):
            prefix = os.path.join(folder, "")[len(os.path.join(self.root, "")) :]
            # A virtual environment, or the output folder of another run.
            if prefix and ("pyvenv.cfg" in files or "conda-meta" in folders or LOCK in files):
                folders.clear()
                continue
            folders[:] = [
                name
                for name in folders
                if not _SKIPPED_FOLDER.fullmatch(name) and f"{folder}/{name}" not in excluded
            ]
            for name in files:
                if not name.startswith(".") and (path := f"{folder}/{name}") not in excluded:
                    with suppress(OSError):
                        status = os.stat(path)
                        yield prefix + name, (status.st_size, status.st_ctime_ns)


class BuildWatch:
    """Observes one installation. Its commands must run with `variables`."""

    def __init__(self, settings: Settings, folder: Path, python_path: str) -> None:
        self._settings, self._log = settings, folder / "build.log"
        hook = Path(__file__).with_name("build_hook.py").read_bytes()
        atomic_write_bytes(folder / "hook/sitecustomize.py", hook)
        self._log.touch()
        # setuptools would write NAME.egg-info into the checkout, where git may track it.
        config = f"[egg_info]\negg_base = {str(folder).replace('%', '%%')}\n"
        atomic_write_bytes(folder / "hook/setuptools.cfg", os.fsencode(config))
        self.variables = {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(folder / "hook"), python_path])),
            "_TFCI_BUILD_LOG": str(self._log),
            "_TFCI_BUILD_ROOT": str(settings.root.resolve()),
            "_TFCI_BUILD_HAS_NO_TAG": "" if "-g" in _describe_head(settings.root) else "1",
        }
        self._before = before = Checkout(settings)
        self._tracked = git.tracked(before.root, ".")
        self._digests = before.digests(self._tracked.intersection(before.stamps))
        self.rewritten: set[str] = set()  # Tracked files that it wrote, with the same content.
        self.regenerated: set[str] = set()  # Those to which its Python code gave other content.

    def finish(self, files: Collection[str], sources: LocalSources) -> BuildRecord:
        """Return the record of an installation that passed. `files` are those that uv read."""
        events = [json.loads(line) for line in read_text(self._log).splitlines()]
        programs = {value for kind, value in events if kind == "program"}
        traced = any(kind == "build" for kind, _ in events)
        read = {value for kind, value in events if kind == "read"}
        after = Checkout(self._settings)
        written = {name for name, _ in after.stamps.items() - self._before.stamps.items()}
        folders = [*sources.editable, *sources.copied]
        read.update(os.path.normpath(f"{folder}/pyproject.toml") for folder in folders)
        builds = bool(folders) or traced
        written = written if builds else set()
        modules = {name for name in written if name.endswith((".py", *_EXTENSION_MODULES))}
        record = BuildRecord(
            read=sorted({*files, *read.intersection(self._before.stamps)}),
            builds=builds,
            compiles=not _QUERY_PROGRAMS.issuperset(programs),
            traced=traced,
            asks_git="git" in programs,
            copied=sources.copied,
            patterns=sources.patterns,
            outputs=after.digests(modules),
            other_outputs=sorted(written - modules),
        )
        same = after.digests(written & self._tracked).items() & self._digests.items()
        self.rewritten = {name for name, _ in same}
        by_build = {value for kind, value in events if kind == "write"}
        self.regenerated = (by_build & written & self._tracked) - self.rewritten
        inputs = after.inputs(record)
        # The user may have edited a file after the compiler had read it. A build that itself
        # rewrites a tracked file gets one more run, after which the file's content stays the same.
        inputs |= {name: old for name, old in self._digests.items() if name in inputs}
        return msgspec.structs.replace(record, inputs=inputs)


def changed_inputs(record: BuildRecord, checkout: Checkout) -> list[str]:
    """Return the inputs that differ from the record."""
    return sorted({name for name, _ in checkout.inputs(record).items() ^ record.inputs.items()})


def changed_outputs(record: BuildRecord, checkout: Checkout) -> list[str]:
    """Return the built files that have been deleted, and the modules that were replaced."""
    now = checkout.digests(record.outputs)
    changed = [name for name, digest in record.outputs.items() if now.get(name) != digest]
    return sorted([*changed, *set(record.other_outputs).difference(checkout.stamps)])


def remove_outdated_extensions(record: BuildRecord, checkout: Checkout) -> None:
    """Delete the extensions that the recorded build made, since the next may not make them."""
    if not changed_inputs(record, checkout):
        return  # They match the sources, and another environment may be using them.
    kept = git.tracked(checkout.root, ".").union(changed_outputs(record, checkout))
    for name in record.extensions - kept:
        (checkout.root / name).unlink(missing_ok=True)


def _describe_head(root: Path) -> str:
    """Return the commit with its nearest tag, as in `v1.0-3-gabc1234`, or alone if it has none."""
    if not git.head_commit(root):
        return ""
    return git_output(root, "describe", "--always", "--long", "--tags")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
