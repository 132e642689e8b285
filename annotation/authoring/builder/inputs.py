"""The inputs for settings that hold a value or a list of values. `groups` has those that hold other settings.

An input gives back the very value that it was made from unless it was edited, so a form changes nothing else in a file.
It refuses nothing: what was typed is saved, and the usual checks of a study then say what is wrong with it.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from annotation.authoring.builder.document import as_toml
from annotation.authoring.builder.shapes import Shape
from annotation.engine.tables.decoding import with_lf
from studytext.matching import fold

Sent = Mapping[str, Sequence[str]]
Known = Mapping[str, Sequence[str]]  # The names of the study's columns, questions and so on.
PARAGRAPHS = ("label", "help", "text", "description", "system", "opening")
LONGEST_LINE = 50
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)|\d{4}-\d\d-\d\d", re.ASCII)


@dataclass
class Input:
    """One setting. Its `value` is None if the file leaves it out."""

    name: str  # In the form: the setting's path, with a number for each entry of a list.
    shape: Shape
    value: Any
    known: Known
    setting: str = ""
    label: str = ""
    help: str = ""
    default: Any = None
    is_required: bool = False
    place: str = ""  # As a problem names it.
    messages: list[Any] = field(default_factory=list)

    template = "text"

    @property
    def path(self) -> str:
        return f"authoring/inputs/{self.template}.html"

    @property
    def text(self) -> str:
        return "" if self.value is None else written(self.value)

    @property
    def is_long(self) -> bool:
        """Whether it needs a box of several lines. A browser drops line breaks from any other."""
        is_prose = self.setting in PARAGRAPHS and self.shape.form == "text" and not self.shape.naming
        return is_prose or "\n" in self.text or len(self.text) > LONGEST_LINE

    @property
    def stands_out(self) -> bool:
        return self.value is not None or self.is_required or any(one.messages for one in self.walk())

    @property
    def placeholder(self) -> str:
        return written(self.default) if self.default else ""

    @property
    def offered(self) -> list[str]:
        return offered_by(self.shape, self.known)

    def walk(self) -> Iterator["Input"]:
        yield self

    def read(self, sent: Sent) -> Any:
        typed = last(sent, self.name, self.text)
        return self.value if typed == self.text else self.parse(typed)

    def parse(self, typed: str) -> Any:
        return parsed(self.shape, typed) if typed.strip() else None


class Menu(Input):
    template = "menu"

    @property
    def options(self) -> list[tuple[str, str]]:
        blank = "Choose" if self.is_required else f"{self.placeholder} (the default)" if self.default else ""
        return [("", blank), *((one, one) for one in dict.fromkeys([*self.offered, *filter(None, [self.text])]))]


class YesOrNo(Menu):
    @property
    def options(self) -> list[tuple[str, str]]:
        return [("", ""), ("true", "Yes"), ("false", "No")]

    def parse(self, typed: str) -> Any:
        return {"true": True, "false": False}.get(typed)


class Switch(Input):
    template = "switch"

    @property
    def is_on(self) -> bool:
        return bool(self.default if self.value is None else self.value)

    def read(self, sent: Sent) -> Any:
        if self.name not in sent or (is_on := any(sent[self.name])) == self.is_on:
            return self.value
        return None if is_on == bool(self.default) else is_on


class Toml(Input):
    """For a value of any type, or one that its own input could not show."""

    @property
    def text(self) -> str:
        return "" if self.value is None else as_toml(self.value)


class Lines(Input):
    template = "lines"

    @property
    def entries(self) -> list[Any]:
        return [] if self.value is None else self.shape.in_full(self.value)

    @property
    def text(self) -> str:
        return "\n".join(map(written, self.entries))

    @property
    def placeholder(self) -> str:
        return "\n".join(map(written, self.default or ()))

    @property
    def can_be_empty(self) -> bool:
        """Whether an empty list means something else than no list."""
        return self.shape.is_optional and bool(self.setting)

    def read(self, sent: Sent) -> Any:
        value = self.read_entries(sent)
        if value or not self.can_be_empty or f"{self.name}:empty" not in sent:
            return value
        return [] if any(sent[f"{self.name}:empty"]) else None

    def read_entries(self, sent: Sent) -> Any:
        return super().read(sent)

    def parse(self, typed: str) -> Any:
        """A list that runs beside another, as hints do beside options, keeps its blank lines. Others drop them."""
        lines = typed.rstrip().split("\n")
        if not (typed.strip() and self.setting in BESIDE_OPTIONS):
            return [parsed(self.shape.inner[0], line) for line in lines if line.strip()] or None
        return [line.strip() for line in typed.split("\n")[: max(len(lines), len(self.entries))]]


BESIDE_OPTIONS = ("hints",)


class Ticks(Lines):
    """A list of names. Those that are chosen come first, in their order."""

    template = "ticks"

    @property
    def options(self) -> list[tuple[str, bool]]:
        chosen = list(map(written, self.entries))
        others = (one for one in offered_by(self.shape.inner[0], self.known) if fold(one) not in map(fold, chosen))
        return [*((one, True) for one in chosen), *((one, False) for one in others)]

    @property
    def is_open(self) -> bool:
        return bool((naming := self.shape.inner[0].naming) and naming.is_open)

    def read_entries(self, sent: Sent) -> Any:
        chosen = [one for one in sent.get(self.name, ()) if one.strip()]
        if self.name not in sent or chosen == list(map(written, self.entries)):
            return self.value
        return list(dict.fromkeys(chosen)) or None


def input_for(shape: Shape) -> type[Input]:
    if shape.form == "list":
        return Ticks if shape.inner[0].naming or shape.inner[0].choices else Lines
    if shape.form == "switch":
        return YesOrNo if shape.is_optional else Switch
    if shape.form == "choice" or (shape.naming and not shape.naming.is_open):
        return Menu
    return Toml if shape.form == "toml" else Input


def offered_by(shape: Shape, known: Known) -> list[str]:
    things = shape.naming.things if shape.naming else ()
    return list(dict.fromkeys([*shape.choices, *(name for thing in things for name in known.get(thing, ()))]))


def last(sent: Sent, name: str, otherwise: str = "") -> str:
    return with_lf(sent[name][-1]).replace("\0", "") if sent.get(name) else otherwise


def written(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def parsed(shape: Shape, typed: str) -> Any:
    """Read what was typed as the setting's type. What is no such value stays text, for the checks to name."""
    typed = typed.strip()
    if shape.form == "number" and NUMBER.fullmatch(typed) and typed.count("-") < 2:
        number = Decimal(typed)
        return int(number) if number == number.to_integral() and abs(number) < 2**63 else float(number)
    if shape.form == "toml" or (shape.form == "number" and NUMBER.fullmatch(typed)):
        with suppress(ValueError, RecursionError):
            return tomllib.loads(f"value = {typed}")["value"]
    return typed
