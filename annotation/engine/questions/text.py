"""The `text` kind of question."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

import pydantic
from rapidfuzz.distance import Levenshtein

from annotation.engine.questions.base import Asked, Context, Each, Fault, Field, Mind, Question, Sent, Unusable
from annotation.engine.questions.keys import alternatives
from annotation.engine.tables.decoding import with_lf
from annotation.llm.exchange import schema_of
from annotation.llm.json_replies import field_in
from studytext.matching import fold_value
from studytext.placeholders import fill
from studytext.values import Column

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
    start: Column | None = None
    """A column whose text fills the box, to be [edited](questions.md#editing-a-text)."""

    @property
    def works_on(self) -> str | None:
        return self.start

    def check(self) -> Iterator[Fault]:
        yield from super().check()
        yield from check_lengths(self.min_length, self.max_length)

    def check_row(self, row: Mapping[str, str]) -> Iterator[Fault]:
        if self.start and len(row[self.start]) > self.max_length:
            what = f'"{self.start}" has over {self.max_length:,} characters, so it could not be sent unchanged'
            yield Fault("start", what, "Shorten it, or raise max_length.")

    def field(self, name: str, part: str, context: Context) -> Field:
        settings = (("start", context.row.get(self.start, "")),) if self.start else ()
        return replace(super().field(name, part, context), min_length=self.min_length, settings=settings)

    @classmethod
    def form(cls, field: Field, sent: Sent) -> Mapping[str, Any]:
        start = field.setting("start") or ""
        lines = sum(1 + len(line) // 40 for line in start.split("\n"))  # As on a phone.
        return {"text": next(iter(sent.get(field.name, ())), start), "rows": max(4, min(20, lines + 1))}

    def parse(self, asked: Asked, values: Sequence[str]) -> str:
        words = asked.context.words
        if len(values) != 1:
            raise Unusable(words["write_something"])
        if len(values[0].strip()) < self.min_length:
            raise Unusable(fill(words["too_short"], {"length": str(self.min_length)}))
        if len(values[0]) > self.max_length:
            raise Unusable(fill(words["too_long"], {"length": str(self.max_length)}))
        return values[0]

    def exported(
        self, cell: str, gold: str, row: Mapping[str, str], sides: Sequence[str]
    ) -> Sequence[Mapping[str, Any]]:
        start = with_lf(row.get(self.start or "", ""))  # As a browser reads it.
        return [{"edit_distance": Levenshtein.distance(start, cell)} if cell else {}]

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
        asked = super().prompt(field) + f"\nWrite at least {field.min_length} characters." * bool(field.min_length)
        if (start := field.setting("start")) is None:
            return asked
        how = 'Reply with only a JSON object, {"text": "..."}, that holds the whole text after your changes.'
        return f"{asked}\nThe text to edit:\n{start}\n\n{how}"

    @classmethod
    def reply_schema(cls, field: Field) -> dict[str, Any] | None:
        return None if field.setting("start") is None else schema_of(text={"type": "string"})

    @classmethod
    def read_reply(cls, field: Field, reply: str) -> Sequence[str]:
        """An edit must come as JSON: a remark before or after a bare text would be counted as a change."""
        if field.setting("start") is None:
            return super().read_reply(field, reply)
        return [text] if isinstance(text := field_in(reply, "text"), str) and text.strip() else ()

    def simulate(self, asked: Asked, mind: Mind) -> list[str]:
        filler = SIMULATED * (1 + self.min_length // (len(SIMULATED) - 1))
        if start := asked.field.setting("start"):
            faulty = mind.shared.betavariate(1, 5)
            flaws = ((word, mind.shared.random() < faulty and mind.own.random() < 0.8) for word in start.split(" "))
            filler = " ".join("[simulated]" if is_changed else word for word, is_changed in flaws).strip() or filler
        return [self.fitted(mind.right[0] if mind.right and mind.knows else filler)]

    def fitted(self, text: str) -> str:
        """Pad or cut a simulated answer to the limits."""
        return text.ljust(self.min_length, ".")[: self.max_length]


def check_lengths(min_length: int, max_length: int) -> Iterator[Fault]:
    if min_length > max_length:
        yield Fault("min_length", "is above max_length", "Lower it.")
