"""The `pick` kind of question."""

from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from annotation.engine.questions.base import SIDES, Asked, Context, Fault, Mind, Option
from annotation.engine.questions.closed import Closed
from studytext.values import Columns, Label


class Pick(Closed):
    """Shown texts side by side, captioned A, B and so on. Stores the chosen column's name, and its side."""

    template = "participation/fields/pick.html"
    compares_texts = True
    can_be_imported = True

    columns: Columns = ()
    """The 2 to 6 shown columns that it compares. Sides are balanced for each item, and then for each person."""
    caption: Label | None = None
    """What it calls each text, before its letter. By default "Text"."""
    tie: Label | None = None
    """The label of an extra option, for no preference."""

    @property
    def answers(self) -> tuple[str, ...]:
        return (*self.columns, self.tie) if self.tie else self.columns

    @property
    def compares(self) -> tuple[str, ...]:
        return self.columns

    @property
    def side_caption(self) -> str | None:
        return self.caption

    def check(self) -> Iterator[Fault]:
        if not 2 <= len(self.columns) <= len(SIDES):
            remedy = "Name the columns whose texts are compared."
            yield Fault("columns", f"needs from 2 to {len(SIDES)} columns", remedy)
        if self.tie in tuple(SIDES):
            yield Fault("tie", "this is the name of a side", 'Use words, such as "About the same".')
        yield from super().check()

    def offered(self, context: Context) -> tuple[Option, ...]:
        sides = tuple(Option(side, caption) for side, caption in context.captions.items())
        return (*sides, Option(self.tie, self.tie)) if self.tie else sides

    def parse(self, asked: Asked, values: Sequence[str]) -> JsonValue:
        chosen = str(super().parse(asked, values))
        return asked.context.sides.get(chosen, chosen)

    def simulate(self, asked: Asked, mind: Mind) -> list[str]:
        """A guess is already a side, and any other answer is a column."""
        side_of = {column: side for side, column in asked.context.sides.items()} if mind.knows else {}
        return [side_of.get(answer, answer) for answer in super().simulate(asked, mind)]
