"""Divides a block's screen into the parts that are each one page: its steps, and a chat's pages within a step."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from annotation.engine.questions import Question
from annotation.engine.questions.chat import REPLIES, Chat
from annotation.engine.spec.blocks import Block, BlockStep

Questions = Mapping[str, Question]


@dataclass(frozen=True)
class Part:
    number: int | None  # Its place among its block's parts, from 0. None for all of them taken together.
    step: int  # The study file's step that it belongs to, from 1. It is 0 in a block with no steps.
    shown: tuple[str, ...]
    text: str
    questions: tuple[Question, ...]
    when: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    arms: tuple[str, ...] = ()
    min_seconds: float = 0
    chat: Chat | None = None  # The chat that it is, or whose turns it follows one by one.
    replies: int = 0  # How many of a chat's replies it shows side by side. 0 if it shows no chat.
    needs_chat: bool = False  # Whether it is about replies, and is skipped when conditions have skipped every chat.

    @property
    def is_chat(self) -> bool:
        return self.chat is not None and self.questions == (self.chat,)

    @property
    def follows_each_turn(self) -> bool:
        return self.chat is not None and not self.is_chat

    def runs_in(self, arm: str) -> bool:
        return not self.arms or arm in self.arms


def is_about_replies(question: Question, questions: Questions) -> bool:
    """Whether a question compares a chat's replies, or is asked for each of them."""
    host = questions.get(question.repeats_for or "", question)
    return host.compares[:1] == REPLIES[:1] or (isinstance(host, Chat) and host is not question)


def parts_of(block: Block, names: Sequence[str], questions: Questions) -> tuple[Part, ...]:
    """List a block's parts. `names` are the questions that it asks if it has no steps."""
    parts: list[Part] = []
    for number, step in enumerate(block.step, 1) if block.step else [(0, BlockStep(ask=tuple(names)))]:
        shown = tuple(dict.fromkeys(block.show + step.show + block.disclose))
        text, seconds = "\n\n".join(filter(None, (block.text, step.text))), step.min_seconds or block.min_seconds
        whole = Part(0, number, shown, text, _found(step.ask, questions), step.when, step.arms, seconds)
        for part in _around_chats(whole, questions):
            if not part.replies and any(is_about_replies(question, questions) for question in part.questions):
                part = replace(part, replies=next((one.replies for one in reversed(parts) if one.chat), 0))
            parts.append(replace(part, number=len(parts)))
    return tuple(parts)


def _around_chats(step: Part, questions: Questions) -> Iterator[Part]:
    """Give each chat of a step a page of its own. The questions after it are asked below its transcript."""
    if not any(isinstance(question, Chat) for question in step.questions):
        yield step
        return
    rest = replace(step, min_seconds=0)
    chats: list[Chat] = []
    for _, run in groupby(step.questions, lambda question: isinstance(question, Chat)):
        own = tuple(run)
        if not isinstance(own[0], Chat):
            yield from _after(chats, replace(rest, questions=own), questions)
        for chat in (question for question in own if isinstance(question, Chat)):
            chats.append(chat)
            rest = replace(rest, replies=chat.at_once)
            page = replace(rest, chat=chat, when={**step.when, **chat.when})
            yield replace(page, questions=(chat,), min_seconds=step.min_seconds)
            if each_turn := _found(chat.after_each, questions):
                yield replace(page, questions=each_turn)


def _after(chats: Sequence[Chat], page: Part, questions: Questions) -> Iterator[Part]:
    """Part the questions that are skipped with one of these chats, or with all of them, from those that are not."""
    may_be_none = bool(chats) and all(chat.when for chat in chats)

    def conditions(question: Question) -> tuple[Mapping[str, tuple[str, ...]], bool]:
        if named := next((chat for chat in chats if chat.name == question.repeats_for), None):
            return {**page.when, **named.when}, False
        return page.when, may_be_none and is_about_replies(question, questions)

    for (when, needs_chat), run in groupby(page.questions, conditions):
        yield replace(page, questions=tuple(run), when=when, needs_chat=needs_chat)


def _found(names: Sequence[str], questions: Questions) -> tuple[Question, ...]:
    return tuple(questions[name] for name in names if name in questions)
