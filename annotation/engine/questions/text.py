"""The `text` kind of question."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated

import pydantic

from annotation.engine.questions.base import Asked, Context, Each, Fault, Field, Mind, Question, Unusable
from annotation.engine.questions.keys import alternatives
from studytext.matching import fold_value
from studytext.placeholders import fill

LONGEST_ANSWER = 20_000
SIMULATED = "This is a simulated answer, and no person wrote it. "
MinLength = Annotated[int, pydantic.Field(ge=0, le=LONGEST_ANSWER, description="The fewest characters to write.")]
MaxLength = Annotated[int, pydantic.Field(ge=1, le=LONGEST_ANSWER, description="The most characters to write.")]


class FreeText(Question):
    """A box to write in. Stores the text as typed."""

    template = "participation/fields/text.html"
    holds_free_text = True
    can_be_imported = True
    unseen = Question.unseen | {"min_length", "max_length"}

    each: Each = None
    min_length: MinLength = 0
    max_length: MaxLength = LONGEST_ANSWER

    def check(self) -> Iterator[Fault]:
        yield from super().check()
        yield from check_lengths(self.min_length, self.max_length)

    def field(self, name: str, part: str, context: Context) -> Field:
        return replace(super().field(name, part, context), min_length=self.min_length)

    def parse(self, asked: Asked, values: Sequence[str]) -> str:
        words = asked.context.words
        if len(values) != 1:
            raise Unusable(words["write_something"])
        if len(values[0].strip()) < self.min_length:
            raise Unusable(fill(words["too_short"], {"length": str(self.min_length)}))
        if len(values[0]) > self.max_length:
            raise Unusable(fill(words["too_long"], {"length": str(self.max_length)}))
        return values[0]

    def split_key(self, cell: str) -> tuple[str, ...]:
        return alternatives(cell)

    def is_right(self, right: Sequence[str], given: Sequence[str]) -> bool:
        expected, written = set(map(fold_value, right)), set(map(fold_value, given))
        if len(expected) > 1 and written.isdisjoint(expected):
            # A key such as "x = 1; y = 2" may have been meant whole.
            return {fold_value(part) for text in given for part in alternatives(text)} == expected
        return bool(written & expected)

    @classmethod
    def prompt(cls, field: Field) -> str:
        return super().prompt(field) + f"\nWrite at least {field.min_length} characters." * bool(field.min_length)

    def simulate(self, asked: Asked, mind: Mind) -> list[str]:
        filler = SIMULATED * (1 + self.min_length // (len(SIMULATED) - 1))
        return [self.fitted(mind.right[0] if mind.right and mind.knows else filler)]

    def fitted(self, text: str) -> str:
        """Pad or cut a simulated answer to the limits."""
        return text.ljust(self.min_length, ".")[: self.max_length]


def check_lengths(min_length: int, max_length: int) -> Iterator[Fault]:
    if min_length > max_length:
        yield Fault("min_length", "is above max_length", "Lower it.")
