"""What people did with advice: accuracy before and after it, switching, reliance and calibration."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from analysis.data.dataset import PEOPLE, Dataset
from analysis.data.plan import ADVICE_MEASURES, OF_CONFIDENCE, Advice
from analysis.measures.advice import advice_measure, decisions
from analysis.measures.changes import mean_change
from analysis.measures.divisions import Division, with_arms
from analysis.measures.means import Measure, mean_of, measure
from analysis.sections.parts import RESAMPLED, Canvas, Column, Figure, Finding, N, Part, Row, Section, Table, style
from analysis.sections.parts.charts import describe_chance, draw_dots, name_rows
from analysis.sections.parts.sentences import among, each_of, stated
from analysis.sections.parts.tables import by_division
from analysis.stats.estimates import Estimate, is_defined
from studytext.wording import quoted

BOTH = "both answers were asked for"
# Each rate's label, and the screens that it is over.
RATES = {
    "accuracy_before": ("Right before advice", BOTH),
    "accuracy_after": ("Right after advice", BOTH),
    "switching": ("Switched", "both answers were given"),
    "switching_to_advice": ("Switched to the advice", "the first answer was not the advised one"),
    "over_reliance": ("Over-reliance", "the advice was wrong"),
    "under_reliance": ("Under-reliance", "the advice was right"),
    "misled": ("Misled", "right at first, and the advice was wrong"),
    "corrected": ("Corrected", "wrong at first, and the advice was right"),
}
HARMS = ("over_reliance", "under_reliance", "misled")
BANDS, LONG = 5, 24
SERIES = Column("series", "Who")
COLUMNS = [
    *(Column("label", "Measure"), SERIES, Column("measure", "Name", is_shown=False), Column("among", "Among")),
    *(Column("rate", "Rate", "percent"), N),
]
NOTE = (
    "n counts screens. A model’s reply with no answer in it is wrong for accuracy, and in no other rate. Over-reliance "
    "is ending on wrong advice, and under-reliance is ending on a wrong answer against right advice. Someone is "
    "misled, or corrected, who switches to the advice. Intervals are 95%."
)
GAINS = [Column("question", "Question"), SERIES, Column("gain", "Gain, points", "points"), N]
GAINS_NOTE = "Accuracy after the advice less accuracy before it, on the same screens. Intervals are 95%."
CALIBRATION = [
    *(Column("question", "Question"), SERIES, Column("confidence", "Confidence", "percent")),
    *(Column("accuracy", "Accuracy", "percent"), Column("overconfidence", "Overconfidence, points", "points")),
    *(Column("brier", "Brier score", "number", 3), N),
]
CALIBRATION_NOTE = (
    "n counts final answers with a confidence. Overconfidence is confidence less accuracy. The Brier score is the mean "
    "squared distance of the confidence from 1 if right and 0 if wrong, so lower is better. Intervals are 95%."
)
METHODS = (
    "Over-reliance is the share of final answers that follow the advice where it was wrong, and under-reliance the "
    "share that are wrong where it was right."
)


def build(data: Dataset) -> Section | None:
    if not (advice := data.plan.advice) or (decided := decisions(data, data.main, advice)).rows.empty:
        return None
    ways = [Division(), *with_arms(data, decided.rows)]
    drawn = next((by for by in ways[1:2] if by.size <= len(style.MARKERS)), ways[0])
    rates = [(by, list(_rates(data, decided, name, by))) for name in RATES for by in ways]
    gains = [(by, list(_gains(data, decided, advice.after, by))) for by in ways]
    chance = measure(data, data.main, advice.after).chance
    parts: list[Part] = [
        figure := _rates_figure([row for by, rows in rates if by is drawn for row in rows], chance),
        *_tables(data, Table("advice", "What people did with the advice", COLUMNS, [], NOTE), rates),
        *_tables(data, Table("advice-gain", "The gain in accuracy", GAINS, [], GAINS_NOTE), gains),
    ]
    methods = METHODS
    if advice.confidence and "confidence" in decided.rows and len(sure := decided.rows.dropna(subset="confidence")):
        calibration = [(by, list(_calibration(data, decided.of(sure), advice.confidence, by))) for by in ways]
        parts += _curve(data, sure, advice.confidence, drawn)
        parts += _tables(data, Table("calibration", "Calibration", CALIBRATION, [], CALIBRATION_NOTE), calibration)
        methods += f" We took {quoted(advice.confidence)} as the stated chance that the final answer is right."
    findings = list(_findings([row for by, rows in rates if not by.names for row in rows], gains, figure, advice))
    return Section("Advice", parts, methods=methods, is_clustered=True, findings=findings)


def _findings(
    rates: list[Row], gains: list[tuple[Division, list[Row]]], figure: Figure, advice: Advice
) -> Iterator[Finding]:
    who, gain = gains[0][1][0]["series"], gains[0][1][0]["gain"]
    rate = {row["measure"]: row["rate"] for row in rates if row["series"] == who}
    if is_defined(gain.value):
        before, after = (stated(rate[f"accuracy_{when}"], "percent") for when in ("before", "after"))
        text = f"Accuracy{among(who)} was {before} before the advice and {after} after it, "
        text += f"a change of {stated(gain, 'points')}."
        for by, rows in gains[1:2]:
            each = each_of({row["level"]: row["gain"] for row in rows if row["series"] == who}, "points")
            text += f" By {by.name}, the change was {each}." * bool(each)
        yield Finding(text, figure, advice.before)
    said = {
        "over_reliance": "Where the advice was wrong, {} of final answers followed it.",
        "under_reliance": "Where it was right, {} were wrong all the same.",
    }
    if all(is_defined(rate[name].value) for name in said):
        yield Finding(" ".join(said[name].format(stated(rate[name], "percent")) for name in said), figure, advice.after)


def _tables(data: Dataset, blank: Table, results: list[tuple[Division, list[Row]]]) -> Iterator[Table]:
    overall = [row for by, rows in results if not by.names for row in rows]
    yield Table(blank.key, blank.title, [*blank.columns, RESAMPLED], overall, blank.note)
    divided = by_division(data, blank, (result for result in results if result[0].names))
    yield from (replace(table, folded=len(table.rows) > LONG) for table in divided)


def _mean(data: Dataset, decided: Measure, name: str) -> Estimate:
    measured = advice_measure(decided, name)
    return mean_of(data, measured.rows, measured.scale)


def _rates(data: Dataset, decided: Measure, name: str, by: Division) -> Iterator[Row]:
    for named, who, rows in by.groups(data, decided.rows):
        rate = _mean(data, decided.of(rows), name)
        about = {"measure": name, "label": RATES[name][0], "among": RATES[name][1], "series": who}
        yield named | about | {"rate": rate, "n": rate.n, "resampled": rate.resampled}


def _gains(data: Dataset, decided: Measure, question: str, by: Division) -> Iterator[Row]:
    for named, who, rows in by.groups(data, decided.rows):
        gain = mean_change(data, decided, rows)
        yield named | {
            "question": question,
            "series": who,
            "gain": gain.estimate,
            "n": gain.n,
            "resampled": gain.resampled,
        }


def _calibration(data: Dataset, decided: Measure, question: str, by: Division) -> Iterator[Row]:
    for named, who, rows in by.groups(data, decided.rows):
        found = {name: _mean(data, decided.of(rows), name) for name in OF_CONFIDENCE} | {
            "accuracy": mean_of(data, rows)
        }
        about = {"question": question, "series": who, "n": len(rows), "resampled": found["accuracy"].resampled}
        yield named | about | found


def _curve(data: Dataset, sure: pd.DataFrame, question: str, by: Division) -> Iterator[Part]:
    """Give accuracy within equal bands of the confidence scale. A band includes its lower end."""
    low, high = data.question(question).bounds or (0, 1)
    edges, rows = np.linspace(low / high, 1, BANDS + 1), []
    for named, who, own in by.groups(data, sure):
        for band, part in own.groupby(np.searchsorted(edges[1:-1] - 1e-9, own["confidence"])):
            accuracy, span = mean_of(data, part), f"{edges[band]:.0%} to {edges[band + 1]:.0%}"  # type: ignore[index,operator]
            cells = {"confidence": part["confidence"].mean(), "accuracy": accuracy, "n": len(part)}
            rows.append(named | {"series": who, "band": span, "resampled": accuracy.resampled} | cells)
    title = "Accuracy at each level of confidence"
    caption = "Each point is one band of the scale, with a 95% interval. Below the diagonal, people were overconfident."
    yield Figure("calibration", title, caption, partial(_draw_curve, _by_group(rows), edges[0]), 3.0, 4.2)
    columns = [SERIES, *[Column("level", by.name)] * bool(by.names), Column("band", "Band"), *CALIBRATION[2:4], N]
    note = "n counts final answers. A band includes its lower end. Intervals are 95%."
    yield Table("calibration-bands", title, [*columns, RESAMPLED], rows, note, folded=True)


def _by_group(rows: list[Row]) -> dict[str, list[Row]]:
    """Divide rows into the groups that a figure tells apart. People's come first."""
    groups: dict[str, list[Row]] = {}
    has_models = any(row["series"] != PEOPLE for row in rows)
    for row in sorted(rows, key=lambda row: row["series"] != PEOPLE):
        names = [row["series"]] * (has_models or "level" not in row) + [row.get("level", "")]
        groups.setdefault(", ".join(filter(None, names)), []).append(row)
    return dict(list(groups.items())[: len(style.MARKERS)])


def _rates_figure(rows: list[Row], chance: float | None) -> Figure:
    groups = _by_group(rows)
    caption = "Lines are 95% intervals, and n counts the screens that a rate is over. The table says which those are."
    caption += describe_chance(chance)
    height = 0.9 + len(RATES) * (0.16 + 0.11 * len(groups))
    return Figure("advice", "What people did with the advice", caption, partial(_draw_rates, groups, chance), height)


def _draw_rates(groups: dict[str, list[Row]], chance: float | None, canvas: Canvas) -> None:
    axes = canvas.subplots()
    keys = [draw_dots(axes, [row["rate"] for row in rows], i, len(groups)) for i, rows in enumerate(groups.values())]
    name_rows(axes, [label + style.better(name in HARMS).replace(" (", "\n(") for name, (label, _) in RATES.items()])
    if chance:
        axes.plot([chance] * 2, [-0.5, 1.5], color=style.INK, linewidth=0.8, linestyle=":", gid="chance")
    style.percent_axis(axes, "x")
    if len(groups) > 1:
        style.legend(canvas, keys, list(groups))


def _draw_curve(groups: dict[str, list[Row]], lowest: float, canvas: Canvas) -> None:
    axes, keys = canvas.subplots(), []
    axes.plot([lowest, 1], [lowest, 1], color=style.MUTED, linewidth=0.6, linestyle=(0, (3, 2)))
    for index, rows in enumerate(groups.values()):
        x, found, colour = [row["confidence"] for row in rows], [row["accuracy"] for row in rows], style.colour(index)
        axes.vlines(x, [one.low for one in found], [one.high for one in found], color=colour, linewidth=0.7)
        keys += axes.plot(x, [one.value for one in found], marker=style.marker(index), color=colour, clip_on=False)
    style.percent_axis(axes, "y", "Accuracy")
    axes.xaxis.set_major_formatter("{x:.0%}")
    axes.set_xlabel(ADVICE_MEASURES["confidence"].capitalize())
    if len(groups) > 1:
        style.legend(canvas, keys, list(groups))
