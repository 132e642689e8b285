"""Prediction-powered estimates, beside those of people alone and of the judge alone, and what the judge saved."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.factors import factor, item_column
from analysis.data.plan import SYSTEM
from analysis.measures.comparisons import conclusion
from analysis.measures.divisions import MOST_LEVELS
from analysis.measures.judges import Judge, Pairing, pairings
from analysis.measures.means import scored_questions, without_test, without_verdict
from analysis.measures.predictions import Scored, answers_worth, people_asked
from analysis.sections.parts import (
    RESAMPLED,
    Canvas,
    Column,
    Figure,
    Finding,
    N,
    Part,
    Row,
    Section,
    Table,
    Text,
    figure_in,
    style,
)
from analysis.sections.parts.cells import interval, number
from analysis.sections.parts.charts import name_rows
from analysis.sections.parts.tables import P_VALUES
from analysis.stats.estimates import is_defined
from analysis.stats.resampling import Codes
from analysis.stats.sequential import corrected
from studytext.wording import counted, money, quoted

MOST_OPTIONS, MOST_PAIRED, MOST_DRAWN = 8, 16, 14
ALL, WORTH = "All", itemgetter("worth")
LEFT_OUT = "These estimates leave out those answers, so that the sample stays random."
THREE = {"powered": "People and the judge", "people": "People alone", "judge": "The judge alone"}
NOTE = (
    "The first estimate is the one to report. It corrects the judge by people’s answers, so it holds however bad the "
    "judge is. The judge alone has no such guarantee. Each item counts equally, and n counts people’s answers. The "
    "judge is worth as many more answers as people alone would need for so narrow an interval. Intervals are 95%."
)
PAIRS_NOTE = (
    " Each estimate has its own weight for the judge, so a difference need not equal that of the two means above. "
    "These tests were not planned. Holm’s correction is over the pairs of one judge and one measure."
)
METHODS = (
    "We combined people’s answers on the sample with a model’s on all the items by prediction-powered inference "
    "(PPI++; Angelopoulos, Duchi and Zrnic, 2023), with the model’s weight tuned for each estimate."
)


def build(data: Dataset) -> Section | None:
    parts: list[Part] = []
    means, pairs, leading = list[Row](), list[Row](), dict[Judge, list[Row]]()
    for pairing in pairings(data):
        if not (each := [one for one in _measures(data, pairing) if one.has_rest]):
            continue
        if reason := next(filter(None, (one.why_not_random() for one in each)), ""):
            parts += _refusal(data, pairing, each[0], reason)
            continue
        own = [row for one in each for row in _means(pairing, one)]
        differences = [row for one in each for row in _pairs(pairing, one)]
        leading.setdefault(pairing.judge, []).extend(_leading(own, differences))
        means, pairs = means + own, pairs + differences
    if means:
        parts += [*(text for judge, rows in leading.items() for text in _savings(data, judge, rows)), *_left_out(data)]
        parts += [_figure(means), _table("predictions", "Estimates for all the items", "Among", means, NOTE)]
    if pairs:
        title, tests = "Differences between systems", [*P_VALUES, Column("conclusion", "At the 5% level")]
        parts.append(_table("prediction-differences", title, "Difference", pairs, NOTE + PAIRS_NOTE, *tests))
    findings = [
        Finding(_worth(judge, row), figure_in(parts), row["question"])
        for judge, rows in leading.items()
        for row in rows
    ]
    title = "People and a judge together"
    return Section(title, parts, methods=METHODS * bool(means), findings=findings) if parts else None


def _measures(data: Dataset, pairing: Pairing) -> list[Scored]:
    """Score a question by its mean or accuracy, by each text's win rate, or by the share of each option."""
    name, question = pairing.question, data.question(pairing.question)
    if question.level == "ranking" or pairing.judge.asked(name)["item"].isin(pairing.people["item"]).all():
        return []
    answers = question.compares if question.is_pick else question.options if question.is_choice else ()
    answers = answers[:1] if len(answers) == 2 and not question.takes_many else answers
    is_too_many = len(answers) > (MOST_LEVELS if question.is_pick else MOST_OPTIONS)
    named = [*[None] * (question.has_mean or name in scored_questions(data)), *(() if is_too_many else answers)]
    return [Scored.of(data, pairing.judge, name, answer, people_asked(data)) for answer in named]


def _refusal(data: Dataset, pairing: Pairing, scored: Scored, reason: str) -> list[Text]:
    """Say why there is no estimate, unless people have simply not reached the other items yet."""
    items = f"People answered {pairing.people['item'].nunique():,} of the {scored.judged['item'].nunique():,} items"
    text = f"{items} that {pairing.judge.name} did on {quoted(pairing.question)}. The two are not combined: {reason}."
    return [] if data.progress.is_interim else [Text(text)]


def _columns(scored: Scored) -> Iterator[tuple[str, pd.Series]]:
    """Give the values that results are divided by: the system, and the items' columns in `by`."""
    data = scored.data
    systems = data.plan.leaderboard.of if data.plan.leaderboard else SYSTEM
    for name in dict.fromkeys([systems, *data.plan.by]):
        if item_column(data, name) or name == SYSTEM:
            values = factor(data, scored.judged, name).cat.remove_unused_categories()
            if 1 < len(values.cat.categories) <= MOST_LEVELS:
                yield SYSTEM if name == systems else name, values


def _means(pairing: Pairing, scored: Scored) -> Iterator[Row]:
    yield _row(pairing, scored, ALL)
    for name, values in _columns(scored):
        for level in values.cat.categories:
            if len((own := scored.among((values == level).to_numpy())).asked):
                yield _row(pairing, own, f"{name}: {level}")


def _pairs(pairing: Pairing, scored: Scored) -> list[Row]:
    values = dict(_columns(scored)).get(SYSTEM, pd.Series())
    systems = list(values[scored.asked["about"]].dropna().sort_values().unique()) if len(values) else []
    rows: list[Row] = []
    for first, second in combinations(systems, 2) if len(systems) <= MOST_PAIRED else ():
        kept = values.isin([first, second]).to_numpy()
        sides = (values[kept] == second).to_numpy(np.intp)
        rows.append(_row(pairing, scored.among(kept), f"{first} less {second}", sides) | {"sides": (first, second)})
    return [
        row | {"p_holm": p, "conclusion": conclusion(p, row["sides"][row["powered"].value < 0])}
        for row, p in zip(rows, corrected(row["p"] for row in rows), strict=True)
    ]


def _row(pairing: Pairing, scored: Scored, among: str, sides: Codes | None = None) -> Row:
    data, prediction = scored.data, scored.prediction(sides)
    lack = data.incomplete_reason(pairing.judge.rows)
    powered, finite = (without_test(one.powered(), lack) for one in (prediction, scored.prediction(sides, True)))
    powered, alone = without_verdict(powered) if data.progress.is_interim else powered, prediction.alone().estimate
    return {
        **{"question": pairing.question, "model": pairing.judge.name, "measure": scored.measured.name, "among": among},
        **{"powered": powered.estimate, "people": alone, "judge": scored.judge_alone(sides), "finite": finite.estimate},
        **{
            "n": powered.n,
            "items": int(scored.judged["score"].count()),
            "weight": prediction.weight,
            "resampled": powered.resampled,
        },
        **{"worth": answers_worth(alone, powered.estimate, prediction), "p": powered.p},
        "kind": "number" if not scored.measured.is_share else "percent" if sides is None else "points",
    }


def _leading(means: list[Row], differences: list[Row]) -> list[Row]:
    """Choose the estimate that a question's sentence gives. Of several alike, it is the one in the middle by worth."""
    is_one_pair = len({row["among"] for row in differences}) == 1
    rows = differences if is_one_pair else [row for row in means if row["among"] == ALL]
    rows = sorted((row for row in rows if row["kind"] == rows[0]["kind"] and is_defined(row["worth"])), key=WORTH)
    return rows[(len(rows) - 1) // 2 :][:1]


def _savings(data: Dataset, judge: Judge, rows: list[Row]) -> Iterator[Text]:
    """Give each question's worth, and then the money once, since one person answers every question on a screen."""
    said = [_worth(judge, row) for row in rows]
    share = min((row["worth"] / row["n"] for row in rows), default=0)
    if share and (cost := _people_cost(data)):
        amount, currency = cost
        least = ", going by the question where it was worth least," * (len(rows) > 1)
        text = f"People earned {money(amount, currency)}, so{least} that saved about {money(amount * share, currency)}"
        spent = _judge_cost(data, judge)
        said.append(f"{text} before fees" + (f", less the judge’s cost of {spent}." if spent else "."))
    return map(Text, said if len(rows) > 1 else filter(None, [" ".join(said)]))


def _worth(judge: Judge, row: Row) -> str:
    unit = " points" * (row["kind"] == "points")
    said = {key: f"{number(row[key].value, row['kind'])}{unit} {interval(row[key], row['kind'])}" for key in THREE}
    what = row["measure"] + f" on {quoted(row['question'])}" * (quoted(row["question"]) not in row["measure"])
    what += f", {row['among']}," * (row["among"] != ALL)
    text = f"With the judge {judge.name}, the {what} is {said['powered']}, against {said['people']} from people alone."
    if not row["worth"]:
        return f"{text} The judge made it no more precise, so it saved nothing."
    return (
        f"{text} The judge was worth about {counted(row['worth'], 'more human answer')}, beside the {row['n']:,} given."
    )


def _left_out(data: Dataset) -> Iterator[Text]:
    answered = data.main["item"][data.main["person"]]
    if count := answered[answered.isin(data.pool["item"][~data.pool["in_sample"]])].nunique():
        yield Text(
            f"An edit took {counted(count, 'item')} that people had answered out of the sample. {LEFT_OUT}", True
        )


def _people_cost(data: Dataset) -> tuple[float, str] | None:
    """Add up what those who completed the study earned, in its currency."""
    payments, currency = data.table("payments"), (data.design.get("pay") or {}).get("currency")
    counted = payments["participant"].isin(data.completers["participant"]) & (payments["state"] != "cancelled")
    amount = float(payments["amount"][counted & (payments["currency"] == currency)].sum())
    return (amount, str(currency)) if amount else None


def _judge_cost(data: Dataset, judge: Judge) -> str:
    runs, model = data.table("runs"), "" if judge.is_column else judge.rows["model"].iloc[0]
    runs, prices = (
        runs[(runs["model"] == model) & (runs["purpose"] == "runmodel")],
        data.design.get("models", {}).get("prices", {}),
    )
    tokens = {side: runs[f"{side}_tokens"].sum() for side in ("input", "output")}
    if price := prices.get(model) or prices.get(model.partition(":")[2]):
        return money(sum(float(price[side]) * count for side, count in tokens.items()) / 1e6, "USD")
    return counted(sum(tokens.values()), "token") if any(tokens.values()) else ""


def _table(key: str, title: str, among: str, rows: list[Row], note: str, *tests: Column) -> Table:
    """A column that is the same on every row is only in the CSV file and in results.json."""
    kinds = {row["kind"] for row in rows}
    kind: Any = kinds.pop() if len(kinds) == 1 else "number"
    whose = [Column("question", "Question"), Column("model", "Judge"), Column("measure", "Measure")]
    columns = [
        *(replace(column, is_shown=len({row[column.key] for row in rows}) > 1) for column in whose),
        Column("among", among),
        *(Column(name, label, kind) for name, label in THREE.items()),
        Column("finite", "These items and raters alone", kind, is_shown=False),
        *(replace(N, is_shown=not tests), Column("items", "Judged", "count", is_shown=not tests)),
        *(
            Column("weight", "Judge’s weight", "number", is_shown=False),
            Column("worth", "Judge’s worth in answers", "count"),
            *tests,
            replace(RESAMPLED, is_shown=False),
        ),
    ]
    measures = {row["measure"] for row in rows}
    note = f"The measure is the {min(measures)}. " * (len(measures) == 1) + note
    return Table(
        key, title, columns, rows, f"{note} They resample {rows[0]['resampled'] or 'nothing'}.", len(rows) > 12
    )


def _figure(means: list[Row]) -> Figure:
    first = means[0]
    rows = [row for row in means if (row["question"], row["model"]) == (first["question"], first["model"])]
    rows = [row for row in rows if row["kind"] == first["kind"]][:MOST_DRAWN]
    caption = f"{quoted(first['question'])}, with the judge {first['model']}. Lines are 95% intervals."
    caption += " The table has the rest." * (len(rows) < len(means))
    return Figure("predictions", "Three estimates", caption, partial(_draw, rows), 0.9 + 0.42 * len(rows))


def _draw(rows: list[Row], canvas: Canvas) -> None:
    axes, keys, are_mixed = canvas.subplots(), [], len({row["measure"] for row in rows}) > 1
    for index, key in enumerate(THREE):
        places, colour = np.arange(len(rows)) + (index - 1) * 0.24, style.colour(index)
        axes.hlines(places, [row[key].low for row in rows], [row[key].high for row in rows], colour)
        keys += axes.plot([row[key].value for row in rows], places, style.marker(index), color=colour)
    names = ([row["measure"]] * are_mixed + [row["among"]] for row in rows)
    name_rows(axes, ["\n".join(style.label(line, 36) for line in lines) for lines in names])
    axes.xaxis.grid(True)
    if rows[0]["kind"] == "percent":
        style.percent_axis(axes, "x")
    axes.set_xlabel("" if are_mixed else style.label(rows[0]["measure"].capitalize(), 80))
    style.legend(canvas, keys, list(THREE.values()))
