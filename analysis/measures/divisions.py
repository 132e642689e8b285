"""The ways in which a plan divides a question's answers, and the results within each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.factors import factor, is_known, nests
from analysis.measures.means import mean_of
from analysis.stats.estimates import Estimate, NotDefined
from analysis.stats.intervals import Scale
from analysis.stats.resampling import Codes

Row = dict[str, Any]
MOST_LEVELS = 60  # For each to get an interval.
TOO_MANY = NotDefined("the table has too many rows for each to get an interval")
KEYS = ("level", "within")  # Of the first and the second column, in a row of results.


@dataclass(frozen=True)
class Division:
    """One column, two crossed columns, or none. `values` has each column's value for the answers being divided."""

    names: tuple[str, ...] = ()
    values: tuple[pd.Series, ...] = ()

    @property
    def name(self) -> str:
        return " and ".join(self.names)

    @cached_property
    def size(self) -> int:
        """How many values, or pairs of values, the answers have."""
        return len(pd.concat(self.values, axis=1).dropna().drop_duplicates()) if self.values else 1

    def place_of(self, row: Row) -> list[Any]:
        """Give a key that sorts rows of `results` into the study's order of the values."""
        return [values.cat.categories.get_loc(row[key]) for key, values in zip(KEYS, self.values, strict=False)]

    def groups(self, data: Dataset, rows: pd.DataFrame) -> Iterator[tuple[Row, str, pd.DataFrame]]:
        """Yield each value, under `KEYS`, with each series and its rows."""
        for named, who, places in self._grouped(data, rows):
            yield named, who, rows.take(places)

    def _grouped(self, data: Dataset, rows: pd.DataFrame) -> Iterator[tuple[Row, str, Codes]]:
        """Give the places of each group's rows. pandas' own grouping takes longer than a small group's result."""
        by: Any = [*(values[rows.index].array for values in self.values), pd.Categorical(rows["series"], data.series)]
        codes, names = np.array([one.codes for one in by], np.intp), [list(map(str, one.categories)) for one in by]
        order = np.lexsort(codes[::-1])
        order = order[(codes[:, order] >= 0).all(axis=0)]
        for places in np.split(order, np.flatnonzero(np.diff(codes[:, order]).any(axis=0)) + 1) if len(order) else ():
            *levels, who = (own[code] for own, code in zip(names, codes[:, places[0]], strict=True))
            yield dict(zip(KEYS, levels, strict=False)), who, places

    def results(
        self,
        data: Dataset,
        rows: pd.DataFrame,
        counted: Sequence[str] = (),
        scale: Scale | None = (0, 1),
        most: int = MOST_LEVELS,
    ) -> Iterator[Row]:
        """A row for each value and series: the `mean` of `score`, its `n`, and the sum of each `counted` column.

        With over `most` values, the means have no intervals.
        """
        scores, counts = rows["score"].to_numpy(float), {name: rows[name].to_numpy() for name in counted}
        for named, who, places in self._grouped(data, rows):
            scored = places[~np.isnan(scores[places])]
            if self.size <= most:
                mean = mean_of(data, rows.take(scored), scale)
            else:
                plain = math.fsum(scores[scored]) / len(scored) if len(scored) else math.nan
                mean = Estimate(plain, TOO_MANY, TOO_MANY, len(scored))
            totals = {name: np.nansum(values[places]).item() for name, values in counts.items()}
            yield {**named, "series": who, **totals, "mean": mean, "n": len(scored), "resampled": mean.resampled}


def divisions(data: Dataset, rows: pd.DataFrame, also: Sequence[str] = ()) -> list[Division]:
    """The columns in `also` and in the plan's `by`, and then the first two of `by` crossed, unless they nest."""
    values = {name: factor(data, rows, name) for name in [*also, *data.plan.by] if is_known(data, name)}
    found = [Division((name,), (levels,)) for name, levels in values.items()]
    first = [name for name in dict.fromkeys(data.plan.by) if name in values][:2]
    if len(first) == 2 and not subdivides(values[first[1]], values[first[0]]):
        found.append(Division(tuple(first), tuple(values[name] for name in first)))
    return [division for division in found if division.size]


def with_arms(data: Dataset, rows: pd.DataFrame) -> list[Division]:
    """The arms and then the plan's columns, where they have several values, and few enough for intervals."""
    found = divisions(data, rows, ["arm"] * (len(data.arms) > 1))
    return [division for division in found if 1 < division.size <= MOST_LEVELS]


def subdivides(inner: pd.Series, outer: pd.Series) -> bool:
    """Whether `inner` splits each value of `outer` further, as prompts do categories."""
    return inner.nunique() > outer.nunique() > 1 and nests(inner, outer)
