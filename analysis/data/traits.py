"""What a codebook says about the questions and the items. The analysis goes by these traits, and knows no kinds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from analysis.data.scales import Scale

Json = dict[str, Any]


def current_version(about: Json) -> Json:
    versions: list[Json] = about["versions"]
    return next((one for one in versions if one.get("number") == about.get("current_version")), versions[-1])


def is_part(stored: str, name: str) -> bool:
    """Whether a stored name is that of the question `name`, or of one of its parts."""
    return f"{stored}.".startswith(f"{name}.")


@dataclass(frozen=True)
class Question:
    name: str = ""
    label: str = ""
    level: str | None = None  # Of measurement: nominal, ordinal, interval, ranking or spans.
    holds_free_text: bool = False
    answers: Sequence[str] = ()  # Every answer that can be stored, if they can be listed.
    takes_many: bool = False  # Whether an answer is a JSON array of options.
    option_values: Scale = field(default_factory=dict)
    ends: Sequence[float] | None = None  # The lowest and the highest value.
    compares_texts: bool = False
    compares: Sequence[str] = ()  # The texts that it shows side by side.
    grid: Mapping[str, str] = field(default_factory=dict)  # The label of each row, by name.
    parts: Mapping[str, str | None] = field(default_factory=dict)  # The level of each answer stored as NAME.PART.
    labels: Sequence[str] = ()  # What answers are made of. For spans, the options and the categories.
    works_on: str | None = None  # The item's column whose text is marked or edited.
    asked_for: Sequence[str] = ()  # The texts for each of which it is asked, and stored as NAME.TEXT.
    names_systems: bool = False  # Whether its answers name systems, in place of the columns that it is about.
    has_sides: bool = True  # Whether `sides` has the texts in the order that they were shown.

    def without_text(self, stored: str) -> str:
        """Take the text that an answer is about off the end of its stored name."""
        return next((stored.removesuffix(f".{text}") for text in self.asked_for if stored.endswith(f".{text}")), stored)

    @property
    def is_pick(self) -> bool:
        return self.compares_texts and self.level == "nominal"

    @property
    def is_rating(self) -> bool:
        return self.level in ("ordinal", "interval")

    @property
    def is_edit(self) -> bool:
        return self.holds_free_text and bool(self.works_on)

    @property
    def has_mean(self) -> bool:
        """Whether each answer has a `value`: its rating, its spans' summed weights, or an edit's TER."""
        return self.is_rating or bool(self.works_on)

    @property
    def is_choice(self) -> bool:
        return self.level == "nominal" and not self.compares_texts

    @property
    def options(self) -> Sequence[str]:
        """The answers that are offered as fixed labels, which compared texts are not."""
        return () if self.compares_texts else self.answers

    @property
    def bounds(self) -> tuple[float, float] | None:
        return (self.ends[0], self.ends[1]) if self.ends else None


@dataclass(frozen=True)
class ItemSource:
    """What is known of items that were made from a table, and not just read from it."""

    units: Sequence[str] = ()  # The columns that name something sampled.
    by: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Columns to divide ratings by, with their order.
