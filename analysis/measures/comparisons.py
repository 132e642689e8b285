"""Runs the comparisons that a plan declares."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.data.dataset import PEOPLE, Dataset, per_dataset
from analysis.data.exclusions import Cutoff
from analysis.data.factors import factor
from analysis.data.filters import cutoffs_of
from analysis.data.plan import Comparison
from analysis.measures.clusters import clusters
from analysis.measures.means import Measure, measure, without_test
from analysis.measures.picks import even_sides_within
from analysis.stats.comparison_test import ENOUGH_FREEDOM, NO_LEVEL, Layout, borrow
from analysis.stats.estimates import ALPHA, Difference, holm, is_defined
from analysis.stats.resampling import Codes
from analysis.stats.scores import Borrowed
from studytext.matching import fold, fold_value, is_among

FEWEST_KEPT = 3
REACH, LEAST_WEIGHT = 1.5, 1e-3


def cutoff_variance(data: Dataset, rows: pd.DataFrame, in_a: pd.Series) -> float:
    """Give what to add to the variance of the difference between the two sides' mean `score`.

    A speed cutoff comes from the same people. A condition that happens to get slow people also gets a high cutoff, and
    so keeps even slower ones. If they answer better, its mean varies more than the spread of those who remain suggests.
    A rule counts only if everyone who broke it is missing from the rows, so a result without exclusions gets nothing.
    """
    if not (rules := [rule for rule in data.rules.values() if rule.is_relative]):
        return 0.0
    signs = pd.Series(np.where(in_a, 1, -1), rows.index)
    sides = rows["score"].groupby(signs)
    contributions = signs * (rows["score"] - sides.transform("mean")) / sides.transform("count")
    each, added = contributions.groupby(rows["participant"].to_numpy()).sum(), 0.0
    for cutoffs in (cutoffs_of(rule, data.completers, data.completed) for rule in rules):
        broke = {who for cutoff in cutoffs for who in cutoff.too_fast}
        if broke and broke.isdisjoint(each.index):
            added += sum(_added_by(cutoff, each) for cutoff in cutoffs)
    return max(added, 0.0)


def _added_by(cutoff: Cutoff[str], contributions: pd.Series) -> float:
    """Estimate one cutoff's variance by the delta method. Each person moves it, and so who near it is kept."""
    times, own = np.array(list(cutoff.times.values())), contributions.reindex(list(cutoff.times)).to_numpy(float)
    kept, own = times >= cutoff.seconds, np.nan_to_num(own)
    if kept.sum() < FEWEST_KEPT or not np.ptp(times[kept]):
        return 0.0
    sd, distances = times.std(ddof=1), times - times.mean()
    pulls = distances - (distances**2 - sd**2) / (2 * sd)  # On the cutoff, times the number of people.
    width = sd * len(times) ** -0.2
    density = np.exp(-(((times - cutoff.seconds) / width) ** 2) / 2).mean() / (width * np.sqrt(2 * np.pi))
    above = times[kept] - cutoff.seconds
    # Accuracy rises most steeply among the quickest, so the line is fitted mainly to those near the cutoff.
    at_cutoff = np.polyfit(above, own[kept], 1, w=np.exp(-((above / (REACH * width)) ** 2) / 4) + LEAST_WEIGHT)[1]
    moves = -density * at_cutoff * pulls
    return float(moves @ (2 * own + moves))


@dataclass(frozen=True)
class Outcome:
    comparison: Comparison
    measure: Measure
    result: Difference
    p_holm: float

    @property
    def name(self) -> str:
        return " vs ".join(self.comparison.between)

    @property
    def conclusion(self) -> str:
        if self.comparison.margin and is_defined(self.p_holm):
            return "equal within the margin" if self.p_holm < ALPHA else "not shown to be equal"
        return conclusion(self.p_holm, self.comparison.between[self.result.difference < 0])


def conclusion(p_holm: float, higher: str) -> str:
    if not is_defined(p_holm):
        return "no test is possible"
    return f"{higher} is higher" if p_holm < ALPHA else "no difference shown"


def run_plan(data: Dataset, asked: pd.DataFrame, series: str = PEOPLE) -> list[Outcome]:
    """Run one series' comparisons, with Holm's correction. Those of people with a model count as the people's."""
    found = []
    for comparison in data.plan.compare:
        across = fold(comparison.column) == "model" and not is_among("item.model", data.responses.columns)
        if not across or series == PEOPLE:
            rows = asked if across else asked[asked["series"] == series]
            measured = measure(data, rows, comparison.question, comparison.answer)
            found.append((comparison, measured, compare(data, measured, comparison)))
    adjusted = holm(result.p_of_claim for *_, result in found)
    return [Outcome(*entry, p) for entry, p in zip(found, adjusted, strict=True)]


def compare(data: Dataset, measured: Measure, comparison: Comparison) -> Difference:
    """Test the first side less the second. Shared people and units pair the sides, even without `paired_on`."""
    levels = levels_of(factor(data, measured.rows, comparison.column), comparison)
    rows, levels = measured.rows[levels < NO_LEVEL], levels[levels < NO_LEVEL]
    in_a = pd.Series(levels == 0, rows.index)
    rows, lack = even_sides_within(data, rows, in_a) if "place" in rows else (rows, None)
    result = lay_out(data, rows, levels, comparison).test(
        rows["score"].to_numpy(float),
        comparison.margin,
        measured.scale,
        borrowed=None if measured.is_share else _borrowed(data, rows, comparison),
        added=cutoff_variance(data, rows, in_a),
    )
    return without_test(result, data.incomplete_reason(rows) or lack)


def lay_out(data: Dataset, rows: pd.DataFrame, levels: Codes, comparison: Comparison) -> Layout:
    pairs = np.asarray(factor(data, rows, comparison.paired_on).cat.codes, np.intp) if comparison.paired_on else None
    return Layout(levels, clusters(data, rows, sides=levels), pairs)


def levels_of(values: pd.Series, comparison: Comparison) -> Codes:
    """Number each row: 0 and 1 for the two sides, 2 where the column has no value, and more for other values."""
    known = list(values.cat.categories)
    levels = np.append(np.arange(len(known)) + NO_LEVEL + 1, NO_LEVEL)  # A missing value has the code -1.
    for side, value in reversed(list(enumerate(comparison.between))):
        is_exact = value in known
        is_side = [k == value if is_exact else fold_value(k) == fold_value(value) for k in known]
        levels[:-1][np.array(is_side, bool)] = side
    return levels[values.cat.codes.to_numpy()]


def _borrowed(data: Dataset, rows: pd.DataFrame, comparison: Comparison) -> Borrowed | None:
    """Estimate how far these raters disagree from their ratings of the same question at the column's other values."""
    people = frozenset(rows["participant"].unique())
    if len(people) > ENOUGH_FREEDOM or not rows["person"].all():
        return None
    rated = _rated_by(data, people, frozenset(rows["question"].unique()), comparison.column)
    levels = levels_of(rated["level"], comparison)
    values = np.where((levels > NO_LEVEL) | rated.index.isin(rows.index), rated["value"], np.nan)
    return borrow(values, levels, rated["person"].to_numpy())


@per_dataset
def _rated_by(data: Dataset, people: frozenset[str], questions: frozenset[str], column: str) -> pd.DataFrame:
    rows = data.answers[data.answers["participant"].isin(people) & data.answers["question"].isin(questions)]
    return rows[["value"]].assign(level=factor(data, rows, column), person=pd.factorize(rows["participant"])[0])
