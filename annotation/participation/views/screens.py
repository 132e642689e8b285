"""What a screen's template is given: its stimuli and its questions."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import groupby
from typing import Any

from django.conf import settings
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString

from annotation.engine.displays import DISPLAYS, ScreenParts, Stimulus
from annotation.engine.flow.page import Page
from annotation.engine.flow.script import Script
from annotation.engine.media import Media
from annotation.engine.questions.base import Field, Sent
from annotation.engine.questions.chat import Chat
from annotation.participation.views.prose import Prose
from annotation.participation.views.talking import talk_context
from studytext.placeholders import fill

STIMULUS = '<div data-stimulus data-display="{}" dir="auto">{}</div>'
CONDITIONS, COUNTDOWN = "participant/conditions.js", "participant/countdown.js"


@dataclass(frozen=True)
class Input:
    """A field with what was typed in it, and what is wrong with that."""

    field: Field
    id: str
    values: list[str]
    error: str
    notes: list[str]
    form: Mapping[str, Any]  # Whatever more its kind works out from what was typed.
    condition: str = ""  # When to answer it, in words, if that depends on another field of the page.

    @property
    def when(self) -> str:
        return json.dumps(self.field.when) if self.field.when else ""

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.field.settings)

    @property
    def described_by(self) -> str:
        parts = {"notes": self.notes and not self.field.part, "error": self.error}
        return " ".join(f"{self.id}-{name}" for name, present in parts.items() if present)

    @property
    def is_compact(self) -> bool:
        """Whether the options fit in one row on the narrowest phone."""
        options = self.field.options
        return len(options) <= 7 and all(len(option.label) <= 3 and not option.hint for option in options)


def inputs_of(
    fields: tuple[Field, ...], words: Mapping[str, str], sent: Sent, errors: Mapping[str, str]
) -> list[Input]:
    inputs = []
    for number, field in enumerate(fields, 1):
        values, error = list(sent.get(field.name, ())), errors.get(field.name, "")
        form = field.kind_class.form(field, sent)
        inputs.append(
            Input(field, f"q{number}", values, error, _notes(field, words), form, _condition(field, fields, words))
        )
    return inputs


def _condition(field: Field, fields: Sequence[Field], words: Mapping[str, str]) -> str:
    sentences = []
    for name, wanted in field.when:
        source = next(one for one in fields if one.name == name)
        question = " ".join(filter(None, (source.label, source.part)))
        sentences.append(
            fill(words["only_if"], {"answers": " / ".join(f"“{one}”" for one in wanted), "question": question})
        )
    return " ".join(sentences)


def render_inputs(inputs: Sequence[Input], words: Mapping[str, str]) -> SafeString:
    groups = [list(group) for _, group in groupby(inputs, _heading)]
    return render_to_string("participation/questions.html", {"groups": groups, "words": words})


def _heading(entry: Input) -> object:
    """Equal for the rows of a grid, and for a question that is asked about each side."""
    field = entry.field
    return (field.label, field.optional, entry.notes) if field.part else entry.id


def _notes(field: Field, words: Mapping[str, str]) -> list[str]:
    at_least = fill(words["at_least"], {"length": str(field.min_length)}) if field.min_length > 1 else ""
    return list(filter(None, (field.help, words["choose_many"] if field.many else "", at_least)))


class Screens:
    """Renders the screens of one version."""

    def __init__(self, script: Script, prose: Prose) -> None:
        self.script, self.words, self.prose = script, script.words, prose
        self._blank_questions = lru_cache(maxsize=256)(self._questions)

    def content(self, page: Page, sent: Sent | None, errors: Mapping[str, str] | None) -> tuple[str, dict[str, Any]]:
        """The template's name, and its context. Only a trial uses a display's layout, and the assets for that."""
        shown = (DISPLAYS[stimulus.display] for stimulus in page.stimuli)
        displays = [display for display in shown if page.kind == "trial" or not display.layout]
        elements = [*displays, *(field.kind_class for field in page.fields), *[Chat] * bool(page.talk)]
        more = [CONDITIONS] * any(field.when for field in page.fields) + [COUNTDOWN] * bool(page.wait_seconds)
        stimuli = [(stimulus, render_stimulus(stimulus)) for stimulus in page.stimuli]
        progress = fill(self.words["progress"], {"position": str(page.progress), "total": str(page.total)})
        shared = {
            "progress": "" if page.total == 1 and self.script.design.responds else progress,
            "text": self.prose.whole(page.text, page.fills),
            "instructions": self.prose.titled(page.instructions, page.fills).body,
            "errors": errors,
            "fault": errors and errors.get(""),  # One that is about no field.
            "stimuli": stimuli,
            **assets_of([*page.media, *self.script.media_in(page.instructions)], elements, more),
        }
        if page.wait_seconds:
            shared["countdown"] = fill(self.words["wait"], {"seconds": str(page.wait_seconds)})
        if page.talk:
            shared |= talk_context(page.talk, self.words)
        if page.talk and page.kind == "chat":
            typed = next(iter((sent or {}).get("message", ())), "")
            return "participation/chat.html", shared | {"message": typed, "is_waiting": page.talk.is_waiting}
        if arranger := next((display for display in displays if display.layout), None):
            inputs = inputs_of(page.fields, self.words, sent or {}, errors or {})
            parts = ScreenParts(stimuli, inputs, partial(render_inputs, words=self.words))
            return arranger.layout, shared | arranger.layout_context(parts, self.script)
        return "participation/screen.html", shared | {
            "sides": sum(bool(stimulus.side) for stimulus in page.stimuli),
            "questions": self._questions(page.fields, sent, errors) if sent else self._blank_questions(page.fields),
        }

    def _questions(
        self, fields: tuple[Field, ...], sent: Sent | None = None, errors: Mapping[str, str] | None = None
    ) -> SafeString:
        return render_inputs(inputs_of(fields, self.words, sent or {}, errors or {}), self.words)


@lru_cache(maxsize=4096)
def render_stimulus(stimulus: Stimulus) -> SafeString:
    """A stimulus's element. The line break that ends its template is left out, since white space in it is shown."""
    display = DISPLAYS[stimulus.display]
    inside = render_to_string(display.template, display.context(stimulus)).removesuffix("\n")
    return format_html(STIMULUS, stimulus.display, SafeString(inside))


def assets_of(media: Iterable[Media], elements: Iterable[Any] = (), more: Iterable[str] = ()) -> dict[str, list[str]]:
    """List the styles and scripts for a page's displays and kinds of question, and for the media in its texts."""
    elements = [*elements, *(DISPLAYS[one.kind] for one in media)]
    names = dict.fromkeys([*(name for element in elements for name in element.assets), *more])
    return {
        key: [asset(name) for name in names if name.endswith(end)]
        for key, end in (("styles", ".css"), ("scripts", ".js"))
    }


@cache
def asset(name: str) -> str:
    """The URL of a file in static/. Its digest keeps a browser from using an older release's file."""
    digest = hashlib.sha256((settings.ASSETS / "static" / name).read_bytes()).hexdigest()[:8]
    return f"{static(name)}?v={digest}"
