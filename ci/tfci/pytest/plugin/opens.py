"""Finds the files and folders of the checkout that compiled code opens.

Linux reports every open, and those that Python announced with an audit event are taken away.
fanotify says which process opened a file. Where it is refused, as in most containers, inotify
reports the opens of all processes, so xdist's processes tell each other of theirs in a shared file.
"""

import os
import re
import struct
import sys
from collections import Counter
from functools import partial
from os import fsdecode, fsencode, getpid
from os.path import join
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterator

    Event = tuple[Any, int, bytes]  # The folder's watch, the mask, and the name in the folder.

# pyfakefs would replace plain references to these.
read, write = partial(os.read), partial(os.write)
# The two interfaces have the same bits.
_CLOSE, _OPEN, _CREATE, _OVERFLOW, _IS_FOLDER = 0x10, 0x20, 0x100, 0x4000, 0x40000000
_SKIPPED = re.compile(r"\.(git|hypothesis|\w+_cache)$|(__pycache__|node_modules)$|bazel-")
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_MAX_FOLDERS, _MAX_ENTRIES = 20_000, 1_000_000


class _Fanotify:
    """Reports this process's opens. It needs no privileges since Linux 5.13."""

    sees_others = False

    def __init__(self, libc: Any, ctypes: Any) -> None:
        self._mark, self._pid = libc.fanotify_mark, getpid()
        number = ctypes.c_int
        self._mark.argtypes = [number, number, ctypes.c_uint64, number, ctypes.c_char_p]
        # FAN_CLOEXEC, FAN_NONBLOCK and FAN_REPORT_DFID_NAME.
        self.descriptor = _checked(libc.fanotify_init(0x1 | 0x2 | 0xC00, os.O_RDONLY))

    def add(self, folder: str) -> None:
        mask = _OPEN | _CREATE | _IS_FOLDER | 0x08000000  # FAN_EVENT_ON_CHILD
        _checked(self._mark(self.descriptor, 1, mask, -1, fsencode(folder)))

    def parse(self, data: bytes) -> "Iterator[Event]":
        start = 0
        while start < len(data):
            size, header, mask, pid = struct.unpack_from("=I2xHQ4xi", data, start)
            about, start = data[start + header : start + size], start + size
            if mask & _OVERFLOW:
                yield None, mask, b""
            elif pid == self._pid:
                end = 20 + struct.unpack_from("=I", about, 12)[0]  # Of the folder's handle.
                name = about[end:].partition(b"\0")[0]
                yield about[4:end], mask, b"" if name == b"." else name


class _Inotify:
    """Reports the opens of every process."""

    sees_others = True

    def __init__(self, libc: Any, _ctypes: Any) -> None:
        self._add = libc.inotify_add_watch
        self.descriptor = _checked(libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK))

    def add(self, folder: str) -> None:
        # Linux joins equal events in a row, so the closes keep the opens apart.
        _checked(self._add(self.descriptor, fsencode(folder), _OPEN | _CLOSE | _CREATE))

    def parse(self, data: bytes) -> "Iterator[Event]":
        start = 0
        while start < len(data):
            watch, mask, size = struct.unpack_from("=iI4xI", data, start)
            name, start = data[start + 16 : start + 16 + size].rstrip(b"\0"), start + 16 + size
            yield watch, mask, name


class Opens:
    """Watches the checkout. `is_complete` says whether every open has been seen."""

    def __init__(self, root: str, skipped: "list[str]", shared_file: str) -> None:
        self.is_complete = False
        self.sees_others = False
        self._source: Any = None
        self._folders: dict[Any, str] = {}
        # How often each path was announced. A `Counter` is too slow to make for every test.
        self._announced: dict[str, int] = {}
        self._by_others: dict[str, int] = {}
        self._name = str(getpid()).encode()
        for kind in (_Fanotify, _Inotify) if sys.platform == "linux" else ():
            try:
                import ctypes

                self._source = kind(ctypes.CDLL(None), ctypes)
                self._watch(root, skipped)
                if kind.sees_others:
                    self._shared = os.open(shared_file, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
                    self._from_others = os.open(shared_file, os.O_RDONLY)
                    os.lseek(self._from_others, 0, os.SEEK_END)
                self.is_complete, self.sees_others = True, kind.sees_others
                break
            except (ImportError, AttributeError, OSError):
                if self._source:
                    os.close(self._source.descriptor)
                self._source, self._folders = None, {}

    def announce(self, path: str) -> None:
        """Note that Python is about to open a file or to list a folder."""
        self._announced[path] = self._announced.get(path, 0) + 1
        # A forked child may have closed the descriptor, and given its number to another file.
        if self.sees_others and str(getpid()).encode() == self._name:
            write(self._shared, b"%b %b\0" % (self._name, fsencode(path)))

    def take(self) -> "tuple[set[str] | None, set[str]]":
        """Return the nodes that were opened unannounced, or None if unknown, and the new files."""
        announced, self._announced = self._announced, {}
        events = list(self._events()) if self._source else []
        earlier, self._by_others = self._by_others, self._read_shared()
        nodes: set[str] = set()
        created: set[str] = set()
        for watch, mask, name in events:
            if mask & _OVERFLOW:
                self.is_complete = False
                return None, created
            if watch not in self._folders or (name and mask & _IS_FOLDER):
                continue
            path = join(self._folders[watch], fsdecode(name)) if name else self._folders[watch]
            if mask & _CREATE:
                created.add(path)
            if mask & _OPEN:
                for counts in (announced, earlier, self._by_others):
                    if counts.get(path):
                        counts[path] -= 1
                        break
                else:
                    nodes.add(f"{'file' if name else 'folder'}:{path}")
        return nodes, created

    def _events(self) -> "Iterator[Event]":
        while True:
            try:
                yield from self._source.parse(read(self._source.descriptor, 1 << 16))
            except BlockingIOError:
                return

    def _read_shared(self) -> "dict[str, int]":
        chunks = iter(lambda: read(self._from_others, 1 << 16), b"") if self.sees_others else ()
        data = b"".join(chunks)
        if not data:
            return {}
        lines = (line.partition(b" ") for line in data.split(b"\0"))
        return Counter(fsdecode(path) for name, _, path in lines if path and name != self._name)

    def _watch(self, root: str, skipped: "list[str]") -> None:
        folders = _folders_in(root, skipped)
        for folder in folders:
            self._source.add(folder)
            # Opening the folder shows which watch is its own, and that its file system reports.
            os.close(os.open(folder, os.O_RDONLY))
            opened = [w for w, mask, name in self._events() if mask & _OPEN and not name]
            new = [watch for watch in opened if watch not in self._folders]
            if not new:
                raise OSError(f"{folder} is not reported")
            self._folders[new[0]] = folder


def _folders_in(root: str, skipped: "list[str]") -> "list[str]":
    """Return the folders that may hold a test's input, with those that links lead to."""
    pending, entries = [root], 0
    linked: list[str] = []  # These come last, so that a folder is known by its own path.
    found: list[str] = []
    seen = set(map(os.path.realpath, skipped))
    while pending or linked:
        folder = (pending or linked).pop()
        real = os.path.realpath(folder)
        if real in seen or not os.access(folder, os.R_OK):
            continue
        seen.add(real)
        listing = list(os.scandir(folder))
        entries += len(listing)
        if len(found) >= _MAX_FOLDERS or entries > _MAX_ENTRIES:
            raise OSError("the checkout is too large to watch")
        if folder == root or _ENVIRONMENT_MARKS.isdisjoint(entry.name for entry in listing):
            found.append(folder)
            for entry in listing:
                if not _SKIPPED.match(entry.name) and _is_folder(entry):
                    (linked if entry.is_symlink() else pending).append(entry.path)
    return found


def _is_folder(entry: Any) -> bool:
    return bool(os.path.isdir(entry) if entry.is_symlink() else entry.is_dir())


def _checked(result: int) -> int:
    if result < 0:
        raise OSError("Linux refused the call")
    return result
