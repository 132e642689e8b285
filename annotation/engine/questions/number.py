"""The `number` and `slider` kinds of question."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Annotated, Any, ClassVar

import pydantic
from pydantic import JsonValue

from annotation.engine.questions.base import Asked, Context, Each, Fault, Field, Mind, Question, Unusable
from annotation.engine.questions.keys import UnknownAnswer
from annotation.llm.exchange import schema_of
from annotation.llm.json_replies import number_in
from studytext.matching import read_number
from studytext.placeholders import fill
from studytext.values import Label, Name

LARGEST, FINEST = 10**9, Decimal("0.000001")  # So that a float holds every answer's digits.
End = Annotated[float, pydantic.Field(ge=-LARGEST, le=LARGEST)]
Scale = Annotated[tuple[End, ...], pydantic.Field(min_length=2, max_length=2)]
Step = Annotated[float, pydantic.Field(ge=float(FINEST), le=LARGEST)]


class Number(Question):
    """A box for a number, or a grid of them. Stores the number."""

    template = "participation/fields/number.html"
    assets: ClassVar[tuple[str, ...]] = ("participant/number.css",)
    phrases = "number_"
    level = "interval"
    can_be_imported = True

    scale: Scale | None = None
    """The lowest and the highest answer, such as `[0, 100]`. By default there are none."""
    step: Step | None = None
    """Allows only multiples of this, counted from the lowest answer. By default any number will do."""
    rows: dict[Name, Label] = {}
    """`{ name = "Label" }` makes it a grid, stored as `NAME.ROW`."""
    each: Each = None

    @property
    def ends(self) -> tuple[float, float] | None:
        return (self.scale[0], self.scale[1]) if self.scale else None

    @property
    def grid(self) -> Mapping[str, str]:
        return self.rows

    def check(self) -> Iterator[Fault]:
        if self.scale and self.scale[0] >= self.scale[1]:
            yield Fault("scale", "its first number is not below its second", "Write it as [0, 100].")
        elif self.scale and not self._is_on_a_step(_exact(self.scale[1])):
            yield Fault("step", "the highest answer is not a whole number of steps from the lowest", "Change either.")
        yield from super().check()

    def field(self, name: str, part: str, context: Context) -> Field:
        low, high = map(plain, self.scale) if self.scale else ("", "")
        limits = {"low": low, "high": high, "step": plain(self.step) if self.step else ""}
        return replace(super().field(name, part, context), settings=tuple(limits.items()))

    def parse(self, asked: Asked, values: Sequence[str]) -> JsonValue:
        words, limits = asked.context.words, {name: asked.field.setting(name) for name in ("low", "high", "step")}
        number = self._read(values[0]) if len(values) == 1 else None
        if number is None or not self._is_in_scale(number):
            raise Unusable(fill(words["number_in_scale" if self.scale else "number_needed"], limits))
        if not self._is_on_a_step(number):
            raise Unusable(fill(words["number_in_steps"], limits))
        return int(number) if number == int(number) else float(number)

    def cell(self, answer: JsonValue) -> str:
        return plain(answer)

    def value_of(self, cell: str) -> float | None:
        return float(cell) if cell else None

    def spell(self, value: str) -> list[str]:
        """A key is a number, or a range such as "80 to 100"."""
        ends = [self._read(end) for end in value.split(" to ", 1)]
        numbers = sorted(end for end in ends if end is not None and self._is_in_scale(end))
        if len(numbers) < len(ends):
            raise UnknownAnswer(value)
        return [" to ".join(map(plain, numbers))]

    def is_right(self, right: Sequence[str], given: Sequence[str]) -> bool:
        ranges = (key.split(" to ") for key in right)
        return any(float(ends[0]) <= float(given[0]) <= float(ends[-1]) for ends in ranges)

    @classmethod
    def prompt(cls, field: Field) -> str:
        low, high, step = map(field.setting, ("low", "high", "step"))
        limits = f" from {low} to {high}" * bool(low) + f", in steps of {step}" * bool(step)
        anchors = (f"{value}: {label}" for value, label in field.setting("anchors") or ())
        return "\n".join((super().prompt(field), *anchors, f"Reply with a number{limits}, and nothing else."))

    @classmethod
    def reply_schema(cls, field: Field) -> dict[str, Any]:
        low, step = field.setting("low") or "0", field.setting("step")
        return schema_of(answer={"type": "integer" if step and "." not in low + step else "number"})

    @classmethod
    def read_reply(cls, field: Field, reply: str) -> Sequence[str]:
        return [number] if (number := number_in(reply)) else ()

    @classmethod
    def any_answer(cls, field: Field) -> list[str]:
        return [field.setting("low") or "0"]

    def simulate(self, asked: Asked, mind: Mind) -> list[str]:
        low, high = map(_exact, self.scale or (0, 100))
        wanted = low + (high - low) * _exact(mind.share() if mind.knows else mind.own.random())
        if mind.right and mind.knows:
            wanted = sum(map(Decimal, ends := mind.right[0].split(" to ")), Decimal()) / len(ends)
        step = _exact(self.step) if self.step else FINEST if mind.right and mind.knows else fine_step(low, high)
        return [f"{min(high, low + round((wanted - low) / step) * step):.6f}"]

    def _read(self, text: str) -> Decimal | None:
        """Read a number. "1.250" could be either of two, unless the scale leaves only one."""
        text = re.sub(r"^\s*([-+]?)0+(?=\d)", r"\1", text)[:100].strip()
        number = read_number(text)
        if number is None and re.fullmatch(r"-?\d{1,3}[.,]\d{3}", text):
            either = {Decimal(re.sub("[.,]", mark, text)) for mark in (".", "")}
            fitting = [one for one in either if self._is_in_scale(one) and self._is_on_a_step(one)]
            number = fitting[0] if len(fitting) == 1 else None
        return number.quantize(FINEST) if number is not None and abs(number) <= LARGEST else None

    def _is_in_scale(self, number: Decimal) -> bool:
        return not self.scale or _exact(self.scale[0]) <= number <= _exact(self.scale[1])

    def _is_on_a_step(self, number: Decimal) -> bool:
        return not self.step or not (number - _exact(self.scale[0] if self.scale else 0)) % _exact(self.step)


class Slider(Number):
    """A slider that starts unset, beside a box that shows its number. Stores the number."""

    template = "participation/fields/slider.html"
    assets = (*Number.assets, "participant/slider.js")

    scale: Scale = (0, 100)
    """The lowest and the highest answer."""
    anchors: Annotated[tuple[Label, ...], pydantic.Field(max_length=7)] = ()
    """From 2 to 7 labels, which are spread evenly from the lowest answer to the highest."""

    def check(self) -> Iterator[Fault]:
        yield from super().check()
        if len(self.anchors) == 1:
            yield Fault("anchors", "needs a label for each end", 'Write them as anchors = ["Bad", "Good"].')

    def field(self, name: str, part: str, context: Context) -> Field:
        (low, high), labels = map(_exact, self.scale), self.anchors or ("", "")
        notch = _exact(self.step) if self.step else fine_step(low, high)
        places = ((high - low) * place / max(1, len(labels) - 1) for place in range(len(labels)))
        points = tuple(zip((plain(low + round(place / notch) * notch) for place in places), labels, strict=True))
        field = super().field(name, part, context)
        own = {"notch": plain(notch), "marks": points, "anchors": points if self.anchors else ()}
        return replace(field, settings=(*field.settings, *own.items()))


def fine_step(low: Decimal, high: Decimal) -> Decimal:
    """Give the power of ten that cuts a scale into at least 50 steps."""
    return max(FINEST, Decimal(1).scaleb(((high - low) / 50).adjusted()))


def plain(number: Any) -> str:
    """Write a number with no exponent, and no needless zero."""
    return f"{_exact(number).normalize() + 0:f}"


def _exact(number: Any) -> Decimal:
    return Decimal(str(number))
