"""Turns a researcher's Markdown into HTML that runs nothing, and loads only the study's own images and clips."""

from functools import lru_cache
from typing import NamedTuple

from django.template.defaultfilters import linebreaksbr
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from markdown_it.token import Token

from annotation.engine.displays import DISPLAYS
from annotation.engine.displays.markup import PROSE, as_link, file_of, prepare
from annotation.engine.displays.media import media_context
from annotation.engine.flow.conditions import Fills
from annotation.engine.flow.script import Script
from studytext.placeholders import fill


class Titled(NamedTuple):
    heading: SafeString
    body: SafeString


class Prose:
    """Renders each of one version's texts once."""

    def __init__(self, script: Script | None = None) -> None:
        self.script = script
        self.whole, self.titled = lru_cache(maxsize=256)(self._whole), lru_cache(maxsize=256)(self._titled)

    def _whole(self, text: str, fills: Fills = ()) -> SafeString:
        return self._html(PROSE.parse(text), fills)

    def _titled(self, text: str, fills: Fills = ()) -> Titled:
        """Render a text that is a whole page, as its opening `# Heading`, if it has one, and the rest."""
        tokens = PROSE.parse(text)
        if tokens and tokens[0].tag == "h1":
            return Titled(self._html(tokens[1:2], fills), self._html(tokens[3:], fills))
        return Titled(SafeString(), self._html(tokens, fills))

    def _html(self, tokens: list[Token], fills: Fills) -> SafeString:
        """Earlier answers are filled in after the Markdown is read, so they stay text."""
        prepare(tokens, top_heading=2)
        for one in (one for token in tokens for one in token.children or [token]):
            filled = fill(one.content, dict(fills)) if fills else one.content
            if one.type == "text" and filled != one.content:
                one.type, filled = "html_inline", linebreaksbr(filled)
            one.content = filled
            if one.type == "image":
                one.type, one.content = "html_inline", self._shown(one)
        return SafeString(PROSE.renderer.render(tokens, PROSE.options, {}))

    def _shown(self, image: Token) -> str:
        if not (self.script and (media := self.script.media.get(file_of(image)))):
            return as_link(image)
        return render_to_string(DISPLAYS[media.kind].template, media_context(media, self.script.words, image.content))


prose = Prose().whole  # For a text that belongs to no study.
