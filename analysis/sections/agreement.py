"""How far people agree with each other, and each model with them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from analysis.data.dataset import Dataset
from analysis.measures.clusters import clusters
from analysis.measures.judgements import ClosedQuestion, Vote, closed_questions
from analysis.sections import raters
from analysis.sections.parts import Canvas, Column, Figure, Finding, Part, Row, Section, Table, figure_in, style
from analysis.sections.parts.charts import draw_around_zero
from analysis.sections.parts.sentences import each_of, stated
from analysis.stats.agreement import cohen_kappa, observed_agreement
from analysis.stats.bootstrap import mean_interval
from analysis.stats.estimates import Estimate, NotDefined, intervals_note, is_defined
from analysis.stats.reliability import agreement_interval, alpha_interval, kappa_interval, usual_size
from studytext.wording import quoted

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
    "with the most common number, and treats ratings as unordered. Ordinal α leaves out answers that are off the scale."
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
    "agreement with a person."
)
METHODS = "Agreement between people is Krippendorff’s α (ordinal for ratings, and otherwise nominal) and Fleiss’ κ."
INTERVAL_METHODS = " For ratings on a continuous scale, it is α at the interval level alone."
WHAT_IS_RATED = {
    "ranking": " In a ranking, what is rated is each text of each item, by its rank.",
    "spans": " For spans, what is rated is each item, by its summed weights, and each word, by whether it was marked.",
    None: " For an edit, what is rated is each item, by its TER.",
}


def build(data: Dataset) -> Section | None:
    questions = [question.for_agreement() for question in closed_questions(data)]
    if not questions:
        return None
    people = [_among_people(data, question) for question in questions]
    levels = dict.fromkeys(one.level for one in data.questions.values() if one.level == "ranking" or one.works_on)
    in_parts = "".join(map(WHAT_IS_RATED.__getitem__, levels))
    note = PEOPLE_NOTE + in_parts + intervals_note(people)
    parts: list[Part] = [Table("agreement", "Agreement between people", PEOPLE_COLUMNS, people, note)]
    drawn = [row for row in people if is_defined(row["krippendorff_alpha"].value)]
    if len(drawn) > 1:
        parts.append(_figure(drawn))
    parts += raters.tables(questions) if data.has_raters else ()
    if models := [_with_people(data, q, name, own) for q in questions for name, own in q.models.items()]:
        columns = [*MODEL_COLUMNS, *[SPEARMAN] * any("spearman" in row for row in models)]
        note = MODEL_NOTE + intervals_note(models)
        parts.append(Table("model-agreement", "Agreement between models and people", columns, models, note))
    methods = METHODS + INTERVAL_METHODS * any(row["level"] == "interval" for row in drawn) + in_parts
    findings = list(_findings(drawn, models, figure_in(parts)))
    return Section("Agreement", parts, methods=methods if drawn else "", is_clustered=True, findings=findings)


def _findings(people: list[Row], models: list[Row], figure: Figure | None) -> Iterator[Finding]:
    if each := each_of({row["question"]: row["krippendorff_alpha"] for row in people}):
        yield Finding(f"People’s agreement (Krippendorff’s α, where 0 is chance and 1 is full) was {each}.", figure)
    for row in [row for row in models if "with_majority" in row and is_defined(row["with_majority"].value)][:1]:
        share = stated(row["with_majority"], "percent")
        yield Finding(
            f"The model {row['model']} gave people’s majority answer to {quoted(row['question'])} on {share} of items."
        )


def _among_people(data: Dataset, question: ClosedQuestion) -> Row:
    """Measure agreement. Alpha skips off-scale answers. Interval values seldom match, so they get only alpha."""
    is_shared, (level, rated) = question.people.duplicated("unit", keep=False), question.rated
    rows, rated = question.people[is_shared], rated[is_shared[rated.index]]
    ways = clusters(data, rows)
    own = ways if len(rated) == len(rows) else clusters(data, rated)
    alpha = alpha_interval(rated["value" if question.values else "answer"], rated["unit"], own, level)
    votes = [vote for vote in question.votes.values() if vote.n > 1]
    row = {"question": question.name, "items": len(votes), "n": len(rows), "krippendorff_alpha": alpha, "level": level}
    if question.level == "interval":
        return row
    kappa = kappa_interval(rows["answer"], rows["unit"], ways)
    observed, size = observed_agreement(vote.counts for vote in votes), usual_size(rows["unit"])
    return row | {"observed": observed, "fleiss_kappa": kappa, "kappa_items": kappa.n, "kappa_raters": size or None}


def _with_people(data: Dataset, question: ClosedQuestion, model: str, own: dict[str, Vote]) -> Row:
    shared = {item: (vote, question.votes[item]) for item, vote in own.items() if item in question.votes}
    row: Row = {"question": question.name, "model": model, "n": len(shared)}
    row |= {"spearman": _spearman(shared.values(), question.values)} if question.values else {}
    if question.level == "interval":
        return row
    labels = {item: (ours.label, theirs.label) for item, (ours, theirs) in shared.items() if theirs.label}
    rows = question.people[question.people["unit"].isin(shared)]
    same = [own[item].counts[answer] / own[item].n for item, answer in zip(rows["unit"], rows["answer"], strict=True)]
    rows, among = rows.assign(score=same), agreement_interval(rows["answer"], rows["unit"], clusters(data, rows))
    return row | {
        "with_majority": _with_majority(data, rows, {item: float(a == b) for item, (a, b) in labels.items()}),
        # A model whose own answers tie has failed to give the label, which is not the same as a missing answer.
        "cohen_kappa": cohen_kappa([a or ("tie",) for a, _ in labels.values()], [b for _, b in labels.values()]),
        "n_majority": len(labels),
        "with_person": _over_items(data, rows, "no item was answered by both"),
        "among_people": among,
        "n_among_people": among.n,
    }


def _with_majority(data: Dataset, rows: pd.DataFrame, agrees: dict[str, float]) -> Estimate:
    """Estimate agreement with the majority. Each answer adds its distance from its item's mean, so people vary."""
    rows = rows[rows["unit"].isin(agrees)]
    own = rows["score"] - rows.groupby("unit")["score"].transform("mean")
    found = _over_items(data, rows.assign(score=rows["unit"].map(agrees) + own), "no item has a majority")
    return replace(found, value=fmean(agrees.values())) if agrees else found


def _over_items(data: Dataset, rows: pd.DataFrame, if_none: str) -> Estimate:
    """The mean score, with every item counting equally."""
    if rows.empty:
        return Estimate.not_defined(if_none)
    sizes = rows["unit"].value_counts()
    mean = mean_interval(rows["score"], clusters(data, rows), scale=(0, 1), weights=1 / rows["unit"].map(sizes))
    return replace(mean, n=len(sizes))


def _spearman(pairs: Iterable[tuple[Vote, Vote]], values: dict[str, float]) -> float:
    """Correlate the mean ratings, over the items on which both gave a rating that is on the scale."""
    rated = ([[values[a] for a in vote.counts.elements() if a in values] for vote in pair] for pair in pairs)
    means = np.array([[fmean(ours), fmean(theirs)] for ours, theirs in rated if ours and theirs])
    if len(means) < 3:
        return NotDefined("a correlation needs at least three items")
    if not np.ptp(means, axis=0).all():
        return NotDefined("the model or people rate every item the same")
    return float(np.corrcoef(rankdata(means, axis=0).T)[0, 1])


def _figure(rows: list[Row]) -> Figure:
    caption = "Krippendorff’s α, with a 95% interval. 0 is chance, and 1 is full agreement."
    caption += f" The table has the questions after the first {MOST_DRAWN}." if len(rows) > MOST_DRAWN else ""
    rows = rows[:MOST_DRAWN]
    return Figure("agreement", "Agreement on each question", caption, partial(_draw, rows), 0.7 + 0.24 * len(rows))


def _draw(rows: list[Row], canvas: Canvas) -> None:
    axes, names = canvas.subplots(), [f"{style.label(row['question'], 36)} (n = {row['items']:,})" for row in rows]
    draw_around_zero(axes, [row["krippendorff_alpha"] for row in rows], names)
    axes.set(xlim=(min(-0.05, axes.get_xlim()[0]), 1.02), xlabel="Krippendorff’s α")
