"""The `choice` kind of question, whose options are listed in the study file or come from each item."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from string import ascii_uppercase
from typing import Annotated, Any

from pydantic import JsonValue, TypeAdapter, ValidationInfo, WrapValidator

from annotation.engine.problems import quoted
from annotation.engine.questions.base import Asked, Context, Each, Fault, Mind, Option
from annotation.engine.questions.closed import WithOptions, repeated
from annotation.engine.questions.keys import Key, UnknownAnswer, as_cell
from studytext.matching import is_among, same_value
from studytext.values import Columns, Label, Section

Row = Mapping[str, str]
LISTED = TypeAdapter(tuple[Label, ...], config={"coerce_numbers_to_str": True})


class ItemOptions(Section):
    """Options that differ by item."""

    columns: Columns
    """The columns that hold each item's options, at most 26. A blank cell is not offered."""
    balanced: bool = True
    """Rotates the options, so that each takes each place equally often. `false` keeps the columns' order."""


def _in_either_form(value: Any, _: Any, info: ValidationInfo) -> Any:
    """Validate only the form that was written, so that a mistake is not also reported as the other form's."""
    if isinstance(value, dict | ItemOptions):
        return ItemOptions.model_validate(value, context=info.context)
    return LISTED.validate_python(value)


class Choice(WithOptions):
    """Radio buttons or checkboxes. Stores the option, or a JSON array of those ticked."""

    template = "participation/fields/choice.html"
    can_be_imported = True

    options: Annotated[tuple[Label, ...] | ItemOptions, WrapValidator(_in_either_form)] = ()  # type: ignore[assignment]
    """The answers to choose from, or `{ columns = [...] }` if they [differ by item](questions.md#options-by-item)."""
    many: bool = False
    """Checkboxes, so that several options can be ticked."""
    each: Each = None

    @property
    def takes_many(self) -> bool:
        return self.many

    @property
    def option_columns(self) -> tuple[str, ...]:
        return self.options.columns if isinstance(self.options, ItemOptions) else ()

    @property
    def answers(self) -> tuple[str, ...]:
        return self.options.columns if isinstance(self.options, ItemOptions) else self.options

    def orders(self, row: Row) -> int:
        return len(self._texts(row)) if isinstance(self.options, ItemOptions) and self.options.balanced else 0

    def check(self) -> Iterator[Fault]:
        yield from super().check()
        if len(self.option_columns) > len(ascii_uppercase):
            yield Fault("options", f"has over {len(ascii_uppercase)} columns", "Offer fewer.")
        if self.option_columns and self.hints:
            yield Fault(
                "hints", "a hint would give away which column an option is from", "Put it in the option's text."
            )

    def check_row(self, row: Row) -> Iterator[Fault]:
        texts = self._texts(row).values()
        if self.option_columns and len(texts) < 2:
            yield Fault("options", "this item has fewer than two options", f"Fill in {quoted(self.option_columns)}.")
        if twice := repeated(texts, form=str):
            yield Fault("options", f"{quoted(twice)} is offered twice", "Change one, or leave it blank.")

    def offered(self, context: Context) -> tuple[Option, ...]:
        if not self.option_columns:
            return super().offered(context)
        return tuple(Option(text, text) for text in self._in_order(context).values())

    def parse(self, asked: Asked, values: Sequence[str]) -> JsonValue:
        """An item's option is stored as its column, which stays the same when its text is corrected."""
        chosen = super().parse(asked, values)
        if not self.option_columns:
            return chosen
        columns: list[JsonValue] = [column for column, text in self._texts(asked.context.row).items() if text in values]
        return columns if self.many else columns[0]

    def as_sent(self, asked: Asked) -> Callable[[str], str]:
        texts = self._texts(asked.context.row)
        return lambda answer: texts.get(answer, answer)

    def side_of(self, asked: Asked, answer: JsonValue) -> str:
        places = zip(ascii_uppercase, self._in_order(asked.context), strict=False)
        return next((letter for letter, column in places if column == answer), "")

    def exported(self, cell: str, gold: str, row: Row, sides: Sequence[str]) -> Sequence[Mapping[str, Any]]:
        right = [gold] if gold in self.option_columns else json.loads(gold or "[]")
        texts = ([row.get(column, "").strip() for column in columns] for columns in (self.answers_in(cell), right))
        return [
            {"answer": as_cell(next(texts), self.many), "gold": as_cell(next(texts), self.many), "option_column": cell}
        ]

    def right_answers(self, key: Key | None, row: Row) -> tuple[str, ...]:
        """With options by item, a key can give the right one's column, its text, or its letter among the columns."""
        if not (self.option_columns and key and row):
            return super().right_answers(key, row)
        texts, cell = self._texts(row), row.get(key.column or "", "").strip()
        if cell and not is_among(cell, self.option_columns) and same_value(cell, key.map) is None:
            columns = {text: column for column, text in texts.items()}
            letters = dict(zip(ascii_uppercase, self.option_columns, strict=False))
            spelt = cell if cell in columns else same_value(cell, columns)
            if column := columns[spelt] if spelt else letters.get(cell.upper()):
                key = Key(answers=(column,))
        right = super().right_answers(key, row)
        if not texts.keys() >= set(right):
            raise UnknownAnswer(cell)
        return right

    def opinion(self, asked: Asked, mind: Mind) -> str:
        return mind.shared.choice(list(self._texts(asked.context.row)) or self.answers)

    def _texts(self, row: Row) -> dict[str, str]:
        """Give an item's options by their columns, in the columns' order."""
        return {column: text for column in self.option_columns if (text := row.get(column, "").strip())}

    def _in_order(self, context: Context) -> dict[str, str]:
        options, turn = list(self._texts(context.row).items()), context.rotation % (self.orders(context.row) or 1)
        return dict(options[turn:] + options[:turn])
