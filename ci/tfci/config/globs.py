"""Matching paths against the globs of `tfci.yaml`, which read as in `.gitignore`."""

import re
from collections.abc import Callable, Iterable

_TOKENS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def matcher(globs: Iterable[str]) -> Callable[[str], object]:
    """A glob with no inner `/` matches at any depth, and a folder matches all that it holds."""
    return re.compile("|".join(map(_translate, globs)) or "(?!)", re.DOTALL).fullmatch


def _translate(glob: str) -> str:
    anywhere = "" if "/" in glob.rstrip("/") else _TOKENS["**/"]
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", glob.removeprefix("./").strip("/"))
    return f"{anywhere}{''.join(_TOKENS.get(p) or re.escape(p) for p in pieces)}(?:/.*)?"
