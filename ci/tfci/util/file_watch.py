"""Tells which of some files any process has read, by Linux's inotify or else by access times."""

import ctypes
import os
import select
import stat
import struct
import threading
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

from tfci.util.hosts import THIS_HOST

_ACCESS, _MODIFY, _CLOSE_NOWRITE, _OVERFLOW = 0x1, 0x2, 0x10, 0x4000
_EVENT = struct.Struct("iIII")  # The events of a file have no name after this header.
_AT_FDCWD, _UTIME_OMIT = -100, (1 << 30) - 2  # Linux's values.
_POLL_SECONDS = 0.02
_TAIL_SIZE = 4096


class _Original(NamedTuple):
    """A file as it was when its watch began."""

    status: os.stat_result
    tail: int | None = None  # A hash of its last bytes. None if it cannot be watched.


class FileWatch:
    """Watches files until it is closed, through every path and mount that leads to them."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        self._queue = self._libc.inotify_init1(os.O_CLOEXEC) if THIS_HOST == "linux" else -1
        self._originals: dict[str, _Original] = {}
        self._watches: dict[str, int] = {}
        self._first_events: dict[int, int] = {}
        self._overflowed = False
        self._closed = threading.Event()
        self._reader = threading.Thread(target=self._read_events, daemon=True)

    def start(self, paths: Iterable[str]) -> None:
        """Watch files. Each gets a new change time, so that Bazel does not use a cached digest."""
        for path in paths:
            with suppress(OSError):
                self._originals[path] = _Original(status := os.lstat(path))
                if stat.S_ISREG(status.st_mode):
                    tail = _tail(path, status.st_size)
                    self._set_access_time_back(path, status.st_mtime_ns)
                    self._originals[path] = _Original(os.lstat(path), tail)
        # Only now, as two of the paths may be hard links to one file, and were read above.
        events = _ACCESS | _MODIFY | _CLOSE_NOWRITE
        for path, original in self._originals.items():
            if self._queue >= 0 and original.tail is not None:
                watch = self._libc.inotify_add_watch(self._queue, os.fsencode(path), events)
                if watch > 0:  # The system limits their number.
                    self._watches[path] = watch
        if self._watches:
            self._reader.start()

    def close(self) -> None:
        """Take in the last events, and stop watching."""
        self._closed.set()
        if self._reader.ident:
            self._reader.join()
        if self._queue >= 0:
            with suppress(OSError):
                os.close(self._queue)
            self._queue = -1

    def may_have_been_read(self, path: str) -> bool | None:
        """Return whether a file's original content was read, or is still there and may have been.

        Return None if the file was replaced, and nothing shows whether it was read before that.
        Call it once for each file, after `close` and before `is_replaced`, which reads the file.
        """
        event = self._first_events.get(self._watches.get(path, 0))
        if event and event & (_ACCESS | _CLOSE_NOWRITE):
            return True
        if not event and path in self._watches and not self._overflowed:
            return False
        with suppress(OSError):
            original, accessed = self._originals.get(path), os.lstat(path).st_atime_ns
            if not original or self.is_replaced(path):
                return False if event else None
            if original.tail is None or accessed != original.status.st_atime_ns:
                return True
            _tail(path, original.status.st_size)  # This shows whether reads are recorded at all.
            return os.lstat(path).st_atime_ns == accessed
        return os.path.lexists(path) or (False if event else None)

    def is_replaced(self, path: str) -> bool:
        """Return whether a file was written anew or deleted. To append to it is not enough."""
        with suppress(OSError, KeyError):
            (before, tail), now = self._originals[path], os.lstat(path)
            if now.st_ino == before.st_ino and 0 < before.st_size < now.st_size:
                return tail is not None and tail != _tail(path, before.st_size)
            fields = attrgetter("st_ino", "st_size", "st_mtime_ns")
            return bool(fields(now) != fields(before))
        return True

    def _set_access_time_back(self, path: str, modified: int) -> None:
        """Put the last read before the last write, or most file systems record no further read."""
        accessed = modified - 10**10
        # If both times are set, Linux reports a change, and an open editor reads the file again.
        times = (ctypes.c_long * 4)(*divmod(accessed, 10**9), 0, _UTIME_OMIT)
        if THIS_HOST != "linux" or self._libc.utimensat(_AT_FDCWD, os.fsencode(path), times, 0):
            os.utime(path, ns=(accessed, modified))

    def _read_events(self) -> None:
        poll = select.poll()
        poll.register(self._queue)
        while True:
            is_last = self._closed.is_set()
            if poll.poll(0 if is_last else _POLL_SECONDS * 1000):
                for watch, mask, _, _ in _EVENT.iter_unpack(os.read(self._queue, 1 << 20)):
                    self._overflowed |= bool(mask & _OVERFLOW)
                    if watch not in self._first_events:
                        self._first_events[watch] = mask
                        self._libc.inotify_rm_watch(self._queue, watch)
            elif is_last:
                return


def _tail(path: str, end: int) -> int:
    """Return a hash of the bytes of a file that come just before an offset."""
    with open(path, "rb", buffering=0) as file:
        start = file.seek(max(end - _TAIL_SIZE, 0))
        return hash(file.read(max(end - start, 1)))
