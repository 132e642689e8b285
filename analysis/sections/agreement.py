"""How far people agree with each other, and each model with them."""

from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import rankdata

from analysis.agreement import ONE_RATER, cohen_kappa
from analysis.bootstrap import mean_interval
from analysis.dataset import Dataset
from analysis.estimates import Estimate, NotDefined, is_defined
from analysis.judgements import Judged, Vote, judged_questions
from analysis.reliability import alpha_interval, kappa_interval, usual_size
from analysis.report import style
from analysis.report.parts import Column, Figure, Part, Section, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

Row = dict[str, Any]
MOST_DRAWN = 24
PEOPLE_COLUMNS = [
    Column("question", "Question"),
    Column("items", "Items", "count"),
    Column("n", "Answers", "count"),
    Column("observed", "Pairs who agree", "percent"),
    Column("krippendorff_alpha", "Krippendorff’s α", "number", 3),
    Column("level", "Level of α"),
    Column("fleiss_kappa", "Fleiss’ κ", "number", 3),
    Column("kappa_items", "Items for κ", "count"),
    Column("kappa_raters", "Raters for κ", "count"),
]
PEOPLE_NOTE = (
    "Over the items that two people or more answered. Fleiss’ κ needs equal numbers of raters, so it uses the items "
    "with the most common number, and treats ratings as unordered. Intervals are 95%, and resample items."
)
MODEL_COLUMNS = [
    Column("question", "Question"),
    Column("model", "Model"),
    Column("with_majority", "Agrees with the majority", "percent"),
    Column("cohen_kappa", "Cohen’s κ", "number", 3),
    Column("n_majority", "Items with a majority", "count"),
    Column("with_person", "Agrees with a person", "percent"),
    Column("n", "Items", "count"),
    Column("among_people", "People with each other", "percent"),
    Column("n_among_people", "Items with two people", "count"),
]
SPEARMAN = Column("spearman", "Spearman’s ρ with the mean rating", "number", 3)
MODEL_NOTE = (
    "Over the items that both the model and people answered. The majority and κ leave out items on which people tied. "
    "A majority is steadier than one person, so the fair match for people’s agreement with each other is the model’s "
    "agreement with a person. Intervals are 95%, and resample items."
)
METHODS = (
    "Agreement between people is Krippendorff’s α (ordinal for ratings, and otherwise nominal) and Fleiss’ κ, "
    "with intervals that resample items."
)


def build(data: Dataset) -> Section | None:
    questions = list(judged_questions(data))
    if not questions:
        return None
    people = [_among_people(question) for question in questions]
    parts: list[Part] = [Table("agreement", "Agreement between people", PEOPLE_COLUMNS, people, PEOPLE_NOTE)]
    drawn = [row for row in people if is_defined(row["krippendorff_alpha"].value)]
    if len(drawn) > 1:
        parts.append(_figure(drawn))
    if models := [_with_people(q, name, own) for q in questions for name, own in q.models.items()]:
        columns = [*MODEL_COLUMNS, *[SPEARMAN] * any("spearman" in row for row in models)]
        parts.append(Table("model-agreement", "Agreement between models and people", columns, models, MODEL_NOTE))
    return Section("agreement", "Agreement", parts, methods=METHODS if drawn else "")


def _among_people(question: Judged) -> Row:
    votes = {item: vote for item, vote in question.votes.items() if vote.n > 1}
    units = [list(vote.counts.elements()) for vote in votes.values()]
    level = "ordinal" if question.values else "nominal"
    rated = [[question.values.get(answer) for answer in unit] for unit in units] if question.values else units
    kappa = kappa_interval(units)
    return {
        "question": question.name,
        "items": len(units),
        "n": sum(map(len, units)),
        "observed": fmean(vote.agreement for vote in votes.values()) if votes else ONE_RATER,
        "krippendorff_alpha": alpha_interval(rated, level),
        "level": level,
        "fleiss_kappa": kappa,
        "kappa_items": kappa.n,
        "kappa_raters": usual_size(units) or None,
    }


def _with_people(question: Judged, model: str, own: dict[str, Vote]) -> Row:
    shared = {item: (vote, question.votes[item]) for item, vote in own.items() if item in question.votes}
    labels = {item: (ours.label, theirs.label) for item, (ours, theirs) in shared.items() if theirs.label}
    several = {item: theirs.agreement for item, (_, theirs) in shared.items() if theirs.n > 1}
    none = "no item was answered by both"
    row = {
        "question": question.name,
        "model": model,
        "with_majority": _over_items({i: a == b for i, (a, b) in labels.items()}, "no item has a majority"),
        # A model whose own answers tie has failed to give the label, which is not the same as a missing answer.
        "cohen_kappa": cohen_kappa([a or ("tie",) for a, _ in labels.values()], [b for _, b in labels.values()]),
        "n_majority": len(labels),
        "with_person": _over_items({item: _same_answer(*pair) for item, pair in shared.items()}, none),
        "n": len(shared),
        "among_people": _over_items(several, ONE_RATER.reason),
        "n_among_people": len(several),
    }
    return row | ({"spearman": _spearman(list(shared.values()), question.values)} if question.values else {})


def _same_answer(ours: Vote, theirs: Vote) -> float:
    """The chance that one of the model's answers and one person's are the same."""
    return sum(count * theirs.counts[answer] for answer, count in ours.counts.items()) / (ours.n * theirs.n)


def _spearman(pairs: list[tuple[Vote, Vote]], values: dict[str, float]) -> float:
    if len(pairs) < 3:
        return NotDefined("a correlation needs at least three items")
    means = np.array([[np.mean([values[a] for a in sorted(v.counts.elements())]) for v in pair] for pair in pairs])
    if not np.ptp(means, axis=0).all():
        return NotDefined("the model or people rate every item the same")
    return float(np.corrcoef(rankdata(means, axis=0).T)[0, 1])


def _over_items(shares: dict[str, Any], if_none: str) -> Estimate:
    if not shares:
        return Estimate.not_defined(if_none)
    return mean_interval(list(shares.values()), {"items": list(shares)}, scale=(0, 1))


def _figure(rows: list[Row]) -> Figure:
    caption = "Krippendorff’s α, with a 95% interval that resamples items. 0 is chance, and 1 is full agreement."
    caption += f" The table has the questions after the first {MOST_DRAWN}." if len(rows) > MOST_DRAWN else ""
    rows = rows[:MOST_DRAWN]
    return Figure("agreement", "Agreement on each question", caption, partial(_draw, rows), 0.7 + 0.24 * len(rows))


def _draw(rows: list[Row], canvas: "Canvas") -> None:
    axes: Axes = canvas.subplots()
    for place, row in enumerate(rows):
        alpha = row["krippendorff_alpha"]
        axes.plot([alpha.low, alpha.high], [place, place], color=style.colour(0))
        axes.plot(alpha.value, place, style.marker(0), color=style.colour(0))
    axes.axvline(0, color=style.MUTED, linewidth=0.6)
    axes.set_yticks(range(len(rows)), [f"{style.label(row['question'], 36)} ({row['items']:,} items)" for row in rows])
    axes.set(xlim=(min(-0.05, axes.get_xlim()[0]), 1.02), ylim=(len(rows) - 0.5, -0.5), xlabel="Krippendorff’s α")
    axes.xaxis.grid(True)
