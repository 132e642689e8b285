"""Side-by-side choices: how often each text wins, and whether its side mattered."""

import json
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from analysis.bootstrap import compare_groups, compare_with, mean_interval
from analysis.clusters import clusters
from analysis.dataset import Dataset
from analysis.estimates import ALPHA, Difference, Estimate, NotDefined, holm, is_defined
from analysis.factors import factor, is_known
from analysis.report import style
from analysis.report.parts import Column, Figure, Part, Section, Table, Text
from analysis.wording import quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

Row = dict[str, Any]
MOST_DRAWN, MOST_LEVELS = 24, 30
WHO = [Column("question", "Question"), Column("series", "Judge")]
RATES = [
    Column("text", "Text"),
    Column("wins", "Won", "count"),
    Column("ties", "Tied", "count"),
    Column("losses", "Lost", "count"),
    Column("n", "n", "count"),
    Column("win_rate", "Win rate", "percent"),
]
TESTS = [Column("p", "p", "p"), Column("p_holm", "Holm p", "p")]
RESAMPLED = Column("resampled", "Resampled")
RATE_NOTE = "n counts choices. A tie is shared equally among the texts. Intervals are 95%."
TEST_NOTE = " p tests the win rate against an equal share. Holm’s correction is over all of a judge’s questions."
SIDES = [
    Column("first_chosen", "Side A chosen", "percent"),
    Column("n", "n", "count"),
    Column("when_first", "Wins on side A", "percent"),
    Column("otherwise", "Wins elsewhere", "percent"),
    Column("side_effect", "Difference", "points"),
    Column("p", "p", "p"),
]
SIDE_NOTE = (
    "n counts choices that were not ties. The test compares how often a text wins when it is shown first with how "
    "often it wins otherwise, so a better text that was first more often does not pass for a bias. Intervals are 95%."
)
METHODS = "A win rate shares each tie equally among the texts, and was checked for an effect of the side shown."


def build(data: Dataset) -> Section | None:
    judged = list(_judged(data))
    if not judged:
        return None
    rates = [who | row for who, shown in judged for row in _tested_rates(shown, data)]
    rates = _corrected(rates)
    sides = [who | _side_check(shown, data) for who, shown in judged]
    parts: list[Part] = [
        _figure(rates),
        Table("win-rates", "Win rates", [*WHO, *RATES, *TESTS, RESAMPLED], rates, RATE_NOTE + TEST_NOTE),
        Table("side-bias", "Did the side matter?", [*WHO, *SIDES, RESAMPLED], sides, SIDE_NOTE),
        *(_warning(row) for row in sides if row["p"] < ALPHA),
        *filter(None, (_broken_down(data, judged, name) for name in data.plan.by if is_known(data, name))),
    ]
    return Section("wins", "Win rates", parts, methods=METHODS)


def _judged(data: Dataset) -> Iterator[tuple[Row, pd.DataFrame]]:
    for name, question in data.questions.items():
        if question.get("kind") != "pick":
            continue
        picks = data.answers[data.answers["question"] == name]
        for series in data.series:
            if len(shown := _texts_shown(picks[picks["series"] == series], question.get("columns", []))):
                yield {"question": name, "series": series}, shown


def _texts_shown(picks: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """A row for each text of each choice. `place` counts from 0, and is NaN where the order was not recorded."""
    orders = {stored: json.loads(stored) if stored else columns for stored in picks["sides"].unique()}
    texts = [orders[stored] for stored in picks["sides"]]
    shown = picks.assign(
        text=pd.Series(texts, picks.index, object),
        among=[len(order) for order in texts],
        tie=[answer not in order for answer, order in zip(picks["answer"], texts, strict=True)],
    ).explode("text")
    place = shown.groupby(level=0).cumcount().where(shown["sides"] != "")
    shown = shown.assign(place=place.to_numpy()).reset_index(drop=True).dropna(subset="text")
    order = list(dict.fromkeys([*columns, *sorted(shown["text"].unique())]))
    won = shown["answer"] == shown["text"]
    score = won.astype(float).mask(shown["tie"].astype(bool), 1 / shown["among"])
    return shown.assign(text=pd.Categorical(shown["text"], order), won=won, score=score)


def _rate(text: object, rows: pd.DataFrame, data: Dataset) -> Row:
    wins, ties = int(rows["won"].sum()), int(rows["tie"].sum())
    rate = mean_interval(rows["score"], clusters(data, rows), scale=(0, 1))
    counts = {"wins": wins, "ties": ties, "losses": len(rows) - wins - ties, "n": len(rows)}
    return {"text": str(text), **counts, "win_rate": rate, "resampled": rate.resampled}


def _tested_rates(shown: pd.DataFrame, data: Dataset) -> list[Row]:
    texts = list(shown.groupby("text", observed=True))
    p = [_against_equal_share(rows, data) for _, rows in (texts[:1] if len(texts) == 2 else texts)]
    # Of two texts, one wins when the other loses, so they have one test between them.
    return [_rate(*pair, data) | {"test": n % len(p), "p": p[n % len(p)]} for n, pair in enumerate(texts)]


def _corrected(rates: list[Row]) -> list[Row]:
    """Add Holm's p-values. All of a judge's tests are one family, whichever question they are about."""
    families: dict[str, dict[tuple[str, int], float]] = {}
    for row in rates:
        families.setdefault(row["series"], {})[row["question"], row["test"]] = row["p"]
    adjusted = {who: dict(zip(tests, holm(tests.values()), strict=True)) for who, tests in families.items()}
    return [row | {"p_holm": adjusted[row["series"]][row["question"], row["test"]]} for row in rates]


def _against_equal_share(rows: pd.DataFrame, data: Dataset) -> float:
    return compare_with(rows["score"], (1 / rows["among"]).mean(), clusters(data, rows), scale=(0, 1)).p


def _side_check(shown: pd.DataFrame, data: Dataset) -> Row:
    decided = shown[~shown["tie"] & shown["place"].notna()]
    first = decided[decided["place"] == 0]
    if not len(first):
        lack = NotDefined("every choice was a tie" if shown["place"].notna().any() else "the sides were not recorded")
        return {"n": 0} | dict.fromkeys(["first_chosen", "when_first", "otherwise", "side_effect", "p"], lack)
    effect = _side_effect(decided, data)
    return {
        "first_chosen": mean_interval(first["score"], clusters(data, first), scale=(0, 1)),
        "n": len(first),
        "when_first": effect.a.value,
        "otherwise": effect.b.value,
        "side_effect": Estimate(effect.difference, effect.low, effect.high, len(first), effect.clusters),
        "p": effect.p,
        "resampled": effect.resampled,
    }


def _side_effect(decided: pd.DataFrame, data: Dataset) -> Difference:
    """Every text counts equally on both sides, however often it stood on each, and needs to have stood on both."""
    is_first = decided["place"] == 0
    rows = decided[is_first.groupby(decided["text"], observed=True).transform("nunique") == 2]
    ways, texts = clusters(data, rows), rows["text"].astype(object)
    return compare_groups(rows["score"], rows["place"] == 0, ways, groups=texts, average="mean", scale=(0, 1))


def _warning(row: Row) -> Text:
    effect = row["side_effect"].value
    return Text(
        f"Side bias in {quoted(row['question'])} ({row['series']}): a text won {abs(effect) * 100:.0f} points "
        f"{'more' if effect > 0 else 'less'} often when it was shown first. With the sides balanced this pulls win "
        "rates towards an equal share. If they are not balanced, it favours one text.",
        warning=True,
    )


def _broken_down(data: Dataset, judged: list[tuple[Row, pd.DataFrame]], name: str) -> Table | None:
    rows = []
    for who, shown in judged:
        levels = factor(data, shown, name)
        if levels.nunique() > MOST_LEVELS:
            return None
        for (level, text), part in shown.groupby([levels.rename("level"), "text"], observed=True):
            rows.append(who | {"level": str(level)} | _rate(text, part, data))
    columns = [*WHO, Column("level", name), *RATES, RESAMPLED]
    return Table(f"win-rates-by-{name}", f"Win rates by {name}", columns, rows, RATE_NOTE, folded=len(rows) > 12)


def _figure(rates: list[Row]) -> Figure:
    caption = "The share of choices that each text won, tied and lost. The point is its win rate, with a 95% interval."
    caption += f" The table has the rows after the first {MOST_DRAWN}." if len(rates) > MOST_DRAWN else ""
    rates = rates[:MOST_DRAWN]
    return Figure("win-rates", "Win rates", caption, partial(_draw, rates), 0.95 + 0.36 * len(rates))


def _draw(rates: list[Row], canvas: "Canvas") -> None:
    axes: Axes = canvas.subplots()
    places, left, handles = range(len(rates)), [0.0] * len(rates), []
    shades = (style.tint(style.colour(0), 0.6), style.FAINT, style.tint(style.colour(1), 0.6))
    for outcome, shade in zip(("wins", "ties", "losses"), shades, strict=True):
        shares = [row[outcome] / row["n"] for row in rates]
        handles.append(axes.barh(places, shares, 0.62, left, color=shade, edgecolor="white", linewidth=0.6))
        left = [before + share for before, share in zip(left, shares, strict=True)]
    for place, rate in enumerate(row["win_rate"] for row in rates):
        if is_defined(rate.low):
            axes.plot([rate.low, rate.high], [place, place], color=style.INK)
        point = axes.plot(rate.value, place, "o", color=style.INK)
    naming = [key for key in ("question", "series") if len({row[key] for row in rates}) > 1]
    axes.set_yticks(places, [_tick(row, naming) for row in rates])
    axes.set_ylim(len(rates) - 0.5, -0.5)
    style.percent_axis(axes, "x", "Share of choices")
    style.legend(canvas, [*handles, *point], ["Won", "Tied", "Lost", "Win rate"])


def _tick(row: Row, naming: list[str]) -> str:
    details = [*(style.label(row[key], 22) for key in naming), f"n = {row['n']:,}"]
    return f"{style.label(row['text'])}\n{', '.join(details)}"
