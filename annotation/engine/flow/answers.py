"""Checks what was sent for a screen, and scores it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from annotation.engine.flow.page import Asked, Field, asked_on, sides_of
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.keys import as_cell, is_right, right_answers
from annotation.engine.spec.schema import Design
from studytext.placeholders import fill

Sent = Mapping[str, Sequence[str]]


class InvalidAnswers(ValueError):
    """Nothing was stored. `errors` has a message for the participant under each faulty field's name."""

    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__(errors)
        self.errors = errors


@dataclass(frozen=True, slots=True)
class Answer:
    question: str
    answer: str  # Blank when an optional question was skipped.
    value: float | None  # A Likert option's number.
    is_rating: bool
    side: str  # Where a pick's chosen text was shown.
    gold: str
    correct: bool | None
    earns_bonus: bool


def read_answers(design: Design, screen: Screen, row: Row, sent: Sent, excused: Collection[str] = ()) -> list[Answer]:
    """One answer for each field, in order. A field that is `excused` may be left blank."""
    given = [(asked, _cleaned(asked.field, sent.get(asked.field.name, ()))) for asked in asked_on(design, screen, row)]
    excused = {*excused, *_not_needed(given)}
    checked = ((asked.field, values) for asked, values in given if values or asked.field.name not in excused)
    if errors := {field.name: fault for field, values in checked if (fault := _fault(design, field, values))}:
        raise InvalidAnswers(errors)
    return [score(design, screen, row, asked, values) for asked, values in given]


def score(design: Design, screen: Screen, row: Row, asked: Asked, values: Sequence[str]) -> Answer:
    question, block = asked.question, design.blocks[screen.block]
    sides = sides_of(design, screen) if question.kind == "pick" else {}
    given = [sides.get(value, value) for value in values]
    gold = right_answers(question, question.all_keys.get(block.score), row)
    paid = right_answers(question, question.pay_key, row) if not block.check else ()
    return Answer(
        question=asked.stored_as,
        answer=as_cell(given, question.many),
        value=question.scale.get(given[0]) if given else None,
        is_rating=question.kind == "likert",
        side=values[0] if values and values[0] in sides else "",
        gold=as_cell(gold, question.many),
        correct=is_right(question, gold, given) if gold and given else None,
        earns_bonus=bool(paid) and is_right(question, paid, given),
    )


def _not_needed(given: Sequence[tuple[Asked, list[str]]]) -> list[str]:
    """Whoever finds no error in a rationale has none to describe."""
    parts = [(asked.field, values) for asked, values in given if asked.field.critique]
    return [field.name for field, _ in parts[1:]] if parts and _finds_no_error(*parts[0]) else []


def _finds_no_error(field: Field, values: list[str]) -> bool:
    """That is the last option of a critique's location."""
    return field.critique and field.name == "location" and field.options[-1].value in values


def _cleaned(field: Field, values: Sequence[str]) -> list[str]:
    # Browsers send every line break as CRLF, and PostgreSQL cannot store NUL.
    values = [value.replace("\r\n", "\n").replace("\x00", "\ufffd") for value in values if value.strip()]
    order = {option.value: index for index, option in enumerate(field.options)}
    return sorted(dict.fromkeys(values), key=lambda value: order.get(value, -1))


def _fault(design: Design, field: Field, values: list[str]) -> str:
    if not values and field.optional:
        return ""
    if len(values) > 1 and _finds_no_error(field, values):
        return design.words["no_error_alone"]
    if field.kind != "text":
        offered = {option.value for option in field.options}.issuperset(values)
        return "" if values and offered and (field.many or len(values) == 1) else design.words["choose_one"]
    if len(values) != 1:
        return design.words["write_something"]
    if len(values[0].strip()) < field.min_length:
        return fill(design.words["too_short"], {"length": str(field.min_length)})
    if len(values[0]) > field.max_length:
        return fill(design.words["too_long"], {"length": str(field.max_length)})
    return ""
