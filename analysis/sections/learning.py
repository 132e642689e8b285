"""Cumulative scores, where each person answers a long run of questions that have a right answer."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from analysis.data.dataset import PEOPLE, Dataset
from analysis.data.factors import nests
from analysis.measures.breakdown import OVERALL, Breakdown
from analysis.measures.means import mean_of, scored_questions
from analysis.sections.parts import RESAMPLED, Canvas, Column, Figure, N, Section, Table, style
from analysis.sections.parts.charts import describe_chance

LONG_RUN, MOST_PANELS, ACROSS, MOST_LINES = 10, 12, 3, 60
DASHES: tuple[Any, ...] = ("solid", (0, (3, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)))
NOTE = "n counts people, or a model’s conversations. Halves are of each one’s own answers, and intervals are 95%."


def build(data: Dataset) -> Section | None:
    questions = scored_questions(data)
    if not questions or data.about.get("imported"):  # A batch file does not record the order of a person's screens.
        return None
    of = Breakdown(data, questions[0])
    lengths = of.kept.groupby("participant")["score"].transform("size")
    rows = of.kept[of.kept["person"] | (lengths >= LONG_RUN)]
    if not lengths[rows.index].median() >= LONG_RUN:
        return None
    by = next((name for name in of.by if name.lower() != "arm" and _divides_people(of, rows, name)), "")
    rows = _running(rows.assign(panel=of.factor(by) if by else OVERALL, arm=of.factor("arm")))
    down = -(-rows["panel"].nunique() // ACROSS)
    caption = "Each line is one person, or one conversation of a model. The grey diagonal is a perfect score."
    caption += describe_chance(of.measured.chance)
    if rows.groupby(["panel", "series", "arm"], observed=True)["participant"].nunique().max() > MOST_LINES:
        caption += f" Where over {MOST_LINES} people share a panel and an arm, the first {MOST_LINES} are drawn."
    figure = Figure(
        "cumulative-scores", "Cumulative scores", caption, partial(_draw, rows, of.measured.chance), 0.9 + 1.75 * down
    )
    return Section("Scores over time", [figure, _table(data, rows, by)])


def _divides_people(of: Breakdown, rows: pd.DataFrame, name: str) -> bool:
    values = of.factor(name)[rows.index]
    people = rows["person"] if rows["person"].any() else ~rows["person"]
    return 1 < values.nunique() <= MOST_PANELS and nests(rows["participant"][people], values[people])


def _running(rows: pd.DataFrame) -> pd.DataFrame:
    """Add each answer's step and running total. A question left unanswered adds a step and no score."""
    rows = rows.dropna(subset="panel").sort_values(["participant", "position"])
    each = rows["score"].fillna(0).groupby([rows["participant"], rows["panel"]], observed=True)
    step = each.cumcount() + 1
    return rows.assign(step=step, total=each.cumsum(), late=2 * step > each.transform("size"))


def _table(data: Dataset, rows: pd.DataFrame, by: str) -> Table:
    lines = []
    for (panel, arm, series), part in rows.groupby(["panel", "arm", "series"], observed=True):
        halves = {"early": part[~part["late"]], "late": part[part["late"]]}
        n, estimates = part["participant"].nunique(), {k: mean_of(data, v) for k, v in halves.items()}
        totals = {"n": n, "asked": len(part) / n, "score": part["score"].sum() / n}
        names = {"level": panel, "arm": arm, "series": series}
        lines.append(names | totals | estimates | {"resampled": estimates["late"].resampled})
    columns = [
        *[Column("level", by)] * bool(by),
        *[Column("arm", "Arm")] * bool(data.arms),
        *(Column("series", "Who"), N),
        *(Column("score", "Mean score", "number", 1), Column("asked", "Out of", "number", 1)),
        *(Column("early", "First half", "percent"), Column("late", "Second half", "percent")),
        RESAMPLED,
    ]
    return Table("cumulative-scores", "Final scores, and accuracy in each half", columns, lines, NOTE, len(lines) > 12)


def _draw(rows: pd.DataFrame, chance: float | None, canvas: Canvas) -> None:
    panels, end = list(rows.groupby("panel", observed=True)), int(rows["step"].max())
    across = min(ACROSS, len(panels))
    made = list(canvas.subplots(-(-len(panels) // across), across, squeeze=False).flat)
    looks = _looks(rows)
    for axes, (name, part) in zip(made, panels, strict=False):
        axes.plot([0, end], [0, end], color=style.FAINT, linewidth=2, zorder=0)
        if chance:
            axes.plot([0, end], [0, end * chance], color=style.INK, linewidth=0.8, linestyle=":", gid="chance")
        for key, theirs in part.groupby(["series", "arm"], observed=True):
            _lines(axes, theirs, looks[key])
        people = part["participant"][part["person"]].nunique()
        axes.set_title(f"{style.label(name, 20) + ', ' if len(panels) > 1 else ''}n = {people:,}")
        axes.set(xlim=(0, end), ylim=(0, end))
        axes.locator_params(integer=True, nbins=4)
    for spare in made[len(panels) :]:
        spare.remove()
    canvas.supxlabel("Questions so far", size=7.5)
    canvas.supylabel("Right answers so far", size=7.5)
    if len(looks) > 1:
        names = [series + f", {arm}" * (rows["arm"].nunique() > 1) for series, arm in looks]
        style.legend(canvas, [Line2D([], [], **look) for look in looks.values()], names)


def _looks(rows: pd.DataFrame) -> dict[Any, dict[str, Any]]:
    """Choose each line's style. Dashes show the arm. Colour shows the series, or the arm if only people answered."""
    series = sorted(rows["series"].unique(), key=lambda name: (name != PEOPLE, name))
    arms = [arm for arm in rows["arm"].cat.categories if arm in set(rows["arm"])]
    present = set(zip(rows["series"], rows["arm"], strict=True))
    return {
        (who, arm): {"color": style.colour(i if len(series) > 1 else j), "linestyle": DASHES[j % len(DASHES)]}
        for i, who in enumerate(series)
        for j, arm in enumerate(arms)
        if (who, arm) in present
    }


def _lines(axes: Axes, rows: pd.DataFrame, look: dict[str, Any]) -> None:
    rows = rows[rows["participant"].isin(rows["participant"].unique()[:MOST_LINES])]
    paths = [np.vstack([(0, 0), part[["step", "total"]]]) for _, part in rows.groupby("participant")]
    axes.add_collection(LineCollection(paths, linewidth=1, alpha=0.9 if len(paths) < 8 else 0.4, **look))
