"""One run at a time holds an output folder, and replaces only what tfci wrote there."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from tfci.errors import UsageError
from tfci.files import drafts_of

LOG = "script.log"
JUNIT = "junit.xml"
INVOCATIONS = "Bazel_Test_and_Build_Results/sponge_log.xml"
RESULT = "result.json"
HTML = "index.html"
_REPORTS = (RESULT, JUNIT, INVOCATIONS, HTML, LOG)

_LOCK = ".tfci.lock"


@contextmanager
def claim(folder: Path, job: str, warn: Callable[[str], None]) -> Iterator[None]:
    """Locks the folder and clears the last run's reports, so that none outlives a crash."""
    try:
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")
        lock = (folder / _LOCK).open("a+", encoding="utf-8", errors="replace")
    except OSError as error:
        problem = f"cannot write the output folder: {error.strerror}."
        raise UsageError(problem, "Set TFCI_OUTPUT_DIR to a folder of yours.", folder) from None
    with lock:
        lock.seek(0)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(
                f"another run holds this output folder: {lock.read().strip() or 'just started'}.",
                "Wait for it, or pass --set TFCI_OUTPUT_DIR=another_folder.",
                folder,
            ) from None
        used_before = bool(lock.read())
        for path in (folder / name for name in _REPORTS):
            if used_before:
                for ours in (path, *drafts_of(path)):
                    ours.unlink(missing_ok=True)
            elif os.path.lexists(path):
                names = (path.with_name(f"{path.name}.kept-{n}") for n in count(1))
                kept = path.rename(next(name for name in names if not os.path.lexists(name)))
                warn(f"tfci did not write {path}, so it is kept as {kept.name}.")
        lock.truncate(0)
        since = time.strftime("%Y-%m-%d %H:%M:%S %Z")
        print(
            f"{job}, pid {os.getpid()} on {os.uname().nodename}, since {since}",
            file=lock,
            flush=True,
        )
        yield
