"""What a screen's template is given: its stimuli and its questions."""

import hashlib
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from django.conf import settings
from django.templatetags.static import static
from django.utils.html import escape
from django.utils.safestring import SafeString

from annotation.design.answers import Sent
from annotation.design.page import Field, Page, Stimulus
from annotation.design.script import Script
from annotation.design.wording import fill
from annotation.views.prose import prose, titled
from annotation.views.questions import render_questions


class Screens:
    def __init__(self, script: Script) -> None:
        self.words = script.words
        self._blank_questions = lru_cache(maxsize=64)(self._questions)

    def content(self, page: Page, sent: Sent | None, errors: Mapping[str, str] | None) -> tuple[str, dict[str, Any]]:
        """The template's name, and its context."""
        return "screen", {
            "progress": fill(self.words["progress"], {"position": str(page.progress), "total": str(page.total)}),
            "text": prose(page.text),
            "instructions": titled(page.instructions).body,
            "stimuli": [(stimulus, _verbatim(stimulus)) for stimulus in page.stimuli],
            "sides": sum(bool(stimulus.side) for stimulus in page.stimuli),
            "questions": self._questions(page.fields, sent, errors) if sent else self._blank_questions(page.fields),
            "errors": errors,
        }

    def _questions(
        self, fields: tuple[Field, ...], sent: Sent | None = None, errors: Mapping[str, str] | None = None
    ) -> SafeString:
        return render_questions(fields, self.words, sent or {}, errors or {})


def _verbatim(stimulus: Stimulus) -> SafeString:
    """An HTML parser turns a bare carriage return into a line feed."""
    return SafeString(escape(stimulus.text).replace("\r", "&#13;"))


@cache
def asset(name: str) -> str:
    """The digest keeps a browser from using an older release's file."""
    digest = hashlib.sha256((settings.ASSETS / "static" / "participant" / name).read_bytes()).hexdigest()[:8]
    return f"{static(f'participant/{name}')}?v={digest}"
