"""The one path to the terminal and `script.log`. All that passes is masked."""

import os
import select
import sys
from contextlib import suppress
from typing import BinaryIO

import click

from tfci.secrets import Secrets, StreamMasker

_KEPT = 16_384


class Log:
    def __init__(self, file: BinaryIO, secrets: Secrets) -> None:
        self._file = file
        self._secrets = secrets
        self._masker = StreamMasker(secrets)
        self._head = self._tail = b""

    def say(self, text: str, *, terminal: bool = True) -> None:
        """A line of tfci's own, which may be styled."""
        line = f"{self._secrets.mask(text)}\n"
        plain = click.unstyle(line).encode(errors="backslashreplace")
        self._file.write(plain)
        self._file.flush()
        if terminal:
            coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
            _show(line.encode(errors="backslashreplace") if coloured else plain)

    def feed(self, chunk: bytes) -> None:
        """Bytes that a step printed."""
        self._write(self._masker.feed(chunk))

    def end_output(self) -> str:
        """Ends a step's output. Returns it whole if it is short, else its start and its end."""
        self._write(self._masker.finish())
        if not (self._tail or self._head or b"\n").endswith(b"\n"):
            self._write(b"\n")
        gap = b"\n[...]\n" if len(self._tail) == _KEPT else b""
        kept, self._head, self._tail = self._head + gap + self._tail, b"", b""
        return kept.decode(errors="replace")

    def _write(self, data: bytes) -> None:
        room = _KEPT - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[max(room, len(data) - _KEPT) :])[-_KEPT:]
        self._file.write(data)
        self._file.flush()
        _show(data)


def _show(data: bytes) -> None:
    # A closed terminal or `| head` must not cost the run its reports.
    with suppress(OSError):
        view = memoryview(data)
        while view:
            try:
                view = view[os.write(1, view) :]
            except BlockingIOError:  # Some CI systems hand over a non-blocking pipe.
                select.select([], [1], [])
