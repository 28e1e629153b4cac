"""A throwaway PostgreSQL, reached through a socket in a private folder."""

import os
import pwd
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

Argv = list[str | Path]

# What the server needs of its toolchain.
_PROGRAMS = ("bin/initdb", "bin/postgres")
_PARTS = (*_PROGRAMS, "lib/*.so*", "share/*")
_NOT_NEEDED = ("doc", "info", "locale", "man", "terminfo", "zoneinfo")


class Postgres:
    def __init__(self, toolchain: Path, folder: Path) -> None:
        self._ask: Argv = [
            toolchain / "bin/pg_isready",
            "-qU",
            "grid",
            "-d",
            "postgres",
            "-h",
            folder,
        ]
        self.url = f"postgresql+psycopg2://grid@/postgres?host={folder}"
        self.options: dict[str, Any] = {"cwd": folder, "env": {"LC_ALL": "C", "TZ": "GMT"}}
        if os.geteuid() == 0:
            # It refuses to run as root, and no one else can read root's cache folder.
            nobody = pwd.getpwnam("nobody")
            toolchain = _copy(toolchain, folder / "pg")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self.options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        data: Argv = ["-D", folder / "data"]
        self.initialise: Argv = [
            toolchain / "bin/initdb",
            *data,
            "-NU",
            "grid",
            "-Atrust",
            "-EUTF8",
        ]
        self.serve: Argv = [toolchain / "bin/postgres", *data, "-F", "-k", folder, "-h", ""]

    def ready(self) -> bool:
        return subprocess.call(self._ask, env={}) == 0


def _copy(toolchain: Path, target: Path) -> Path:
    for source in (path for part in _PARTS for path in toolchain.glob(part)):
        copy = target / source.relative_to(toolchain)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not source.is_dir():
            shutil.copy(source, copy, follow_symlinks=False)
        elif source.name not in _NOT_NEEDED:
            shutil.copytree(source, copy)
    # As conda does, write the new folder over the one in the programs. It is never longer.
    old, new = os.fsencode(toolchain), os.fsencode(target)
    for program in (target / name for name in _PROGRAMS):
        moved = re.sub(
            re.escape(old) + rb"[^\0]*",
            lambda text: text[0].replace(old, new).ljust(len(text[0]), b"\0"),
            program.read_bytes(),
        )
        program.write_bytes(moved)
    for path in (target, *target.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755)  # Whatever root's umask is.
    return target
