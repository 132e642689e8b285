"""The `pick` kind of question."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from pydantic import JsonValue

from annotation.engine.questions.base import SIDES, Asked, Context, Fault, Option
from annotation.engine.questions.closed import Closed
from annotation.engine.questions.comparing import Comparing
from studytext.values import Label


class Pick(Comparing, Closed):
    """Shown texts side by side, captioned A, B and so on. Stores the chosen column's name, and its side."""

    template = "participation/fields/pick.html"
    can_be_imported = True

    tie: Label | tuple[Label, ...] | None = None
    """The label of an extra option for no preference, or a list of them, such as `["Both good", "Both bad"]`."""

    @cached_property
    def ties(self) -> tuple[str, ...]:
        return (self.tie,) if isinstance(self.tie, str) else self.tie or ()

    @property
    def answers(self) -> tuple[str, ...]:
        return (*dict.fromkeys(self.columns), *self.ties)

    def check(self) -> Iterator[Fault]:
        if set(self.ties) & set(SIDES[: len(self.columns)]):
            yield Fault("tie", "this is the name of a side", 'Use words, such as "About the same".')
        yield from super().check()

    def offered(self, context: Context) -> tuple[Option, ...]:
        return (*super().offered(context), *(Option(tie, tie) for tie in self.ties))

    def parse(self, asked: Asked, values: Sequence[str]) -> JsonValue:
        chosen = str(super().parse(asked, values))
        return asked.context.sides.get(chosen, chosen)

    def as_sent(self, asked: Asked) -> Callable[[str], str]:
        return lambda answer: self.side_of(asked, answer) or answer
