# SPDX-License-Identifier: Apache-2.0
"""Writes the wheel that wheel.bzl describes. Its bytes depend on no clock, folder or umask."""

import base64
import csv
import hashlib
import io
import json
import platform
import re
import sys
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

# ctypes binds the library, so one wheel serves every Python.
TAG = f"py3-none-linux_{platform.machine()}"
_NAME = re.compile(r"[A-Za-z0-9]+([._-]+[A-Za-z0-9]+)*")
_VERSION = re.compile(r"\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[a-z0-9.]+)?")


def metadata(manifest: dict[str, Any]) -> bytes:
    lines = [
        "Metadata-Version: 2.4",
        f"Name: {manifest['name']}",
        f"Version: {manifest['version']}",
        *manifest["headers"],
        *(f"License-File: {name}" for name in sorted(manifest["licenses"])),
        "Description-Content-Type: text/markdown",
    ]
    return "\n".join([*lines, "\n"]).encode() + Path(manifest["readme"]).read_bytes()


def record(files: dict[str, bytes], own_name: str) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        rows.writerow([name, f"sha256={digest}", len(content)])
    rows.writerow([own_name, "", ""])
    return text.getvalue().encode()


def main(manifest_file: str, folder: str) -> None:
    manifest = json.loads(Path(manifest_file).read_bytes())
    name, version = manifest["name"], manifest["version"]
    if not _NAME.fullmatch(name):
        sys.exit(f"'{name}' cannot name a wheel. Mend WHEEL_NAME.")
    if not _VERSION.fullmatch(version):
        sys.exit(f"'{version}' is no version. Use a WHEEL_VERSION_SUFFIX like .dev20261225 or rc1.")
    stem = f"{re.sub(r'[._-]+', '_', name).lower()}-{version}"
    info = f"{stem}.dist-info"
    licenses = {f"{info}/licenses/{name}": path for name, path in manifest["licenses"].items()}
    sources = [*sorted(manifest["members"].items()), *sorted(licenses.items())]
    files = {name: Path(path).read_bytes() for name, path in sources}
    init = "tensorlet/__init__.py"
    files[init] = files[init].replace(b'"0+source"', json.dumps(version).encode())
    files[f"{info}/METADATA"] = metadata(manifest)
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: bazel\nRoot-Is-Purelib: false\nTag: {TAG}\n".encode()
    )
    files[f"{info}/RECORD"] = record(files, f"{info}/RECORD")
    with ZipFile(Path(folder, f"{stem}-{TAG}.whl"), "w") as wheel:
        for name, content in files.items():
            member = ZipInfo(name)  # Dated 1980.
            member.external_attr = (0o100755 if content.startswith(b"\x7fELF") else 0o100644) << 16
            wheel.writestr(member, content, ZIP_DEFLATED)


if __name__ == "__main__":
    main(*sys.argv[1:])
