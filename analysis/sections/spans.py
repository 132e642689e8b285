"""Marked spans: their summed weights, and how often each kind of mark was made."""

from collections.abc import Iterator

import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.factors import natural
from analysis.data.traits import Question
from analysis.measures.divisions import Division, divisions
from analysis.measures.marks import marks_in
from analysis.sections import ratings
from analysis.sections.parts import RESAMPLED, Column, Finding, N, Part, Row, Section, Table, Text, figure_in
from analysis.sections.parts.sentences import among, stated
from analysis.sections.parts.tables import by_division
from analysis.stats.estimates import is_defined
from analysis.stats.intervals import AMOUNT
from studytext.wording import quoted

MOST_INTERVALS = 200  # In one question's table of marks by a column.
MARKS = Table(
    "marks",
    "Marks of each kind",
    [
        *(Column("question", "Question"), Column("series", "Who"), Column("kind", "Kind")),
        *(Column("marks", "Marks", "count"), N, Column("mean", "For each text", "number")),
    ],
    [],
    "n counts answers, with those that marked nothing. A mark counts under its option and under its category. "
    "Intervals are 95%.",
)
ANY, OMISSIONS = "(any mark)", "(something missing)"
METHODS = "A text’s score for spans is the sum of its marks’ weights, and 0 if nothing was marked."


def build(data: Dataset) -> Section | None:
    spans = (question for question in data.questions.values() if question.level == "spans")
    asked = [(question, rows) for question in spans if len(rows := data.answers_to(question.name))]
    if not asked:
        return None
    parts: list[Part] = [Text(f"{METHODS} Where the marks are errors, a lower score is better.")]
    findings: list[Finding] = []
    for question, rows in asked:
        rated, own = ratings.results_of(data, question, rows, "spans", f"Summed weights of {quoted(question.name)}")
        parts += own
        findings += ratings.findings(rated, own, "mean of the summed weights", figure_in(own))
    counts = [(question, rows, _counts(question, rows)) for question, rows in asked]
    overall = [row for counted in counts for row in _rows(data, *counted, Division())]
    parts.append(Table(MARKS.key, MARKS.title, [*MARKS.columns, RESAMPLED], overall, MARKS.note, len(overall) > 20))
    divided = ((by, list(_rows(data, *counted, by))) for counted in counts for by in divisions(data, counted[1]))
    for row in (row for row in overall[:1] if is_defined(row["mean"].value)):
        where = f"In {quoted(row['question'])}{among(row['series'])}"
        findings.append(Finding(f"{where}, a text got {stated(row['mean'])} marks on average."))
    parts += by_division(data, MARKS, divided)
    return Section("Marked spans", parts, methods=METHODS, is_clustered=True, findings=findings)


def _counts(question: Question, answers: pd.DataFrame) -> dict[str, pd.Series]:
    """For each kind of mark, how many each answer has."""
    marks = marks_in(answers)
    labels = natural({*question.labels, *marks["option"], *marks["category"]} - {""}, question.labels)
    kinds = {ANY: marks["option"] != ""} | {
        one: (marks["option"] == one) | (marks["category"] == one) for one in labels
    }
    kinds |= {OMISSIONS: marks["missing"]} if marks["missing"].any() else {}
    return {kind: found.groupby(level=0).sum().reindex(answers.index, fill_value=0) for kind, found in kinds.items()}


def _rows(
    data: Dataset, question: Question, answers: pd.DataFrame, counts: dict[str, pd.Series], by: Division
) -> Iterator[Row]:
    for kind, marks in counts.items():
        scored = answers.assign(marks=marks, score=marks.astype(float))
        for row in by.results(data, scored, ["marks"], AMOUNT, most=MOST_INTERVALS // len(counts)):
            yield row | {"question": question.name, "kind": kind}
