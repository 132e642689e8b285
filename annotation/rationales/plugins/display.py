"""The `rationale` display: the passage with its quotes marked, beside the rationale drawn as steps."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby
from typing import Any, cast

from annotation.engine.displays import DISPLAYS, Html, ScreenParts, Stimulus, StudyTexts, TextDisplay, verbatim
from annotation.engine.spec.schema import Design
from annotation.rationales.critique import label_of
from annotation.rationales.design.settings import ROLES, shows_rationale
from annotation.rationales.examples import Example, ShownPart
from annotation.rationales.leaks import leak_patterns
from annotation.rationales.parsing.steps import Node, Step
from annotation.rationales.plugins.feedback import is_critique
from annotation.rationales.quotes import highlight, pieces
from annotation.rationales.templates import Format, Worked, templates_of

NAME = "rationale"
TAGS = {"text": "{}", "quote": "<mark>{}</mark>", "invented": "{}", "markup": '<span class="markup">{}</span>'}


class RationaleDisplay(TextDisplay):
    assets = ("rationales/rationale.css", "rationales/rationale.js")
    layout = "rationales/screen.html"
    can_be_chosen = False

    def claims(self, design: Design, block: str) -> Collection[str]:
        return ROLES if shows_rationale(design, block) else ()

    def prepare(self, stimulus: Stimulus, row: Mapping[str, str], study: StudyTexts) -> Stimulus:
        leaks = leak_patterns(Example.from_row(row)) if stimulus.column == "answer" and stimulus.disclosed else ()
        caption = stimulus.caption or study.words[f"{stimulus.column}_caption"]
        return replace(stimulus, caption=caption, data=ShownPart(row["format"], tuple(leaks)))

    def layout_context(self, parts: ScreenParts, study: StudyTexts) -> dict[str, Any]:
        own = [(one, html) for one, html in parts.stimuli if one.display == NAME]
        data, texts = [cast(ShownPart, one.data) for one, _ in own], {one.column: one.text for one, _ in own}
        form, words = templates_of(study.texts).formats[data[0].format], study.words
        location = next((entry for entry in parts.inputs if is_critique(entry.field)), None)
        rationale, passage, question = (texts.get(role, "") for role in ("rationale", "passage", "question"))
        return {
            "shown": {one.column: {"caption": one.caption, "html": html} for one, html in own},
            "others": [(one, html) for one, html in parts.stimuli if one.display != NAME or one.side],
            "form": form,
            "drawing": Drawing(form, rationale, passage, question, words).context(),
            "location": location,
            "chosen": location.values if location else (),
            **(_worked_example(form, form.worked, words) if location and form.worked else {}),
            "parts": _questions(parts, form),
            "leaks": json.dumps([pattern for part in data for pattern in part.leaks] if location else []),
        }


DISPLAYS[NAME] = RationaleDisplay()


@dataclass(frozen=True)
class Drawing:
    """A rationale beside its passage."""

    form: Format
    text: str
    passage: str
    question: str
    words: Mapping[str, str]

    def context(self) -> dict[str, Any]:
        rationale = self.form.parse(self.text)
        stretches = highlight(self.passage, rationale)
        marked = (
            f'<mark data-steps="{escape(json.dumps(part.steps))}">{verbatim(part.text)}</mark>'
            if part.steps
            else verbatim(part.text)
            for part in stretches
        )
        return {
            "rationale": rationale,
            "steps": [] if rationale.tree else [self._step(step) for step in rationale.steps],
            "tree": [self._node(node) for node in rationale.tree],
            "passage": Html("".join(marked)),
            "quotes": any(part.steps for part in stretches),
        }

    def _step(self, step: Step) -> dict[str, Any]:
        texts = {"head": self._words(step.head, step.cites), "body": self._words(step.body)}
        return {"id": step.id, "name": label_of(step.id, self.words), **texts}

    def _node(self, node: Node) -> dict[str, Any]:
        branches = [
            vars(branch)
            | {"name": label_of(branch.id, self.words), "text": self._words(branch.text)}
            | {"child": branch.child and self._node(branch.child)}
            for branch in node.branches
        ]
        forks = sum(bool(branch.child) for branch in node.branches) > 1
        name = label_of(node.id, self.words)
        return {"name": name, "question": self._words(node.question), "branches": branches, "forks": forks}

    def _words(self, text: str, cites: bool = False) -> Html:
        parts = pieces(text, self.passage, self.question, cites)
        return Html("".join(TAGS[part.kind].format(escape(part.text)) for part in parts))


def _worked_example(form: Format, worked: Worked, words: Mapping[str, str]) -> dict[str, Any]:
    return {
        "worked": worked,
        "worked_drawing": Drawing(form, worked.rationale, worked.passage, worked.question, words).context(),
        "worked_places": [label_of(place, words) for place in worked.feedback.location],
        "worked_issues": [label_of(issue, words) for issue in worked.feedback.issue],
    }


def _questions(screen: ScreenParts, form: Format) -> list[dict[str, Any]]:
    """The questions in order. Each part of a critique stands alone, and a written one has its samples."""
    parts = []
    for name, group in groupby(screen.inputs, lambda entry: entry.field.name if is_critique(entry.field) else ""):
        poor = getattr(form.worked, f"poor_{name}", "")
        samples = (getattr(form.worked.feedback, name), poor) if form.worked and poor else None
        parts.append({"name": name, "html": name != "location" and screen.render(list(group)), "samples": samples})
    return parts
