"""The inputs that hold other inputs: a section, a list of sections, and a table of named values.

Their buttons send `do`, as "add", "remove", "up" or "down", a colon, and the name of the input to act on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from annotation.authoring.builder import wording
from annotation.authoring.builder.document import Entry, Rows, origin_of
from annotation.authoring.builder.inputs import Input, Known, Sent, input_for, last, written
from annotation.authoring.builder.shapes import TOML, Shape, shape_of, shapes_in
from annotation.engine.questions import Question

DO = "do"
NOT_EDITED = ("format", "kind")  # A question's kind is changed by a button, since its other settings go with it.


def is_pressed(sent: Sent, action: str, name: str) -> bool:
    return last(sent, DO) == f"{action}:{name}"


def make(name: str, shapes: tuple[Shape, ...], value: Any, known: Known, **about: Any) -> Input:
    """Make the input for a setting, given the forms that it can take."""
    held = shapes[0] if value is None else shape_of(shapes, value)
    if len(shapes) > 1 and held is not TOML:
        return Either(name, held, value, known, shapes=shapes, **about)
    if held.form == "list" and held.inner[0].form == "section":
        return Sections(name, held, value, known, **about)
    kinds: dict[str, type[Input]] = {"section": Section, "map": Named}
    return (kinds.get(held.form) or input_for(held))(name, held, value, known, **about)


@dataclass
class Group(Input):
    @property
    def inputs(self) -> Sequence[Input]:
        raise NotImplementedError

    def walk(self) -> Iterator[Input]:
        yield self
        for one in self.inputs:
            yield from one.walk()


@dataclass
class Section(Group):
    """A section that the file may leave out has no inputs until it is added."""

    only: Sequence[str] = ()  # The settings to show. By default all.
    opened: str = ""  # Of the entries in its lists, only the one with this name has inputs. By default all have.
    is_closed: bool = False

    template = "section"

    @property
    def is_present(self) -> bool:
        return self.value is not None or isinstance(self.default, BaseModel)

    @property
    def can_be_removed(self) -> bool:
        return bool(self.setting) and self.is_present and not isinstance(self.default, BaseModel)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return {} if self.value is None else self.shape.in_full(self.value)

    @cached_property
    def inputs(self) -> list[Input]:
        section = self.shape.settings_for(self.settings)
        names = self.only or [name for name in wording.in_order(section) if name not in NOT_EDITED]
        return [self._input(section, name) for name in names] if self.is_present and not self.is_closed else []

    @property
    def usual(self) -> list[Input]:
        """The inputs that are shown at once. The rest are folded away."""
        first = self.only or wording.usual(self.shape.settings_for(self.settings))
        return [one for one in self.inputs if one.setting in first or one.stands_out]

    @property
    def more(self) -> list[Input]:
        usual = {one.name for one in self.usual}
        return [one for one in self.inputs if one.name not in usual]

    @property
    def is_question(self) -> bool:
        return self.shape.section is Question

    @property
    def summary(self) -> str:
        return wording.summary(self.settings)

    def read(self, sent: Sent) -> Any:
        if self.setting and is_pressed(sent, "remove", self.name):
            return None
        if not self.is_present:
            return {} if is_pressed(sent, "add", self.name) else None
        edits = {one.setting: new for one in self.inputs if (new := one.read(sent)) is not one.value}
        if not edits:
            return self.value
        settings = {name: value for name, value in (self.settings | edits).items() if value is not None}
        return Entry(settings, origin_of(self.value)) if settings or not isinstance(self.default, BaseModel) else None

    def _input(self, section: type[BaseModel], setting: str) -> Input:
        declared = section.model_fields[setting]
        one = make(
            f"{self.name}.{setting}".lstrip("."),
            shapes_in(section)[setting],
            self.settings.get(setting),
            self.known,
            setting=setting,
            label=wording.label(section, setting),
            help=wording.explanation(declared.description or ""),
            default=None if declared.is_required() else declared.default,
            is_required=declared.is_required(),
            place=f"{self.place}, {setting}",
        )
        if isinstance(one, Sections):
            one.opened = self.opened
        return one


@dataclass
class Sections(Group):
    opened: str = ""

    template = "sections"

    @cached_property
    def inputs(self) -> list[Section]:
        return [self._entry(number, entry) for number, entry in enumerate(self.value or ())]

    @property
    def noun(self) -> str:
        return wording.NOUNS.get(self.setting, self.setting)

    def read(self, sent: Sent) -> Any:
        entries = [one.read(sent) for one in self.inputs]
        for number, one in enumerate(self.inputs):
            if is_pressed(sent, "remove", one.name):
                del entries[number]
            elif step := is_pressed(sent, "down", one.name) - is_pressed(sent, "up", one.name):
                entries.insert(max(0, number + step), entries.pop(number))
        entries += [{}] if is_pressed(sent, "add", self.name) else []
        return self.value if list(map(id, entries)) == list(map(id, self.value or ())) else entries or None

    def _entry(self, number: int, entry: dict[str, Any]) -> Section:
        name = f"{self.name}.{number}"
        label = written(entry.get("name") or f"{self.noun.capitalize()} {number + 1}")
        place = f'{self.place} "{entry["name"]}"' if "name" in entry else f"{self.place} {number + 1}"
        is_closed = self.opened not in ("", name)
        return Section(name, self.shape.inner[0], entry, self.known, label=label, place=place, is_closed=is_closed)


@dataclass
class Named(Group):
    """A row for each name. Rows of plain values end in a spare one, and sections are added by a button."""

    template = "named"

    @property
    def has_sections(self) -> bool:
        return self.shape.inner[0].form == "section"

    @cached_property
    def rows(self) -> list[tuple[Input, Input]]:
        entries: list[Any] = [*self.shape.in_full(self.value or {}).items()] + [(None, None)] * (not self.has_sections)
        return [self._row(number, key, value) for number, (key, value) in enumerate(entries)]

    @property
    def inputs(self) -> list[Input]:
        return [one for row in self.rows for one in row]

    def read(self, sent: Sent) -> Any:
        rows = [(key.read(sent), value.read(sent)) for key, value in self.rows]
        edited = any(
            new is not one.value
            for row, own in zip(rows, self.rows, strict=True)
            for new, one in zip(row, own, strict=True)
        )
        kept = [row for row, (key, _) in zip(rows, self.rows, strict=True) if not is_pressed(sent, "remove", key.name)]
        kept += [(self.setting, {})] if self.has_sections and is_pressed(sent, "add", self.name) else []
        if not edited and len(kept) == len(rows):
            return self.value
        found = Rows()
        for key, value in (row for row in kept if row != (None, None)):
            found[free_name(key or "", found)] = (
                ([] if self.shape.inner[0].form == "list" else "") if value is None else value
            )
        return found or None

    def _row(self, number: int, key: str | None, value: Any) -> tuple[Input, Input]:
        assert self.shape.key
        name, (left, right) = f"{self.name}.{number}", wording.row_labels(self.setting, self.shape.key)
        about = {"label": right, "place": f"{self.place}, {key}"}
        return make(name, (self.shape.key,), key, self.known, label=left), make(
            f"{name}.value", self.shape.inner, value, self.known, **about
        )


@dataclass
class Either(Group):
    """A setting with several forms has an input for each. The one that was just filled in replaces the other."""

    shapes: tuple[Shape, ...] = field(default=())

    template = "either"

    @cached_property
    def inputs(self) -> list[Input]:
        return [self._input(number, shape) for number, shape in enumerate(self.shapes)]

    def read(self, sent: Sent) -> Any:
        edits = [new for one in self.inputs if (new := one.read(sent)) is not one.value]
        return next((new for new in edits if new is not None), None if edits else self.value)

    def _input(self, number: int, shape: Shape) -> Input:
        value, setting = self.value if shape is self.shape else None, self.setting or "value"
        if not number:
            return make(
                self.name,
                (shape,),
                value,
                self.known,
                setting=self.setting,
                label=self.label,
                help=self.help,
                default=self.default,
            )
        about = {"label": wording.other_form(self.label, shape), "place": self.place}
        return make(f"{self.name}:{number}", (shape,), value, self.known, setting=setting, **about)


def free_name(wanted: str, taken: Any) -> str:
    names = (wanted if number == 1 else f"{wanted}_{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)
