"""Notices the processes that compiled code starts, for which Python has no audit event."""

import os
from contextlib import suppress
from functools import partial
from resource import RUSAGE_CHILDREN, getrusage

# Tests may mock `os`, and pyfakefs would replace plain references to its functions too.
listdir, read = partial(os.listdir), partial(os.read)
_waitid, _open, _close = getattr(os, "waitid", None), partial(os.open), partial(os.close)
_ONLY_LOOK = os.WEXITED | os.WNOHANG | os.WNOWAIT if _waitid else 0


class Children:
    """Compares what ended children have used, and which children are alive."""

    def __init__(self) -> None:
        self.announced = False  # Python has started one since the last `take`.
        self._usage = getrusage(RUSAGE_CHILDREN)
        self._alive = _alive()
        self._ended = False

    def before_wait(self, *_: object) -> None:
        """Note whether a child has ended that Python did not wait for."""
        self._ended |= getrusage(RUSAGE_CHILDREN) != self._usage

    def after_wait(self) -> None:
        """Leave out the child that Python has just waited for."""
        self._usage = getrusage(RUSAGE_CHILDREN)

    def take(self) -> bool:
        """Return whether compiled code has started a process since the last time."""
        used, self._usage = self._usage, getrusage(RUSAGE_CHILDREN)
        before, self._alive = self._alive, _alive()
        ended = self._ended or used != self._usage
        started = ended or (not self.announced and not self._alive <= before)
        self._ended = self.announced = False
        return started


def _alive() -> "set[bytes]":
    """Return the ids of the children. Without /proc, one word stands for all of them."""
    if not _waitid:
        return set()
    try:
        _waitid(os.P_ALL, 0, _ONLY_LOOK)
    except ChildProcessError:
        return set()
    found = {b"some"}
    with suppress(OSError):
        for thread in listdir("/proc/self/task"):
            with suppress(OSError):
                descriptor = _open(f"/proc/self/task/{thread}/children", os.O_RDONLY)
                found.update(read(descriptor, 1 << 16).split())
                _close(descriptor)
    return found
