"""The `pick` kind of question."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from pydantic import JsonValue

from annotation.engine.questions.base import SIDES, Asked, Context, Fault, Mind, Option
from annotation.engine.questions.closed import Closed
from annotation.engine.questions.comparing import Comparing
from annotation.engine.questions.keys import Key
from studytext.matching import fold, is_among
from studytext.values import Label

SIMULATED_TIES = 0.15


class Pick(Comparing, Closed):
    """Shown texts side by side, captioned A, B and so on. Stores the chosen column or system, and its side."""

    template = "participation/fields/pick.html"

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

    def right_answers(self, key: Key | None, row: Mapping[str, str]) -> tuple[str, ...]:
        """A key can name a system. It is blank for the items that lack that system."""
        if not (key and self.systems):
            return super().right_answers(key, row)
        texts = {fold(row.get(system, "")): text for text, system in zip(self.columns, self.systems, strict=False)}
        values = key.answers if key.column is None else self._mapped(key, row.get(key.column, ""))
        named = (texts.get(fold(value), value if is_among(value, self.answers) else "") for value in values if value)
        return super().right_answers(Key(answers=tuple(named)), row)

    def opinion(self, asked: Asked, mind: Mind) -> str:
        if not self.systems:
            return super().opinion(asked, mind)
        is_tie = self.ties and mind.own.random() < SIMULATED_TIES
        return mind.own.choice(self.ties) if is_tie else asked.context.sides[self.preferences(asked, mind)[0]]
