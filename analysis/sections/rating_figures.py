"""Draws ratings: the share at each point of the scale, and the means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from analysis.data.scales import has_neutral_middle
from analysis.data.traits import Question
from analysis.measures.divisions import KEYS, Division
from analysis.sections.parts import Canvas, Column, Figure, Row, style
from analysis.sections.parts.charts import EACH_PERSON, draw_dots, draw_people, name_rows
from studytext.grouping import group_by
from studytext.wording import listed, quoted

MOST_DRAWN, MOST_SHARED = 30, 4  # Rows in a figure, and figures that several questions share.
ALL = "All"
CAPTION = "Percentages at each point{}, and means with 95% intervals."


@dataclass(frozen=True)
class Rated:
    question: Question
    scale: dict[str, float]  # Each point's label and number, the lowest first. A continuous scale has none.
    off_scale: list[str]
    by: Division
    rows: list[Row]
    lower_is_better: bool = False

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

    def drawn(self, most: int) -> list[Row]:
        """Choose the rows to draw: the divided ones if there are at most so many, and otherwise the whole."""
        divided = [row for row in self.rows if not row["whole"]]
        return divided if 0 < len(divided) <= most else [row for row in self.rows if row["whole"]]


Line = tuple[Rated, Row]


def figure(rated: Rated, key: str, title: str) -> Figure:
    rows, grid = rated.drawn(MOST_DRAWN), listed(map(quoted, rated.question.grid.values()))
    caption = quoted(rated.question.label) + f" The rows were {grid}." * bool(grid)
    more = f" The table has the rows after the first {MOST_DRAWN}." * (len(rows) > MOST_DRAWN)
    return _figure([(rated, row) for row in rows[:MOST_DRAWN]], key, title, caption, more)


def shared_figures(questions: Sequence[Rated]) -> Iterator[Figure]:
    """Draw many questions in a few figures, with those together whose scales have the same numbers."""
    pages: list[list[Line]] = []
    for alike in group_by(
        questions, lambda one: (*one.scale.values(), one.question.bounds, one.lower_is_better)
    ).values():
        pages.append([])
        for rated in alike:
            lines = [
                (rated, row) for row in rated.drawn(min(MOST_DRAWN, 2 * MOST_DRAWN // len(questions)))[:MOST_DRAWN]
            ]
            pages += [[]] * (len(pages[-1]) + len(lines) > MOST_DRAWN)
            pages[-1] += lines
    for number, lines in enumerate(pages[:MOST_SHARED], 1):
        first, last = (lines[end][0].question.name for end in (0, -1))
        title = f"Ratings of {quoted(first)}" + f" to {quoted(last)}" * (first != last)
        more = " The tables have the other questions." * (number == MOST_SHARED < len(pages))
        yield _figure(lines, f"ratings-{first}", title, "The tables have each question’s own labels.", more)


def _figure(lines: list[Line], key: str, title: str, caption: str, more: str) -> Figure:
    points = len(lines[0][0].scale)
    centred = ", centred on the middle of the scale" * _are_centred(lines)
    caption += f" {CAPTION.format(centred)}" if points else " Means, with 95% intervals."
    caption += EACH_PERSON * any(row["each_person"] for _, row in lines)
    return Figure(key, title, caption + more, partial(_draw, lines), 0.95 + 0.27 * len(lines) + 0.03 * min(points, 12))


def _are_centred(lines: list[Line]) -> bool:
    return all(has_neutral_middle(rated.scale) for rated, _ in lines)


def _draw(lines: list[Line], canvas: Canvas) -> None:
    first = lines[0][0]
    panels = canvas.subplots(1, 2, width_ratios=[4, 1]) if first.scale else [canvas.subplots()]
    if first.scale:
        shares = np.array([[row[f"n_{point}"] / (row["n"] or 1) for point in rated.scale] for rated, row in lines])
        handles, is_alike = (
            _draw_bars(panels[0], shares, _are_centred(lines)),
            all(rated.scale == first.scale for rated, _ in lines),
        )
        labels = list(first.scale) if is_alike else [f"{value:g}" for value in first.scale.values()]
        step = 1 if len(handles) <= 12 else len(handles) - 1  # Of a long scale, only the ends.
        style.legend(canvas, handles[::step], labels[::step], columns=12)
    means = panels[-1]
    draw_dots(means, [row["mean"] for _, row in lines])
    for place, (_, row) in enumerate(lines):
        draw_people(means, row["each_person"], place)
    if first.question.bounds:
        low, high = first.question.bounds
        margin = (high - low) * 0.05 or 1
        means.set_xlim(low - margin, high + margin)
        means.set_xticks(list(first.scale.values()) if 0 < len(first.scale) <= 7 else [low, (low + high) / 2, high])
    better = style.better(all(rated.lower_is_better for rated, _ in lines))
    means.set(
        xlabel="Mean" + (better.replace(" (", "\n(") if first.scale else better),
        yticks=[],
        ylim=(len(lines) - 0.5, -0.5),
    )
    means.xaxis.grid(True)
    is_shared = any(rated is not first for rated, _ in lines)
    name_rows(panels[0], [_tick(rated, row, is_shared) for rated, row in lines])


def _tick(rated: Rated, row: Row, with_question: bool) -> str:
    names = {column.key: style.label(row[column.key], 24) for column in rated.naming}
    if row["whole"]:
        names.pop("level", None)
    elif "rated" in names:
        names["level"] = f"{style.label(rated.by.name, 14)}: {names['level']}"
    return " · ".join([*[style.label(rated.question.name, 24)] * with_question, *names.values()]) or ALL


def _draw_bars(axes: Axes, shares: Any, is_centred: bool) -> list[Any]:
    """`shares` has a row for each bar. A neutral middle point is grey, and lies half on each side of zero."""
    points = shares.shape[1]
    below = (shares[:, : points // 2].sum(axis=1) + shares[:, points // 2] / 2) * is_centred
    shades = style.diverging(points) if is_centred else style.sequential(points)
    starts = shares.cumsum(axis=1) - shares - below[:, None]
    handles = []
    for shade, widths, lefts in zip(shades, shares.T, starts.T, strict=True):
        handles.append(axes.barh(range(len(shares)), widths, 0.7, lefts, color=shade, edgecolor="white", linewidth=0.5))
        for place in np.flatnonzero(widths >= 0.06).tolist():
            middle, text = lefts[place] + widths[place] / 2, f"{widths[place] * 100:.0f}"
            axes.text(middle, place, text, ha="center", va="center", size=6, color=style.ink_on(shade), in_layout=False)
    if is_centred:
        axes.axvline(0, color=style.MUTED, linewidth=0.6, zorder=0)
    left = max(below.max(), 0.25 * is_centred)
    axes.set(xlim=(-left - 0.03, max(1 - below.min(), 0.25) + 0.03), xlabel="Share of ratings")
    axes.set_xticks([tick for tick in np.arange(-1, 1.1, 0.25) if axes.get_xlim()[0] < tick < axes.get_xlim()[1]])
    axes.xaxis.set_major_formatter(lambda share, _: f"{abs(share):.0%}")
    return handles
