"""Records which files of the checkout a build reads and writes, and which programs it starts.

It also sets the variables that are meant for the checkout's own build, and not for a dependency's.

This file is copied to `sitecustomize.py` on the build's PYTHONPATH. It runs in the project's
Python, so it imports nothing of tfci and keeps to the syntax of Python 3.8.
"""

import json
import os
import sys
from importlib.util import source_from_cache
from typing import Any, Tuple  # noqa: UP035

_STARTS_PROGRAM = ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.spawn", "os.system")
_VERSION_VARIABLES = (
    *("SETUPTOOLS_SCM_PRETEND_VERSION", "PDM_BUILD_SCM_VERSION"),
    *("POETRY_DYNAMIC_VERSIONING_BYPASS", "UV_DYNAMIC_VERSIONING_BYPASS"),
)


def _install(root: str, log_file: str) -> None:
    log = os.open(log_file, os.O_WRONLY | os.O_APPEND)
    builds_checkout = (os.getcwd() + os.sep).startswith(root)  # And not a dependency.
    seen = set()

    def record(kind: str, value: str) -> None:
        if (kind, value) not in seen:
            seen.add((kind, value))
            os.write(log, (json.dumps([kind, value]) + "\n").encode())

    def record_file(kind: str, file: Any) -> None:
        path = os.path.abspath(os.fsdecode(file))
        if path.startswith(root):
            path = source_from_cache(path) if kind == "read" and path.endswith(".pyc") else path
            record(kind, path[len(root) :])

    def audit(event: str, arguments: Tuple[Any, ...]) -> None:  # noqa: UP006
        try:
            if event == "open":
                if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                    record_file("write", arguments[0])
                if not arguments[2] & os.O_WRONLY:
                    record_file("read", arguments[0])
            elif event == "os.rename":
                record_file("write", arguments[1])
            elif event in _STARTS_PROGRAM and builds_checkout:
                record("program", os.path.basename(str(arguments[0])))
        except (OSError, TypeError, ValueError):
            pass  # A descriptor in place of a path, for example. The build must go on.

    sys.addaudithook(audit)
    if builds_checkout:
        record("build", os.getcwd())
        config = os.path.join(os.path.dirname(__file__), "setuptools.cfg")
        os.environ.setdefault("DIST_EXTRA_CONFIG", config)
        if os.environ.get("_TFCI_BUILD_HAS_NO_TAG") and os.path.isfile("PKG-INFO"):
            _keep_released_version()


def _keep_released_version() -> None:
    """Give an unpacked source distribution its own version, where git would call it 0.1.dev1."""
    with open("PKG-INFO", encoding="utf-8", errors="replace") as file:
        version = next((line[8:].strip() for line in file if line.startswith("Version:")), "")
    for name in _VERSION_VARIABLES if version else ():
        os.environ.setdefault(name, version)


if __name__ == "sitecustomize" and "_TFCI_BUILD_LOG" in os.environ:
    _install(os.path.join(os.environ["_TFCI_BUILD_ROOT"], ""), os.environ["_TFCI_BUILD_LOG"])
