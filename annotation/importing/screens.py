"""Screens: what one rater answered about one item. Several rows can make one, and equal ones share an item's id."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from annotation.engine.problems import quoted
from annotation.engine.questions.base import dotted
from annotation.engine.questions.keys import as_cell
from annotation.engine.tables.table import refusal
from annotation.importing.batches import Assignment
from annotation.importing.mapping import SURVEY, Mapping, Question

TWO_ITEMS = "If these are two items, add what tells them apart to id."


@dataclass(frozen=True, slots=True)
class Answer:
    """One row of responses.csv."""

    question: Question
    given: str
    gold: tuple[str, ...] = ()  # Any one of them is right.
    ticks: tuple[str, ...] = ()  # Where many can be chosen, those that were.
    sides: tuple[str, ...] = ()  # The systems, as they stood.
    side: int | None = None
    lengths: tuple[int, ...] = ()  # Of their texts.
    part: str = ""
    system: str = ""  # The one that a rank is about.

    @property
    def stored_as(self) -> str:
        return dotted(self.question.name, self.part)

    @property
    def correct(self) -> bool | None:
        chosen = self.ticks or [self.given]
        return self.question.in_a_study.is_right(self.gold, chosen) if self.given and self.gold else None


@dataclass(slots=True)
class Screen:
    block: str
    answers: list[Answer]
    identity: tuple[str, ...] = ()  # The values that make its item the same item, and then what {n} stood for.
    columns: dict[str, str] = field(default_factory=dict)
    item: str = ""

    @property
    def systems(self) -> tuple[str, ...]:
        """Those that it compares, in no order that depends on their sides."""
        return tuple(sorted({name for one in self.answers for name in one.sides or [one.system] if name}))


Read = tuple[Assignment, list[Screen]]


def gathered(rows: Iterable[Read], mapping: Mapping, has_raters: bool) -> Iterator[Read]:
    """Join the rows that each hold a part of a screen, such as one system's rank. The first of them keeps it."""
    if not any(question.where or question.takes_rows for question in mapping.question):
        yield from rows
        return
    begun: dict[object, tuple[Assignment, Screen]] = {}
    for assignment, screens in rows:
        own = []
        for screen in screens:
            key = (assignment.worker * has_raters, assignment.status, screen.block, screen.identity)
            if key in begun and _joins(screen, begun[key][1], assignment.place):
                assignment = replace(assignment, worker=begun[key][0].worker)
            else:
                begun[key] = assignment, screen
                own.append(screen)
        yield assignment, own


def _joins(screen: Screen, first: Screen, place: str) -> bool:
    """Add a screen's answers to an earlier one's, unless the rater has begun to rate that item again."""
    known = {(answer.stored_as, answer.system): index for index, answer in enumerate(first.answers)}
    again = [answer.question for answer in screen.answers if (answer.stored_as, answer.system) in known]
    if any(question.where and not question.takes_rows for question in again):
        return False
    for answer in screen.answers:
        if (index := known.get((answer.stored_as, answer.system))) is None:
            first.answers.append(answer)
        elif answer.given:
            first.answers[index] = _merged(first.answers[index], answer, place)
    return True


def _merged(first: Answer, then: Answer, place: str) -> Answer:
    question = first.question
    if first.given and question.marks_words:
        marks = [*json.loads(first.given), *json.loads(then.given)]
        return replace(first, given=question.in_a_study.cell(marks))
    if first.given and (first.system or first.given != then.given):
        what = f"{quoted([first.system])} is ranked twice" if first.system else f'"{question.name}" has two answers'
        remedy = "Name the column that tells raters apart in worker, and the one that tells items apart under [item]."
        raise refusal(place, f"{what} by one rater for one item", remedy)
    return then


def name_items(rows: Sequence[Read], mapping: Mapping) -> str:
    """Give each screen its item's id: the mapping's, if that is one value, or else a number in order of appearance.

    Where one id was shown with different systems, each set of them is an item. The column that then holds what they
    share is returned, for intervals to resample.
    """
    placed = [(one, screen) for one, screens in rows for screen in screens if screen.block != SURVEY]
    sets: dict[tuple[str, ...], dict[tuple[str, ...], int]] = {}
    is_a_set = any(question.traits.level == "ranking" for question in mapping.question)
    for assignment, screen in placed:
        if not mapping.item:  # Rows that order the same things are about one item. Any other row is its own.
            screen.identity = screen.systems if is_a_set else (assignment.place, *screen.identity)
        own = sets.setdefault(screen.identity, {})
        own.setdefault(screen.systems, len(own) + 1)
    is_split = any(len(own) > 1 for own in sets.values())
    shared = " and ".join(mapping.id or mapping.item) * is_split
    numbers = {identity: number for number, identity in enumerate(sets, 1)}
    golds: dict[tuple[str, str], tuple[str, ...]] = {}
    for assignment, screen in placed:
        name = "/".join(filter(None, screen.identity)) if len(mapping.id) == 1 else f"item-{numbers[screen.identity]}"
        screen.item = f"{name}/{sets[screen.identity][screen.systems]}" if is_split else name
        if shared:
            screen.columns.setdefault(shared, name)
        for answer in (answer for answer in screen.answers if answer.gold):
            if set(first := golds.setdefault((screen.item, answer.stored_as), answer.gold)) != set(answer.gold):
                both = quoted(map(as_cell, [first, answer.gold]))
                raise refusal(
                    assignment.place, f"the item {quoted([screen.item])} has the right answers {both}", TWO_ITEMS
                )
    return shared
