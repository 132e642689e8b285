"""Works out from a setting's type which kind of input edits it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator
from pydantic.fields import FieldInfo

from annotation.engine.questions import KINDS, Question
from studytext.matching import fold
from studytext.values import Naming

Form = Literal["text", "number", "amount", "switch", "choice", "list", "map", "section", "toml"]
FORMS: dict[Any, Form] = {str: "text", int: "number", float: "number", date: "number", Decimal: "amount"}
SINGLE = ("text", "number", "amount", "choice")


@dataclass(frozen=True)
class Shape:
    """One form that a setting's value can take."""

    form: Form
    choices: tuple[str, ...] = ()  # Its fixed values. Beside a number, they are words that it takes as well.
    naming: Naming | None = None
    inner: tuple["Shape", ...] = ()  # The forms of a list's entries, or of a map's values.
    key: "Shape | None" = None
    section: type[BaseModel] | None = None
    is_optional: bool = False  # Whether leaving it out differs from false, or from an empty list.
    short_forms: tuple[Callable[[Any], Any], ...] = ()  # Each spells out a short way to write it.

    def in_full(self, value: Any) -> Any:
        """Spell out a value, such as a single name that stands for a list of one."""
        for spell_out in self.short_forms:
            with suppress(ValueError):
                value = full if isinstance(full := spell_out(value), str | list | dict) else value
        return [value] if self.form == "list" and not isinstance(value, list | dict | bool) else value

    def holds(self, value: Any) -> bool:
        """Whether this form's input can show the value without changing it."""
        match self.form, self.in_full(value):
            case ("section" | "map", found):
                return isinstance(found, dict)
            case ("list", list(entries)):
                is_table = self.inner[0].form == "section"
                return all(isinstance(one, dict) if is_table else _is_one_line(one) for one in entries)
            case ("switch", found):
                return isinstance(found, bool)
            case (form, found):
                return form == "toml" or (form in SINGLE and not isinstance(found, list | dict))

    def settings_for(self, value: Any) -> type[BaseModel]:
        """The class of a section, which for a question is that of its kind."""
        assert self.section
        return KINDS.get(fold(str(value.get("kind"))), Question) if self.section is Question else self.section


TOML = Shape("toml")


def _is_one_line(value: Any) -> bool:
    return not isinstance(value, list | dict) and "\n" not in str(value)


@cache
def shapes_in(section: type[BaseModel]) -> dict[str, tuple[Shape, ...]]:
    """Give the forms of each of a section's settings. Most have one."""
    return {name: _shapes(field.annotation, field.metadata) for name, field in section.model_fields.items()}


def shape_of(shapes: tuple[Shape, ...], value: Any) -> Shape:
    return next((shape for shape in shapes if shape.holds(value)), TOML)


def _shapes(annotation: Any, notes: Any = ()) -> tuple[Shape, ...]:
    """A list also takes one entry, and a number also takes a word, so neither needs a second input."""
    found = list(_members(annotation, tuple(notes)))
    shapes = [shape for shape in found if shape]
    single = [shape for shape in shapes if shape.form in SINGLE]
    if any(shape.form == "list" for shape in shapes):
        shapes = [shape for shape in shapes if shape not in single]
    elif len(single) > 1:
        words = tuple(choice for shape in single for choice in shape.choices)
        shapes = [replace(single[0], choices=words), *(shape for shape in shapes if shape not in single)]
    return tuple(replace(shape, is_optional=None in found and not (single and shape.inner)) for shape in shapes)


def _members(annotation: Any, notes: tuple[Any, ...]) -> Iterator[Shape | None]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        yield from _members(arguments[0], (*(n for n in arguments[1:] if not isinstance(n, FieldInfo)), *notes))
    elif origin in (Union, UnionType):
        for member in arguments:
            yield from _members(member, notes)
    elif annotation is NoneType:
        yield None
    else:
        short_forms: Any = tuple(note.func for note in notes if isinstance(note, BeforeValidator))
        yield replace(_plain(annotation, [note for note in notes if isinstance(note, Naming)]), short_forms=short_forms)


def _plain(annotation: Any, namings: list[Naming]) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is tuple:
        return Shape("list", inner=_shapes(arguments[0], namings))
    if origin is dict:
        return Shape("map", key=_shapes(arguments[0], namings)[0], inner=_shapes(arguments[1]))
    if origin is Literal:
        return Shape("choice", tuple(map(str, arguments)))
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return Shape("section", section=annotation)
    if annotation is bool:
        return Shape("switch")
    return Shape(FORMS.get(annotation, "toml"), naming=namings[-1] if namings else None)
