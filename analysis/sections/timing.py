"""How long people took, and where a speed rule cuts. These are parts of the section on participants."""

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from analysis.dataset import Dataset
from analysis.estimates import NotDefined
from analysis.exclusions import cutoff_warning, speeder_cutoff
from analysis.filters import times_ms
from analysis.report import style
from analysis.report.parts import Column, Figure, Part, Table, Text
from analysis.rules import Rule
from analysis.wording import counted, listed, quoted

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

COLUMNS = [
    Column("screens", "Screens"),
    Column("n", "n", "count"),
    *(Column(key, label, "seconds") for key, label in {"median": "Median", "mean": "Mean", "sd": "SD"}.items()),
    Column("rule", "Rule"),
    Column("cutoff", "Cutoff", "seconds", 2),
    Column("faster", "Faster", "count"),
]
NOTE = "The sum of each person’s times on these screens. n counts everyone who completed the study, excluded or not."


def cutoffs(data: Dataset) -> dict[str, float]:
    """In seconds, by the rule's name."""
    found = {name: _cutoff(rule, _seconds(data, rule)) for name, rule in _speed_rules(data).items()}
    return {name: cutoff for name, cutoff in found.items() if not math.isnan(cutoff)}


def parts(data: Dataset) -> Iterator[Part]:
    rows = []
    for name, rule in (_speed_rules(data) or {"": Rule()}).items():
        seconds = _seconds(data, rule)
        cutoff, screens = _cutoff(rule, seconds), listed(map(quoted, rule.blocks)) or "all that have an item"
        if name and (warning := cutoff_warning(name, cutoff, len(data.completers))):
            yield Text(warning, warning=True)
        if len(seconds):
            yield _figure(name, seconds, cutoff)
            sd = seconds.std() if len(seconds) > 1 else NotDefined("there is one person")
            cut = {"rule": name, "cutoff": cutoff, "faster": int((seconds < cutoff).sum())} if name else {}
            rows.append(
                {"screens": screens, "n": len(seconds), "median": seconds.median(), "mean": seconds.mean(), "sd": sd}
                | cut
            )
    if rows:
        yield Table("times", "Time taken", COLUMNS if "rule" in rows[0] else COLUMNS[:5], rows, NOTE)


def _speed_rules(data: Dataset) -> dict[str, Rule]:
    return {name: rule for name, rule in data.rules.items() if rule.faster_than is not None}


def _seconds(data: Dataset, rule: Rule) -> pd.Series:
    return times_ms(rule, data.completers, data.completed) / 1000


def _cutoff(rule: Rule, seconds: pd.Series) -> float:
    if not isinstance(rule.faster_than, str):
        return math.nan if rule.faster_than is None else float(rule.faster_than)
    return speeder_cutoff(seconds)


def _figure(name: str, seconds: pd.Series, cutoff: float) -> Figure:
    """A few people who left the page open would squeeze everyone else into one bar."""
    lower, upper = seconds.quantile([0.25, 0.75])
    end = max(min(seconds.max(), upper + 6 * (upper - lower)), 1.1 * cutoff if cutoff > 0 else 0, 0.001)
    caption = f"Everyone who completed the study (n = {len(seconds):,})."
    caption += f" The rule {quoted(name)} excludes those left of the dashed line." * (cutoff > 0)
    if slower := int((seconds > end).sum()):
        caption += f" Not shown: {counted(slower, 'person', 'people')} who took up to {seconds.max():,.0f} s."
    draw = partial(_draw, seconds[seconds <= end], end, cutoff)
    return Figure(f"times-{name}", "Time taken by each person", caption, draw, 2.1)


def _draw(seconds: pd.Series, end: float, cutoff: float, canvas: "Canvas") -> None:
    axes, width = canvas.subplots(), end / min(50, max(12, 2 * math.isqrt(len(seconds))))
    start = cutoff - width * math.ceil(cutoff / width) if cutoff > 0 else 0  # So that no bar straddles the cutoff.
    edges = list(start + width * np.arange((end - start) // width + 2))
    axes.hist(seconds[~(seconds < cutoff)], edges, color=style.colour(0), edgecolor="white", linewidth=0.4)
    if cutoff > 0:
        fast = seconds[seconds < cutoff]
        axes.hist(fast, edges, color=style.colour(1), edgecolor="white", linewidth=0.4)
        axes.axvline(cutoff, color=style.INK, linestyle="--", linewidth=0.8)
        words, side = f"Cutoff {cutoff:,.2f} s: {len(fast):,} faster", "left" if cutoff < end / 2 else "right"
        axes.text(cutoff, 1.02, words, transform=axes.get_xaxis_transform(), ha=side, va="bottom")
    axes.set(xlim=(0, edges[-1]), xlabel="Total time (seconds)", ylabel="People")
    axes.locator_params("y", integer=True, nbins=5)
    axes.yaxis.grid(True)
