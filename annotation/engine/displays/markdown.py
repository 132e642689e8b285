"""The `markdown` and `code` displays."""

from collections.abc import Sequence
from typing import Any

from annotation.engine.displays.base import MARKDOWN, Display, Stimulus
from annotation.engine.displays.highlighting import likely_language
from annotation.engine.displays.markup import code_block, reply_html

STYLES = ("participant/markdown.css",)


class MarkdownDisplay(Display):
    """Shows Markdown as chat products do, with highlighted code and maths."""

    template = "participation/displays/text.html"
    assets = STYLES

    def fits(self, cells: Sequence[str]) -> bool:
        return any(map(MARKDOWN.search, cells))

    def context(self, stimulus: Stimulus) -> dict[str, Any]:
        return {"text": reply_html(stimulus.text, stimulus.top_heading)}


class CodeDisplay(Display):
    """Shows a cell exactly, as highlighted code that scrolls and does not wrap."""

    template = "participation/displays/text.html"
    assets = STYLES
    shows_json = True

    def context(self, stimulus: Stimulus) -> dict[str, Any]:
        return {"text": code_block(stimulus.text, stimulus.language.strip() or likely_language(stimulus.text))}
