"""The action that lays files in the checkout for as long as a job runs."""

import glob
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from tfci.errors import TfciError
from tfci.files import atomic_write


class Overlay(NamedTuple):
    root: Path
    pattern: str

    def describe(self) -> str:
        return f"copy {self.pattern} into the checkout until the job ends"

    @contextmanager
    def perform(self) -> Iterator[None]:
        sources = sorted(self.root / name for name in glob.glob(self.pattern, root_dir=self.root))
        if not sources:
            raise TfciError(f"no file matches {self.pattern}.")
        with ExitStack() as undo:
            for source in sources:
                target = self.root / source.name
                if target.exists():
                    undo.callback(_write, target, target.read_bytes(), target.stat().st_mode)
                else:
                    undo.callback(target.unlink, missing_ok=True)
                _write(target, source.read_bytes(), source.stat().st_mode)
            yield


def _write(path: Path, content: bytes, mode: int) -> None:
    with atomic_write(path) as file:
        file.write(content)
    path.chmod(mode)
