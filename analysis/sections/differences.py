"""The differences between the mean ratings of a breakdown's values, such as systems. No plan declares these."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.plan import Comparison
from analysis.measures.comparisons import compare
from analysis.measures.divisions import Division
from analysis.measures.means import Measure
from analysis.sections.parts import RESAMPLED, Column, Part, Table, Text
from analysis.sections.parts.cells import interval, number
from analysis.stats.estimates import ALPHA, Estimate, holm, is_defined
from studytext.wording import counted, quoted

Row = dict[str, Any]
Rated = tuple[str, pd.DataFrame]  # A grid's row or a pick's text, or blank, and its ratings.
MOST_TESTS = 500  # For one question.
COLUMNS = [
    *(Column("first", "Higher"), Column("second", "Lower"), Column("difference", "Difference", "number")),
    *(Column("n", "n", "count"), Column("p", "p", "p"), Column("p_holm", "Holm p", "p")),
    *(Column("conclusion", "At the 5% level"), RESAMPLED),
]
OVERLAP = (
    "Two means can differ although their intervals overlap. Each interval includes how strict the raters are and how "
    "good the items are, and those cancel in a difference where both means share them. So go by the differences."
)
NOTE = (
    "These tests were not planned. People only, and n counts ratings. Intervals are 95%, and are not corrected for "
    "the number of tests. Holm’s correction is over these rows."
)


def between_levels(
    data: Dataset, question: str, things: Sequence[Rated], by: Division, scale: tuple[float, float]
) -> Iterator[Part]:
    """A table with a test for each pair of values of one column, the largest difference first."""
    levels = {rated: _ranked(rows, by) for rated, rows in things} if by.names else {}
    pairs = [(rated, *pair) for rated, parts in levels.items() for pair in combinations(parts, 2)]
    if len(pairs) > MOST_TESTS:
        many = f"{quoted(question)} has {len(pairs):,} pairs of means by {by.name}, too many to test them all."
        yield Text(f"{OVERLAP} {many} Declare those that matter under compare.")
    elif pairs:
        rows: list[Row] = [
            {"rated": rated} | _row(data, pd.concat([levels[rated][a], levels[rated][b]]), by.name, (a, b), scale)
            for rated, a, b in pairs
        ]
        rows = [row | _verdict(row, p) for row, p in zip(rows, holm(row["p"] for row in rows), strict=True)]
        rows.sort(key=lambda row: (list(levels).index(row["rated"]), -round(row["difference"].value, 9)))
        columns = [*[Column("rated", "Rated")] * any(levels), *COLUMNS]
        title = f"Differences in {quoted(question)} by {by.name} (not planned)"
        yield Text(f"{_in_brief(question, rows)} {OVERLAP}")
        yield Table(f"differences-{question}", title, columns, rows, NOTE, folded=len(rows) > 12)


def _in_brief(question: str, rows: list[Row]) -> str:
    shown = [row for row in rows if row["p_holm"] < ALPHA]
    text = f"Unplanned tests show {len(shown):,} of {counted(len(rows), 'difference')} in {quoted(question)}"
    if not shown:
        return f"{text}."
    row = max(shown, key=lambda row: row["difference"].value)
    size, where = f"{number(row['difference'].value)} {interval(row['difference'])}", f" ({row['rated']})"
    return f"{text}. In the largest{where * bool(row['rated'])}, {row['first']} is {size} above {row['second']}."


def _ranked(rows: pd.DataFrame, by: Division) -> dict[str, pd.DataFrame]:
    """People's ratings for each value, the highest mean first."""
    rows = rows[rows["person"] & rows["value"].notna()]
    parts = rows.assign(score=rows["value"]).groupby(by.values[0][rows.index], observed=True)
    return {str(level): part for level, part in sorted(parts, key=lambda pair: -round(pair[1]["score"].mean(), 9))}


def _row(data: Dataset, rows: pd.DataFrame, column: str, between: tuple[str, str], scale: tuple[float, float]) -> Row:
    comparison = Comparison.model_construct(column=column, between=between)  # The values are data, and not settings.
    result = compare(data, Measure("mean rating", rows, scale, is_share=False), comparison)
    difference = Estimate(result.difference, result.low, result.high, result.n, result.clusters)
    found = {"difference": difference, "n": result.n, "p": result.p, "resampled": result.resampled}
    return {"first": between[0], "second": between[1]} | found


def _verdict(row: Row, p_holm: float) -> Row:
    shown = f"{row['first']} is higher" if p_holm < ALPHA else "no difference shown"
    return {"p_holm": p_holm, "conclusion": shown if is_defined(p_holm) else "no test is possible"}
