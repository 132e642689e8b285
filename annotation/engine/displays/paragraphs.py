"""The `paragraphs` display, which makes a list or an object readable."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from annotation.engine.displays.base import Display, Stimulus, StudyTexts, verbatim
from annotation.engine.tables.nested import structure_in
from annotation.engine.tables.records import as_text
from annotation.llm.exchange import storable


class ParagraphsDisplay(Display):
    """Shows each text of a list as a paragraph, and each field of an object under its name. Other cells are exact."""

    template = "participation/displays/paragraphs.html"
    assets = ("participant/markdown.css",)
    shows_json = True

    def suits(self, cell: str) -> bool:
        return isinstance(found := structure_in(cell), list) and all(type(entry) is str for entry in found)

    def caveat(self, cell: str) -> tuple[str, str] | None:
        if names := [name for name, _ in _paragraphs(structure_in(cell)) if name]:
            return (
                "has several fields, and people see them all",
                f'To show one, name its path, as in "COLUMN.{names[0]}".',
            )
        return None

    def prepare(self, stimulus: Stimulus, row: Mapping[str, str], study: StudyTexts) -> Stimulus:
        found = structure_in(stimulus.text)
        data = tuple(_paragraphs(stimulus.text if found is None else found))
        return replace(stimulus, text="\n\n".join(": ".join(filter(None, pair)) for pair in data), data=data)

    def context(self, stimulus: Stimulus) -> dict[str, Any]:
        paragraphs: Any = stimulus.data
        return {"paragraphs": [(name, verbatim(text)) for name, text in paragraphs]}


def _paragraphs(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield each text with the name of its field, which is blank outside an object."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _paragraphs(inner, ".".join(filter(None, (name, str(key)))))
    elif isinstance(value, list):
        for inner in value:
            yield from _paragraphs(inner, name)
    elif value is not None:
        yield storable(name), storable(as_text(value))
