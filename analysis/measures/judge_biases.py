"""What sways a judge more than it sways people: a text's side, its length, or being the judge's own.

The bias `side` is for the text that was shown first, and needs a recorded order. `length` is for a text that is longer
than its rivals, or than the median if it is rated alone. The shown column that differs most often between items is then
taken as the text. `own outputs` needs a system with the judge's name, or the setting `own`.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.factors import factor, item_column
from analysis.data.plan import SYSTEM
from analysis.data.traits import Question
from analysis.measures.clusters import clusters
from analysis.measures.judges import Judge, Pairing, settings
from analysis.measures.means import without_test, without_verdict
from analysis.stats.contrasts import Contrast
from analysis.stats.estimates import Difference
from studytext.matching import fold_value
from studytext.wording import quoted

SIDE, LENGTH, OWN = "side", "length", "own outputs"
SHORTEST_TEXT = 20  # Characters, on average. A shorter cell is a label.


@dataclass(frozen=True)
class Bias:
    """`result.a` is how much more the judge gives the texts in question than the others, and `b` is that for people."""

    kind: str
    texts: str  # Which texts, in words.
    measure: str
    result: Difference


def biases(data: Dataset, pairing: Pairing) -> Iterator[Bias]:
    question, people = data.question(pairing.question), data.answers[data.answers["person"]]
    judged = pairing.judge.asked(pairing.question)
    both = pd.concat([judged[judged["outcome"] == "answered"], people[people["question"] == pairing.question]])
    is_shared = both.groupby("item")["person"].transform("nunique") == 2
    measure, rows = _by_text(question, both[is_shared].reset_index(drop=True))
    if rows.empty:
        return
    longer, lengths = _lengths(data, question, rows)
    traits = {
        (SIDE, "shown first"): (rows["place"] == 0).where(rows["place"].notna() & question.has_sides),
        (LENGTH, longer): lengths,
        (OWN, "its own"): _is_own(data, pairing.judge, rows),
    }
    for (kind, texts), has_trait in traits.items():
        own = rows[has_trait.notna()]
        groups = (2 * own["person"].astype(int) + 1 - has_trait[own.index].astype(int)).to_numpy(np.intp)
        if len(set(groups)) == 4 and not (kind == SIDE and pairing.judge.is_column and "imported" not in data.about):
            alike = own.assign(group=groups).groupby(["item", "text", "group"], dropna=False)
            times = alike["score"].transform("size").to_numpy()
            found = Contrast(
                own["score"].to_numpy(float), groups.astype(np.intp), 4, clusters(data, own), weights=1 / times
            ).test()
            found = without_test(found, data.incomplete_reason(pairing.judge.rows))
            yield Bias(kind, texts, measure, without_verdict(found) if data.is_interim(own) else found)


def _by_text(question: Question, rows: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """Give a row for each text that an answer is about: its `score`, its `place`, and its name in `text`."""
    orders = [json.loads(sides or "[]") for sides in rows["sides"].astype(object)]
    if question.is_pick:
        rows = rows.assign(text=orders, order=orders).explode("text").dropna(subset="text")
        is_tie = np.array([answer not in order for answer, order in zip(rows["answer"], rows["order"], strict=True)])
        score = np.where(is_tie, 1 / rows["order"].map(len), rows["answer"] == rows["text"])
        rows = rows.assign(score=score, place=rows.groupby(level=0).cumcount(), answer_number=rows.index)
        return "share of wins", rows.reset_index(drop=True)
    rows = rows.assign(text=rows[SYSTEM].astype(object), order=orders)
    places = [order.index(text) if text in order else np.nan for text, order in zip(rows["text"], orders, strict=True)]
    rows = rows.assign(place=np.array(places, float))
    if question.level == "ranking":
        return "places gained", rows.assign(score=-rows["value"]).dropna(subset="score")
    if question.has_mean:
        return "mean", rows.assign(score=rows["value"]).dropna(subset="score")
    if len(question.options) == 2 and not question.takes_many:
        first = question.options[0]
        return f"share of {quoted(first)}", rows.assign(score=(rows["answer"] == first).astype(float))
    return "", rows[:0]


def _lengths(data: Dataset, question: Question, rows: pd.DataFrame) -> tuple[str, pd.Series]:
    """Say whether each text is long: longer than the others on its screen, or if it is alone, than the median."""
    if rows["place"].notna().any():
        known = {item: _known_lengths(own) for item, own in rows.drop_duplicates(["item", "sides"]).groupby("item")}
        each = zip(rows["item"], rows["text"], strict=True)
        excess = pd.Series([known[item].get(text, np.nan) for item, text in each], rows.index, float)
        return "longer than their rivals", (excess > 0).where(excess.notna() & (excess != 0))
    if not (column := f"item.{question.works_on}" if question.works_on else _judged_column(data, rows)):
        return "", pd.Series(np.nan, rows.index)
    lengths = rows[column].astype(object).fillna("").map(len)
    usual = lengths.groupby(rows["item"]).first().median()
    return f"with a longer {quoted(column.removeprefix('item.'))} than the median", lengths > usual


def _known_lengths(rows: pd.DataFrame) -> dict[str, float]:
    """Find by how many characters each of one item's texts is longer than their mean."""
    for row in rows.to_dict("records"):
        lengths = json.loads(row["lengths"] or "[]") or [len(row.get(f"item.{text}") or "") for text in row["order"]]
        if any(lengths):
            return dict(zip(row["order"], np.array(lengths) - np.mean(lengths), strict=True))
    return {}


def _judged_column(data: Dataset, rows: pd.DataFrame) -> str:
    """Guess which shown text is judged: the one that differs most often between items, and of those the last."""
    shown = [f"item.{name}" for names in data.about.get("columns_seen", {}).values() for name in names]
    items = rows.drop_duplicates("item").filter(shown or [name for name in rows.columns if name.startswith("item.")])
    texts = {name: cells.astype(object).fillna("") for name, cells in items.items()}
    texts = {n: c for n, c in texts.items() if c.map(len).mean() >= SHORTEST_TEXT and c.str.contains(" ").any()}
    return str(max(reversed(texts), key=lambda name: texts[name].nunique(), default=""))


def unknown_systems(data: Dataset) -> list[str]:
    """List the systems that the plan calls a judge's own, and that no answer is about."""
    rows, of = data.main, data.plan.leaderboard.of if data.plan.leaderboard else SYSTEM
    shown = [name for sides in rows["sides"].unique() for name in json.loads(sides or "[]")]
    known = {
        *shown,
        *rows[SYSTEM].unique(),
        *(rows[column].dropna().unique() if (column := item_column(data, of)) else ()),
    }
    folded = set(map(fold_value, known))
    return [name for names in settings(data).own.values() for name in names if fold_value(name) not in folded]


def _is_own(data: Dataset, judge: Judge, rows: pd.DataFrame) -> pd.Series:
    declared = {_plain(name): systems for name, systems in settings(data).own.items()}
    own = set(map(fold_value, declared.get(_plain(judge.name), ())))
    of = data.plan.leaderboard.of if data.plan.leaderboard else SYSTEM
    is_named = (rows["text"] != "").any() or not item_column(data, of)
    systems = (rows["text"] if is_named else factor(data, rows, of)).astype(object).fillna("")
    is_own = systems.map(lambda name: fold_value(name) in own if own else _plain(name) == _plain(judge.name))
    # Among compared texts, only the screens that have one of its own count.
    return is_own.where(is_own.groupby(rows["item"]).transform("any") | (not is_named))


def _plain(name: str) -> str:
    """Reduce a model's name to what a table may call it: without its backend, its maker, its run or punctuation."""
    return re.sub(r"[\W_]", "", re.sub(r"^.*[:/]| \(run \d+\)$", "", name).casefold())
