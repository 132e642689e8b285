"""The `chat` kind of question: a live conversation with one model, or with several side by side."""

import re
from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import Annotated, Any

import pydantic
from pydantic import AfterValidator, BeforeValidator, JsonValue

from annotation.engine.problems import quoted
from annotation.engine.questions.base import SIDES, Asked, Fault, Mind, Question, Unusable
from annotation.engine.questions.closed import repeated
from annotation.engine.questions.text import MaxLength
from annotation.llm.backends import LOCAL, LONGEST_NAME, is_scripted
from annotation.llm.exchange import limit_in
from studytext.placeholders import fill
from studytext.values import QUESTION, Count, Label, Labels, Name, Names, Parameters, Text
from studytext.wording import counted

MOST_AT_ONCE, MOST_TURNS, MOST_MODELS = 4, 50, 200
# A question that compares a chat's replies has these in place of the columns of texts, and of their systems.
REPLIES = tuple(f"live.{side}" for side in SIDES[:MOST_AT_ONCE])
AUTHORS = tuple(f"{reply}.model" for reply in REPLIES)
MODEL = re.compile(r"[a-z][a-z0-9_]*:\S.*")


def _as_backend_and_name(model: str) -> str:
    backend, colon, name = model.partition(":")
    return f"{backend.strip().lower()}{colon}{name.strip()}"


def _as_range(turns: Any) -> Any:
    return turns if isinstance(turns, list | tuple) else [turns, turns]


Models = Annotated[Labels, AfterValidator(lambda names: tuple(map(_as_backend_and_name, names)))]
Turns = Annotated[
    tuple[Annotated[Count, pydantic.Field(le=MOST_TURNS)], ...],
    pydantic.Field(min_length=2, max_length=2),
    BeforeValidator(_as_range),
]


class Chat(Question):
    """A [live conversation](chat.md) with a model. Stores how many messages the person sent, and each message."""

    template = "participation/fields/text.html"
    assets = ("participant/markdown.css", "participant/chat.css", "participant/chat.js")
    phrases = "talk_"
    can_be_scored = False
    unseen = Question.unseen | {"max_length", "providers"}

    models: Models = ()
    """The models, such as `["openai:NAME"]`. Each chat's are drawn in the plan, and nobody is shown their names."""
    at_once: Annotated[Count, pydantic.Field(le=MOST_AT_ONCE)] = 1
    """How many of them answer each message, side by side, from 1 to 4."""
    system: Text = ""
    """The system prompt. `{answer.NAME}` is an earlier answer, and `{COLUMN}` a cell of the item."""
    opening: Text = ""
    """Makes the model speak first, in reply to this message, which nobody is shown. It is filled in as `system` is."""
    turns: Turns = (1, 5)
    """The fewest and the most messages from the person, up to 50, or one number for both."""
    after_each: Annotated[Names, QUESTION] = ()
    """Questions that are asked after each turn's replies."""
    follow: Annotated[Name | None, QUESTION] = None
    """One of `after_each`: a pick, or a rating of each reply. Every model goes on from the reply that it favours."""
    max_length: MaxLength = 2_000
    """The most characters in one message."""
    max_tokens: Annotated[Count, pydantic.Field(le=100_000)] = 1_024
    """The longest reply, with its reasoning."""
    temperature: Annotated[float, pydantic.Field(ge=0, le=2)] | None = None
    """If you set it, a model that refuses it cannot be used. By default 1, which is dropped for such a model."""
    parameters: Parameters = {}
    """Sent to the API as they are, such as `{ reasoning_effort = "low" }`."""
    providers: Label | None = None
    """Who runs the models, as the consent page says it. By default it is [worked out](chat.md#privacy) from the
    servers' addresses."""

    @property
    def templates(self) -> Mapping[str, str]:
        return {**super().templates, "system": self.system, "opening": self.opening}

    @property
    def most_tokens(self) -> int:
        return limit_in(self.parameters) or self.max_tokens

    @property
    def is_scripted(self) -> bool:
        return any(map(is_scripted, self.models))

    def lineup(self, number: int) -> tuple[str, ...]:
        """Give the models of the plan's chat with this number, by side.

        In each round of as many chats as models, every model stands on every side once. Over a full cycle of rounds,
        every order of any of them comes once.
        """
        rounds, first = divmod(number, size := len(self.models))
        steps, left = [0], list(range(1, size))
        for _ in range(self.at_once - 1):
            rounds, place = divmod(rounds, len(left))
            steps.append(left.pop(place))
        ring = Random(repr(sorted(self.models))).sample(sorted(self.models), size)
        return tuple(ring[(first + step) % size] for step in steps)

    def check(self) -> Iterator[Fault]:
        yield from super().check()
        if not self.at_once <= len(self.models) <= MOST_MODELS:
            what = f"needs from {self.at_once} to {MOST_MODELS} models"
            yield Fault("models", what, 'List them as models = ["openai:NAME"], or lower at_once.')
        if twice := repeated(self.models):
            yield Fault("models", f"{quoted(twice)} is listed twice", "Name each model once.")
        for model in self.models:
            if not (MODEL.fullmatch(model) and model.isprintable() and len(model) <= LONGEST_NAME):
                yield Fault("models", f"{quoted([model])} does not name a model", 'Write it as "openai:NAME".')
            elif model.startswith(f"{LOCAL}:"):
                remedy = "Serve it with llama.cpp, Ollama or vLLM, and name it as openai:NAME."
                yield Fault("models", f"{quoted([model])} could answer only one person at a time", remedy)
        if self.turns[0] > self.turns[1]:
            yield Fault("turns", "its first number is above its second", "Write the fewest first, as [2, 5].")
        if self.optional:
            yield Fault("optional", "a chat cannot be left empty", "Remove it. To skip the chat for some, use when.")
        if reserved := {"model", "messages", "stream", "stream_options", "n"}.intersection(self.parameters):
            yield Fault("parameters", f"{quoted(sorted(reserved))} is set by the chat itself", "Remove it.")

    def message_in(self, values: Sequence[str], words: Mapping[str, str]) -> str:
        """Read one message from the person. Raise Unusable if it is blank or too long."""
        if len(values) != 1:
            raise Unusable(words["talk_write"])
        if len(values[0]) > self.max_length:
            raise Unusable(fill(words["too_long"], {"length": str(self.max_length)}))
        return values[0]

    def parse(self, asked: Asked, values: Sequence[str]) -> JsonValue:
        """Its answer is the number of messages, which the walk counts and no browser sends."""
        return int(values[0])

    def in_words(self, asked: Asked, cell: str) -> str:
        return counted(int(cell), "message")

    def simulate(self, asked: Asked, mind: Mind) -> list[str]:
        return [str(mind.own.randint(*self.turns))]
