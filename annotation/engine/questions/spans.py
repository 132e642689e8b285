"""The `spans` kind of question."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, takewhile
from typing import Annotated, Any

import pydantic
from pydantic import BaseModel, JsonValue, StrictInt, TypeAdapter, ValidationError

from analysis.stats.words import words_in
from annotation.engine.problems import quoted, suggest
from annotation.engine.questions.base import Asked, Context, Fault, Field, Mind, Option, Question, Sent, Unusable
from annotation.engine.questions.closed import repeated
from annotation.engine.questions.quoting import places_of
from annotation.llm.exchange import one_of, schema_of
from annotation.llm.json_replies import field_in
from studytext.matching import same_value
from studytext.placeholders import fill
from studytext.values import Column, Label, Text

MOST_MARKS, LONGEST_TEXT, BLANK_ROWS = 200, 50_000, 2
Weights = tuple[Annotated[float, pydantic.Field(allow_inf_nan=False)], ...]
INPUTS = ("quote", "occurrence", "missing", "option", "category")  # Of a row of the form that needs no JavaScript.


class Given(BaseModel):
    """A mark as it is sent: by its offsets, by a quote, or for an omission by neither."""

    start: StrictInt | None = None
    end: StrictInt | None = None
    quote: str = ""
    occurrence: int | str | None = None
    missing: bool | None = None  # False where a box for that was left unticked.
    option: str = ""
    category: str | None = ""


GIVEN = TypeAdapter(list[Given])


class Spans(Question):
    """Marks on the words of a shown text, each with a severity. Stores them as a JSON array, and their weight."""

    template = "participation/fields/spans.html"
    assets = ("participant/spans.css", "participant/spans.js")
    phrases = "spans_"
    level = "spans"
    can_be_imported = True
    can_be_scored = False
    unseen = Question.unseen | {"values", "category_values"}

    column: Column
    """The shown column whose words are marked."""
    options: Annotated[tuple[Label, ...], pydantic.Field(min_length=1)] = ("Minor", "Major")
    """The severities or labels, of which each mark gets one."""
    hints: tuple[Text, ...] = ()
    """A line for each option."""
    values: Weights = ()
    """The weight of each option. By default 1, so that an answer's value is its number of marks."""
    categories: tuple[Label, ...] = ()
    """If there are any, each mark also gets one of these."""
    category_values: dict[Label, Weights] = {}
    """Other weights for a category, such as `{ Punctuation = [0.1, 5] }`."""
    omissions: bool = True
    """Whether people can mark that something is missing from the text."""

    @property
    def works_on(self) -> str:
        return self.column

    @property
    def labels(self) -> tuple[str, ...]:
        return self.options + self.categories

    def check(self) -> Iterator[Fault]:
        yield from super().check()
        if twice := repeated(self.labels):
            yield Fault("options", f"{quoted(twice)} comes twice among the options and categories", "Rename one.")
        weights = (("category_values", own) for own in self.category_values.values())
        for setting, entries in [("hints", self.hints), ("values", self.values), *weights]:
            if len(entries) not in (0, len(self.options)):
                what = f"needs one entry for each of the {len(self.options)} options"
                yield Fault(setting, what, "Add or remove some.")
        for name in (name for name in self.category_values if name not in self.categories):
            yield Fault("category_values", f'"{name}" is not the name of any category', suggest(name, self.categories))

    def check_row(self, row: Mapping[str, str]) -> Iterator[Fault]:
        if len(row[self.column]) > LONGEST_TEXT:
            yield Fault("column", f'"{self.column}" has over {LONGEST_TEXT:,} characters to mark', "Split the text.")

    def check_screen(self, shown: Mapping[str, str], others: Sequence[Question]) -> Iterator[Fault]:
        if self.column not in shown:
            yield Fault("column", f'"{self.column}" is not shown', "Add it to the block's show.")
        elif shown[self.column] != "text":
            what = f'"{self.column}" is displayed as "{shown[self.column]}", but marks count the characters as written'
            yield Fault("column", what, 'Give it the display "text".')
        elif any(self.column in ((one.column,) if isinstance(one, Spans) else one.compares) for one in others):
            what = f'another question of its block compares or marks "{self.column}"'
            yield Fault("column", what, "Ask the two in different blocks.")

    def offered(self, context: Context) -> tuple[Option, ...]:
        return tuple(map(Option, self.options, self.options, self.hints or [""] * len(self.options)))

    def field(self, name: str, part: str, context: Context) -> Field:
        place = context.shown.index(self.column) if self.column in context.shown else 0
        own = {"place": place, "text": context.row.get(self.column, "")}
        settings = {**own, "categories": self.categories, "omissions": self.omissions}
        return replace(super().field(name, part, context), settings=tuple(settings.items()))

    @classmethod
    def form(cls, field: Field, sent: Sent) -> Mapping[str, Any]:
        rows, text = _rows(field, sent), field.setting("text")
        rows = [row | {"recurs": row["occurrence"] or len(places_of(row["quote"], text)) > 1} for row in rows]
        return {"rows": rows + [{}] * BLANK_ROWS, "none": f"{field.name}.none" in sent}

    @classmethod
    def gather(cls, field: Field, sent: Sent) -> Sequence[str]:
        """Give the marks as JSON, whether a script wrote that or they were quoted. Two values contradict each other."""
        if written := sent.get(field.name):
            return written
        if f"{field.name}.more" in sent:
            return ["more"]
        rows = [row | {"missing": bool(row["missing"])} for row in _rows(field, sent)]
        return [*[json.dumps(rows)] * bool(rows), *["[]"] * (f"{field.name}.none" in sent)]

    def parse(self, asked: Asked, values: Sequence[str]) -> JsonValue:
        words = asked.context.words
        if len(values) != 1 or values[0] == "more":
            raise Unusable(words["spans_not_both" if values[1:] else "spans_more_given" if values else "spans_needed"])
        try:
            given = GIVEN.validate_json(values[0])
        except ValidationError:
            raise Unusable(words["spans_needed"]) from None
        if len(given) > MOST_MARKS:
            raise Unusable(fill(words["spans_too_many"], {"most": str(MOST_MARKS)}))
        marks = sorted((self._mark(one, asked) for one in given), key=lambda m: (m["start"] is None, m["start"] or 0))
        placed = [json.dumps(mark) for mark in marks if mark["text"]]  # Several things can be missing.
        if len(set(placed)) < len(placed):
            raise Unusable(words["spans_twice"])
        return [*marks]

    def _mark(self, given: Given, asked: Asked) -> dict[str, Any]:
        words, text = asked.context.words, asked.field.setting("text")
        start, end = _quoted(given, text, words) if given.quote.strip() else (given.start, given.end)
        if start is None and end is None and self.omissions and given.missing is not False:
            marked = ""
        elif start is not None and end is not None and 0 <= start < end <= len(text) and not given.missing:
            marked = text[start:end]
        else:
            raise Unusable(words["spans_no_words"])
        named = {"words": marked or words["spans_missing"]}
        only = self.options[0] if len(self.options) == 1 else ""
        if (option := same_value(given.option or only, self.options)) is None:
            raise Unusable(fill(words["spans_no_option"], named))
        if (category := same_value(given.category or "", self.categories or [""])) is None:
            raise Unusable(fill(words["spans_no_category"], named))
        return {"start": start, "end": end, "text": marked, "option": option, "category": category}

    def cell(self, answer: Any) -> str:
        ordered = [{key: mark[key] for key in ("start", "end", "text", "option", "category")} for mark in answer]
        return json.dumps(ordered, ensure_ascii=False)

    def weight_of(self, option: str, category: str) -> float | None:
        """None for an option that an edit has removed."""
        weights = self.category_values.get(category) or self.values or [1.0] * len(self.options)
        return dict(zip(self.options, weights, strict=True)).get(option)

    def value_of(self, cell: str) -> float | None:
        weights: list[Any] = [self.weight_of(mark["option"], mark["category"]) for mark in json.loads(cell or "[]")]
        return round(math.fsum(weights), 9) if cell and None not in weights else None

    def respelt(self, cell: str, spelling: Mapping[str, str]) -> str:
        marks = json.loads(cell or "[]")
        labels = ({key: spelling.get(mark[key], mark[key]) for key in ("option", "category")} for mark in marks)
        return cell and self.cell([mark | new for mark, new in zip(marks, labels, strict=True)])

    def in_words(self, asked: Asked, cell: str) -> str:
        words, lines = asked.context.words, []
        for mark in json.loads(cell):
            marked = f"“{mark['text']}”" if mark["text"] else words["spans_missing"]
            lines.append(f"{marked}: {', '.join(filter(None, (mark['option'], mark['category'])))}")
        return "\n".join(lines) or words["spans_none"]

    @classmethod
    def prompt(cls, field: Field) -> str:
        options = (f"- {o.label} ({o.hint})" if o.hint else f"- {o.label}" for o in field.options)
        categories = [f"- {category}" for category in field.setting("categories")]
        shape = '{"quote": "...", "occurrence": 1, "option": "..."' + ', "category": "..."' * bool(categories) + "}"
        lines = [super().prompt(field), "The text to mark:", field.setting("text"), "", "Options:", *options]
        lines += ["Categories:", *categories] if categories else []
        lines.append(
            f'Reply with only a JSON object: {{"spans": [{shape}]}}. Copy each quote exactly from the text, and if it '
            "comes several times, give which one as its occurrence, from 1. With nothing to mark, give an empty list."
            + " For something that is missing from the text, give an empty quote."
            * field.setting("omissions")
        )
        return "\n".join(lines)

    @classmethod
    def reply_schema(cls, field: Field) -> dict[str, Any]:
        mark = {"quote": {"type": "string"}, "occurrence": {"type": "integer"}}
        mark["option"] = one_of([option.label for option in field.options])
        mark |= {"category": one_of(categories)} if (categories := field.setting("categories")) else {}
        return schema_of(spans={"type": "array", "items": schema_of(**mark)})

    @classmethod
    def read_reply(cls, field: Field, reply: str) -> Sequence[str]:
        """Take only quotes. A model cannot count characters, and a mark without its quote is no omission."""
        said = field_in(reply, "spans")
        if not (isinstance(said, list) and all(isinstance(mark, dict) and "quote" in mark for mark in said)):
            return ()
        return [json.dumps([{key: mark[key] for key in INPUTS if key in mark} for mark in said])]

    @classmethod
    def any_answer(cls, field: Field) -> list[str]:
        return ["[]"]

    def simulate(self, asked: Asked, mind: Mind) -> list[str]:
        """Everyone's text has the same faults. Someone who knows finds most of them, and anyone else guesses."""
        places: list[Any] = [*words_in(asked.field.setting("text")), *[(None, None)] * self.omissions]
        rng, marks = mind.shared if mind.knows else mind.own, []
        for start, end in rng.sample(places, min(len(places), rng.randrange(4))):
            labels = {"option": rng.choice(self.options), "category": rng.choice(self.categories or [""])}
            marks += [{"start": start, "end": end, **labels}] * (mind.own.random() < 0.8 - mind.leniency)
        return [json.dumps(marks)]


def _rows(field: Field, sent: Sent) -> list[dict[str, Any]]:
    """Read the rows of quotes in which anything was filled in."""
    numbers = takewhile(lambda number: f"{field.name}.{number}.quote" in sent, count(1))
    names = (f"{field.name}.{number}" for number in numbers if f"{field.name}.{number}.remove" not in sent)
    rows = ({key: "".join(sent.get(f"{name}.{key}", ())) for key in INPUTS} for name in names)
    return [row for row in rows if "".join(row.values()).strip()][: MOST_MARKS + 1]


def _quoted(given: Given, text: str, words: Mapping[str, str]) -> tuple[int, int]:
    places, named = places_of(given.quote, text), {"words": given.quote.strip()}
    if not places:
        raise Unusable(fill(words["spans_not_found"], named))
    numbered = {str(number): place for number, place in enumerate(places, 1)}
    if not (place := places[0] if len(places) == 1 else numbered.get(str(given.occurrence).strip())):
        raise Unusable(fill(words["spans_recurs"], named | {"times": str(len(places))}))
    return place
