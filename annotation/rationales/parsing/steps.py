"""A rationale as steps that feedback can point at."""

from collections.abc import Sequence
from dataclasses import dataclass

WHOLE = "Whole rationale"


@dataclass(frozen=True)
class Step:
    id: str
    head: str  # The quote, operation or subquestion.
    body: str = ""  # The inference, result or answer.
    cites: bool = False  # Whether the head claims to be the passage's words, even without quotation marks.


@dataclass(frozen=True)
class Branch:
    id: str
    text: str
    taken: bool
    child: "Node | None" = None


@dataclass(frozen=True)
class Node:
    id: str
    question: str
    branches: tuple[Branch, ...]


@dataclass(frozen=True)
class Rationale:
    """A parsed rationale. If it has no steps, the text did not parse, and is shown as it is."""

    text: str
    steps: tuple[Step, ...] = ()
    tree: tuple[Node, ...] = ()
    preamble: str = ""
    closing: str = ""

    @property
    def parsed(self) -> bool:
        return bool(self.steps)

    @property
    def locations(self) -> tuple[str, ...]:
        return tuple(step.id for step in self.steps) or (WHOLE,)


def numbering(written: Sequence[str]) -> list[str]:
    """Number the steps. The model's own numbers stay if they are distinct, since the model reads the feedback."""
    usable = all(written) and len(set(written)) == len(written)
    return list(written) if usable else [str(number) for number in range(1, len(written) + 1)]
