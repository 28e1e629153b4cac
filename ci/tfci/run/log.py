"""The one path to the terminal and `script.log`. All that passes is masked."""

import os
import select
from contextlib import suppress
from typing import BinaryIO

import click

from tfci.secrets import Secrets, StreamMasker

_KEPT = 16_384


class Log:
    def __init__(self, file: BinaryIO | None, secrets: Secrets, terminal: int = 1) -> None:
        self._file = file
        self._terminal = terminal
        self._secrets = secrets
        self._masker = StreamMasker(secrets)
        self._head = self._tail = b""

    def say(self, text: str, *, terminal: bool = True) -> None:
        """A line of tfci's own, which may be styled."""
        line = f"{self._secrets.mask(text)}\n"
        plain = click.unstyle(line).encode(errors="backslashreplace")
        self._keep(plain)
        if terminal:
            coloured = os.isatty(self._terminal) and not os.environ.get("NO_COLOR")
            self._show(line.encode(errors="backslashreplace") if coloured else plain)

    def status(self, text: str) -> None:
        """A line that the next one replaces, on a real terminal alone."""
        if os.isatty(self._terminal):
            self._show(f"\r{text}\x1b[K".encode())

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
        self._keep(data)
        self._show(data)

    def _keep(self, data: bytes) -> None:
        if self._file:
            self._file.write(data)
            self._file.flush()

    def _show(self, data: bytes) -> None:
        # A closed terminal or `| head` must not cost the run its reports.
        with suppress(OSError):
            view = memoryview(data)
            while view:
                try:
                    view = view[os.write(self._terminal, view) :]
                except BlockingIOError:  # Some CI systems hand over a non-blocking pipe.
                    select.select([], [self._terminal], [])
