"""The charts that several sections draw."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from analysis.measures.breakdown import Breakdown, Summary
from analysis.measures.means import FEW_PEOPLE, Measure
from analysis.sections.parts import Canvas, style
from analysis.sections.parts.cells import NOT_DEFINED, number
from analysis.stats.estimates import Estimate, is_defined, resampled_kinds

Grid = Mapping[str, Mapping[str, Summary]]
MOST_BARS, MOST_ROWS, MOST_PANELS, MOST_ACROSS = 24, 40, 10, 5
SMALL = 6
PERSON: Any = {"marker": "x", "ls": "", "ms": 3.2, "mew": 0.7, "color": style.INK, "clip_on": False, "zorder": 3}
EACH_PERSON = f" Where under {FEW_PEOPLE} people answered, each cross is one of them."


@dataclass(frozen=True)
class Chart:
    """A figure of one measure. `grid` has a summary for each series, and within that for each level."""

    grid: Grid
    measured: Measure
    title: str  # Of the axis.

    @property
    def levels(self) -> list[str]:
        return list(dict.fromkeys(level for summaries in self.grid.values() for level in summaries))

    @property
    def axis_title(self) -> str:
        return self.title + style.better(self.measured.lower_is_better)

    @property
    def has_few_people(self) -> bool:
        return any(summary.each_person for summaries in self.grid.values() for summary in summaries.values())

    def scale(self, axes: Axes, which: str) -> None:
        draw_chance(axes, self.measured.chance, which)
        if self.measured.is_share:
            return style.percent_axis(axes, which)
        low, high = self.measured.limits
        axes.set(**{f"{which}lim": (low - 0.03 * (high - low or 1), high + 0.03 * (high - low or 1))})
        return axes.grid(True, axis="x" if which == "x" else "y")


class Bars(Chart):
    """The series side by side at each level, with each bar's value and n below it."""

    height = 2.9
    left_out = ""

    def __call__(self, canvas: Canvas) -> None:
        axes, width, levels = canvas.subplots(), min(0.5, 0.84 / len(self.grid)), self.levels
        for index, summaries in enumerate(self.grid.values()):
            for level, summary in summaries.items():
                self._bar(axes, levels.index(level) + (index - (len(self.grid) - 1) / 2) * width, width, summary, index)
        self.scale(axes, "y")
        axes.set_xticks(range(len(levels)), [style.label(level, min(24, 84 // len(levels)), 2) for level in levels])
        axes.tick_params("x", length=0, pad=22)
        axes.set(xlim=(-0.5, len(levels) - 0.5), ylabel=style.label(self.axis_title, 38, 3))
        axes.set_ylim(bottom=self.measured.limits[0])
        self._below(axes, 0, "%" if self.measured.is_share else "mean", "n", margin=True)
        if len(self.grid) > 1:
            style.legend(canvas, [self._key(index) for index in range(len(self.grid))], list(self.grid), 5)

    def _bar(self, axes: Axes, x: float, width: float, summary: Summary, index: int) -> None:
        estimate, shade, floor = summary.main, style.colour(index), self.measured.limits[0]
        if not is_defined(estimate.value):
            axes.text(x, floor, f" {NOT_DEFINED}", rotation=90, ha="center", va="bottom", size=SMALL, color=style.MUTED)
            return self._below(axes, x, "", "0")
        axes.bar(x, estimate.value - floor, width * 0.9, floor, color=style.tint(shade, 0.45), ec=shade, lw=0.6)
        if summary.points:
            spread = x + width * 0.36 * _offsets(len(summary.points))
            axes.plot(spread, summary.points, **self._point(index), clip_on=False)
        if each := summary.each_person:
            axes.plot(x + width * 0.2 * _offsets(len(each)), each, **PERSON)
        axes.plot([x, x], [estimate.low, estimate.high], color=style.INK, linewidth=0.9)
        value = number(estimate.value, self.measured.kind, int(not self.measured.is_share), unit=False)
        return self._below(axes, x, value, f"{estimate.n:,}")

    def _point(self, index: int) -> dict[str, Any]:
        look = {"marker": style.marker(index), "color": style.colour(index)}
        return look | {"ls": "", "ms": 3, "mec": style.INK, "mew": 0.3}

    def _below(self, axes: Axes, x: float, value: str, n: str, margin: bool = False) -> None:
        place: Any = {"xycoords": ("axes fraction" if margin else "data", "axes fraction"), "size": SMALL}
        place |= {"textcoords": "offset points", "ha": "right" if margin else "center", "va": "top"}
        axes.annotate(value, (x, 0), (-6 * margin, -5), **place)
        axes.annotate(n, (x, 0), (-6 * margin, -13), color=style.MUTED, **place)

    def _key(self, index: int) -> Any:
        shade = style.colour(index)
        patch = Patch(facecolor=style.tint(shade, 0.45), edgecolor=shade, linewidth=0.6)
        dotted = any(summary.points for summaries in self.grid.values() for summary in summaries.values())
        return (patch, Line2D([], [], **self._point(index))) if dotted else patch


@dataclass(frozen=True)
class Dots(Chart):
    """A panel for each series, and a row for each level, with its n at the right."""

    kinds: Mapping[str, str] = field(default_factory=dict)  # By level: what its colour and shape stand for.
    reference: str = ""  # The level whose value is ruled down each panel. With one, a label can have two lines.

    @property
    def levels(self) -> list[str]:
        return list(dict.fromkeys([*self.kinds, *super().levels]))

    @property
    def height(self) -> float:
        rows = min(len(self.levels), MOST_ROWS) * (0.29 if self.reference or self.has_few_people else 0.15)
        return 0.3 + 0.25 * bool(self.kinds) + _shape(len(self.grid))[0] * (0.65 + rows)

    @property
    def left_out(self) -> str:
        return " The table has what does not fit here." * (len(self.levels) > MOST_ROWS or len(self.grid) > MOST_PANELS)

    def __call__(self, canvas: Canvas) -> None:
        levels, kinds = self.levels[:MOST_ROWS], list(dict.fromkeys(self.kinds.values()))
        labels = ["\n".join(map(style.label, level.split("\n", int(bool(self.reference))))) for level in levels]
        is_narrow = self.measured.is_share and len(self.grid) > 2  # Too narrow for a percent sign at each tick.
        for axes, summaries in zip(panels(canvas, list(self.grid), labels), self.grid.values(), strict=False):
            for place, level in enumerate(levels):
                if level in summaries:
                    look = kinds.index(self.kinds[level]) if level in self.kinds else 0
                    self._dot(axes, place, summaries[level], look)
            if self.reference in summaries and is_defined(value := summaries[self.reference].main.value):
                axes.axvline(value, color=style.MUTED, linewidth=0.6, linestyle=(0, (3, 2)), zorder=1)
            self.scale(axes, "x")
            counts(axes, [summaries[level].main.n if level in summaries else None for level in levels])
            if is_narrow:
                axes.set_xticks([0, 0.5, 1], ["0", "50", "100"])
        canvas.supxlabel(style.label(self.axis_title, 90) + ", %" * is_narrow, size=7.5)
        if kinds:
            keys = [Line2D([], [], marker=style.marker(i), color=style.colour(i)) for i in range(len(kinds))]
            style.legend(canvas, keys, kinds, 6)

    def _dot(self, axes: Axes, y: int, summary: Summary, index: int) -> None:
        estimate, shade = summary.main, style.colour(index)
        if not is_defined(estimate.value):
            middle = sum(self.measured.limits) / 2
            axes.text(middle, y, NOT_DEFINED, ha="center", va="center", size=SMALL, c=style.MUTED)
            return
        axes.plot([estimate.low, estimate.high], [y, y], color=shade, linewidth=0.9)
        axes.plot(estimate.value, y, style.marker(index), color=shade, markersize=3.6, clip_on=False)
        if summary.points:
            axes.plot(summary.points, [y + 0.3] * len(summary.points), "|", color=style.MUTED, ms=2.6, mew=0.5)
        draw_people(axes, summary.each_person, y)


def chart(grid: Grid, measured: Measure, title: str) -> Bars | Dots:
    """Choose bars if there are several and they fit, and otherwise dots."""
    bars = Bars(grid, measured, title)
    fits = len(bars.levels) <= 8 and len(grid) <= len(style.MARKERS) and 1 < len(bars.levels) * len(grid) <= MOST_BARS
    return bars if fits else Dots(grid, measured, title)


def describe(of: Breakdown, drawn: Bars | Dots, median: bool) -> str:
    """Explain a chart's marks, for its caption."""
    mark = "bar" if isinstance(drawn, Bars) else "point"
    what = f"Each {mark} is the {of.measured.name} over all its answers"
    if median:
        small = "point" if isinstance(drawn, Bars) else "tick"
        what = f"Each small {small} is one {of.inner}’s {of.measured.name}, and each {mark} is their median"
    estimates = [summary.main for summaries in drawn.grid.values() for summary in summaries.values()]
    reasons = dict.fromkeys(estimate.reason for estimate in estimates if estimate.n and estimate.reason)
    lacking = "".join(f" Where there is no line, {reason}." for reason in reasons)
    kinds = resampled_kinds(estimates)
    lines = f"Lines are 95% intervals{f' that resample {kinds}' * bool(kinds)}, and n counts answers."
    marks = EACH_PERSON * drawn.has_few_people + describe_chance(of.measured.chance)
    return f"{what}. {lines}{marks}{drawn.left_out}{lacking}"


def describe_chance(chance: float | None) -> str:
    return "" if chance is None else f" The dotted line is chance, {number(chance, 'percent', 0)}."


def draw_chance(axes: Axes, chance: float | None, which: str = "x", label: str = "chance") -> None:
    if chance is not None:
        (axes.axvline if which == "x" else axes.axhline)(chance, color=style.INK, lw=0.8, ls=":", zorder=2.5, gid=label)


def draw_people(axes: Axes, means: Sequence[float], row: float) -> None:
    """Draw a cross for each person, just above a row. Equal means are set apart."""
    if means:
        axes.plot(means, row - 0.24 + 0.1 * _offsets(len(means)), **PERSON)


def panels(canvas: Canvas, titles: Sequence[str], labels: Sequence[str]) -> list[Axes]:
    """Make a panel for each title that fits, all with the same rows."""
    down, across = _shape(len(titles))
    made = list(canvas.subplots(down, across, squeeze=False).flat)
    for spare in made[len(titles) :]:
        spare.remove()
    for index, (axes, title) in enumerate(zip(made, titles, strict=False)):
        axes.set_yticks(*((range(len(labels)), labels) if index % across == 0 else ([],)))
        axes.tick_params("y", length=0)
        axes.set_ylim(len(labels) - 0.4, -0.6)
        axes.spines["left"].set_visible(False)
        axes.set_title(_heading(title, 66 // across) if len(titles) > 1 else "", size=7)
    return made[: len(titles)]


def counts(axes: Axes, numbers: Sequence[int | None]) -> None:
    """A column of n, to the right of a panel's rows."""
    look: Any = {"textcoords": "offset points", "size": SMALL, "color": style.MUTED}
    axes.annotate("n", (1, 1), (4, 1), "axes fraction", **look)
    for place, n in enumerate(numbers):
        if n is not None:
            axes.annotate(f"{n:,}", (1, place), (4, 0), ("axes fraction", "data"), va="center", **look)


def draw_dots(axes: Axes, estimates: Sequence[Estimate | None], series: int = 0, among: int = 1) -> Line2D:
    """Draw estimates as points with intervals, one to a row, with n in the margin. Several series can share a row."""
    shift, colour = (series - (among - 1) / 2) * 0.8 / among, style.colour(series)
    look: dict[str, Any] = {"color": colour, "marker": style.marker(series)}
    for row, estimate in enumerate(estimates):
        if estimate is None:
            continue
        if is_defined(estimate.low):
            axes.plot([estimate.low, estimate.high], [row + shift] * 2, color=colour)
        axes.plot(estimate.value, row + shift, clip_on=not is_defined(estimate.value), **look)
        place: dict[str, Any] = {"xycoords": axes.get_yaxis_transform(), "textcoords": "offset points", "va": "center"}
        axes.annotate(f"n = {estimate.n:,}", (1, row + shift), (4, 0), size=6, color=style.MUTED, **place)
    return Line2D([], [], **look)


def draw_around_zero(
    axes: Axes, estimates: Sequence[Estimate], names: Sequence[str], unit: int = 1, look: int = 0
) -> None:
    """Draw estimates times `unit` as points with intervals, one to a row, with a line at zero."""
    for row, estimate in enumerate(estimates):
        axes.plot([estimate.low * unit, estimate.high * unit], [row, row], color=style.colour(look))
        axes.plot(estimate.value * unit, row, "o", color=style.colour(look))
    axes.axvline(0, color=style.MUTED, linewidth=0.6)
    name_rows(axes, names)
    axes.xaxis.grid(True)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label the rows, from the top down."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)


def _heading(title: str, width: int) -> str:
    """Fit a panel's title to its width. A model's name breaks after its backend."""
    backend, _, name = title.partition(":")
    if name and len(title) > width:
        return f"{style.label(backend, width)}:\n{style.label(name, width)}"
    return style.label(title, width, 2)


def _shape(panel_count: int) -> tuple[int, int]:
    shown = min(panel_count, MOST_PANELS)
    down = math.ceil(shown / MOST_ACROSS)
    return down, math.ceil(shown / down)


def _offsets(count: int) -> Any:
    """Offsets from -1 to 1 that keep equal points apart, and off the interval's line."""
    half = math.ceil(count / 2)
    return np.array([(-1) ** index * (0.3 + 0.7 * (index // 2 + 0.5) / half) for index in range(count)])
