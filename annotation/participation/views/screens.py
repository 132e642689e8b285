"""What a screen's template is given: its stimuli and its questions."""

import hashlib
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from django.conf import settings
from django.templatetags.static import static
from django.utils.safestring import SafeString

from annotation.engine.flow.answers import Sent
from annotation.engine.flow.page import Field, Page
from annotation.engine.flow.script import Script
from annotation.participation.views.prose import prose, titled
from annotation.participation.views.questions import inputs_of, render_inputs
from annotation.rationales.screen import rationale_context, verbatim
from studytext.placeholders import fill


class Screens:
    def __init__(self, script: Script) -> None:
        self.script, self.words = script, script.words
        self._blank_questions = lru_cache(maxsize=64)(self._questions)

    def content(self, page: Page, sent: Sent | None, errors: Mapping[str, str] | None) -> tuple[str, dict[str, Any]]:
        """The template's name, and its context."""
        shared = {
            "progress": fill(self.words["progress"], {"position": str(page.progress), "total": str(page.total)}),
            "text": prose(page.text),
            "instructions": titled(page.instructions).body,
            "errors": errors,
        }
        if page.format and page.kind == "trial":
            inputs = inputs_of(page.fields, self.words, sent or {}, errors or {})
            assets = {f"rationale_{kind}": asset(f"rationale.{kind}") for kind in ("css", "js")}
            form = self.script.kit.formats[page.format]
            return "rationales/screen", shared | assets | rationale_context(page, form, inputs, self.words)
        return "screen", shared | {
            "stimuli": [(stimulus, verbatim(stimulus.text)) for stimulus in page.stimuli],
            "sides": sum(bool(stimulus.side) for stimulus in page.stimuli),
            "questions": self._questions(page.fields, sent, errors) if sent else self._blank_questions(page.fields),
        }

    def _questions(
        self, fields: tuple[Field, ...], sent: Sent | None = None, errors: Mapping[str, str] | None = None
    ) -> SafeString:
        return render_inputs(inputs_of(fields, self.words, sent or {}, errors or {}), self.words)


@cache
def asset(name: str) -> str:
    """The digest keeps a browser from using an older release's file."""
    digest = hashlib.sha256((settings.ASSETS / "static" / "participant" / name).read_bytes()).hexdigest()[:8]
    return f"{static(f'participant/{name}')}?v={digest}"
