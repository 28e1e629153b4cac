"""Links in Markdown to files and headings of the checkout. Nothing is fetched."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from tfci.checks.collisions import with_folders

_BLOCK = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1[`~]*[ \t]*$|\Z)|<!--.*?-->", re.M | re.S)
_CODE_SPAN = re.compile(r"(`+).+?\1")
_LINK = re.compile(
    r"(?:\]\(\s*|^ {0,3}\[[^\]^][^\]]*\]:\s*)(?:<([^>]*)>|((?:[^\s()]|\([^\s()]*\))+))"
    r"""|<\w[^<>]*\b(?:href|src)=["']([^"']*)"""
)
_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_HEADING = re.compile(r"^ {0,3}#{1,6}[ \t]+(.*?)(?:[ \t]+#+)?[ \t]*$|^(.+)\n(?:=+|-+)[ \t]*$", re.M)
_NAMED = re.compile(r"""<\w[^<>]*\b(?:id|name)=["']([^"']*)""")


def broken_links(root: Path, pages: Iterable[str], every_file: Iterable[str]) -> Iterator[str]:
    """A file that git ignores, or one in another case, is not there for a reader."""
    known = {".", *with_folders(every_file)}
    anchors = cache(lambda page: _anchors(_prose(root / page)))
    for page in pages:
        for line, link in _links(_prose(root / page)):
            address, _, anchor = link.partition("#")
            path = unquote(address.partition("?")[0])
            joined = posixpath.join("" if path.startswith("/") else posixpath.dirname(page), path)
            target = posixpath.normpath(joined.lstrip("/")) if path else page
            if target not in known or not (root / target).exists():
                yield f"{page}:{line}: the link to {link} is broken: there is no {target}"
            elif anchor and target.endswith(".md") and unquote(anchor) not in anchors(target):
                yield f"{page}:{line}: the link to {link} is broken: {target} has no such heading"


def _prose(page: Path) -> str:
    """The page with its code blocks and comments blanked, and every line where it was."""
    return _BLOCK.sub(lambda block: "\n" * block[0].count("\n"), page.read_text("utf-8", "replace"))


def _links(prose: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(prose.split("\n"), 1):
        for spellings in _LINK.findall(_CODE_SPAN.sub("code", line)):
            if not _ELSEWHERE.match(link := "".join(spellings)):
                yield number, link


def _anchors(prose: str) -> set[str]:
    """As GitHub names them."""
    anchors, seen = set(_NAMED.findall(prose)), Counter[str]()
    for spellings in _HEADING.findall(prose):
        title = re.sub(r"\]\([^)]*\)", "", "".join(spellings)).strip().lower()
        slug = re.sub(r"[^\w -]", "", title).replace(" ", "-")
        anchors.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
        seen[slug] += 1
    return anchors
