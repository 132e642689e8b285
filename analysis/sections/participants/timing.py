"""How long people took, and where a speed rule cuts. These are parts of the section on participants."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.data.dataset import Dataset
from analysis.data.exclusions import Cutoff, cutoff_warnings, cutoffs_in_words
from analysis.data.filters import cutoffs_of, evidence
from analysis.data.membership import within_of
from analysis.data.plan import Rule
from analysis.sections.parts import Canvas, Column, Figure, N, Part, Row, Table, Text, style
from analysis.stats.estimates import NotDefined
from studytext.wording import counted, listed, quoted

COLUMNS = [
    Column("screens", "Screens"),
    N,
    *(Column(key, label, "seconds") for key, label in {"median": "Median", "mean": "Mean", "sd": "SD"}.items()),
    Column("rule", "Rule"),
    Column("condition", "Condition"),
    Column("cutoff", "Cutoff", "seconds", 2),
    Column("faster", "Faster", "count"),
]
NOTE = "The sum of each person’s times on these screens. n counts everyone who completed the study, excluded or not."
IMPORTED_NOTE = "The median of each person’s times in the imported data. n counts everyone with one, excluded or not."
MOST_PANELS = 6


def results(data: Dataset) -> dict[str, Any]:
    """The exclusion rules' cutoffs in seconds, by the rule's name and then, if it has several, by condition."""
    found = {name: _cutoff_seconds(data, rule) for name, rule in data.rules.items() if rule.faster_than is not None}
    return {
        "cutoffs": {name: seconds[""] for name, seconds in found.items() if "" in seconds},
        "cutoffs_by_condition": {name: seconds for name, seconds in found.items() if seconds and "" not in seconds},
    }


def who_broke(data: Dataset, rule: Rule) -> str:
    """Describe those who broke a rule, with its conditions and cutoffs, in words that follow "people who"."""
    seconds = _cutoff_seconds(data, rule) if rule.is_relative else {}
    seconds = {condition: cutoff for condition, cutoff in seconds.items() if cutoff > 0}
    words = rule.broken(within_of(rule, data.completers))
    return f"{words} ({cutoffs_in_words(seconds)})" if seconds else words


def parts(data: Dataset) -> Iterator[Part]:
    rows: list[Row] = []
    excluding = [(name, rule, True) for name, rule in data.rules.items() if rule.faster_than is not None]
    grouping = [(name, rule, False) for name, rule in data.plan.group.items() if rule.faster_than is not None]
    for name, rule, excludes in [*excluding, *grouping] or [("", Rule(), False)]:
        cutoffs = cutoffs_of(rule, data.completers, data.completed)
        if name and len(evidence(rule, data.completed)):
            yield from (Text(text, warning=True) for text in cutoff_warnings(name, cutoffs, len(data.completers)))
        if cutoffs:
            yield from _untimed(data, rule, cutoffs)
            yield _figure(name, cutoffs, excludes)
            rows += [_row(name, rule, cutoff) for cutoff in cutoffs]
    if rows:
        columns = [column for column in COLUMNS if any(column.key in row for row in rows)]
        note = IMPORTED_NOTE if data.about.get("imported") else NOTE
        yield Table("times", "Time taken", columns, rows, note, folded=len(rows) > 12)


def _untimed(data: Dataset, rule: Rule, cutoffs: Sequence[Cutoff[str]]) -> Iterator[Text]:
    lacking = set(evidence(rule, data.completed)["participant"]).difference(*(cutoff.times for cutoff in cutoffs))
    if lacking and not data.about.get("imported"):
        whose = f"The time of {counted(len(lacking), 'person', 'people')} is unknown"
        yield Text(f"{whose}. They are left out of the times below, and never count as too fast.")


def _cutoff_seconds(data: Dataset, rule: Rule) -> dict[str, float]:
    cutoffs = cutoffs_of(rule, data.completers, data.completed)
    return {cutoff.condition: cutoff.seconds for cutoff in cutoffs if cutoff.is_defined}


def _row(name: str, rule: Rule, cutoff: Cutoff[str]) -> dict[str, Any]:
    seconds = pd.Series(cutoff.times)
    sd = seconds.std() if len(seconds) > 1 else NotDefined("there is one person")
    row = {"screens": listed(map(quoted, rule.blocks)) or "all that have an item", "n": len(seconds)}
    row |= {"median": seconds.median(), "mean": seconds.mean(), "sd": sd}
    shown = NotDefined("it is not above zero") if cutoff.seconds <= 0 else cutoff.seconds
    row |= {"rule": name, "cutoff": shown, "faster": len(cutoff.too_fast)} if name else {}
    return row | ({"condition": cutoff.condition} if cutoff.condition else {})


def _figure(name: str, cutoffs: Sequence[Cutoff[str]], excludes: bool) -> Figure:
    """Make the histogram of times. The slowest are left out, or they would squeeze everyone else into one bar."""
    seconds = pd.Series({who: time for cutoff in cutoffs for who, time in cutoff.times.items()})
    highest = max((cutoff.seconds for cutoff in cutoffs if cutoff.seconds > 0), default=0)
    lower, upper = seconds.quantile([0.25, 0.75])
    end = max(min(seconds.max(), upper + 6 * (upper - lower)), 1.1 * highest, 0.001)
    panels = [(cutoff.condition, cutoff.seconds, seconds[list(cutoff.times)]) for cutoff in cutoffs]
    whom = "those left of the dashed line"
    if len(panels) > MOST_PANELS:
        panels, whom = [("", math.nan, seconds)], "those in the second colour, who were under their condition’s cutoff"
    caption = f"Everyone who completed the study (n = {len(seconds):,})."
    caption += f" The {'rule' if excludes else 'subgroup'} {quoted(name)} excludes {whom}." * (highest > 0)
    if slower := int((seconds > end).sum()):
        caption += f" Not shown: {counted(slower, 'person', 'people')} who took up to {seconds.max():,.0f} s."
    draw = partial(_draw, panels, {who for cutoff in cutoffs for who in cutoff.too_fast}, end)
    return Figure(f"times-{name}", "Time taken by each person", caption, draw, 1.0 + 1.1 * len(panels))


def _draw(panels: Sequence[tuple[str, float, pd.Series]], fast: set[str], end: float, canvas: Canvas) -> None:
    width = end / min(50, max(12, 2 * math.isqrt(max(len(seconds) for _, _, seconds in panels))))
    column = canvas.subplots(len(panels), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, (condition, cutoff, seconds) in zip(column, panels, strict=True):
        _draw_bars(axes, seconds[seconds <= end], fast, cutoff, end, width)
        words = [style.label(condition, 50)] * bool(condition)
        words += [f"Cutoff {cutoff:,.2f} s: {(seconds < cutoff).sum():,} faster"] * (cutoff > 0)
        at = cutoff if cutoff > 0 else 0
        side = "left" if at < end / 2 else "right"
        axes.text(at, 1.02, ". ".join(words), transform=axes.get_xaxis_transform(), ha=side, va="bottom")
    column[-1].set(xlim=(0, end + width), xlabel="Total time (seconds)")


def _draw_bars(axes: Axes, seconds: pd.Series, fast: set[str], cutoff: float, end: float, width: float) -> None:
    start = cutoff - width * math.ceil(cutoff / width) if cutoff > 0 else 0  # So that no bar straddles the cutoff.
    edges, is_fast = list(start + width * np.arange((end - start) // width + 2)), seconds.index.isin(fast)
    times, colours = [seconds[~is_fast].to_numpy(), seconds[is_fast].to_numpy()], [style.colour(0), style.colour(1)]
    axes.hist(times, edges, stacked=True, color=colours, edgecolor="white", linewidth=0.4)
    if cutoff > 0:
        axes.axvline(cutoff, color=style.INK, linestyle="--", linewidth=0.8)
    axes.set(ylabel="People")
    axes.locator_params("y", integer=True, nbins=5)
    axes.yaxis.grid(True)
