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
    can_be_imported = True
    unseen = Question.unseen | {"systems"}

    columns: Columns = ()
    """The shown columns that it compares, at most 9. By default a [set's](systems.md) texts, or the replies of a
    [chat](chat.md) before it. Sides are balanced for each item, then for each system, and then for each person."""
    caption: Label | None = None
    """What it calls each text, before its letter. By default "Text"."""
    systems: Columns = ()
    """For each of `columns`, a hidden column that names its [system](systems.md#a-table-that-already-holds-pairs)."""

    @property
    def compares(self) -> tuple[str, ...]:
        return self.columns

    @property
    def system_columns(self) -> tuple[str, ...]:
        return self.systems

    @property
    def side_caption(self) -> str | None:
        return self.caption

    def check(self) -> Iterator[Fault]:
        if not self.fewest_texts <= len(self.columns) <= len(SIDES):
            remedy = "Name the columns whose texts are compared, or make sets of that size under [items]."
            yield Fault("columns", f"needs from {self.fewest_texts} to {len(SIDES)} columns", remedy)
        if twice := repeated(self.columns):
            yield Fault("columns", f"{quoted(twice)} is compared with itself", "Name each column once.")
        if len(self.systems) not in (0, len(self.columns)) or repeated(self.systems):
            yield Fault("systems", "needs a column of its own for each of columns", "List them in the same order.")
        yield from super().check()

    def offered(self, context: Context) -> tuple[Option, ...]:
        return tuple(Option(side, caption) for side, caption in context.captions.items())

    def side_of(self, asked: Asked, answer: JsonValue) -> str:
        return next((side for side, column in asked.context.sides.items() if column == answer), "")

    def preferences(self, asked: Asked, mind: Mind) -> list[str]:
        """List the sides as a simulated participant orders them, the best first.

        Each system has a made-up strength. Where none is named, earlier columns tend to be better.
        """
        shared, own = Random(mind.topic), Random(f"{mind.topic}/{mind.leniency}")
        names = filter(None, map(asked.context.row.get, self.systems))
        means = [Random(name).gauss(0, 0.8) for name in names]
        means += [-place / len(self.columns) for place in range(len(means), len(self.columns))]
        worth = {column: shared.gauss(mean, 0.6) for column, mean in zip(self.columns, means, strict=True)}
        felt = {side: own.gauss(worth[column], 0.5) for side, column in asked.context.sides.items()}
        return sorted(felt, key=felt.__getitem__, reverse=True)


def side_named(options: tuple[Option, ...], said: object) -> str:
    """Find the side that a model names by its caption or its letter. Blank if it names none."""
    names = {name.casefold(): option.value for option in options for name in (option.value, option.label)}
    return names.get(said.strip().casefold(), "") if isinstance(said, str) else ""
