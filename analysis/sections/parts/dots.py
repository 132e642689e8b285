"""Estimates as points with intervals, one to a row."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from analysis.sections.parts import style
from analysis.stats.estimates import Estimate, is_defined


def draw_dots(axes: Axes, estimates: Sequence[Estimate | None], series: int = 0, among: int = 1) -> Line2D:
    """Writes each one's n in the margin. Several series share a row, one under the other."""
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


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """From the top down."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
