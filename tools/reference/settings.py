"""The settings of a study file and of an import's mapping, from the docstrings of their fields."""

import json
from collections.abc import Collection, Iterator
from typing import get_args, get_origin

from django.utils.text import slugify
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from analysis.data.plan import Analysis
from annotation.engine.displays import DISPLAYS
from annotation.engine.questions import KINDS, Question
from annotation.engine.spec.schema import Design
from annotation.engine.spec.unknown_settings import sections_in
from annotation.importing.mapping import Mapping, Source
from studytext.values import TableFile
from tools.markdown import docstring, document, one_line, table

Links = dict[type, str]  # To each section that already has a table.


def study_page() -> str:
    intro = (
        "[The study file](study-file.md) explains how the settings work together. Each [kind of question]"
        "(reference/kinds.md) has further settings of its own. Those in the first table go at the top of the file."
    )
    return document("Settings of `study.toml`", intro, _sections(Design, "", {}))


def kinds_page() -> str:
    intro = (
        "[Questions](questions.md) helps you choose a kind. Every kind also has "
        "[the settings of `[[question]]`](reference/settings.md#question)."
    )
    links: Links = {}
    kinds = (
        part
        for name, kind in KINDS.items()
        for part in (f"## {name}", docstring(kind), *_sections(kind, "question.", links, Question.model_fields))
    )
    shown = ([f"`{name}`", one_line(docstring(one))] for name, one in DISPLAYS.items() if one.can_be_chosen)
    about = "A [display](items.md#displays) decides how a column appears."
    return document(
        "Kinds of question and display", intro, [*kinds, "## Displays", about, table(["Display", "Does"], shown)]
    )


def mapping_page() -> str:
    intro = "A mapping tells [`import`](import.md) how to read a table. The first settings go at the top of the file."
    links: Links = {Analysis: "[`[analysis]`](reference/settings.md#analysis)", Source: "[sources](#sources)"}
    about = "Where a value comes from: the name of a column, or a table of these settings."
    sources = ["## Sources", about, *_sections(Source, "", links)]
    return document("Settings of an import's mapping", intro, [*_sections(Mapping, "", links), *sources])


def _sections(section: type[BaseModel], path: str, links: Links, shared: Collection[str] = ()) -> Iterator[str]:
    """Write a section's table, without the `shared` settings, and then one for each new section within it."""
    rows, within = [], []
    own = [name for name in section.model_fields if name not in shared]
    for name in sorted(own, key=TableFile.model_fields.__contains__):  # How a table was saved matters least.
        field = section.model_fields[name]
        meaning = one_line(field.description)
        for inner in sections_in(field.annotation):
            inner_path = path + name + ".NAME" * (get_origin(field.annotation) is dict)
            heading = f"`[[{inner_path}]]`" if ... in get_args(field.annotation) else f"`[{inner_path}]`"
            if inner not in links:
                links[inner] = f"[{heading}](#{slugify(heading)})"
                within += [f"{'###' if path else '##'} {heading}", *_sections(inner, f"{inner_path}.", links)]
            meaning += f" See {links[inner]}."
        rows.append([f"`{name}`", _default(field), meaning])
    yield table(["Setting", "Default", "Meaning"], rows)
    yield from within


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default in (None, "", (), {}) or isinstance(field.default, BaseModel):
        return ""
    return f"`{json.dumps(field.default, default=int)}`"
