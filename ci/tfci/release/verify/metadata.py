"""What a wheel says of itself: its name, METADATA, WHEEL and RECORD."""

import base64
import csv
import hashlib
import io
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from email.message import Message
from email.parser import HeaderParser
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from packaging.tags import Tag, parse_tag
from packaging.utils import canonicalize_name, canonicalize_version, parse_wheel_filename

from tfci.release.verify.archive import Archive, BadWheelError, Member

_STRONG = hashlib.algorithms_guaranteed - {"md5", "sha1", "sha224", "shake_128", "shake_256"}
_UNRECORDED = ("RECORD", "RECORD.jws", "RECORD.p7s")


class Name(NamedTuple):
    project: str
    version: str
    build: str
    tags: frozenset[Tag]


class Entry(NamedTuple):
    algorithm: str
    digest: str
    size: str


def parse_name(filename: str) -> Name:
    try:
        project, version, build, tags = parse_wheel_filename(filename)
    except ValueError as error:
        raise BadWheelError(str(error)) from error
    return Name(project, str(version), "".join(map(str, build)), tags)


def headers(archive: Archive, file: str = "METADATA") -> Message:
    return HeaderParser().parsestr(archive.text(file))


def name_faults(archive: Archive) -> Iterator[str]:
    name, folder = parse_name(archive.path.name), archive.dist_info()
    metadata, wheel = headers(archive), headers(archive, "WHEEL")
    in_folder = folder.removesuffix(".dist-info").rpartition("-")[::2]
    stated = {"METADATA": (metadata["Name"], metadata["Version"]), folder: in_folder}
    for where, (project, version) in stated.items():
        if canonicalize_name((project or "").strip()) != name.project:
            yield f"the file is named for {name.project}, but {where} says {project}"
        if canonicalize_version(version or "") != canonicalize_version(name.version):
            yield f"the file is named for version {name.version}, but {where} says {version}"
    lines = [line.strip() for line in wheel.get_all("Tag", [])]
    try:
        tags = {tag for line in lines for tag in parse_tag(line)}
    except ValueError:
        tags = set()
    if tags != name.tags:
        named = ", ".join(sorted(map(str, name.tags)))
        yield f"the file is named for {named}, but WHEEL says {', '.join(lines) or 'no tag'}"
    if (build := wheel.get("Build", "").strip()) != name.build:
        yield f"the file's build number is '{name.build}', but WHEEL says '{build}'"
    if not wheel.get("Wheel-Version", "").startswith("1."):
        yield f"installers know Wheel-Version 1, and WHEEL says {wheel['Wheel-Version']}"


def read_record(archive: Archive) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    rows = csv.reader(io.StringIO(archive.text("RECORD"), newline=""))
    try:
        for path, hashed, size in filter(None, rows):
            entry = Entry(*hashed.partition("=")[::2], size)
            if entries.setdefault(path, entry) != entry:
                raise BadWheelError(f"RECORD lists {path} twice, differently")
    except (ValueError, csv.Error) as error:
        raise BadWheelError(f"line {rows.line_num} of RECORD is not path,hash,size") from error
    return entries


def algorithms(record: Mapping[str, Entry]) -> dict[str, str]:
    return {path: entry.algorithm for path, entry in record.items() if entry.algorithm in _STRONG}


def record_faults(archive: Archive, members: Sequence[Member]) -> Iterator[str]:
    record, folder = read_record(archive), archive.dist_info()
    exempt = {f"{folder}/{name}" for name in _UNRECORDED}
    for member in members:
        entry = record.get(member.name)
        if member.name in exempt:
            continue
        if not entry:
            yield f"{member.name} is not in RECORD"
        elif entry.algorithm not in _STRONG:
            yield f"RECORD has no hash of {member.name} as strong as sha256"
        elif base64.urlsafe_b64encode(member.digest).decode().rstrip("=") != entry.digest.rstrip(
            "="
        ):
            yield f"{member.name} does not match its hash in RECORD"
        elif entry.size not in ("", str(member.size)):
            yield f"{member.name} has {member.size} bytes, but RECORD says {entry.size}"
    for path in sorted(record.keys() - {member.name for member in members}):
        if not path.endswith("/"):
            yield f"RECORD lists {path}, which is not in the archive"


def twine_faults(archive: Archive) -> Iterator[str]:
    """What fails `twine check`: metadata that it refuses, or a description that does not render."""
    from twine.exceptions import TwineException
    from twine.package import PackageFile

    # twine hashes all of a wheel and judges only METADATA, so it gets a wheel of that alone.
    with tempfile.TemporaryDirectory(prefix="tfci-") as folder:
        stub = Path(folder, "stub-0-py3-none-any.whl")
        with ZipFile(stub, "w") as small:
            small.writestr("stub-0.dist-info/METADATA", archive.text("METADATA"))
        try:
            metadata = PackageFile.from_filename(str(stub), comment=None).metadata
        except (TwineException, ValueError) as error:
            yield str(error).replace(str(stub), archive.path.name)
            return
    kind = metadata.get("description_content_type", "").lower()
    if metadata.get("description", "").strip() and not kind.startswith(
        ("text/markdown", "text/plain")
    ):
        from readme_renderer.rst import render

        complaints = io.StringIO()
        if render(metadata["description"], stream=complaints) is None:
            reason = " ".join(complaints.getvalue().replace("<string>:", "line ").split())
            yield f"the description does not render as reStructuredText: {reason}"
