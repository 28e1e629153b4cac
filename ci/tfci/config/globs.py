"""Matches paths against the globs of `tfci.yaml`, which have the syntax of `.gitignore`."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import takewhile
from typing import NamedTuple

from tfci.config.locations import location_of
from tfci.errors import UsageError

_LICENCES = ("LICENSE", "LICENCE", "COPYING", "NOTICE")
_DOCUMENTS = ("README", "AUTHORS", "CONTRIBUTORS", "CHANGELOG", "CHANGES", "NEWS")
# A change to these selects nothing, unless a target owns the file or a test reads it.
INERT_IF_UNOWNED = (
    *_DOCUMENTS,
    *(f"!{name}/" for name in _DOCUMENTS),  # A folder of that name may hold anything.
    *("*.md", "*.markdown", "docs/", "LICENSES/"),
    *(f"{name}{end}" for name in _LICENCES for end in ("", ".txt", ".rst", "-*")),
)


class _Glob(NamedTuple):
    pattern: re.Pattern[str]
    includes: bool  # False after a `!`.
    keys: list[str]  # Each of these is among the `_keys` of every path that it matches.


def matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """Return a function that says whether a path, relative to the root, matches `globs`.

    A glob with no inner `/` matches at any depth, and a folder matches everything in it. The last
    glob that matches decides, so unlike in git, `!` can exclude a file of a matched folder.
    """
    listed = list(globs)

    @cache
    def by_key() -> dict[str, list[tuple[int, _Glob]]]:
        """File each glob under the key that the fewest others have."""
        compiled = list(map(_compile, listed))
        shared = Counter(key for glob in compiled for key in glob.keys)
        filed = defaultdict(list)
        for position, glob in enumerate(compiled):
            filed[min(glob.keys, key=shared.__getitem__, default="")].append((position, glob))
        return filed

    def matches(path: str) -> bool:
        filed = by_key()
        candidates = [each for key in _keys(path) if key in filed for each in filed[key]]
        for _, glob in sorted(candidates, reverse=True):
            if glob.pattern.search(path):
                return glob.includes
        return False

    return matches if listed else lambda path: False


class PathIndex:
    """Some paths, in which globs find their matches without being tried on each."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths

    def matching(self, globs: Sequence[str], exclude: Sequence[str]) -> Iterator[str]:
        """Yield, in order, the paths that match `globs` and not `exclude`."""
        positions: set[int] = set()
        for glob in map(_compile, globs if self._paths else ()):
            if glob.includes:
                rarest = min(glob.keys, key=lambda key: len(self._by_key[key]), default="")
                positions.update(self._by_key[rarest])
        included, excluded = matcher(globs), matcher(exclude)
        paths = map(self._paths.__getitem__, sorted(positions))
        return (path for path in paths if included(path) and not excluded(path))

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, path in enumerate(self._paths):
            for key in _keys(path):
                positions[key].append(position)
        return positions


def _keys(path: str) -> set[str]:
    """Return each part of a path, each part's extension, and the empty key that all paths have."""
    parts = path.split("/")
    return {"", *parts, *[_extension(part) for part in parts if "." in part]}


def _extension(name: str) -> str:
    return f"*.{name.rpartition('.')[2]}"


def _required_keys(glob: str) -> Iterator[str]:
    """Yield the parts and the extensions that a glob spells out, up to any special syntax."""
    for part in takewhile(lambda part: not re.search(r"[\[\\\s]", part), glob.split("/")):
        if re.fullmatch(r"[^*?]+", part):
            yield part
        elif re.search(r"\.[^*?.]+$", part):
            yield _extension(part)


def _compile(glob: str) -> _Glob:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # Slow to import.

    line = re.sub(r"^(!?)\./", r"\1/", glob)  # In `.gitignore`, `./x` would match nothing,
    line = re.sub("^#", r"\\#", line)  # and `#x` would be a comment.
    line = re.sub(r"/\*\*/$", "/*/", line)  # pathspec lets `x/**/` match the files directly in x.
    try:
        expression, include = GitIgnoreSpecPattern.pattern_to_regex(line)
        if expression is not None:
            keys = list(_required_keys(line.removeprefix("!")))
            return _Glob(re.compile(expression, re.DOTALL), bool(include), keys)
    except (ValueError, re.error):
        pass
    hint = "Write it as in .gitignore, with a backslash before a literal [ or backslash."
    raise UsageError(f"{glob!r} is not a valid glob.", hint, location_of(glob))
