"""Turns a researcher's Markdown into HTML that runs nothing and loads nothing."""

from functools import lru_cache
from typing import NamedTuple

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token

MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")


class Titled(NamedTuple):
    heading: SafeString
    body: SafeString


@lru_cache(maxsize=1024)
def prose(text: str) -> SafeString:
    return _html(MARKDOWN.parse(text))


@lru_cache(maxsize=1024)
def titled(text: str) -> Titled:
    """Render a text that is a whole page, as its opening `# Heading`, if it has one, and the rest."""
    tokens = MARKDOWN.parse(text)
    if tokens and tokens[0].tag == "h1":
        return Titled(_html(tokens[1:2]), _html(tokens[3:]))
    return Titled(SafeString(), _html(tokens))


def _html(tokens: list[Token]) -> SafeString:
    _rank_headings(tokens)
    for token in tokens:
        # The content security policy allows no style attribute, which is how a table's column is aligned.
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).removeprefix("text-align:")
        for link in (child for child in token.children or () if child.type == "link_open"):
            link.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    return SafeString(MARKDOWN.renderer.render(tokens, MARKDOWN.options, {}))


def _rank_headings(tokens: list[Token]) -> None:
    """Renumber headings from h2. The page has its own h1, and screen readers expect no level to be skipped."""
    headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
    levels = sorted({token.tag for token in headings})
    for token in headings:
        token.tag = f"h{min(6, levels.index(token.tag) + 2)}"
