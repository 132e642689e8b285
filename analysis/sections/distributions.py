"""Labels as distributions: how spread people's are, and how far a model's are from them."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from math import log, log2, sqrt

import numpy as np
import pandas as pd
from matplotlib.patches import Patch

from analysis.data.dataset import PEOPLE, Dataset, per_dataset
from analysis.measures.clusters import clusters
from analysis.measures.judgements import ClosedQuestion
from analysis.sections.parts import RESAMPLED, Canvas, Column, Figure, Finding, Row, Table, style
from analysis.sections.parts.sentences import stated
from analysis.stats.bootstrap import mean_interval
from analysis.stats.distributions import jensen_shannon
from analysis.stats.estimates import Estimate
from analysis.stats.intervals import AMOUNT
from studytext.wording import counted, quoted

MANY_LABELS, MOST_DRAWN, BINS = 10, 3, 10
FURTHEST = sqrt(log(2))  # The distance between two distributions that share no label.
COLUMNS = [
    *(Column("question", "Question"), Column("series", "Who"), Column("n", "Items", "count")),
    *(Column("labels", "Labels for an item", "number", 1), Column("entropy", "Mean entropy, bits", "number", 3)),
]
DISTANCES = [
    Column("js_distance", "Jensen–Shannon distance from people", "number", 3),
    Column("js_of_probabilities", "The same, from its probabilities", "number", 3),
]
NOTE = (
    "Means over the items, with 95% intervals for these raters on other items. A model’s distribution is that of its "
    "samples. The distance is 0 between equal distributions, and 0.833 between two that share no label. Few labels "
    "understate entropy and overstate distance, so compare figures that have equally many. labels.csv has each item’s."
)


def table(data: Dataset, questions: list[ClosedQuestion]) -> Iterator[Table]:
    """It needs several labels for an item, or a model."""
    spread = (q for q in questions if q.level != "interval" and (q.models or len(q.people) > len(q.votes)))
    if rows := [row for question in spread for row in _rows(data, question)]:
        columns = [*COLUMNS, *(column for column in DISTANCES if any(column.key in row for row in rows)), RESAMPLED]
        yield Table("label-distributions", "How spread the labels are", columns, rows, NOTE, len(rows) > 12)


@per_dataset
def distances(data: Dataset, question: ClosedQuestion) -> dict[tuple[str, str], dict[str, float]]:
    """Give each item's distance from people's labels, by the key of a column in `DISTANCES` and a model."""
    between, people, found = cache(lambda a, b: jensen_shannon(a.counts, b.counts)), question.votes, {}
    for model, votes in question.models.items():
        found["js_distance", model] = {item: between(people[item], votes[item]) for item in votes if item in people}
        if chances := _probabilities(data, question, model):
            shared = (item for item in chances if item in people)
            found["js_of_probabilities", model] = {i: jensen_shannon(people[i].counts, chances[i]) for i in shared}
    return found


def _probabilities(data: Dataset, question: ClosedQuestion, model: str) -> dict[str, Counter[str]]:
    """Add up a model's probabilities for each item. They are by option as shown, so the options must be fixed."""
    found: dict[str, Counter[str]] = {}
    rows = question.rows[(question.rows["series"] == model) & (question.rows["probabilities"] != "")]
    for item, stored in zip(rows["unit"], rows["probabilities"], strict=True):
        if not (chances := json.loads(stored)).keys() <= set(data.question(question.name).options):
            return {}
        found.setdefault(item, Counter()).update(chances)
    return {item: chances for item, chances in found.items() if chances.total()}


def _rows(data: Dataset, question: ClosedQuestion) -> Iterator[Row]:
    options = len({*question.options, *question.rows["answer"].unique()})
    most_bits = len(question.options) if data.question(question.name).takes_many else log2(options)
    for who, votes in {PEOPLE: question.votes, **question.models}.items():
        if votes:
            entropy = _mean(data, {item: vote.entropy for item, vote in votes.items()}, most_bits)
            row = {"question": question.name, "series": who, "n": len(votes), "entropy": entropy}
            row |= {"labels": sum(vote.n for vote in votes.values()) / len(votes), "resampled": entropy.resampled}
            yield row | {
                key: _mean(data, own, FURTHEST)
                for (key, model), own in distances(data, question).items()
                if model == who and own
            }


def _mean(data: Dataset, by_item: Mapping[str, float], most: float) -> Estimate:
    items = pd.DataFrame({"item": pd.Series(list(by_item), dtype=object), "participant": "", "person": False})
    found = mean_interval(list(by_item.values()), clusters(data, items), scale=AMOUNT)
    return replace(found, high=max(found.value, most)) if found.high > most else found


def findings(table: Table, figure: Figure | None) -> Iterator[Finding]:
    """Describe the first question. With few labels for an item, its entropy says little."""
    rows = [row for row in table.rows if row["question"] == table.rows[0]["question"]]
    people = rows[0]
    if people["series"] == PEOPLE and people["labels"] >= MANY_LABELS:
        text = f"With {people['labels']:.0f} labels for each of {counted(people['n'], 'item')}, the mean entropy of "
        text += (
            f"people’s answers to {quoted(people['question'])} was {stated(people['entropy'])} bits. At 0, all agree."
        )
        yield Finding(text, figure, people["question"])
        for row in [row for row in rows if "js_distance" in row][:MOST_DRAWN]:
            distance = f"a Jensen–Shannon distance of {stated(row['js_distance'])} from people’s"
            yield Finding(
                f"The labels of {row['series']} lay at {distance}, on a scale from 0 to 0.83.", figure, row["question"]
            )


def figure(data: Dataset, questions: list[ClosedQuestion]) -> Iterator[Figure]:
    """Draw the first question that has many labels for an item."""
    for question in [q for q in questions if q.level != "interval" and len(q.people) >= MANY_LABELS * len(q.votes) > 0][
        :1
    ]:
        series = dict(list({PEOPLE: question.votes, **question.models}.items())[: 1 + MOST_DRAWN])
        panels = {"Entropy, bits": {who: [vote.entropy for vote in votes.values()] for who, votes in series.items()}}
        away = {who: list(distances(data, question)["js_distance", who].values()) for who in series if who != PEOPLE}
        panels |= {"Distance from people (lower is better)": {PEOPLE: [], **away}} if any(away.values()) else {}
        caption = "How many items have each value. An item’s entropy is 0 where all its labels are the same."
        title = f"How spread the labels of {quoted(question.name)} are"
        yield Figure("label-distributions", title, caption, partial(_draw, panels), 2.4)


def _draw(panels: Mapping[str, Mapping[str, list[float]]], canvas: Canvas) -> None:
    for axes, (title, series) in zip(canvas.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        end = max(max(values, default=0) for values in series.values()) or 1
        colours = list(map(style.colour, range(len(series))))
        axes.hist(list(series.values()), np.linspace(0, end, BINS + 1).tolist(), color=colours, rwidth=0.9)
        axes.set(xlabel=title, ylabel="Items")
        axes.locator_params("y", integer=True, nbins=5)
        axes.yaxis.grid(True)
    if len(series) > 1:
        style.legend(canvas, [Patch(color=colour) for colour in colours], list(series))
