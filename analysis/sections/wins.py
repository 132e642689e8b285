"""Side-by-side choices: how often each text wins, and whether its side mattered."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from analysis.data.dataset import Dataset
from analysis.data.traits import Question
from analysis.measures.clusters import clusters
from analysis.measures.divisions import Division, divisions
from analysis.measures.means import mean_of
from analysis.measures.picks import (
    CONFOUNDED,
    UNEVEN,
    UNRECORDED,
    are_opponents_even,
    are_sides_even,
    even_sides,
    scores_by_text,
)
from analysis.sections.parts import (
    RESAMPLED,
    Canvas,
    Column,
    Figure,
    Finding,
    N,
    P,
    Part,
    Row,
    Section,
    Table,
    Text,
    figure_in,
    style,
)
from analysis.sections.parts.cells import p_in_words
from analysis.sections.parts.charts import name_rows
from analysis.sections.parts.sentences import among, each_of, stated
from analysis.sections.parts.tables import P_VALUES, by_division
from analysis.stats.bootstrap import compare_groups, compare_with, mean_interval
from analysis.stats.estimates import ALPHA, INTERIM, Difference, NotDefined, is_defined
from analysis.stats.sequential import corrected
from studytext.grouping import group_by
from studytext.wording import counted, listed, quoted

SCORED = ["participant", "item", "person", "series", "answer", "sides"]  # Each text gets a copy of these columns.
MOST_DRAWN, MOST_TEXTS = 24, 200
WHO = [Column("question", "Question"), Column("series", "Judge")]
RATES = [
    Column("text", "Text"),
    Column("wins", "Won", "count"),
    Column("ties", "Tied", "count"),
    Column("losses", "Lost", "count"),
    N,
    Column("win_rate", "Win rate", "percent"),
]
RATE_NOTE = (
    "n counts choices. A tie is shared equally among the texts. Where a text stood on one side more often than on "
    "another, its win rate is the mean of its rates on each side. Intervals are 95%."
)
TEST_NOTE = " p tests the win rate against an equal share. Holm’s correction is over all of a judge’s questions."
BY_LEADERBOARD = "Rank them by the leaderboard, which allows for that."
TIES = [Column("tie", "Tie"), Column("chosen", "Chosen", "count"), N, Column("mean", "Share", "percent")]
SIDES = [
    Column("first_chosen", "Side A chosen", "percent"),
    N,
    Column("when_first", "Wins on side A", "percent"),
    Column("otherwise", "Wins elsewhere", "percent"),
    Column("side_effect", "Difference", "points"),
    P,
]
SIDE_NOTE = (
    "n counts choices that were not ties. The test compares how often a text wins when it is shown first with how "
    "often it wins otherwise, so a better text that was first more often does not pass for a bias. Intervals are 95%."
)


@dataclass(frozen=True)
class Judge:
    """The answers of people, or of one model, to one pick."""

    question: str
    series: str
    texts: dict[str, pd.DataFrame]  # Each text's choices, from `scores_of_text`.
    is_even: bool  # Whether they all met one another about equally often.

    @property
    def cells(self) -> Row:
        return {"question": self.question, "series": self.series}

    def __str__(self) -> str:
        return f"{quoted(self.question)} ({self.series})"


def build(data: Dataset) -> Section | None:
    judges = list(_judges(data))
    if not judges:
        return None
    rates = _corrected([row for judge in judges for row in _tested_rates(data, judge)])
    checked = [judge for judge in judges if len(judge.texts) <= MOST_DRAWN]  # A leaderboard has the others' side.
    sides, note = [judge.cells | _side_check(data, judge) for judge in checked], RATE_NOTE + TEST_NOTE
    comparable = [row for row in rates if row["p"] is not UNEVEN]
    parts: list[Part] = [
        *(Text(f"In {judge}, {UNEVEN.reason}. {BY_LEADERBOARD}", True) for judge in judges if not judge.is_even),
        *_untested_warnings(rates),
        *([_figure(comparable)] if comparable else []),
        Table(
            "win-rates", "Win rates", [*WHO, *RATES, *P_VALUES, RESAMPLED], rates, note, len(comparable) < len(rates)
        ),
        *_kinds_of_tie(data),
        *[Table("side-bias", "Did the side matter?", [*WHO, *SIDES, RESAMPLED], sides, SIDE_NOTE)] * bool(sides),
        *(_side_bias(judge, row) for judge, row in zip(checked, sides, strict=True) if row["p"] < ALPHA),
        *by_division(data, Table("win-rates", "Win rates", [*WHO, *RATES], [], RATE_NOTE), _divided_rates(data)),
    ]
    findings = list(_findings(comparable, figure_in(parts)))
    return Section("Win rates", parts, methods=_methods(judges, rates, sides), is_clustered=True, findings=findings)


def _findings(rates: list[Row], figure: Figure | None) -> Iterator[Finding]:
    """Describe people's win rates, or without any the first model's."""
    for name, rows in group_by(rates, lambda row: row["question"]).items():
        own = [row for row in rows if row["series"] == rows[0]["series"] and is_defined(row["win_rate"].value)]
        start = f"On {quoted(name)}{among(rows[0]['series'])}"
        if len(own) == 2:
            best, other = sorted(own, key=lambda row: -row["win_rate"].value)
            text = f"{start}, {quoted(best['text'])} had a win rate of {stated(best['win_rate'], 'percent')} against "
            text += f"{quoted(other['text'])}, over {counted(best['n'], 'choice')}."
            if is_defined(p := best["p_holm"]):
                text += (
                    f" That {'differs' if p < ALPHA else 'was not shown to differ'} from half (Holm {p_in_words(p)})."
                )
            yield Finding(text, figure, name)
        elif each := each_of({row["text"]: row["win_rate"] for row in own}, "percent"):
            yield Finding(f"{start}, the win rate was {each}.", figure, name)


def _picks(data: Dataset) -> Iterator[tuple[str, pd.DataFrame, Question]]:
    """Each pick that was answered: its name, its answers and its traits."""
    for name, question in data.questions.items():
        if question.is_pick and len(question.compares) <= MOST_TEXTS and len(picks := data.answers_to(name)):
            yield name, picks, question


def _kinds_of_tie(data: Dataset) -> Iterator[Table]:
    """Tabulate the ties of each pick that offers several. Win rates treat them alike."""
    rows = []
    for name, picks, question in _picks(data):
        ties = [answer for answer in question.answers if answer not in question.compares]
        for tie in ties if len(ties) > 1 else ():
            scored = picks.assign(chosen=(chose := picks["answer"] == tie), score=chose.astype(float))
            rows += [row | {"question": name, "tie": tie} for row in Division().results(data, scored, ["chosen"])]
    if rows:
        yield Table("ties", "Kinds of tie", [*WHO, *TIES, RESAMPLED], rows, "n counts choices. Intervals are 95%.")


def _judges(data: Dataset) -> Iterator[Judge]:
    for name, picks, question in _picks(data):
        for series in data.series:
            if texts := scores_by_text(own := picks.loc[picks["series"] == series, SCORED], question):
                yield Judge(name, series, texts, are_opponents_even(own, question))


def _outcomes(wins: int, ties: int, n: int) -> Row:
    return {"wins": wins, "ties": ties, "losses": n - wins - ties, "n": n}


def _tested_rates(data: Dataset, judge: Judge) -> Iterator[Row]:
    # Of two texts, one wins when the other loses, so they have one test between them.
    tested = list(judge.texts.values())[: 1 if len(judge.texts) == 2 else None]
    tests = [_against_equal_share(data, rows) if judge.is_even else UNEVEN for rows in tested]
    for place, (text, rows) in enumerate(judge.texts.items()):
        rate, test = mean_of(data, rows), place % len(tests)
        counts = _outcomes(int(rows["won"].sum()), int(rows["tie"].sum()), len(rows))
        found = {"text": text, "win_rate": rate, "resampled": rate.resampled, "test": test, "p": tests[test]}
        yield judge.cells | counts | found | {"is_even": are_sides_even(rows)}


def _corrected(rates: list[Row]) -> list[Row]:
    """Add Holm's p-values. All of a judge's tests are one family, whichever question they are about."""
    families: dict[str, dict[tuple[str, int], float]] = {}
    for row in rates:
        families.setdefault(row["series"], {})[row["question"], row["test"]] = row["p"]
    adjusted = {who: dict(zip(tests, corrected(tests.values()), strict=True)) for who, tests in families.items()}
    return [row | {"p_holm": adjusted[row["series"]][row["question"], row["test"]]} for row in rates]


def _against_equal_share(data: Dataset, rows: pd.DataFrame) -> float:
    rows, lack = even_sides(data, rows)
    if (lack := data.incomplete_reason(rows) or lack) is not None:
        return lack
    if data.is_interim(rows):
        return INTERIM
    return compare_with(rows["score"], (1 / rows["among"]).mean(), clusters(data, rows), scale=(0, 1)).p


def _side_check(data: Dataset, judge: Judge) -> Row:
    shown = pd.concat((rows.assign(text=text) for text, rows in judge.texts.items()), ignore_index=True)
    decided = shown[~shown["tie"] & shown["place"].notna()]
    first = decided[decided["place"] == 0]
    if not len(first):
        lack = NotDefined("every choice was a tie" if shown["place"].notna().any() else "the sides were not recorded")
        return {"n": 0} | dict.fromkeys(["first_chosen", "when_first", "otherwise", "side_effect", "p"], lack)
    effect = _side_effect(data, decided)
    return {
        "first_chosen": mean_interval(first["score"], clusters(data, first), scale=(0, 1)),
        "n": len(first),
        "when_first": effect.a.value,
        "otherwise": effect.b.value,
        "side_effect": replace(effect.estimate, n=len(first)),
        "p": effect.p,
        "resampled": effect.resampled,
    }


def _side_effect(data: Dataset, decided: pd.DataFrame) -> Difference:
    """Test whether being first helps a text. Each text counts equally, and must have stood on both sides."""
    is_first = decided["place"] == 0
    rows = decided[is_first.groupby(decided["text"], observed=True).transform("nunique") == 2]
    if rows.empty:
        return Difference.not_defined("apart from ties, no text stood both on side A and elsewhere")
    ways, texts = clusters(data, rows), rows["text"].astype(object)
    return compare_groups(rows["score"], rows["place"] == 0, ways, groups=texts, average="mean", scale=(0, 1))


def _untested(rates: list[Row]) -> list[Row]:
    """The rows whose sides allow no test."""
    return [row for row in rates if row["p"] is CONFOUNDED or row["p"] is UNRECORDED]


def _untested_warnings(rates: list[Row]) -> Iterator[Text]:
    texts: dict[tuple[str, str, str], list[str]] = {}
    for row in _untested(rates):
        texts.setdefault((row["question"], row["series"], row["p"].reason), []).append(quoted(row["text"]))
    for (question, series, reason), names in texts.items():
        yield Text(
            f"No verdict on {listed(names)} in {quoted(question)} ({series}): {reason}. The win rate mixes the two, "
            "and has no interval or test. Only answers with each text on each side can tell them apart.",
            warning=True,
        )


def _side_bias(judge: Judge, check: Row) -> Text:
    effect = check["side_effect"].value
    return Text(
        f"Side bias in {judge}: a text won {abs(effect) * 100:.0f} points {'more' if effect > 0 else 'less'} often "
        "when it was shown first. Each side counts equally in a win rate, so this favours no text, but it pulls win "
        "rates towards an equal share.",
        warning=True,
    )


def _methods(judges: list[Judge], rates: list[Row], sides: list[Row]) -> str:
    checked = [f"{quoted(row['question'])} ({row['series']})" for row in sides if is_defined(row["p"])]
    text, untested = "A win rate shares each tie equally among the texts", _untested(rates)
    if checked:
        text += ", and was checked for an effect of the side shown"
        text += f" in {listed(checked)}" * (len(checked) < len(judges))
    text += "."
    if sum(not row["is_even"] for row in rates) > len(untested):
        text += " Where a text stood on one side more often, we averaged its win rates on each side."
    if untested:
        which = "no win rate was" if len(untested) == len(rates) else "some win rates were not"
        text += f" A better text could not be told from a favoured side, so {which} tested."
    return text


def _divided_rates(data: Dataset) -> Iterator[tuple[Division, list[Row]]]:
    for name, picks, question in _picks(data):
        if not are_opponents_even(picks, question):
            continue
        texts = scores_by_text(picks, question)
        for division in divisions(data, picks):
            rows = [
                {**row, "question": name, "text": text, "win_rate": row["mean"]}
                | _outcomes(row["won"], row["tie"], row["n"])
                for text, scored in texts.items()
                for row in division.results(data, scored, ["won", "tie"])
            ]
            yield division, rows


def _figure(rates: list[Row]) -> Figure:
    caption = "The share of choices that each text won, tied and lost. The point is its win rate, with a 95% interval."
    caption += " A point with no line has no interval: see the table." * any(row["win_rate"].reason for row in rates)
    caption += f" The table has the rows after the first {MOST_DRAWN}." if len(rates) > MOST_DRAWN else ""
    rates = rates[:MOST_DRAWN]
    return Figure("win-rates", "Win rates", caption, partial(_draw, rates), 0.95 + 0.36 * len(rates))


def _draw(rates: list[Row], canvas: Canvas) -> None:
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
    name_rows(axes, [_tick(row, naming) for row in rates])
    style.percent_axis(axes, "x", "Share of choices")
    style.legend(canvas, [*handles, *point], ["Won", "Tied", "Lost", "Win rate"])


def _tick(row: Row, naming: list[str]) -> str:
    details = [*(style.label(row[key], 22) for key in naming), f"n = {row['n']:,}"]
    return f"{style.label(row['text'])}\n{', '.join(details)}"
