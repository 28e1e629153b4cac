"""Matching paths against the globs of `tfci.yaml`, which read as in `.gitignore`."""

import re
from collections.abc import Callable, Iterable

_ANY_FOLDERS = "(?:.*/)?"
_TOKEN = re.compile(r"(?<![^/])\*\*/|\*+|\[[!^]?[^]/]+\]|\\.|.", re.DOTALL)


def matcher(globs: Iterable[str]) -> Callable[[str], object]:
    """A glob with no inner `/` matches at any depth, and a folder matches all that it holds.

    A glob that starts with `!` takes back what the earlier ones matched.
    """
    expression = "(?!)"
    for glob in globs:
        if glob.startswith("!"):
            expression = rf"(?!{_translate(glob[1:])}\Z)(?:{expression})"
        else:
            expression += f"|{_translate(glob)}"
    return re.compile(expression, re.DOTALL).fullmatch


def _translate(glob: str) -> str:
    anywhere = "" if "/" in glob.rstrip("/") else _ANY_FOLDERS
    pieces = map(_piece, _TOKEN.findall(glob.removeprefix("./").strip("/")))
    return f"{anywhere}{''.join(pieces)}(?:/.*){'' if glob.endswith('/') else '?'}"


def _piece(token: str) -> str:
    if token == "**/":
        return _ANY_FOLDERS
    if token.startswith("*"):
        return "[^/]*"
    if token == "?":
        return "[^/]"
    if token.startswith("[") and len(token) > 1:
        negated = token[1] in "!^"
        ranges = re.findall(r"(.)(?:-(.))?", token[1 + negated : -1], re.DOTALL)
        inside = "".join(f"{re.escape(a)}-{re.escape(max(a, b))}" for a, b in ranges)
        return f"(?!/)[{'^' * negated}{inside}]" if inside else re.escape(token)
    return re.escape(token[-1])
