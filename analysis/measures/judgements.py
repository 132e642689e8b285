"""Answers seen as labels of items, or of their texts or words: one from each rater, and the most common among them.

Someone who met an item twice counts once. A tie for the most common label is never broken: it scores 1/k if the right
answer is among k leaders. Krippendorff's alpha is interval for a number, ordinal for a Likert rating, and nominal for a
choice or a pick, over the items that have two answers or more. Answers that are off the scale are left out of it.

For a ranking it is ordinal over each text of each item, and in best-worst the texts that were not chosen tie in the
middle. For spans it is interval over the items' summed weights, and nominal over the words, by whether any mark touches
each. For edits it is interval over the items' TER. Fleiss' kappa needs equal numbers of raters, so it uses the items
that have the most common number.
"""

import json
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from analysis.data.columns import mapped
from analysis.data.dataset import Dataset, per_dataset
from analysis.data.traits import Question
from analysis.measures.marks import by_word
from analysis.measures.rankings import placings
from analysis.stats.distributions import label_entropy
from analysis.stats.resampling import codes_of, crossed, lies_within

LEVELS = ("nominal", "ordinal", "interval")
KEPT = ["participant", "item", "answer", "value", "correct", "gold", "person", "series", "probabilities"]
FOR_PARTS = ["position", "question", "system", "sides", "worked_on"]


@dataclass(frozen=True, eq=False)
class Vote:
    """The answers that one item got. Items that got the same share one."""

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

    @cached_property
    def n(self) -> int:
        return self.counts.total()

    @cached_property
    def entropy(self) -> float:
        return label_entropy(self.counts)


@dataclass(frozen=True, eq=False)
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
    def votes(self) -> dict[Any, Vote]:
        return votes_of(self.people)

    @cached_property
    def models(self) -> dict[str, dict[Any, Vote]]:
        """Each model's votes by item. Its several answers to one item make one vote."""
        return {str(name): votes_of(rows) for name, rows in self.rows[~self.rows["person"]].groupby("series")}

    @cached_property
    def right(self) -> dict[str, frozenset[str]]:
        """For each item that has a key, the right answers among those that people gave."""
        rows, shared = self.people, cache(frozenset[str])
        found = dict.fromkeys(sorted(rows["item"][rows["correct"].notna()].unique()), shared(()))
        for item, answer in rows.loc[rows["correct"] == 1, ["item", "answer"]].drop_duplicates().to_numpy():
            found[item] = shared((*found[item], answer))
        return found

    @cached_property
    def values(self) -> dict[str, float]:
        """The number of each answer to a rating. An option that is off the scale has none."""
        if self.level == "nominal":
            return {}
        rated = self.rows[["answer", "value"]].dropna().drop_duplicates("answer", keep="last")
        return dict(zip(rated["answer"], rated["value"], strict=True))

    @property
    def rated(self) -> tuple[str, pd.DataFrame]:
        """The level at which people's answers are compared, and those that count at it. One off the scale does not."""
        return (self.level, self.people.dropna(subset="value")) if self.values else ("nominal", self.people)

    def for_agreement(self) -> "ClosedQuestion":
        """Name a chosen system by its place in its own item. Else two raters could hardly ever agree by chance."""
        return replace(self, rows=self.rows.assign(answer=self.rows["relative"])) if "relative" in self.rows else self


@per_dataset
def closed_questions(data: Dataset) -> list[ClosedQuestion]:
    """List them in the study file's order. Someone who met an item twice counts once, by their first answer."""
    return [closed for question in data.questions.values() for closed in _closed(data, question)]


def _closed(data: Dataset, question: Question) -> Iterator[ClosedQuestion]:
    if not (question.level in (*LEVELS, "ranking") or question.has_mean) or question.name in data.about_chats:
        return
    rows = data.answers_to(question.name).filter([*KEPT, *FOR_PARTS])
    rows = _first_answers(question, rows[(rows["item"] != "") & (rows["answer"] != "")])
    if len(rows) and question.level == "ranking":
        yield _by_text(question, rows)
        return
    for stored, part in (
        [(rows["question"].iloc[0], rows)] if rows["question"].nunique() == 1 else rows.groupby("question")
    ):
        name, units = str(stored), part["unit"].to_numpy()
        is_whole = not (question.asked_for and question.names_systems) and lies_within(codes_of(part["item"]), units)
        own = part.filter([*KEPT, "relative"]).assign(unit=part["item"] if is_whole else units)
        if question.level in LEVELS:
            yield ClosedQuestion(name, question.level, () if question.takes_many else question.answers, own, is_whole)
        elif len(valued := own.dropna(subset="value")):
            yield ClosedQuestion(name, "interval", (), valued.assign(answer=valued["value"].map(repr)), is_whole)
        if question.level == "spans":
            yield ClosedQuestion(f"{name} (words)", "nominal", (), by_word(part), is_whole=False)


def _first_answers(question: Question, rows: pd.DataFrame) -> pd.DataFrame:
    """Number what each answer judges: an item, with its system or the systems compared. Keep each person's first."""
    if rows.empty:
        return rows
    unit = crossed(codes_of(rows["item"]), codes_of(rows["system"].cat.codes))
    if question.compares_texts and question.names_systems:
        shown = mapped(rows["sides"], lambda sides: tuple(sorted(json.loads(sides or "[]"))))
        unit = crossed(unit, codes_of(shown.cat.codes))
        if question.is_pick:
            pairs = zip(shown, rows["answer"], strict=True)
            rows = rows.assign(relative=[f"#{own.index(answer)}" if answer in own else answer for own, answer in pairs])
    whose = crossed(crossed(unit, codes_of(rows["participant"])), codes_of(rows["question"].cat.codes))
    if whose.max() + 1 < len(rows):
        order = np.lexsort((codes_of(rows["answer"]), rows["position"]))
        return rows.assign(unit=unit).iloc[np.sort(order[np.unique(whose[order], return_index=True)[1]])]
    return rows.assign(unit=unit)


def _by_text(question: Question, answers: pd.DataFrame) -> ClosedQuestion:
    """See a ranking as a rating of each text."""
    rows = placings(question, answers).reset_index(drop=True)
    units = crossed(rows["unit"].to_numpy(), codes_of(rows["text"]))
    rated = rows[KEPT].assign(unit=units, answer=mapped(rows["rank"], repr).astype(object), value=rows["rank"])
    once = rated[~rated.duplicated(["participant", "unit"])]
    return ClosedQuestion(f"{question.name} (texts)", "ordinal", (), once, is_whole=False)


def votes_of(rows: pd.DataFrame) -> dict[Any, Vote]:
    (units, names), (answers, labels) = (pd.factorize(rows[name].to_numpy(), sort=True) for name in ("unit", "answer"))
    given, ends = answers[np.lexsort((answers, units))].tolist(), np.bincount(units).cumsum().tolist()
    vote = cache(lambda codes: Vote(Counter(map(labels.__getitem__, codes))))
    return {name: vote(tuple(given[a:b])) for name, (a, b) in zip(names.tolist(), pairwise([0, *ends]), strict=False)}
