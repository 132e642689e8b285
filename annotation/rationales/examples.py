"""A question about a passage, with its reference answer."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

LABELS = ("yes", "no", "maybe")
BASELINE = "none"  # Stands where a format's name would, for an answer made without a rationale.
DATASET = "dataset"  # The column that names a question's data set, in a study that compares several.
OWN_COLUMNS = ("id", "passage", "question", "answer", "answers", "options")


@dataclass(frozen=True)
class Gold:
    """A reference answer. Any one alternative is right, and it takes all of that alternative's parts."""

    alternatives: tuple[tuple[str, ...], ...]

    @classmethod
    def typed(cls, text: str) -> Self:
        """Read an answer as it is typed in a table: `|` between alternatives, and `;` between parts."""
        options = (tuple(filter(None, map(str.strip, option.split(";")))) for option in text.split("|"))
        return cls(tuple(dict.fromkeys(filter(None, options))))

    @property
    def shown(self) -> str:
        return "; ".join(self.alternatives[0])

    def __str__(self) -> str:
        return " | ".join("; ".join(parts) for parts in self.alternatives)


@dataclass(frozen=True)
class Example:
    id: str
    passage: str
    question: str
    gold: Gold
    options: tuple[str, ...] = ()  # The labels to choose from, or none where the answer is a span.
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)  # The rest of the researcher's row.

    @property
    def dataset(self) -> str:
        """The name of its data set. It only counts in a study whose settings say that it has several."""
        return self.columns.get(DATASET, "")

    def as_row(self) -> dict[str, str]:
        answers = json.dumps(self.gold.alternatives, ensure_ascii=False)
        own = (self.id, self.passage, self.question, str(self.gold), answers, "; ".join(self.options))
        return dict(zip(OWN_COLUMNS, own, strict=True)) | dict(self.columns)

    @classmethod
    def from_row(cls, row: Mapping[str, str]) -> Self:
        gold = Gold(tuple(map(tuple, json.loads(row["answers"]))))
        options = tuple(filter(None, row["options"].split("; ")))
        others = {name: value for name, value in row.items() if name not in OWN_COLUMNS}
        return cls(row["id"], row["passage"], row["question"], gold, options, others)


@dataclass(frozen=True)
class Exemplar:
    """A solved example, shown to a model before the one that it is asked."""

    example: Example
    rationales: Mapping[str, str] = field(hash=False)  # By format.


@dataclass(frozen=True)
class Given:
    """A rationale and its answer that a researcher brought."""

    example: str
    format: str
    rationale: str
    answer: str


@dataclass(frozen=True)
class ShownPart:
    """The `data` of each stimulus on a rationale's screen."""

    format: str
    leaks: tuple[str, ...]  # For a disclosed answer: patterns of the words that give it away.
