"""Ratings: how they are spread over the scale, their means, and the unplanned differences between those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.data.dataset import Dataset
from analysis.data.factors import factor, natural
from analysis.data.plan import Comparison
from analysis.data.traits import Question
from analysis.measures.comparisons import compare, conclusion
from analysis.measures.divisions import KEYS, Division, divisions
from analysis.measures.means import Measure, scale_of_values
from analysis.sections.parts import RESAMPLED, Canvas, Column, Figure, N, Part, Row, Section, Table, Text, style
from analysis.sections.parts.cells import interval, number
from analysis.sections.parts.charts import draw_dots, name_rows
from analysis.sections.parts.tables import VERDICT
from analysis.stats.estimates import ALPHA, holm
from studytext.wording import counted, listed, quoted

MOST_DRAWN = 30
ALL = "All"
NOTE = "n counts ratings, and each point of the scale has its count. Means have 95% intervals, and code the points as "
NOTE_WITHOUT_POINTS = "n counts ratings, and means have 95% intervals."
OFF_SCALE = " {} is off the scale, and is in neither n nor a mean."
CAPTION = "Percentages at each point, centred on the middle of the scale, and means with 95% intervals."
MOST_TESTS = 500  # For one question.
DIFFERENCES = [Column("first", "Higher"), Column("second", "Lower"), Column("difference", "Difference", "number")]
OVERLAP = (
    "Two means can differ although their intervals overlap. Each interval includes how strict the raters are and how "
    "good the items are, and those cancel in a difference where both means share them. So go by the differences."
)
DIFFERENCES_NOTE = (
    "These tests were not planned. People only, and n counts ratings. Intervals are 95%, and are not corrected for "
    "the number of tests. Holm’s correction is over these rows."
)


@dataclass(frozen=True)
class Rated:
    question: Question
    scale: dict[str, float]  # Each point's label and number, the lowest first. A continuous scale has none.
    off_scale: list[str]
    by: Division
    rows: list[Row]

    @property
    def naming(self) -> list[Column]:
        """The columns that tell the rows apart."""
        columns = [
            Column("rated", "Rated"),
            *(Column(key, name[:1].upper() + name[1:]) for key, name in zip(KEYS, self.by.names, strict=False)),
            Column("series", "Rater"),
        ]
        usual = {"rated": {""}, "series": {"People"}}
        return [column for column in columns if {row[column.key] for row in self.rows} != usual.get(column.key)]


def build(data: Dataset) -> Section | None:
    rows, surveyed = data.responses, data.surveyed[~data.surveyed["block"].isin(data.checks)]
    given, parts = rows[rows.index.isin(data.answers.index) | rows.index.isin(surveyed.index)], list[Part]()
    names = given["question"].map({stored: data.question(stored).name for stored in data.question_names})
    for name, question in data.questions.items():
        if question.is_rating and len(rows := given[names == name]):
            parts += parts_of(data, question, rows, "ratings", f"Ratings of {quoted(name)}")
    return Section("Ratings", parts, is_clustered=True) if parts else None


def parts_of(data: Dataset, question: Question, rows: pd.DataFrame, kind: str, title: str) -> Iterator[Part]:
    """A figure, a table and differences for the first column that divides the ratings, and a table for each other."""
    key, things = f"{kind}-{question.name}", _things_rated(question, rows)
    scale = dict(sorted(question.option_values.items(), key=lambda point: point[1]))
    unvalued = natural(rows["answer"][rows["value"].isna()].unique())
    off_scale = [option for option in dict.fromkeys([*question.options, *unvalued]) if option not in scale]

    def rated(by: Division, *more: Division) -> Rated:
        counted = [*scale, *off_scale]
        found = [row for thing in things for one in (by, *more) for row in _rows(data, question, *thing, one, counted)]
        return Rated(question, scale, off_scale, by, found)

    first, others = _breakdowns(data, rows)
    main = rated(first, Division()) if first.names else rated(first)
    yield from (_figure(main, key, title), _table(main, key, title), *_differences(data, question, things, first))
    for by in others:
        yield _table(rated(by), f"{key}-by-{by.name}", f"{title} by {by.name}")


def _breakdowns(data: Dataset, rows: pd.DataFrame) -> tuple[Division, list[Division]]:
    """The first column that divides these ratings into few enough groups to draw, and the plan's other columns."""
    orders = data.item_source.by if data.item_source else {}
    planned = [_in_order(by, orders[by.name]) if by.name in orders else by for by in divisions(data, rows, [*orders])]
    arms = [Division(("arm",), (factor(data, rows, "arm"),))] if len(data.arms) > 1 else []
    first = next((by for by in [*planned, *arms] if len(by.names) == 1 and 1 < by.size <= MOST_DRAWN), Division())
    return first, [by for by in planned if by is not first]


def _in_order(by: Division, order: Sequence[str]) -> Division:
    values = by.values[0].cat
    return Division(by.names, (values.reorder_categories(natural(values.categories, order)),))


def _rows(
    data: Dataset, question: Question, rated: str, given: pd.DataFrame, by: Division, options: list[str]
) -> Iterator[Row]:
    counts = {f"n_{option}": given["answer"] == option for option in options}
    scale = scale_of_values(question, given)
    for row in by.results(data, given.assign(score=given["value"], **counts), list(counts), scale):
        yield {"rated": rated, "level": ALL, "whole": not by.names} | row


def _things_rated(question: Question, given: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """Split the ratings by a grid's row, in the grid's order, and by compared text. With neither, the name is blank."""
    things = [(str(stored)[len(question.name) + 1 :], rows) for stored, rows in given.groupby("question")]
    return sorted(things, key=lambda thing: [*question.grid, row := thing[0].partition(".")[0]].index(row))


def _table(rated: Rated, key: str, title: str) -> Table:
    counts = [Column(f"n_{option}", option, "count") for option in [*rated.scale, *rated.off_scale]]
    columns = [*rated.naming, N, *counts, Column("mean", "Mean", "number"), RESAMPLED]
    points = listed(f"{value:g}" for value in rated.scale.values())
    note = f"{NOTE}{points}, from left to right." if points else NOTE_WITHOUT_POINTS
    note += "".join(OFF_SCALE.format(quoted(option)) for option in rated.off_scale)
    return Table(key, title, columns, rated.rows, note, folded=len(rated.rows) > 20)


def _figure(rated: Rated, key: str, title: str) -> Figure:
    rows = [row for row in rated.rows if not row["whole"]]
    if not 0 < len(rows) <= MOST_DRAWN:
        rows = [row for row in rated.rows if row["whole"]]
    grid = listed(map(quoted, rated.question.grid.values()))
    caption = quoted(rated.question.label) + f" The rows were {grid}." * bool(grid)
    caption += f" {CAPTION}" if rated.scale else " Means, with 95% intervals."
    caption += f" The table has the rows after the first {MOST_DRAWN}." if len(rows) > MOST_DRAWN else ""
    rows = rows[:MOST_DRAWN]
    height = 0.95 + 0.27 * len(rows) + 0.03 * min(len(rated.scale), 12)
    return Figure(key, title, caption, partial(_draw, rated, rows), height)


def _draw(rated: Rated, rows: list[Row], canvas: Canvas) -> None:
    panels = canvas.subplots(1, 2, sharey=True, width_ratios=[4, 1]) if rated.scale else [canvas.subplots()]
    if rated.scale:
        shares = np.array([[row[f"n_{point}"] / (row["n"] or 1) for point in rated.scale] for row in rows])
        handles = _draw_bars(panels[0], shares)
        step = 1 if len(handles) <= 12 else len(handles) - 1  # Of a long scale, only the ends.
        style.legend(canvas, handles[::step], list(rated.scale)[::step], columns=12)
    means = panels[-1]
    draw_dots(means, [row["mean"] for row in rows])
    if rated.question.bounds:
        low, high = rated.question.bounds
        margin = (high - low) * 0.05 or 1
        means.set_xlim(low - margin, high + margin)
        means.set_xticks(list(rated.scale.values()) if 0 < len(rated.scale) <= 7 else [low, (low + high) / 2, high])
    means.set_xlabel("Mean")
    means.xaxis.grid(True)
    name_rows(panels[0], [_tick(rated, row) for row in rows])


def _tick(rated: Rated, row: Row) -> str:
    names = {column.key: style.label(row[column.key], 24) for column in rated.naming}
    if row["whole"]:
        names.pop("level", None)
    elif "rated" in names:
        names["level"] = f"{style.label(rated.by.name, 14)}: {names['level']}"
    return " · ".join(names.values()) or ALL


def _draw_bars(axes: Axes, shares: Any) -> list[Any]:
    """`shares` has a row for each bar. A middle point lies half on each side of zero."""
    points = shares.shape[1]
    below = shares[:, : points // 2].sum(axis=1) + shares[:, points // 2] * (points % 2) / 2
    starts = shares.cumsum(axis=1) - shares - below[:, None]
    handles = []
    for shade, widths, lefts in zip(style.diverging(points), shares.T, starts.T, strict=True):
        handles.append(axes.barh(range(len(shares)), widths, 0.7, lefts, color=shade, edgecolor="white", linewidth=0.5))
        texts = [f"{share * 100:.0f}" if share >= 0.06 else "" for share in widths]
        axes.bar_label(handles[-1], texts, label_type="center", size=6, color=style.ink_on(shade))
    axes.axvline(0, color=style.MUTED, linewidth=0.6, zorder=0)
    axes.set(xlim=(-max(below.max(), 0.25) - 0.03, max(1 - below.min(), 0.25) + 0.03), xlabel="Share of ratings")
    axes.set_xticks([tick for tick in np.arange(-1, 1.1, 0.25) if axes.get_xlim()[0] < tick < axes.get_xlim()[1]])
    axes.xaxis.set_major_formatter(lambda share, _: f"{abs(share):.0%}")
    return handles


def _differences(
    data: Dataset, question: Question, things: list[tuple[str, pd.DataFrame]], by: Division
) -> Iterator[Part]:
    """A table with a test for each pair of values of one column, the largest difference first."""
    levels = {rated: _ranked(rows, by) for rated, rows in things} if by.names else {}
    pairs = [(rated, *pair) for rated, parts in levels.items() for pair in combinations(parts, 2)]
    if len(pairs) > MOST_TESTS:
        many = f"{quoted(question.name)} has {len(pairs):,} pairs of means by {by.name}, too many to test them all."
        yield Text(f"{OVERLAP} {many} Declare those that matter under compare.")
    elif pairs:
        rows = [{**_difference(data, question, levels[rated], by.name, a, b), "rated": rated} for rated, a, b in pairs]
        for row, p in zip(rows, holm([row["p"] for row in rows]), strict=True):
            row |= {"p_holm": p, "conclusion": conclusion(p, row["first"])}
        rows.sort(key=lambda row: (list(levels).index(row["rated"]), -round(row["difference"].value, 9)))
        columns = [*[Column("rated", "Rated")] * any(levels), *DIFFERENCES, *VERDICT]
        title = f"Differences in {quoted(question.name)} by {by.name} (not planned)"
        yield Text(f"{_in_brief(question.name, rows)} {OVERLAP}")
        yield Table(f"differences-{question.name}", title, columns, rows, DIFFERENCES_NOTE, folded=len(rows) > 12)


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


def _difference(data: Dataset, question: Question, levels: dict[str, pd.DataFrame], column: str, a: str, b: str) -> Row:
    rows = pd.concat([levels[a], levels[b]])
    measured = Measure("mean rating", rows, scale_of_values(question, rows), is_share=False)
    gap = compare(data, measured, Comparison.model_construct(column=column, between=(a, b)))  # Data is not validated.
    return {"first": a, "second": b, "difference": gap.estimate, "n": gap.n, "p": gap.p, "resampled": gap.resampled}
