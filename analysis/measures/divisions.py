"""The ways in which a plan divides a question's answers, and the results within each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.factors import factor, is_known, nests
from analysis.measures.means import mean_of
from analysis.stats.estimates import Estimate, NotDefined
from analysis.stats.intervals import Scale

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
        for (*levels, who), part in self._grouped(data, rows):
            yield dict(zip(KEYS, map(str, levels), strict=False)), who, part

    def _grouped(self, data: Dataset, rows: pd.DataFrame) -> Any:
        series = pd.Series(pd.Categorical(rows["series"], data.series), rows.index)
        by = [*(values[rows.index] for values in self.values), series]
        return rows.groupby([values.rename(place) for place, values in enumerate(by)], observed=True)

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
        groups = self._grouped(data, rows)
        totals = groups[list(counted)].sum().assign(mean=groups["score"].mean(), n=groups["score"].count())
        parts = (part for _, part in groups) if self.size <= most else None
        for (*levels, who), row in zip(totals.index.to_frame().to_numpy(), totals.to_dict("records"), strict=True):
            if parts:
                mean = mean_of(data, next(parts).dropna(subset="score"), scale)
            else:
                mean = Estimate(row["mean"], TOO_MANY, TOO_MANY, row["n"])
            named = dict(zip(KEYS, map(str, levels), strict=False))
            counts = {str(name): count for name, count in row.items()}
            yield {**named, "series": who, **counts, "mean": mean, "resampled": mean.resampled}


def divisions(data: Dataset, rows: pd.DataFrame, also: Sequence[str] = ()) -> list[Division]:
    """The columns in `also` and in the plan's `by`, and then the first two of `by` crossed, unless they nest."""
    values = {name: factor(data, rows, name) for name in [*also, *data.plan.by] if is_known(data, name)}
    found = [Division((name,), (levels,)) for name, levels in values.items()]
    first = [name for name in dict.fromkeys(data.plan.by) if name in values][:2]
    if len(first) == 2 and not subdivides(values[first[1]], values[first[0]]):
        found.append(Division(tuple(first), tuple(values[name] for name in first)))
    return [division for division in found if division.size]


def subdivides(inner: pd.Series, outer: pd.Series) -> bool:
    """Whether `inner` splits each value of `outer` further, as prompts do categories."""
    return inner.nunique() > outer.nunique() > 1 and nests(inner, outer)
