"""Links in Markdown to files and headings of the checkout. Nothing is fetched."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from tfci.checks.collisions import with_folders

_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_ATTRIBUTE = re.compile(r"""<!--.*?-->|\s(href|src|id|name)=["']([^"']*)""", re.DOTALL)


class _Page(NamedTuple):
    links: set[tuple[int, str]]  # Each with its line.
    anchors: set[str]  # As GitHub names them.


def broken_links(root: Path, pages: Iterable[str], every_file: Iterable[str]) -> Iterator[str]:
    """A file that git ignores, or one in another case, is not there for a reader."""
    known = {".", *with_folders(every_file)}
    read = cache(lambda page: _read(root / page))
    for page in pages:
        for line, link in sorted(read(page).links):
            if _ELSEWHERE.match(link):
                continue
            address, _, anchor = link.partition("#")
            path = unquote(address.partition("?")[0])
            joined = posixpath.join("" if path.startswith("/") else posixpath.dirname(page), path)
            target = posixpath.normpath(joined.lstrip("/")) if path else page
            if target not in known or not (root / target).exists():
                yield f"{page}:{line}: the link to {link} is broken: there is no {target}"
            elif target.endswith(".md") and unquote(anchor) not in read(target).anchors:
                yield f"{page}:{line}: the link to {link} is broken: {target} has no such heading"


def _read(path: Path) -> _Page:
    from markdown_it import MarkdownIt

    found: dict[str, Any] = {"references": {}}
    blocks = MarkdownIt().enable("table").parse(path.read_text("utf-8-sig", "replace"), found)
    # A footnote reads like a definition. A definition's link is reported there, not at each use.
    defined = [link for label, link in found["references"].items() if not label.startswith("^")]
    uses = {link["href"] for link in found["references"].values()}
    page = _Page({(link["map"][0] + 1, link["href"]) for link in defined}, {"", "top"})
    for block in blocks:
        line = (block.map or [0])[0] + 1
        for token in block.children or [block]:
            line += token.type in ("softbreak", "hardbreak")
            if (link := token.attrs.get("href") or token.attrs.get("src")) and link not in uses:
                page.links.add((line, str(link)))
            if token.type.startswith("html"):
                _read_html(token.content, line, page)

    seen = Counter[str]()
    for opening, inline in pairwise(blocks):
        if opening.type == "heading_open":
            words = (t.content for t in inline.children or [] if t.type in ("text", "code_inline"))
            slug = re.sub(r"[^\w -]", "", "".join(words).lower()).replace(" ", "-")
            page.anchors.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return page


def _read_html(html: str, line: int, page: _Page) -> None:
    for match in _ATTRIBUTE.finditer(html):
        if match[1] in ("href", "src"):
            page.links.add((line + html.count("\n", 0, match.start(1)), match[2]))
        elif match[1]:
            page.anchors.add(match[2])
