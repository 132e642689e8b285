"""Majority labels: labels.csv, and how clear the majorities were."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.factors import natural
from analysis.measures.clusters import clusters
from analysis.measures.judgements import ClosedQuestion, Vote, closed_questions
from analysis.sections import distributions
from analysis.sections.parts import RESAMPLED, Column, LazyRows, Row, Section, Table, Text, figure_in
from analysis.stats.bootstrap import mean_interval
from analysis.stats.estimates import Estimate
from studytext.wording import counted

MOST_OPTIONS = 20  # For a column of votes each.
NO_VOTES = Vote(Counter())
COUNTS = ("n", "votes", "majority", "tie")
NUMBERS = ("mean", "correct", "entropy", "js_distance", "js_of_probabilities")
SUMMARY = [
    Column("question", "Question"),
    Column("items", "Items labelled", "count"),
    Column("n", "Answers", "count"),
    Column("single", "One answer only", "count"),
    Column("unanimous", "Unanimous", "count"),
    Column("ties", "Tied", "count"),
]
KEYED = [
    Column("accuracy", "Label is right", "percent"),
    Column("keyed", "Items with a key", "count"),
    RESAMPLED,
]
NOTE = (
    "A label is the most common answer of the people in the analysis. A tie has no label, and counts as the share "
    "of the tied answers that are right. Unanimous items have two answers or more. Intervals are 95%."
)


def build(data: Dataset) -> Section | None:
    questions = [question for question in closed_questions(data) if question.is_whole]
    if not questions:
        return None
    items = _items(data)
    labels, summary = _labels(data, questions, items), [_summary(data, q) for q in questions if q.level != "interval"]
    unlabelled = len(set(items.index).difference(*(question.votes for question in questions)))
    text = f"labels.csv has a row for each of the {counted(len(items), 'item')} that anyone was shown."
    text += f" Of these, {unlabelled:,} got no answer from a person in the analysis." if unlabelled else ""
    columns = SUMMARY + KEYED * any(row["keyed"] for row in summary)
    majorities = [Table("majorities", "Majority labels", columns, summary, NOTE)] if summary else []
    figures, spread = list(distributions.figure(data, questions)), list(distributions.table(data, questions))
    findings = [finding for table in spread for finding in distributions.findings(table, figure_in(figures))]
    return Section("Majority labels", [Text(text), *figures, *majorities, *spread, labels], findings=findings)


def _summary(data: Dataset, question: ClosedQuestion) -> Row:
    votes, accuracy = Counter(question.votes.values()), _accuracy(data, question) if question.right else None
    return {
        "question": question.name,
        "items": votes.total(),
        "n": len(question.people),
        "single": sum(items for vote, items in votes.items() if vote.n == 1),
        "unanimous": sum(items for vote, items in votes.items() if vote.n > 1 and len(vote.counts) == 1),
        "ties": sum(items for vote, items in votes.items() if vote.is_tie),
        "accuracy": accuracy,
        "keyed": len(question.right),
        "resampled": accuracy and accuracy.resampled,
    }


def _accuracy(data: Dataset, question: ClosedQuestion) -> Estimate:
    """Estimate the labels' accuracy. Each answer is scored by its effect on the label, so people are resampled.

    A tie gets the share of its answers that are right.
    """
    rows, votes, parts_in = (
        question.people[question.people["item"].isin(question.right)],
        question.votes,
        cache(_parts_in_label),
    )
    value = fmean(votes[item].share_in(right) for item, right in question.right.items())
    parts, items = (
        {item: parts_in(votes[item], right) for item, right in question.right.items()},
        pd.factorize(rows["item"])[0],
    )
    weights = len(rows) / len(parts) / np.bincount(items)[items]
    own = np.array(
        [parts[item][answer] for item, answer in zip(rows["item"].tolist(), rows["answer"].tolist(), strict=True)]
    )
    estimate = mean_interval((value + weights * (own - value)).round(12), clusters(data, rows), scale=(0, 1))
    return replace(estimate, value=value, n=len(parts))


def _parts_in_label(vote: Vote, right: frozenset[str]) -> dict[str, float]:
    """Each answer's jackknife pseudo-value. An item's values average to its label's share of being right."""
    without = {answer: vote.without(answer).share_in(right) for answer in vote.counts}
    usual = fmean(without[answer] for answer in sorted(vote.counts.elements()))
    return {answer: vote.share_in(right) + (vote.n - 1) * (usual - share) for answer, share in without.items()}


def _items(data: Dataset) -> pd.DataFrame:
    """The items that anyone was shown, in order, each with its latest columns."""
    rows = data.responses
    shown = rows.filter(regex=r"^item(\.|$)|^version$")[
        data.is_in_blocks(rows) & (rows["item"] != "")
    ].drop_duplicates()
    shown = shown.sort_values("version", kind="stable") if "version" in shown else shown
    about = shown.drop_duplicates("item", keep="last").set_index("item").filter(regex=r"^item\.")
    return about.loc[natural(about.index), (about != "").any()]


def _labels(data: Dataset, questions: list[ClosedQuestion], items: pd.DataFrame) -> Table:
    """Make labels.csv. The first question's columns have no prefix, unless it is a rating and others follow."""
    keys, about = items.index.tolist(), {name: items[name].tolist() for name in items.columns}
    columns, makers = {"item": Column("item", "item")}, []
    for index, question in enumerate(questions):
        prefix = f"{question.name}." if index or (question.values and len(questions) > 1) else ""
        cells = _means(question) if question.level == "interval" else _cells(data, question)
        makers.append((cells, [prefix + name for name in cells("")]))
        for name in cells(""):
            is_count = name in COUNTS or name.startswith("votes.")
            kind: Any = "count" if is_count else "number" if name.partition(".")[0] in NUMBERS else "text"
            columns[prefix + name] = Column(prefix + name, prefix + name, kind)

    def row(place: int) -> Row:
        found = {name: cells[place] for name, cells in about.items()} | {"item": keys[place]}
        for cells, names in makers:
            found.update(zip(names, cells(keys[place]).values(), strict=True))
        return found

    listed = [*columns.values(), *(Column(name, name) for name in about if name not in columns)]
    return Table("labels", "Each item’s label", listed, LazyRows(len(keys), row), data_file=True)


def _means(question: ClosedQuestion) -> Callable[[str], Row]:
    """Give an interval rating's cells for an item. Its values seldom match, so an item has a mean and no label."""
    raters = {"mean": question.votes} | {f"model.{name}": own for name, own in question.models.items()}

    def cells(item: str) -> Row:
        means = {key: _mean(votes.get(item, NO_VOTES), question.values) for key, votes in raters.items()}
        return {"question": question.name, "n": question.votes.get(item, NO_VOTES).n} | means

    return cells


def _cells(data: Dataset, question: ClosedQuestion) -> Callable[[str], Row]:
    keyed = question.rows.loc[question.rows["gold"] != "", ["item", "gold"]].drop_duplicates("item", keep="last")
    gold, distances = dict(zip(keyed["item"], keyed["gold"], strict=True)), distributions.distances(data, question)
    options = question.options if len(question.options) <= MOST_OPTIONS else []

    @cache
    def of_vote(vote: Vote) -> Row:
        row = {"question": question.name} | _outcome(vote) | {f"votes.{one}": vote.counts[one] for one in options}
        row |= {"mean": _mean(vote, question.values)} if question.values else {}
        return row | {"entropy": vote.entropy if vote.n else None}

    def cells(item: str) -> Row:
        vote, right = question.votes.get(item, NO_VOTES), question.right.get(item)
        scored = {"gold": gold.get(item), "correct": None if right is None else vote.share_in(right)} if gold else {}
        labels = {f"model.{name}": own.get(item, NO_VOTES).label for name, own in question.models.items()}
        return (
            of_vote(vote)
            | scored
            | labels
            | {f"{key}.{model}": own.get(item) for (key, model), own in distances.items()}
        )

    return cells


def _outcome(vote: Vote) -> Row:
    votes = max(vote.counts.values(), default=0)
    tied = json.dumps(vote.leaders, ensure_ascii=False) if vote.is_tie else ""
    counts = {"n": vote.n, "votes": votes, "majority": int(2 * votes > vote.n)}
    return {"label": vote.label, **counts, "tie": int(vote.is_tie), "tied": tied}


def _mean(vote: Vote, values: dict[str, float]) -> float | None:
    numbers = [values[answer] for answer in vote.counts.elements() if answer in values]
    return sum(sorted(numbers)) / len(numbers) if numbers else None
