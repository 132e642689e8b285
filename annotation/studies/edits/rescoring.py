"""Reads a stored answer by the latest spelling, scale and keys of its question, whichever version it was given in."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from annotation.engine.flow.page import context_of
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.questions import Question
from annotation.engine.questions.chat import REPLIES
from annotation.engine.questions.keys import Key, UnknownAnswer, as_cell
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.schema import Design
from annotation.studies.edits.history import History, SameQuestion


class Score(NamedTuple):
    gold: str
    correct: bool | None


@dataclass(frozen=True)
class Asking:
    """A question as one version asks it in one block."""

    question: Question
    block: Block
    about: str = ""  # The column of the compared text that it is asked for, if any.
    systems: Mapping[str, str] = field(default_factory=dict)  # The column that names each compared text's system.

    @property
    def keys(self) -> object:
        return self.question.all_keys, self.block.score, bool(self.block.check)


@dataclass(frozen=True, eq=False)
class Reading:
    """How to read the answers that one version stored under one name, in one block."""

    history: History
    number: int
    name: str  # What the analysis calls them.
    same: SameQuestion
    then: Asking
    now: Asking

    @cached_property
    def spelling(self) -> dict[str, str]:
        return {} if self.then.question.holds_free_text else self.same.spelling_since(self.number)

    @cached_property
    def keeps_scores(self) -> bool:
        """Whether the stored scores of answers to unedited items still hold, so that their rows need not be read.

        Texts and ratings are always scored again, because an upgrade can correct the rules that read their keys.
        """
        is_plain = self.now.question.level == "nominal" or not self.now.question.all_keys
        return is_plain and not self.spelling and self.then.keys == self.now.keys

    @cached_property
    def reads_columns(self) -> bool:
        """Whether its kind has a say in how it is exported."""
        return bool(self.then.question.compares or self.then.question.reads or self.now.systems)

    def systems(self, key: str, row: Row, replies: Sequence[Sequence[Any]] | None = None) -> dict[str, str]:
        """Name the system of each compared text, as the latest version does. `row` is the item's, as answered.

        After a chat, `replies` are the trial's, and name the models that answered.
        """
        if replies:
            return {column: model for column, (model, _) in zip(REPLIES, replies, strict=False)}
        same = self.history.edited.get((self.number, key))
        latest = {**row, **same.row_by(self.same.last)} if same else row
        return {text: name for text, column in self.now.systems.items() if (name := latest.get(column, "").strip())}

    def is_as_stored(self, key: str) -> bool:
        return self.keeps_scores and (self.number, key) not in self.history.edited

    def answer(self, stored: str) -> str:
        return self.then.question.respelt(stored, self.spelling) if self.spelling else stored

    def value(self, stored: str) -> float | None:
        return self.now.question.value_of(self.answer(stored))

    def score(self, stored: str, key: str, row: Row, by: str | None = None) -> Score:
        """Score an answer by the block's key, or the one named. `row` is the item's, in the version answered."""
        right = self.right_answers(key, row, by)
        given = self.then.question.answers_in(self.answer(stored))
        correct = self.now.question.is_right(right, given) if right and given else None
        return Score(as_cell(right, self.now.question.takes_many), correct)

    def earns_bonus(self, stored: str, key: str, row: Row) -> bool:
        by = "pay" if "pay" in self.now.question.keys else "gold"
        return not self.then.block.check and bool(self.score(stored, key, row, by).correct)

    def right_answers(self, key: str, row: Row, by: str | None = None) -> tuple[str, ...]:
        """Read the latest key. A removed item may lack that key's column, and then its own version's key is used."""
        same = self.history.edited.get((self.number, key))
        latest, wanted = same.row_by(self.same.last) if same else row, _key(self.now, by)
        if not (wanted and wanted.column) or wanted.column in latest:
            with suppress(UnknownAnswer):
                return self.now.question.right_answers(wanted, latest)
        with suppress(UnknownAnswer):
            earlier = self.then.question.right_answers(_key(self.then, by), row)
            return tuple(self.spelling.get(answer, answer) for answer in earlier)
        return ()


class Readings(dict[tuple[int, str, str], Reading]):
    """A Reading for each version, block and name that an answer is stored under."""

    def __init__(self, history: History) -> None:
        self.history = history
        for (number, block, name), same in history.questions.items():
            design, latest = history.editions[number].design, history.editions[same.last].design
            heir = next((one for one in same.blocks[same.last] if one.name == block), same.blocks[same.last][0])
            now = _askings(latest, heir, name)
            for stored, then in _askings(design, design.blocks[block], name).items():
                called = same.name + stored.removeprefix(name)
                self[number, block, stored] = Reading(history, number, called, same, then, now.get(stored, then))


def _askings(design: Design, block: Block, name: str) -> dict[str, Asking]:
    """Give a question's fields by their stored names: itself, or each of its rows, sides or parts."""
    fields = design.questions[name].ask(context_of(design, Screen(block.name)))
    return {
        asked.stored_as: Asking(asked.question, block, asked.about, design.systems_in(block.name)) for asked in fields
    }


def _key(setting: Asking, by: str | None) -> Key | None:
    return setting.question.all_keys.get(by or setting.block.score)
