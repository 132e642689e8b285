"""Rankings and best-worst choices: where each column's text comes. Named systems are on a leaderboard instead."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.traits import Question
from analysis.measures.divisions import Division, divisions
from analysis.measures.rankings import placings, scale_of
from analysis.sections.parts import RESAMPLED, Canvas, Column, Figure, Finding, N, Part, Row, Section, Table, style
from analysis.sections.parts.charts import draw_dots, name_rows
from analysis.sections.parts.sentences import among, each_of
from analysis.sections.parts.tables import by_division
from studytext.wording import quoted

MOST_DRAWN = 30
WHO = [Column("question", "Question"), Column("series", "Judge"), Column("text", "Text")]
RANKS = Table(
    "mean-ranks",
    "Mean ranks",
    [*WHO, Column("first", "Alone in first place", "count"), N, Column("mean", "Mean rank", "number")],
    [],
    "Lower is better. n counts rankings. Tied texts share the mean of their places. Intervals are 95%.",
)
BEST_WORST = Table(
    "best-worst",
    "Best-worst scores",
    [*WHO, Column("first", "Best", "count"), Column("last", "Worst", "count"), N, Column("mean", "Score", "number")],
    [],
    "A score is the share of choices in which a text was the best, less the share in which it was the worst. n counts "
    "choices. Intervals are 95%.",
)
METHODS = {
    RANKS.key: "Rankings are summarised by each text’s mean rank, where tied texts share the mean of their places.",
    BEST_WORST.key: "A best-worst score is the share of choices as the best, less the share as the worst.",
}


def build(data: Dataset) -> Section | None:
    found: dict[str, list[tuple[Question, pd.DataFrame]]] = {}
    for question in (one for one in data.questions.values() if one.level == "ranking" and not one.names_systems):
        if len(answers := data.answers_to(question.name)):
            found.setdefault((BEST_WORST if question.parts else RANKS).key, []).append((question, answers))
    made = [one for blank in (RANKS, BEST_WORST) if blank.key in found for one in _parts(data, blank, found[blank.key])]
    parts, findings = (
        [one for one in made if not isinstance(one, Finding)],
        [one for one in made if isinstance(one, Finding)],
    )
    methods = " ".join(map(METHODS.__getitem__, found))
    return Section("Rankings", parts, methods=methods, is_clustered=True, findings=findings) if parts else None


def _parts(data: Dataset, blank: Table, asked: list[tuple[Question, pd.DataFrame]]) -> Iterator[Part | Finding]:
    overall = []
    for question, answers in asked:
        sign = -1 if question.parts else 1
        rows = _rows(data, question, answers, Division())
        overall += (rows := sorted(rows, key=lambda row: (data.series.index(row["series"]), sign * row["mean"].value)))
        yield (figure := _figure(blank, question, rows))
        who = rows[0]["series"]
        if each := each_of({row["text"]: row["mean"] for row in rows if row["series"] == who}):
            measure = "best–worst score" if question.parts else "mean rank (lower is better)"
            yield Finding(f"In {quoted(question.name)}{among(who)}, the {measure} was {each}.", figure, question.name)
    yield Table(blank.key, blank.title, [*blank.columns, RESAMPLED], overall, blank.note, len(overall) > 20)
    divided = ((by, _rows(data, question, rows, by)) for question, rows in asked for by in divisions(data, rows))
    yield from by_division(data, blank, divided)


def _rows(data: Dataset, question: Question, answers: pd.DataFrame, by: Division) -> list[Row]:
    placed = placings(question, answers)
    placed = placed.assign(first=placed["rank"] == 1, last=placed["score"] == -1)
    return [
        row | {"question": question.name, "text": text}
        for text in question.compares
        for row in by.results(data, placed[placed["text"] == text], ["first", "last"], scale_of(question, placed))
    ]


def _figure(blank: Table, question: Question, rows: list[Row]) -> Figure:
    measure = blank.columns[-1].label
    caption = f"{quoted(question.label)} {measure} of each text, with a 95% interval. The best is at the top."
    caption += f" The table has the rows after the first {MOST_DRAWN}." if len(rows) > MOST_DRAWN else ""
    draw = partial(_draw, question, rows := rows[:MOST_DRAWN], measure)
    title = f"{blank.title} in {quoted(question.name)}"
    return Figure(f"{blank.key}-{question.name}", title, caption, draw, 0.8 + 0.27 * len(rows))


def _draw(question: Question, rows: list[Row], measure: str, canvas: Canvas) -> None:
    axes, (low, high) = canvas.subplots(), (-1, 1) if question.parts else (1, len(question.compares))
    naming = ["text", *["series"] * (len({row["series"] for row in rows}) > 1)]
    draw_dots(axes, [row["mean"] for row in rows])
    name_rows(axes, [" · ".join(style.label(row[key], 24) for key in naming) for row in rows])
    axes.set(
        xlim=(low - 0.1, high + 0.1),
        xticks=range(int(low), int(high) + 1),
        xlabel=measure + style.better(not question.parts),
    )
    axes.xaxis.grid(True)
