"""What a win rate is: a tie is shared among the texts, and each side of the screen counts equally.

If a text stood on each side about equally often, to within one standard error of a fair draw, its win rate is its plain
share. Otherwise it is the mean of its rates on each side, and has a wider interval. A text that always stood on one
side, stood on another for only one person or item, or whose sides were not recorded, gets its plain share with no
interval and no test, because a better text cannot then be told from a favoured side.
"""

import json
from collections import Counter
from functools import lru_cache
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from analysis.data.columns import counts_of
from analysis.data.dataset import Dataset
from analysis.data.traits import Question
from analysis.measures.clusters import clusters
from analysis.stats.estimates import NotDefined
from analysis.stats.resampling import ALONE

EVEN = 0.8  # The rarest pair's meetings, as a share of the commonest's.
UNEVEN = NotDefined("the systems met different opponents, so a win rate does not measure its own system alone")
UNRECORDED = NotDefined("the sides were not recorded, so a better text cannot be told from a favoured side")
CONFOUNDED = NotDefined(
    "the text was seldom or never on one of the sides, so a better text cannot be told from a favoured side"
)


def scores_by_text(picks: pd.DataFrame, question: Question) -> dict[str, pd.DataFrame]:
    """Score each text that these answers chose among, in the order of the question's `columns`."""
    shown = {text for order in _orders(picks, question).values() for text in order}
    texts = dict.fromkeys([*question.compares, *sorted(shown)])
    return {text: scores_of_text(text, picks, question) for text in texts if text in shown}


def scores_of_text(text: str, picks: pd.DataFrame, question: Question) -> pd.DataFrame:
    """The answers in which `text` took part, with its `score`, whether it `won` or had a `tie`, and where it stood.

    `among` counts the texts shown. `place` counts from 0, and is NaN where the sides were not recorded.
    """
    orders = {stored: order for stored, order in _orders(picks, question).items() if text in order}
    rows = picks[picks["sides"].isin(orders)]
    sides = rows["sides"].astype(object)
    among = sides.map({stored: len(order) for stored, order in orders.items()}).astype(float)
    places = {stored: order.index(text) for stored, order in orders.items() if stored and question.has_sides}
    place = sides.map(places).astype(float)
    given = zip(rows["answer"].tolist(), sides.tolist(), strict=True)
    tie = np.array([answer not in orders[stored] for answer, stored in given], bool)
    won = rows["answer"] == text
    return rows.assign(among=among, place=place, won=won, tie=tie, score=won.astype(float).mask(tie, 1 / among))


def even_sides(data: Dataset, rows: pd.DataFrame) -> tuple[pd.DataFrame, NotDefined | None]:
    """Rescale the scores so that each side counts equally in their mean. If that cannot be done, also say why.

    Rows that are not from `scores_of_text`, or whose sides are even already, come back unchanged.
    """
    if are_sides_even(rows):
        return rows, None
    if rows["place"].isna().any():
        return rows, UNRECORDED
    places, sides = rows["place"], int(rows["among"].max())
    if places.nunique() < sides:
        return rows, CONFOUNDED
    weights = len(rows) / sides / places.map(places.value_counts())
    rate = (weights * rows["score"]).mean()
    scarcity = _scarcity(data, rows)
    if np.isinf(scarcity).any():
        return rows, CONFOUNDED
    # A weighted mean varies as the plain mean of these does, so every interval and test can take them as scores.
    influence = weights * places.map(scarcity) * (rows["score"] - rate)
    return rows.assign(score=rate + influence - influence.mean()), None


def even_sides_within(data: Dataset, rows: pd.DataFrame, groups: pd.Series) -> tuple[pd.DataFrame, NotDefined | None]:
    """Apply `even_sides` to each group by itself."""
    evened = [even_sides(data, part) for _, part in rows.groupby(groups, observed=True)]
    lack = next((lack for _, lack in evened if lack is not None), None)
    return rows.assign(score=pd.concat(part["score"] for part, _ in evened)) if evened else rows, lack


def are_sides_even(rows: pd.DataFrame) -> bool:
    """Whether the sides are within one standard error of equal counts, as a fair draw of them would usually be.

    So near, no habit of choosing a side can move the plain rate by more than its interval allows for.
    """
    if "place" not in rows or rows.empty:
        return True
    if rows["place"].isna().any():
        return False
    counts = np.bincount(rows["place"].astype(int), minlength=int(rows["among"].max()))
    return bool(((counts - counts.mean()) ** 2).sum() <= counts.mean())


def _scarcity(data: Dataset, rows: pd.DataFrame) -> pd.Series:
    """Find how far each side's spread is understated when few clusters stood there: the jackknife's n / (n - 1)."""
    own = -np.arange(1, len(rows) + 1)
    ways = pd.DataFrame({name: np.where(c == ALONE, own, c) for name, c in clusters(data, rows).items()}, rows.index)
    ways = ways.loc[:, ways.nunique() > 1]
    overall, each = ways.nunique(), ways.groupby(rows["place"]).nunique()
    return (each / (each - 1) * (overall - 1) / overall).max(axis=1).fillna(1.0)


def _orders(picks: pd.DataFrame, question: Question) -> dict[str, list[str]]:
    """Read each order of the texts. A system against itself is no contest, and is left out."""
    orders = {stored: _read(stored) if stored else list(question.compares) for stored in picks["sides"].unique()}
    return {stored: order for stored, order in orders.items() if len(set(order)) == len(order)}


def are_opponents_even(picks: pd.DataFrame, question: Question) -> bool:
    """Whether every two texts met about equally often. If not, a win rate shows its opponents as much as its text."""
    orders, met = _orders(picks, question), Counter[tuple[str, str]]()
    for stored, times in counts_of(picks["sides"]).items():
        met.update(dict.fromkeys(combinations(sorted(orders.get(str(stored), ())), 2), times))
    texts = len({text for order in orders.values() for text in order})
    return len(met) == comb(texts, 2) and min(met.values(), default=0) >= EVEN * max(met.values(), default=0)


_read = lru_cache(maxsize=50_000)(json.loads)
