"""What the kinds share that put several texts side by side."""

from collections.abc import Iterator
from random import Random
from typing import ClassVar

from pydantic import JsonValue

from annotation.engine.problems import quoted
from annotation.engine.questions.base import SIDES, Asked, Context, Fault, Mind, Option, Question
from annotation.engine.questions.closed import repeated
from studytext.values import Columns, Label


class Comparing(Question):
    """A question about shown texts, which are captioned A, B and so on. Its answers name their columns."""

    compares_texts = True
    fewest_texts: ClassVar[int] = 2

    columns: Columns = ()
    """The shown columns that it compares, at most 9. Sides are balanced for each item, and then for each person."""
    caption: Label | None = None
    """What it calls each text, before its letter. By default "Text"."""

    @property
    def compares(self) -> tuple[str, ...]:
        return self.columns

    @property
    def side_caption(self) -> str | None:
        return self.caption

    def check(self) -> Iterator[Fault]:
        if not self.fewest_texts <= len(self.columns) <= len(SIDES):
            remedy = "Name the columns whose texts are compared."
            yield Fault("columns", f"needs from {self.fewest_texts} to {len(SIDES)} columns", remedy)
        if twice := repeated(self.columns):
            yield Fault("columns", f"{quoted(twice)} is compared with itself", "Name each column once.")
        yield from super().check()

    def offered(self, context: Context) -> tuple[Option, ...]:
        return tuple(Option(side, caption) for side, caption in context.captions.items())

    def side_of(self, asked: Asked, answer: JsonValue) -> str:
        return next((side for side, column in asked.context.sides.items() if column == answer), "")

    def preferences(self, asked: Asked, mind: Mind) -> list[str]:
        """List the sides as a simulated participant orders them, the best first. Earlier columns tend to be better."""
        shared, own = Random(mind.topic), Random(f"{mind.topic}/{mind.leniency}")
        worth = {column: shared.gauss(-place / len(self.columns), 0.6) for place, column in enumerate(self.columns)}
        felt = {side: own.gauss(worth[column], 0.5) for side, column in asked.context.sides.items()}
        return sorted(felt, key=felt.__getitem__, reverse=True)


def side_named(options: tuple[Option, ...], said: object) -> str:
    """Find the side that a model names by its caption or its letter. Blank if it names none."""
    names = {name.casefold(): option.value for option in options for name in (option.value, option.label)}
    return names.get(said.strip().casefold(), "") if isinstance(said, str) else ""
