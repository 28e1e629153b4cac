"""Questions for git."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path


def mentions(
    root: Path, words: Iterable[str], exclude: Iterable[str]
) -> Iterator[tuple[str, int, str]]:
    """The file, line and text wherever a file that git does not ignore has one of `words`.

    Outside a repository there are none.
    """
    patterns = [f"-e{word}" for word in words]
    paths = [f":(exclude){path}" for path in exclude]
    if patterns:
        options = ["--untracked", "--no-color", "--no-column", "--no-full-name", "-InwFz"]
        found = _git(root, "grep", *options, *patterns, "--", ".", *paths)
        for match in found.split("\n"):
            if match.count("\0") == 2:
                file, line, text = match.split("\0")
                yield file, int(line), text


def _git(root: Path, *arguments: str) -> str:
    """What git prints, or nothing where it is absent or fails."""
    try:
        done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=False)
    except FileNotFoundError:
        return ""
    return os.fsdecode(done.stdout) if done.returncode == 0 else ""
