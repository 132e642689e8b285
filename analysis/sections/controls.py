"""People's scores on the blocks that are outside the analysis: controls, and checks."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd
from matplotlib.patches import Patch

from analysis.data.dataset import Dataset
from analysis.data.factors import constant_for_each, factor
from analysis.data.filters import scores
from analysis.measures.breakdown import OVERALL
from analysis.sections.parts import Canvas, Column, Figure, N, Part, Section, Table, charts, style
from studytext.wording import quoted

MOST_SCORES = 12
CHECKS = [
    Column("block", "Block"),
    Column("check", "Kind"),
    Column("passed", "Passed", "count"),
    N,
    Column("share", "Share", "percent"),
]
CHECK_NOTE = "n counts everyone who met the check, in the analysis or not. To pass is to get all right on the last try."


def build(data: Dataset) -> Section | None:
    parts = [*control_scores(data), *_checks(data)]
    return Section("Controls and checks", parts) if parts else None


def control_scores(data: Dataset, groups: Mapping[str, set[str]] | None = None, split: str = "") -> Iterator[Part]:
    """A figure and a table for each control block, with a panel for each group of people."""
    rows = data.responses[~data.is_in_blocks(data.responses)]
    rows = rows[rows["person"] & ~rows["excluded"] & (rows["gold"] != "") & (rows["item"] != "")]
    for block in (name for name, settings in data.blocks.items() if not settings.get("check")):
        if len(given := rows[rows["block"] == block]):
            yield from _Scores(data, block, given, groups or {"": set(given["participant"])}, split).parts()


class _Scores:
    def __init__(
        self, data: Dataset, block: str, rows: pd.DataFrame, groups: Mapping[str, set[str]], split: str
    ) -> None:
        self.block, self.split = block, split
        self.most = int(rows.groupby("participant").size().max())
        self.by = next((name for name in data.plan.by[::-1] if constant_for_each(data, rows, name)), "")
        people = rows.drop_duplicates("participant")
        people = people[["participant"]].assign(
            score=people["participant"].map(scores(rows, (block,))),
            level=factor(data, people, self.by) if self.by else OVERALL,
        )
        self.tallies = {name: self._tally(people[people["participant"].isin(who)]) for name, who in groups.items()}
        self.levels = list(self._tally(people))

    def _tally(self, people: pd.DataFrame) -> dict[str, list[int]]:
        """How many people got each score, from none right."""
        parts = dict(list(people.groupby("level", observed=True))) | {OVERALL: people}
        return {str(k): [int((p["score"] == score).sum()) for score in range(self.most + 1)] for k, p in parts.items()}

    def parts(self) -> Iterator[Part]:
        key = f"scores-{self.block}{f'-by-{self.split}' if self.split else ''}"
        title = f"Scores on {quoted(self.block)}" + f", by {self.by}" * bool(self.by)
        title += f", for each answer to {quoted(self.split)}" * bool(self.split)
        note = f"People in the analysis, by how many of up to {self.most} they got right. n counts people."
        panels_fit = len(self.levels) <= charts.MOST_ROWS and len(self.tallies) <= charts.MOST_ACROSS
        if panels_fit and self.most <= MOST_SCORES:
            yield Figure(key, title, note, self._draw, 0.95 + 0.2 * bool(self.split) + 0.19 * len(self.levels))
        names = [f"right_{score}" for score in range(self.most + 1)]
        rows = [
            {"answer": group, "level": level, "n": sum(people)} | dict(zip(names, people, strict=True))
            for group, tally in self.tallies.items()
            for level, people in tally.items()
        ]
        leading = [*[Column("answer", self.split)] * bool(self.split), Column("level", self.by or "Among")]
        columns = [*leading, *(Column(name, f"{score} right", "count") for score, name in enumerate(names))]
        yield Table(key, title, [*columns, N], rows, note, folded=True)

    def _draw(self, canvas: Canvas) -> None:
        shades, labels = style.sequential(self.most + 1), [style.label(level) for level in self.levels]
        for axes, tally in zip(charts.panels(canvas, list(self.tallies), labels), self.tallies.values(), strict=True):
            people = pd.DataFrame([tally.get(level, [0] * len(shades)) for level in self.levels])
            shares = people.div(people.sum(axis=1), axis=0).fillna(0)
            bar = partial(axes.barh, range(len(labels)), height=0.74, edgecolor="white", linewidth=0.5)
            for score, shade in enumerate(shades):
                bar(shares[score], left=shares.iloc[:, :score].sum(axis=1), color=shade)
            style.percent_axis(axes, "x")
            axes.set_xlim(0, 1)
            if len(self.tallies) > 2:
                axes.set_xticks([0, 0.5, 1], ["0", "50", "100"])
            charts.counts(axes, people.sum(axis=1).tolist())
        canvas.supxlabel("Share of people" + " (%)" * (len(self.tallies) > 2), size=7.5)
        style.legend(canvas, [Patch(color=s) for s in shades], [f"{n} right" for n in range(len(shades))], 7)


def _checks(data: Dataset) -> Iterator[Table]:
    keyed, rows = data.responses[data.responses["block"].isin(data.checks)], []
    keyed = keyed[keyed["person"] & (keyed["gold"] != "")]
    for name, block in data.blocks.items():
        if block.get("check") and len(given := keyed[keyed["block"] == name]):
            asked = given[given["try_number"] == 1].groupby("participant").size()
            passed = sum(right >= asked.get(who, 1) for who, right in scores(given, (name,)).items())
            n = given["participant"].nunique()
            rows.append({"block": name, "check": block["check"], "passed": int(passed), "n": n, "share": passed / n})
    if rows:
        yield Table("checks", "Checks passed", CHECKS, rows, CHECK_NOTE)
