"""Majority labels: labels.csv, and how clear the majorities were."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

from analysis.data.dataset import Dataset
from analysis.data.factors import natural
from analysis.measures.clusters import clusters
from analysis.measures.judgements import ClosedQuestion, Vote, closed_questions
from analysis.sections.parts import RESAMPLED, Column, Row, Section, Table, Text
from analysis.stats.bootstrap import mean_interval
from analysis.stats.estimates import Estimate
from studytext.wording import counted

MOST_OPTIONS = 20  # For a column of votes each.
NO_VOTES = Vote(Counter())
COUNTS = ("n", "votes", "majority", "tie")
NUMBERS = ("mean", "correct")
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
    labels, summary = _labels(data, questions), [_summary(data, q) for q in questions if q.level != "interval"]
    unlabelled = sum(not any(row["item"] in question.votes for question in questions) for row in labels.rows)
    text = f"labels.csv has a row for each of the {counted(len(labels.rows), 'item')} that anyone was shown."
    text += f" Of these, {unlabelled:,} got no answer from a person in the analysis." if unlabelled else ""
    columns = SUMMARY + KEYED * any(row["keyed"] for row in summary)
    majorities = [Table("majorities", "Majority labels", columns, summary, NOTE)] if summary else []
    return Section("Majority labels", [Text(text), *majorities, labels])


def _summary(data: Dataset, question: ClosedQuestion) -> Row:
    votes, accuracy = question.votes.values(), _accuracy(data, question) if question.right else None
    return {
        "question": question.name,
        "items": len(votes),
        "n": len(question.people),
        "single": sum(vote.n == 1 for vote in votes),
        "unanimous": sum(vote.n > 1 and len(vote.counts) == 1 for vote in votes),
        "ties": sum(vote.is_tie for vote in votes),
        "accuracy": accuracy,
        "keyed": len(question.right),
        "resampled": accuracy and accuracy.resampled,
    }


def _label_is_right(question: ClosedQuestion) -> dict[str, float]:
    """Score the label of each item that has a key. A tie gets the share of its answers that are right."""
    return {item: question.votes[item].share_in(right) for item, right in question.right.items()}


def _accuracy(data: Dataset, question: ClosedQuestion) -> Estimate:
    """Estimate the labels' accuracy. Each answer is scored by its effect on the label, so people are resampled."""
    rows = question.people[question.people["item"].isin(question.right)]
    value = fmean(_label_is_right(question).values())
    parts = {item: _parts_in_label(question.votes[item], right) for item, right in question.right.items()}
    weights = len(rows) / len(parts) / rows["item"].map(rows["item"].value_counts())
    own = [parts[item][answer] - value for item, answer in zip(rows["item"], rows["answer"], strict=True)]
    estimate = mean_interval((value + weights * own).round(12), clusters(data, rows), scale=(0, 1))
    return replace(estimate, value=value, n=len(parts))


def _parts_in_label(vote: Vote, right: set[str]) -> dict[str, float]:
    """Each answer's jackknife pseudo-value. An item's values average to its label's share of being right."""
    without = {answer: vote.without(answer).share_in(right) for answer in vote.counts}
    usual = fmean(without[answer] for answer in sorted(vote.counts.elements()))
    return {answer: vote.share_in(right) + (vote.n - 1) * (usual - share) for answer, share in without.items()}


def _labels(data: Dataset, questions: list[ClosedQuestion]) -> Table:
    """Make labels.csv. The first question's columns have no prefix, unless it is a rating and others follow."""
    shown = data.in_blocks(data.responses)
    shown = shown[shown["item"] != ""].sort_values("version" if "version" in shown else "item", kind="stable")
    about = shown.drop_duplicates("item", keep="last").set_index("item").filter(regex=r"^item\.")
    about = about.loc[:, (about != "").any()]
    rows: dict[str, Row] = {item: {"item": item} for item in natural(about.index)}
    columns = {"item": Column("item", "item")}
    for index, question in enumerate(questions):
        prefix = f"{question.name}." if index or (question.values and len(questions) > 1) else ""
        for item, cells in (_means if question.level == "interval" else _cells)(question, list(rows)):
            rows[item] |= {prefix + name: cell for name, cell in cells.items()}
        for name in cells:
            is_count = name in COUNTS or name.startswith("votes.")
            kind = "count" if is_count else "number" if name in NUMBERS else "text"
            columns[prefix + name] = Column(prefix + name, prefix + name, kind)  # type: ignore[arg-type]
    for name in about.columns:
        columns.setdefault(name, Column(name, name))
        for item, cell in zip(about.index, about[name], strict=True):
            rows[item].setdefault(name, cell)
    return Table("labels", "Each item’s label", list(columns.values()), list(rows.values()), data_file=True)


def _means(question: ClosedQuestion, items: list[str]) -> Iterator[tuple[str, Row]]:
    """Give an interval rating's cells. Its values seldom match, so an item has a mean and no label."""
    raters = {"mean": question.votes} | {f"model.{name}": own for name, own in question.models.items()}
    for item in items:
        means = {key: _mean(votes.get(item, NO_VOTES), question.values) for key, votes in raters.items()}
        yield item, {"question": question.name, "n": question.votes.get(item, NO_VOTES).n} | means


def _cells(question: ClosedQuestion, items: list[str]) -> Iterator[tuple[str, Row]]:
    right, keyed = _label_is_right(question), question.rows[question.rows["gold"] != ""]
    gold = dict(zip(keyed["item"], keyed["gold"], strict=True))
    options = question.options if len(question.options) <= MOST_OPTIONS else []
    for item in items:
        vote = question.votes.get(item, NO_VOTES)
        row = {"question": question.name} | _outcome(vote)
        row |= {f"votes.{option}": vote.counts[option] for option in options}
        row |= {"mean": _mean(vote, question.values)} if question.values else {}
        row |= {"gold": gold.get(item), "correct": right.get(item)} if gold else {}
        yield item, row | {f"model.{name}": own.get(item, NO_VOTES).label for name, own in question.models.items()}


def _outcome(vote: Vote) -> Row:
    votes = max(vote.counts.values(), default=0)
    tied = json.dumps(vote.leaders, ensure_ascii=False) if vote.is_tie else ""
    counts = {"n": vote.n, "votes": votes, "majority": int(2 * votes > vote.n)}
    return {"label": vote.label, **counts, "tie": int(vote.is_tie), "tied": tied}


def _mean(vote: Vote, values: dict[str, float]) -> float | None:
    numbers = [values[answer] for answer in vote.counts.elements() if answer in values]
    return sum(sorted(numbers)) / len(numbers) if numbers else None
