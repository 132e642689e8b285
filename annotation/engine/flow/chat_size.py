"""How many tokens one person's chats can take, and what those cost."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from annotation.engine.flow.conditions import ANSWER
from annotation.engine.planning.items import Item, Row
from annotation.engine.planning.plan import Plan, Screen
from annotation.engine.questions.chat import Chat
from annotation.engine.questions.text import LONGEST_ANSWER
from annotation.engine.spec.model_settings import Models, Prices
from annotation.engine.spec.schema import Design
from annotation.llm.backends import is_scripted
from annotation.llm.exchange import Request
from studytext.matching import fold
from studytext.placeholders import PLACEHOLDER

FRAMING = 8  # Tokens that a server adds to each message.
SHORT_ANSWER = 200  # Characters, for an answer that nobody types.
FREE = Prices(input=Decimal(0), output=Decimal(0))


class Tokens(NamedTuple):
    input: int
    output: int


Load = Sequence[tuple[Chat, Tokens]]  # What one person's chats take, all sides together.


class Meter:
    """Weighs tokens in the unit of a study's cap: US dollars if every model has prices, and otherwise tokens."""

    def __init__(self, settings: Models, models: Iterable[str], earlier: Sequence[Models] = ()) -> None:
        """`earlier` has the settings of the study's earlier versions, the latest first."""
        self.earlier = earlier
        self.settings, prices = settings, [self._listed(settings, model) for model in models]
        self.is_money = all(prices) and any(one != FREE for one in prices) and not settings.chat_tokens
        self._dearest = max(filter(None, prices), key=lambda one: one.output, default=FREE)

    @staticmethod
    def _listed(settings: Models, model: str) -> Prices | None:
        return FREE if is_scripted(model) else settings.prices_of(model)

    def weigh(self, model: str, tokens: Tokens) -> Decimal:
        """A model that an edit removed keeps the prices that it last had. One that had none counts as the dearest."""
        if not self.is_money:
            return Decimal(sum(tokens))
        listed = (self._listed(settings, model) for settings in (self.settings, *self.earlier))
        prices = next(filter(None, listed), self._dearest)
        return (prices.input * tokens.input + prices.output * tokens.output) / 1_000_000

    def most(self, loads: Iterable[Load]) -> Decimal:
        """Weigh the heaviest person's chats, with the dearest model of each."""
        each = (sum(max(self.weigh(model, size) for model in chat.models) for chat, size in load) for load in loads)
        return Decimal(max(each, default=0))

    @property
    def cap(self) -> Decimal | None:
        """The one that the study file sets."""
        cap = self.settings.chat_budget if self.is_money else self.settings.chat_tokens
        return None if cap is None else Decimal(cap)

    def words(self, amount: Decimal) -> str:
        if not self.is_money:
            return f"{amount:,.0f} tokens"
        return "under $0.01" if 0 < amount < Decimal("0.005") else f"${amount:,.2f}"


def meter_of(design: Design) -> Meter:
    return Meter(design.models, (model for chat in design.every_chat for model in chat.models))


def usual_cap(design: Design, each: Decimal, places: int) -> Decimal:
    """The cap of a study that sets none: enough for its places and their spares."""
    return each * (places + design.recruit.allowance(places))


def most_for_one_person(design: Design, plan: Plan, items: Iterable[Item]) -> Decimal:
    """Weigh the chats of the plan's heaviest slot, in the unit of the cap."""
    walks = ((slot.cell.arm, slot.screens) for slot in plan.slots)
    return meter_of(design).most(loads_of(design, walks, (item.columns for item in items)))


def loads_of(design: Design, walks: Iterable[tuple[str, Sequence[Screen]]], rows: Iterable[Row]) -> list[Load]:
    """Size the chats of each distinct walk, if every text is as long as it may be, at one token for a character."""
    shapes = {(arm, frozenset(Counter(screen.block for screen in screens).items())) for arm, screens in walks}
    lengths = _longest(design, rows)
    return [
        [
            (part.chat, Tokens(*(times * count for count in _size(part.chat, lengths))))
            for block, times in blocks
            for part in design.parts[block]
            if part.chat and part.is_chat and part.runs_in(arm)
        ]
        for arm, blocks in shapes
    ]


def most_for(request: Request) -> Tokens:
    """Bound one call. No token is shorter than a byte, and no earlier reply was longer than the limit."""
    sizes = ((one["role"], len(one["content"].encode())) for one in request.messages)
    read = sum(FRAMING + (min(size, request.max_tokens) if role == "assistant" else size) for role, size in sizes)
    return Tokens(read, request.max_tokens)


def _size(chat: Chat, lengths: Mapping[str, int]) -> Tokens:
    prompts = chat.system + chat.opening
    named = (fold(name) for name in PLACEHOLDER.findall(prompts))
    filled = sum(lengths.get(name, LONGEST_ANSWER * name.startswith(ANSWER)) for name in named)
    so_far, read = len(prompts.encode()) + filled + 2 * FRAMING, 0
    for turn in (turns := range(not chat.opening, chat.turns[1] + 1)):
        so_far += (chat.max_length + FRAMING) * bool(turn)
        read, so_far = read + so_far, so_far + chat.most_tokens + FRAMING
    return Tokens(chat.at_once * read, chat.at_once * len(turns) * chat.most_tokens)


def _longest(design: Design, rows: Iterable[Row]) -> dict[str, int]:
    """Give the longest value of each placeholder. An earlier wave's answer is not listed, so it counts as a text."""
    found = {
        ANSWER + fold(name): getattr(question, "max_length", SHORT_ANSWER)
        for question in design.question
        for name in (question.name, *(f"{question.name}.{row}" for row in question.grid))
    }
    for row in rows:
        for column, cell in row.items():
            found[fold(column)] = max(found.get(fold(column), 0), len(cell.encode()))
    return found
