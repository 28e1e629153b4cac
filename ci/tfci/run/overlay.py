"""The action that lays files in the checkout for as long as a job runs."""

import glob
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tfci.errors import TfciError
from tfci.files import write_whole

if TYPE_CHECKING:
    from tfci.run.session import Session


class Overlay(NamedTuple):
    pattern: str

    def describe(self) -> str:
        return f"copy {self.pattern} into the checkout until the job ends"

    def perform(self, session: "Session") -> None:
        root = session.settings.root
        names = [n for n in sorted(glob.glob(self.pattern, root_dir=root)) if (root / n).is_file()]
        if not names:
            raise TfciError(f"no file matches {self.pattern}.")
        for name in names:
            target = root / Path(name).name
            if target.exists():
                session.cleanup.callback(write_whole, target, target.read_bytes())
            else:
                session.cleanup.callback(target.unlink, missing_ok=True)
            write_whole(target, (root / name).read_bytes())
