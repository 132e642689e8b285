"""Likert questions: how the ratings are spread over the scale, and their means."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis.dataset import Dataset
from analysis.factors import factor, is_known
from analysis.measures import mean_of
from analysis.repairs import formats_in
from analysis.report import style
from analysis.report.dots import draw_dots, name_rows
from analysis.report.parts import Column, Figure, Part, Section, Table
from analysis.scales import scale_of
from analysis.wording import listed, quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

Row = dict[str, Any]
MOST_DRAWN = MOST_LEVELS = 30
ALL = "All"
NOTE = "n counts ratings, and each point of the scale has its count. Means have 95% intervals, and code the points as "
CAPTION = "Percentages at each point, centred on the middle of the scale, and means with 95% intervals."


@dataclass(frozen=True)
class Rated:
    name: str
    wording: str
    scale: dict[str, float]  # Each point's label and number, the lowest first.
    by: str
    rows: list[Row]

    @property
    def naming(self) -> list[Column]:
        """The columns that tell the rows apart."""
        columns = [
            Column("rated", "Rated"),
            Column("level", self.by[:1].upper() + self.by[1:]),
            Column("series", "Rater"),
        ]
        usual = {"rated": {""}, "level": {ALL}, "series": {"People"}}
        return [column for column in columns if {row[column.key] for row in self.rows} != usual[column.key]]


def build(data: Dataset) -> Section | None:
    given, parts = _ratings(data), list[Part]()
    names = given["question"].map({stored: data.question(stored).get("name") for stored in data.question_names})
    for name, question in data.questions.items():
        if question.get("kind") == "likert" and len(rows := given[names == name]):
            scale, by = _scale(question), _breakdown(data, rows)
            rated = Rated(name, _wording(question), scale, by, list(_rows(data, question, rows, scale, by)))
            parts += [_figure(rated), _table(rated)]
    return Section("ratings", "Ratings", parts) if parts else None


def _ratings(data: Dataset) -> pd.DataFrame:
    """Those in the analysed blocks, and in surveys."""
    rows = data.kept("responses")
    rows = rows[(rows["outcome"] == "answered") & rows["value"].notna()]
    checks = [name for name, block in data.blocks.items() if block.get("check")]
    return rows[rows.index.isin(data.in_blocks(rows).index) | ((rows["item"] == "") & ~rows["block"].isin(checks))]


def _wording(question: Row) -> str:
    grid = listed(map(quoted, question.get("rows", {}).values()))
    return quoted(question.get("label") or question["name"]) + (f" The rows were {grid}." if grid else "")


def _scale(question: Row) -> dict[str, float]:
    return dict(sorted(scale_of(question).items(), key=lambda point: point[1]))


def _breakdown(data: Dataset, rows: pd.DataFrame) -> str:
    """The first column that divides these ratings, if any does."""
    names = [*(["format"] if data.design.get("rationales") else []), *data.plan.by]
    names += ["arm"] if len(data.design.get("arm", [])) > 1 else []
    dividing = (
        name for name in names if is_known(data, name) and 1 < factor(data, rows, name).nunique() <= MOST_LEVELS
    )
    return next(dividing, "")


def _rows(data: Dataset, question: Row, given: pd.DataFrame, scale: dict[str, float], by: str) -> Iterator[Row]:
    ends = min(scale.values()), max(scale.values())
    for rated, rows in _things_rated(question, given):
        for level, part in [*_levels(data, rows, by), (ALL, rows)]:
            for series in data.series:
                if len(own := part[part["series"] == series]):
                    mean, counts = mean_of(data, own.assign(score=own["value"]), ends), own["answer"].value_counts()
                    yield {
                        **{"rated": rated, "level": level, "series": series, "whole": part is rows, "n": len(own)},
                        **{f"n_{point}": int(counts.get(point, 0)) for point in scale},
                        **{"mean": mean, "resampled": mean.resampled},
                    }


def _things_rated(question: Row, given: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """A grid's rows in their order, and each side of a pick."""
    grid = list(question.get("rows", {}))
    things = [(str(stored)[len(question["name"]) + 1 :], rows) for stored, rows in given.groupby("question")]
    return sorted(things, key=lambda thing: [*grid, row := thing[0].partition(".")[0]].index(row))


def _levels(data: Dataset, rows: pd.DataFrame, by: str) -> list[tuple[str, pd.DataFrame]]:
    levels = {str(level): part for level, part in rows.groupby(factor(data, rows, by), observed=True)} if by else {}
    order = formats_in(pd.DataFrame({"format": list(levels)})) if by == "format" else levels
    return [(level, levels[level]) for level in order]


def _table(rated: Rated) -> Table:
    counts = [Column(f"n_{point}", point, "count") for point in rated.scale]
    columns = [*rated.naming, Column("n", "n", "count"), *counts, Column("mean", "Mean", "number")]
    note = f"{NOTE}{listed(f'{value:g}' for value in rated.scale.values())}, from left to right."
    title = f"Ratings of {quoted(rated.name)}"
    columns.append(Column("resampled", "Resampled"))
    return Table(f"ratings-{rated.name}", title, columns, rated.rows, note, folded=len(rated.rows) > 20)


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
    handles = _draw_bars(bars, np.array([[row[f"n_{point}"] / row["n"] for point in rated.scale] for row in rows]))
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
        names["level"] = f"{style.label(rated.by, 14)}: {names['level']}"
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
