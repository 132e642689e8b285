"""Checks what was sent for a screen, and scores it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pydantic import JsonValue

from annotation.engine.flow.conditions import Known, holds, recalled
from annotation.engine.flow.page import asked_on
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.base import Asked, Sent, Unusable
from annotation.engine.questions.keys import as_cell
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.parts import Part
from annotation.engine.spec.schema import Design


class InvalidAnswers(ValueError):
    """Nothing was stored. `errors` has a message for the participant under each faulty field's name."""

    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__(errors)
        self.errors = errors


@dataclass(frozen=True, slots=True)
class Answer:
    question: str
    data: JsonValue  # None when the field was left blank.
    answer: str  # The same as a readable cell.
    value: float | None  # Its number, for a rating.
    is_rating: bool
    side: str  # Where the chosen text was shown.
    gold: str
    correct: bool | None
    earns_bonus: bool
    is_asked: bool = True  # False if a condition skipped it.


def read_answers(
    design: Design,
    screen: Screen,
    row: Row,
    sent: Sent,
    excused: Collection[str] = (),
    part: Part | None = None,
    known: Known | None = None,
) -> list[Answer]:
    """Give one answer for each field, in order, or raise InvalidAnswers. A field that is `excused` may be blank.

    What was sent for a field that a condition skips is ignored. `known` has the answers to earlier pages.
    """
    answers, errors = try_answers(design, screen, row, sent, excused, part, known)
    if errors:
        raise InvalidAnswers(errors)
    return answers


def try_answers(
    design: Design,
    screen: Screen,
    row: Row,
    sent: Sent,
    excused: Collection[str],
    part: Part | None,
    known: Known | None,
) -> tuple[list[Answer], dict[str, str]]:
    """Give an answer for each field, which is blank if it has an error, and the errors by the fields' names."""
    sent, so_far = {name: cleaned(values) for name, values in sent.items()}, dict(known or {})
    given = [(asked, asked.question.gather(asked.field, sent)) for asked in asked_on(design, screen, row, part)]
    excused = {*excused, *(name for asked, values in given for name in asked.question.excuses(values))}
    answers, errors, block = [], {}, design.blocks[screen.block]
    for asked, values in given:
        is_left_blank = not values and (asked.field.optional or asked.field.name in excused)
        if asked.question.when and not holds(asked.question.when, so_far, asked.about):
            answers.append(unasked(block, asked))
        else:
            try:
                answers.append(score(block, asked, None if is_left_blank else asked.question.parse(asked, values)))
            except Unusable as fault:
                errors[asked.field.name] = str(fault)
                answers.append(score(block, asked))
        if design.has_conditions:
            so_far |= recalled(asked, screen, answers[-1].answer)
    return answers, errors


def unasked(block: Block, asked: Asked) -> Answer:
    return replace(score(block, asked), is_asked=False)


def score(block: Block, asked: Asked, data: JsonValue = None) -> Answer:
    question, row = asked.question, asked.context.row
    cell = "" if data is None else question.cell(data)
    given = question.answers_in(cell)
    gold = question.right_answers(question.all_keys.get(block.score), row)
    paid = question.right_answers(question.pay_key, row) if given and not block.check else ()
    return Answer(
        question=asked.stored_as,
        data=data,
        answer=cell,
        value=question.value_of(cell),
        is_rating=question.is_rating,
        side=question.side_of(asked, data),
        gold=as_cell(gold, question.takes_many),
        correct=question.is_right(gold, given) if gold and given else None,
        earns_bonus=bool(paid) and question.is_right(paid, given),
    )


def bonus_chances(design: Design, screen: Screen, row: Row) -> int:
    """Count a screen's answers that can earn a bonus. A question after each turn of a chat can earn one each time."""
    chats = design.chats.get(screen.block, ())
    times = {name: chat.turns[1] + bool(chat.opening) for chat in chats for name in chat.after_each}
    questions = () if design.blocks[screen.block].check else (asked.question for asked in asked_on(design, screen))
    return sum(times.get(one.name, 1) for one in questions if one.right_answers(one.pay_key, row))


def cleaned(values: Sequence[str]) -> list[str]:
    """Browsers send every line break as CRLF, and PostgreSQL cannot store NUL."""
    return list(dict.fromkeys(v.replace("\r\n", "\n").replace("\x00", "\ufffd") for v in values if v.strip()))
