"""What a run can cost before it starts, and what it has cost.

"Up to" assumes that each call is made once and fills its first limit, at three bytes of prompt for a token. An image is
a token for 750 pixels, and at least 1,100. "At most" assumes that each call is paid for five times and fills the room
to think, at one byte for a token. Neither counts on the cache, or covers the revisions of a model's critiques.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass
from decimal import Decimal
from math import ceil
from operator import add
from typing import TypeVar

from annotation.llm.dispatch import TRIES
from annotation.llm.exchange import CHARACTERS_PER_TOKEN, Request
from annotation.models import Run, Version
from annotation.studies.version_cache import design_of
from studytext.wording import counted

T = TypeVar("T")


@dataclass(frozen=True)
class Estimate:
    """The size of one start of a run, before the cache. The first three assume that each request is sent once."""

    calls: int = 0
    input_tokens: int = 0
    usual_output_tokens: int = 0  # If every reply reached its first limit.
    # Bounds: every request is tried as often as it can be, and every reply fills its highest limit.
    most_input_tokens: int = 0
    most_output_tokens: int = 0

    @classmethod
    def of(cls, conversations: Iterable[Iterable[Request]]) -> "Estimate":
        """Add up conversations. For the bounds, a token may be one byte, and a prompt may hold every earlier reply."""
        total = cls()
        for requests in conversations:
            earlier = 0
            for request in requests:
                read, highest = request.estimated_input_tokens, request.highest_limit
                most_read = CHARACTERS_PER_TOKEN * read + earlier
                total += cls(1, read, request.max_tokens, TRIES * most_read, TRIES * highest)
                earlier += highest
        return total

    @classmethod
    def sampled(
        cls, groups: Iterable[Sequence[T]], most: int, rehearse: Callable[[T], Iterable[Request]]
    ) -> "Estimate":
        """Rehearses up to `most` conversations from across each group, and takes the rest to be like them."""
        total = cls()
        for group in groups:
            spread = group[:: ceil(len(group) / most)]
            measured = astuple(cls.of(map(rehearse, spread)))
            total += cls(*(-(-number * len(group) // len(spread)) for number in measured))
        return total

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(*map(add, vars(self).values(), vars(other).values()))

    def __str__(self) -> str:
        calls = counted(self.calls, "call")
        return (
            f"{calls}, about {self.input_tokens:,} input tokens and at most {self.most_output_tokens:,} output tokens"
        )


def bound_in_words(version: Version, model: str, estimate: Estimate) -> str:
    most = _cost(version, model, estimate.most_input_tokens, estimate.most_output_tokens)
    return f"{estimate}: at most {most}" if most else str(estimate)


def usual_in_words(version: Version, model: str, estimate: Estimate) -> str:
    cost = _cost(version, model, estimate.input_tokens, estimate.usual_output_tokens)
    return (
        f"That bound allows the longest reply, {TRIES} times over, for every call. If none is retried or needs more "
        f"room, the replies take up to {estimate.usual_output_tokens:,} tokens"
        f"{f', and the run costs up to about {cost}' if cost else ''}."
    )


def as_facts(version: Version, estimate: Estimate) -> dict[str, str]:
    """Word an estimate for the page that asks whether to start a run."""
    either = "up to {} if no call is retried or needs more room; at most {} in the worst case"
    facts = {
        "Calls": f"{estimate.calls:,}",
        "Input tokens": f"about {estimate.input_tokens:,}",
        "Output tokens": either.format(f"{estimate.usual_output_tokens:,}", f"{estimate.most_output_tokens:,}"),
    }
    for model in design_of(version).models.prices:
        usual = _cost(version, model, estimate.input_tokens, estimate.usual_output_tokens)
        most = _cost(version, model, estimate.most_input_tokens, estimate.most_output_tokens)
        if usual:
            facts[f"Cost with {model}"] = either.format(usual, most)
    return facts


def spent(run: Run) -> str:
    return _cost(run.version, run.model, run.input_tokens, run.output_tokens)


def _cost(version: Version, model: str, input_tokens: int, output_tokens: int) -> str:
    """Price tokens in US dollars. Blank unless the study file gives the model's prices."""
    if not (prices := design_of(version).models.prices_of(model)):
        return ""
    cost = (prices.input * input_tokens + prices.output * output_tokens) / 1_000_000
    return "under $0.01" if 0 < cost < Decimal("0.005") else f"${cost:,.2f}"
