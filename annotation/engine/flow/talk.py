"""A chat's messages as its page shows them, and as each model is sent them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from random import Random
from typing import NamedTuple, Protocol

from annotation.engine.flow.conditions import Known, fills_for
from annotation.engine.planning.items import Row
from annotation.engine.questions.base import SIDES
from annotation.engine.questions.chat import REPLIES, Chat
from annotation.llm.exchange import Message, Request
from studytext.grouping import group_by
from studytext.matching import fold
from studytext.placeholders import fill

WAITING, ANSWERED, TRUNCATED = "waiting", "answered", "truncated"


class Said(Protocol):
    """One message. The person's has no side. An opening reply has the turn 0."""

    @property
    def turn(self) -> int: ...
    @property
    def side(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def outcome(self) -> str: ...
    @property
    def failures(self) -> int: ...
    @property
    def is_followed(self) -> bool: ...
    @property
    def created_at(self) -> datetime | None: ...


class Given(Protocol):
    """An answer to a question that follows a turn."""

    @property
    def question(self) -> str: ...
    @property
    def answer(self) -> str: ...
    @property
    def value(self) -> float | None: ...


class Sample(NamedTuple):
    """A message that is not stored, as in a preview."""

    turn: int
    side: str
    text: str
    outcome: str = ANSWERED
    failures: int = 0
    is_followed: bool = False
    created_at: datetime | None = None


class Shown(NamedTuple):
    """One reply on a page."""

    side: str
    caption: str
    text: str
    is_cut_off: bool = False
    is_followed: bool = False


class Turn(NamedTuple):
    number: int
    message: str
    replies: tuple[Shown, ...]


@dataclass(frozen=True)
class Talk:
    """The part of a page that is a chat. It names no model."""

    turns: tuple[Turn, ...] = ()
    waiting_since: datetime | None = None
    is_retrying: bool = False
    is_scripted: bool = False
    messages_left: int = 0  # That this page lets the person send.
    messages_needed: int = 0  # Before they can finish.
    at_once: int = 1

    @property
    def is_waiting(self) -> bool:
        return self.waiting_since is not None

    @property
    def progress(self) -> str:
        """Changes whenever more of an awaited reply can be shown."""
        written = len(self.turns[-1].replies[0].text) if self.turns else 0
        return f"{len(self.turns)}.{written}.{self.is_retrying:d}"


def talk_of(chat: Chat, said: Sequence[Said], captions: Mapping[str, str], takes_message: bool) -> Talk:
    turns = tuple(_turn(number, own, captions) for number, own in group_by(said, lambda one: one.turn).items())
    awaited, sent = [one for one in said if one.outcome == WAITING], turns[-1].number if turns else 0
    return Talk(
        turns=turns,
        waiting_since=awaited[0].created_at if awaited else None,
        is_retrying=any(one.failures and not one.text for one in awaited),
        is_scripted=chat.is_scripted,
        messages_left=(chat.turns[1] - sent) * takes_message,
        messages_needed=max(0, chat.turns[0] - sent),
        at_once=chat.at_once,
    )


def _turn(number: int, said: Sequence[Said], captions: Mapping[str, str]) -> Turn:
    """Until every reply is whole, each shows as many characters as the shortest has, so none is seen to be faster."""
    replies = [one for one in said if one.side]
    is_whole = all(one.outcome != WAITING for one in replies)
    length = None if is_whole else min(len(one.text) for one in replies)
    shown = (
        Shown(one.side, captions[one.side], one.text[:length], is_whole and one.outcome == TRUNCATED, one.is_followed)
        for one in replies
    )
    return Turn(number, next((one.text for one in said if not one.side), ""), tuple(shown))


def request_for(chat: Chat, said: Sequence[Said], turn: int, side: str, known: Known, row: Row) -> Request:
    """Make the request for one side's reply. It has that side's earlier replies, or else those that were followed."""
    values = {fold(column): cell for column, cell in row.items()} | dict(fills_for(known, chat.system, chat.opening))
    prompts = (("system", chat.system), ("user", chat.opening))
    messages = [Message(role=role, content=fill(text, values)) for role, text in prompts if text]
    for number, own in group_by((one for one in said if one.turn <= turn), lambda one: one.turn).items():
        messages += [Message(role="user", content=one.text) for one in own if not one.side]
        if number < turn:
            kept = max(own, key=lambda one: (one.is_followed, one.side == side))
            messages.append(Message(role="assistant", content=kept.text))
    return Request(
        messages=messages,
        max_tokens=chat.max_tokens,
        temperature=1 if chat.temperature is None else chat.temperature,
        parameters=chat.parameters,
        insists_on=["max_tokens", *["temperature"] * (chat.temperature is not None)],
        limit_setting="question.max_tokens",
    )


def favoured(chat: Chat, answers: Sequence[Given], seed: str) -> str:
    """Find the side to go on from, given a turn's answers. A tie is broken at random."""
    cells, values = {one.question: one.answer for one in answers}, {one.question: one.value for one in answers}
    scores = {
        side: 1.0 if cells.get(str(chat.follow)) == reply else values.get(f"{chat.follow}.{reply}")
        for side, reply in zip(SIDES, REPLIES[: chat.at_once], strict=False)
    }
    best = max((score for score in scores.values() if score is not None), default=None)
    return Random(seed).choice([side for side, score in scores.items() if score == best])
