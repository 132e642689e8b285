"""What the screen of a rationale is given: the passage with its quotes marked, and the rationale drawn as steps."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from annotation.engine.flow.page import Page
from annotation.participation.views.questions import Input, render_inputs
from annotation.rationales.design.critique_labels import label_of
from annotation.rationales.parsing.steps import Node, Step
from annotation.rationales.quotes import highlight, pieces
from annotation.rationales.templates import Format, Worked

TAGS = {"text": "{}", "quote": "<mark>{}</mark>", "invented": "{}", "markup": '<span class="markup">{}</span>'}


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
            format_html('<mark data-steps="{}">{}</mark>', json.dumps(part.steps), verbatim(part.text))
            if part.steps
            else verbatim(part.text)
            for part in stretches
        )
        return {
            "rationale": rationale,
            "whole": self.words["whole_rationale"],
            "shape": self.form.shape,
            "steps": [] if rationale.tree else [self._step(step) for step in rationale.steps],
            "tree": [self._node(node) for node in rationale.tree],
            "passage": SafeString("".join(marked)),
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

    def _words(self, text: str, cites: bool = False) -> SafeString:
        parts = pieces(text, self.passage, self.question, cites)
        return SafeString("".join(format_html(TAGS[part.kind], part.text) for part in parts))


def verbatim(text: str) -> SafeString:
    """An HTML parser turns a bare carriage return into a line feed."""
    return SafeString(escape(text).replace("\r", "&#13;"))


def rationale_context(page: Page, form: Format, inputs: Sequence[Input], words: Mapping[str, str]) -> dict[str, Any]:
    shown = {stimulus.role: stimulus for stimulus in page.stimuli if stimulus.role}
    text, passage, question = (
        shown[role].text if role in shown else "" for role in ("rationale", "passage", "question")
    )
    location = next((entry for entry in inputs if entry.field.critique), None)
    worked = form.worked if location else None
    return {
        "shown": {role: {"caption": one.caption, "text": verbatim(one.text)} for role, one in shown.items()},
        "others": [(stimulus, verbatim(stimulus.text)) for stimulus in page.stimuli if not stimulus.role],
        "form": form,
        "drawing": Drawing(form, text, passage, question, words).context(),
        "location": location,
        "chosen": location.values if location else (),
        "worked": worked,
        **(_worked(form, worked, words) if worked else {}),
        "parts": _parts(inputs, form, words),
        "leaks": json.dumps(page.leaks),
    }


def _worked(form: Format, worked: Worked, words: Mapping[str, str]) -> dict[str, Any]:
    return {
        "worked_drawing": Drawing(form, worked.rationale, worked.passage, worked.question, words).context(),
        "worked_places": [label_of(place, words) for place in worked.feedback.location],
        "worked_issues": [label_of(issue, words) for issue in worked.feedback.issue],
    }


def _parts(inputs: Sequence[Input], form: Format, words: Mapping[str, str]) -> list[dict[str, Any]]:
    """The questions in order. Each part of a critique stands alone, and a written one has its samples."""
    parts = []
    for name, group in groupby(inputs, lambda entry: entry.field.name if entry.field.critique else ""):
        poor = getattr(form.worked, f"poor_{name}", "")
        samples = (getattr(form.worked.feedback, name), poor) if form.worked and poor else None
        parts.append(
            {"name": name, "html": name != "location" and render_inputs(list(group), words), "samples": samples}
        )
    return parts
