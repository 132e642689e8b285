"""Turns Markdown and code into HTML that runs nothing and loads nothing. HTML in the text stays text.

A single line break is kept. A link to a web or email address opens in a new tab, and any other link or image stays as
it was typed. A line that is indented by a tab or four spaces is code. Code of over 30,000 characters is not coloured.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from annotation.engine.displays.base import Html
from annotation.engine.displays.highlighting import highlighted
from annotation.engine.displays.maths import add_maths

NEW_TAB = {"target": "_blank", "rel": "noopener noreferrer"}
SAFE_LINK = re.compile(r"https?://|mailto:", re.I)


def parser(**options: Any) -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False, **options}).enable(["table", "strikethrough"])


PROSE = parser()  # For a researcher's own pages.


@lru_cache(maxsize=1024)
def files_named_in(markdown: str) -> tuple[str, ...]:
    """List what a researcher's text asks to show with `![description](file)`."""
    tokens = PROSE.parse(markdown) if "![" in markdown else ()
    return tuple(dict.fromkeys(file_of(one) for token in tokens for one in token.children or () if one.type == "image"))


def file_of(image: Token) -> str:
    return unquote(str(image.attrs["src"]))


def prepare(tokens: Sequence[Token], top_heading: int) -> None:
    """Fit parsed Markdown to a participant's page.

    Headings are renumbered from `top_heading`, because screen readers expect no level to be skipped. Each keeps the
    level that it was written with as a class.
    """
    above: list[str] = []
    for token in tokens:
        if token.type == "heading_open":
            above = [*(tag for tag in above if tag < token.tag), token.tag]
            token.attrs["class"] = token.tag
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, top_heading + len(above) - 1)}"
        # The content security policy allows no style attribute, which is how a table's column is aligned.
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).removeprefix("text-align:")
        for link in (child for child in token.children or () if child.type == "link_open"):
            link.attrs |= NEW_TAB


def as_link(image: Token) -> str:
    """Write an image that is not shown as it was typed, so that nothing is fetched and nothing is hidden."""
    target = escape(str(image.attrs["src"]))
    if SAFE_LINK.match(target):
        target = f'<a href="{target}" target="_blank" rel="noopener noreferrer">{target}</a>'
    return f"![{escape(image.content)}]({target})"


def code_block(code: str, language: str) -> Html:
    """It can take the keyboard's focus, so that it can be scrolled."""
    return Html(f'<pre tabindex="0" dir="ltr" translate="no"><code>{highlighted(code, language)}</code></pre>')


def _fence(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    return code_block(tokens[index].content.removesuffix("\n"), next(iter(tokens[index].info.split()), ""))


# A reply's line breaks count, as in chat products. Its lists of sources, such as "[1]: address", must not vanish.
REPLIES = parser(breaks=True, maxNesting=100).disable("reference").use(add_maths)
REPLIES.validateLink = lambda url: bool(SAFE_LINK.match(url))  # type: ignore[method-assign]
REPLIES.add_render_rule("fence", _fence)
REPLIES.add_render_rule("code_block", _fence)
REPLIES.add_render_rule("image", lambda _, tokens, index, *rest: as_link(tokens[index]))
REPLIES.add_render_rule("table_open", lambda *_: '<div class="scrolls" tabindex="0"><table>')
REPLIES.add_render_rule("table_close", lambda *_: "</table></div>")


def reply_html(markdown: str, top_heading: int) -> Html:
    """Render a model's reply as chat products do."""
    prepare(tokens := REPLIES.parse(markdown), top_heading)
    return Html(REPLIES.renderer.render(tokens, REPLIES.options, {}))
