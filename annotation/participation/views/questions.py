"""Renders a page's fields, each with the template of its kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from annotation.engine.flow.answers import Sent
from annotation.engine.questions.base import Field
from studytext.placeholders import fill


@dataclass(frozen=True)
class Input:
    """A field with what was typed in it, and what is wrong with that."""

    field: Field
    id: str
    values: list[str]
    error: str
    notes: list[str]

    @property
    def settings(self) -> dict[str, str | float]:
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
    return [
        Input(field, f"q{number}", list(sent.get(field.name, ())), errors.get(field.name, ""), _notes(field, words))
        for number, field in enumerate(fields, 1)
    ]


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
