"""Where something was written, and what is wrong there."""

import os
from pathlib import Path
from typing import NamedTuple

from tfci.errors import TfciError, UsageError, describe


class Place(NamedTuple):
    """A file and line; or, with no line, a file or a source such as `--set`."""

    file: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    @classmethod
    def under(cls, root: Path, path: Path | str, line: int = 0) -> "Place":
        return cls(os.path.normpath(path).removeprefix(f"{root}{os.sep}"), line)


class Located(str):
    """Text from `tfci.yaml` that remembers its place."""

    place: Place
    keeps_lines = False  # Its lines are the file's.


def place_of(text: str) -> Place:
    return text.place if isinstance(text, Located) else Place("")


def keeps_lines(text: str) -> bool:
    return isinstance(text, Located) and text.keeps_lines


class Finding(NamedTuple):
    problem: str
    cure: str
    where: Place
    error: bool = False

    def __str__(self) -> str:
        return describe(self.problem, self.cure, self.where)

    @classmethod
    def of(cls, error: TfciError) -> "Finding":
        where = error.where if isinstance(error.where, Place) else Place(str(error.where))
        return cls(error.problem, error.cure, where, error=True)

    def exception(self) -> UsageError:
        return UsageError(self.problem, self.cure, self.where)
