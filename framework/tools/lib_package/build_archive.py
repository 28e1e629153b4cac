# SPDX-License-Identifier: Apache-2.0
"""Writes the archive that archive.bzl describes. Its bytes depend on no clock, user or umask."""

import json
import os
import sys
from gzip import GzipFile
from tarfile import TarFile, TarInfo


def main(members: str, archive: str) -> None:
    with GzipFile(archive, "wb", mtime=0) as packed, TarFile(fileobj=packed, mode="w") as tar:
        for name, path in sorted(json.loads(members).items()):
            member = TarInfo(name)
            member.size = os.path.getsize(path)
            member.mode = 0o755 if name.startswith("lib/") else 0o644
            with open(path, "rb") as file:
                tar.addfile(member, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
