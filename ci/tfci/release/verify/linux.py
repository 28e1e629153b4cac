"""The manylinux and musllinux policies, as auditwheel records them."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tfci.release.verify.binaries import Binary

_ALIASES = {
    "manylinux1": "manylinux_2_5",
    "manylinux2010": "manylinux_2_12",
    "manylinux2014": "manylinux_2_17",
}
_C_LIBRARY = {
    "manylinux": re.compile(r"libc\.so\.6|ld-linux|ld64\.so"),
    "musllinux": re.compile(r"libc\.musl-|ld-musl-|libc\.so$"),
}
_DRIVERS = ("libcuda.so*", "libnvidia-*")  # No wheel may carry them.
_ORIGIN = re.compile(r"\$ORIGIN|\$\{ORIGIN\}")


def policy_faults(
    name: str,
    machine: str,
    binaries: Sequence[Binary],
    files: Collection[str],
    given: Sequence[str],
) -> Iterator[str]:
    """`name` is the tag without its machine. Plain `linux` promises nothing."""
    family, *numbers = _ALIASES.get(name, name).split("_")
    if family not in _C_LIBRARY or not numbers or not binaries:
        return
    version, says = tuple(map(int, numbers)), f"the tag says {name}_{machine}, but"
    policy = _policy(family, version, machine)
    allowed = policy["symbol_versions"].get(machine, {})
    carried = {*map(posixpath.basename, files), *(binary.soname for binary in binaries)}
    tops = {file.partition("/")[0] for file in files}
    for binary in binaries:
        for library in binary.needed:
            if library in carried or _C_LIBRARY[family].match(library):
                continue
            if any(pattern.match(library) for pattern in _C_LIBRARY.values()):
                yield f"{says} {binary.name} needs {library}, which is another C library"
            elif not (
                library in policy["lib_whitelist"]
                or any(fnmatchcase(library, glob) for glob in (*given, *_DRIVERS))
                or _looks_in_another_package(binary, tops)
            ):
                yield (
                    f"{says} {binary.name} needs {library}, which the wheel does not carry;"
                    " if users provide it, name it in verify.libraries"
                )
        newer = {
            wanted
            for library, wanted in binary.versions
            if library not in carried and not _grants(wanted, allowed, version)
        }
        if newer:
            yield f"{says} {binary.name} needs {', '.join(sorted(newer))}"


def _grants(wanted: str, allowed: dict[str, list[str]], glibc: tuple[int, ...]) -> bool:
    if found := re.match(r"GLIBC_(\d+)\.(\d+)", wanted):
        return (int(found[1]), int(found[2])) <= glibc
    prefix, _, number = wanted.partition("_")
    return prefix not in allowed or number == "PRIVATE" or number in allowed[prefix]


def _looks_in_another_package(binary: Binary, tops: Collection[str]) -> bool:
    """As wheels find CUDA, in a wheel that they require. Bazel's `_solib` is no package."""
    for entry in binary.rpath:
        if (origin := _ORIGIN.match(entry)) and "_solib" not in entry:
            folder = f"./{posixpath.dirname(binary.name)}{entry[origin.end() :]}"
            if posixpath.normpath(folder).partition("/")[0] not in (*tops, "."):
                return True
    return False


@cache
def _policy(family: str, version: tuple[int, ...], machine: str) -> Any:
    """That of the version, else the next one recorded, else the last."""
    spec = find_spec("auditwheel")  # Its code is slow to import, and for Linux hosts alone.
    assert spec and spec.origin, "tfci depends on auditwheel"
    recorded = json.loads(
        Path(spec.origin).parent.joinpath("policy", f"{family}-policy.json").read_bytes()
    )
    policies = {
        tuple(map(int, policy["name"].split("_")[1:])): policy
        for policy in recorded
        if policy["name"].startswith(family)
    }
    later = [
        key for key in policies if key >= version and machine in policies[key]["symbol_versions"]
    ]
    return policies[min(later, default=max(policies))]
