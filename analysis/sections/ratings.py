"""Likert questions: how the ratings are spread over the scale, and their means."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.factors import factor, natural
from analysis.data.scales import scale_of
from analysis.measures.divisions import Division, divisions
from analysis.sections.differences import between_levels
from analysis.sections.parts import RESAMPLED, Column, Figure, Part, Section, Table, style
from analysis.sections.parts.dots import draw_dots, name_rows
from analysis.sections.rationales.records import formats_in
from studytext.wording import listed, quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

Row = dict[str, Any]
MOST_DRAWN = 30
ALL = "All"
NOTE = "n counts ratings, and each point of the scale has its count. Means have 95% intervals, and code the points as "
OFF_SCALE = " {} is off the scale, and is in neither n nor a mean."
CAPTION = "Percentages at each point, centred on the middle of the scale, and means with 95% intervals."


@dataclass(frozen=True)
class Rated:
    name: str
    wording: str
    scale: dict[str, float]  # Each point's label and number, the lowest first.
    off_scale: list[str]
    by: Division
    rows: list[Row]

    @property
    def naming(self) -> list[Column]:
        """The columns that tell the rows apart."""
        columns = [
            Column("rated", "Rated"),
            *(Column(key, name[:1].upper() + name[1:]) for key, name in self.by.headings.items()),
            Column("series", "Rater"),
        ]
        usual = {"rated": {""}, "series": {"People"}}
        return [column for column in columns if {row[column.key] for row in self.rows} != usual.get(column.key)]


def build(data: Dataset) -> Section | None:
    given, parts = _ratings(data), list[Part]()
    names = given["question"].map({stored: data.question(stored).get("name") for stored in data.question_names})
    for name, question in data.questions.items():
        if question.get("kind") == "likert" and len(rows := given[names == name]):
            parts += _parts(data, name, rows)
    return Section("ratings", "Ratings", parts) if parts else None


def _parts(data: Dataset, name: str, rows: pd.DataFrame) -> Iterator[Part]:
    """A figure, a table and differences for the first column that divides the ratings, and a table for each other."""
    question, key, title = data.questions[name], f"ratings-{name}", f"Ratings of {quoted(name)}"
    scale, things = _scale(question), _things_rated(name, question, rows)
    unvalued = natural(rows["answer"][rows["value"].isna()].unique())
    off_scale = [option for option in dict.fromkeys([*question.get("options", []), *unvalued]) if option not in scale]
    ends = min(scale.values()), max(scale.values())

    def rated(by: Division, *more: Division) -> Rated:
        found = [row for thing in things for one in (by, *more) for row in _rows(data, *thing, one, scale, off_scale)]
        return Rated(name, _wording(question), scale, off_scale, by, found)

    first, others = _breakdowns(data, rows)
    main = rated(first, Division()) if first.names else rated(first)
    yield from (_figure(main), _table(main, key, title))
    yield from between_levels(data, name, things, first, ends)
    for by in others:
        yield _table(rated(by), f"{key}-by-{by.name}", f"{title} by {by.name}")


def _ratings(data: Dataset) -> pd.DataFrame:
    """Those in the analysed blocks, and in surveys."""
    rows = data.kept("responses")
    rows = rows[rows["outcome"] == "answered"]
    checks = [name for name, block in data.blocks.items() if block.get("check")]
    return rows[rows.index.isin(data.in_blocks(rows).index) | ((rows["item"] == "") & ~rows["block"].isin(checks))]


def _wording(question: Row) -> str:
    grid = listed(map(quoted, question.get("rows", {}).values()))
    return quoted(question.get("label") or question["name"]) + (f" The rows were {grid}." if grid else "")


def _scale(question: Row) -> dict[str, float]:
    return dict(sorted(scale_of(question).items(), key=lambda point: point[1]))


def _breakdowns(data: Dataset, rows: pd.DataFrame) -> tuple[Division, list[Division]]:
    """The first column that divides these ratings into few enough groups to draw, and the plan's other columns."""
    planned = list(map(_in_order, divisions(data, rows, ["format"] * bool(data.design.get("rationales")))))
    arms = [Division(("arm",), (factor(data, rows, "arm"),))] if len(data.design.get("arm", [])) > 1 else []
    first = next((by for by in [*planned, *arms] if len(by.names) == 1 and 1 < by.size <= MOST_DRAWN), Division())
    return first, [by for by in planned if by is not first]


def _in_order(by: Division) -> Division:
    """Rationale formats take the order that they have in the other sections."""
    if by.names != ("format",):
        return by
    order = formats_in(pd.DataFrame({"format": by.values[0].cat.categories}))
    return Division(by.names, (by.values[0].cat.reorder_categories(order),))


def _rows(
    data: Dataset, rated: str, given: pd.DataFrame, by: Division, scale: dict[str, float], off_scale: list[str]
) -> Iterator[Row]:
    counts = {f"n_{option}": given["answer"] == option for option in [*scale, *off_scale]}
    rows, ends = given.assign(score=given["value"], **counts), (min(scale.values()), max(scale.values()))
    for row in by.results(data, rows, list(counts), ends):
        yield {"rated": rated, "level": ALL, "whole": not by.names} | row


def _things_rated(name: str, question: Row, given: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """A grid's rows in their order, and each side of a pick."""
    grid = list(question.get("rows", {}))
    things = [(str(stored)[len(name) + 1 :], rows) for stored, rows in given.groupby("question")]
    return sorted(things, key=lambda thing: [*grid, row := thing[0].partition(".")[0]].index(row))


def _table(rated: Rated, key: str, title: str) -> Table:
    counts = [Column(f"n_{option}", option, "count") for option in [*rated.scale, *rated.off_scale]]
    columns = [*rated.naming, Column("n", "n", "count"), *counts, Column("mean", "Mean", "number")]
    note = f"{NOTE}{listed(f'{value:g}' for value in rated.scale.values())}, from left to right."
    note += "".join(OFF_SCALE.format(quoted(option)) for option in rated.off_scale)
    columns.append(RESAMPLED)
    return Table(key, title, columns, rated.rows, note, folded=len(rated.rows) > 20)


def _figure(rated: Rated) -> Figure:
    rows = [row for row in rated.rows if not row["whole"]]
    if not 0 < len(rows) <= MOST_DRAWN:
        rows = [row for row in rated.rows if row["whole"]]
    caption = f"{rated.wording} {CAPTION}"
    caption += f" The table has the rows after the first {MOST_DRAWN}." if len(rows) > MOST_DRAWN else ""
    rows, title = rows[:MOST_DRAWN], f"Ratings of {quoted(rated.name)}"
    height = 0.95 + 0.27 * len(rows) + 0.03 * min(len(rated.scale), 12)
    return Figure(f"ratings-{rated.name}", title, caption, partial(_draw, rated, rows), height)


def _draw(rated: Rated, rows: list[Row], canvas: "Canvas") -> None:
    bars, means = canvas.subplots(1, 2, sharey=True, width_ratios=[4, 1])
    handles = _draw_bars(
        bars, np.array([[row[f"n_{point}"] / (row["n"] or 1) for point in rated.scale] for row in rows])
    )
    draw_dots(means, [row["mean"] for row in rows])
    low, high = min(rated.scale.values()), max(rated.scale.values())
    margin = (high - low) * 0.05 or 1
    means.set(xlim=(low - margin, high + margin), xlabel="Mean")
    means.set_xticks(list(rated.scale.values()) if len(rated.scale) <= 7 else [low, (low + high) / 2, high])
    means.xaxis.grid(True)
    name_rows(bars, [_tick(rated, row) for row in rows])
    step = 1 if len(handles) <= 12 else len(handles) - 1  # Of a long scale, only the ends.
    style.legend(canvas, handles[::step], list(rated.scale)[::step], columns=12)


def _tick(rated: Rated, row: Row) -> str:
    names = {column.key: style.label(row[column.key], 24) for column in rated.naming}
    if row["whole"]:
        names.pop("level", None)
    elif "rated" in names:
        names["level"] = f"{style.label(rated.by.name, 14)}: {names['level']}"
    return " · ".join(names.values()) or ALL


def _draw_bars(axes: "Axes", shares: Any) -> list[Any]:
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
