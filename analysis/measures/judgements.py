"""Answers seen as labels of items, or of their texts or words: one from each rater, and the most common among them."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from analysis.data.dataset import Dataset, per_dataset
from analysis.data.traits import Question
from analysis.measures.marks import by_word
from analysis.measures.rankings import placings

LEVELS = ("nominal", "ordinal", "interval")


@dataclass(frozen=True)
class Vote:
    """The answers that one item got."""

    counts: Counter[str]

    @cached_property
    def leaders(self) -> list[str]:
        most = max(self.counts.values(), default=0)
        return sorted(answer for answer, count in self.counts.items() if count == most)

    @property
    def label(self) -> str:
        """The most common answer. Blank on a tie, which is never broken."""
        return self.leaders[0] if len(self.leaders) == 1 else ""

    def share_in(self, answers: Container[str]) -> float:
        """The chance that the label would be one of `answers`, if a tie were broken at random."""
        return sum(leader in answers for leader in self.leaders) / len(self.leaders) if self.leaders else 0.0

    def without(self, answer: str) -> "Vote":
        """The vote with one such answer fewer."""
        return Vote(self.counts - Counter([answer]))

    @property
    def is_tie(self) -> bool:
        return len(self.leaders) > 1

    @property
    def n(self) -> int:
        return self.counts.total()


@dataclass(frozen=True)
class ClosedQuestion:
    """One closed question, by its stored name."""

    name: str
    level: str
    options: Sequence[str]
    rows: pd.DataFrame  # Of people and models. `unit` says what each row judges: an item, or a part of one.
    is_whole: bool = True  # Whether its units are the items.

    @cached_property
    def people(self) -> pd.DataFrame:
        return self.rows[self.rows["person"]]

    @cached_property
    def votes(self) -> dict[str, Vote]:
        return votes_of(self.people)

    @cached_property
    def models(self) -> dict[str, dict[str, Vote]]:
        """Each model's votes by item. Its several answers to one item make one vote."""
        return {str(name): votes_of(rows) for name, rows in self.rows[~self.rows["person"]].groupby("series")}

    @cached_property
    def right(self) -> dict[str, set[str]]:
        """For each item that has a key, the right answers among those that people gave."""
        keyed = self.people.dropna(subset="correct")
        found: dict[str, set[str]] = {item: set() for item in sorted(keyed["item"].unique())}
        for item, answer in keyed.loc[keyed["correct"] == 1, ["item", "answer"]].drop_duplicates().to_numpy():
            found[item].add(answer)
        return found

    @cached_property
    def values(self) -> dict[str, float]:
        """The number of each answer to a rating. An option that is off the scale has none."""
        if self.level == "nominal":
            return {}
        rated = self.rows.dropna(subset="value")
        return dict(zip(rated["answer"], rated["value"], strict=True))


@per_dataset
def closed_questions(data: Dataset) -> list[ClosedQuestion]:
    """List them in the study file's order. Someone who met an item twice counts once, by their first answer."""
    return list(_closed_questions(data))


def _closed_questions(data: Dataset) -> Iterator[ClosedQuestion]:
    rows = data.answers[(data.answers["item"] != "") & (data.answers["answer"] != "")]
    rows = rows.sort_values(["position", "answer"]).drop_duplicates(["participant", "question", "item", "system"])
    by_name = {str(name): part.assign(unit=part["item"]) for name, part in rows.groupby("question")}
    for question in data.questions.values():
        own = {name: part for name, part in by_name.items() if data.question(name) is question}
        if own and question.level == "ranking":
            yield _by_text(question, pd.concat(own.values()))
        for name, part in own.items():
            if question.level in LEVELS:
                yield ClosedQuestion(name, question.level, () if question.takes_many else question.answers, part)
            elif question.has_mean:
                valued = part.dropna(subset="value")
                yield ClosedQuestion(name, "interval", (), valued.assign(answer=valued["value"].map(repr)))
            if question.level == "spans":
                yield ClosedQuestion(f"{name} (words)", "nominal", (), by_word(part), is_whole=False)


def _by_text(question: Question, answers: pd.DataFrame) -> ClosedQuestion:
    """See a ranking as a rating of each text."""
    rows = placings(question, answers).reset_index(drop=True)
    units = rows["item"] + "/" + rows["text"].astype(object)
    rated = rows.assign(unit=units, answer=rows["rank"].map(repr), value=rows["rank"])
    return ClosedQuestion(f"{question.name} (texts)", "ordinal", (), rated, is_whole=False)


def votes_of(rows: pd.DataFrame) -> dict[str, Vote]:
    votes: dict[str, Vote] = {item: Vote(Counter()) for item in sorted(rows["unit"].unique())}
    for item, answer in zip(rows["unit"], rows["answer"], strict=True):
        votes[item].counts[answer] += 1
    return votes
