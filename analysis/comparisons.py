"""Runs the comparisons that a plan declares."""

from dataclasses import dataclass, replace

import pandas as pd

from analysis.bootstrap import compare_groups, compare_paired
from analysis.clusters import clusters
from analysis.dataset import Dataset
from analysis.estimates import ALPHA, Difference, holm, is_defined
from analysis.factors import factor
from analysis.measures import Measure, measure
from analysis.plan import Comparison
from analysis.series import PEOPLE
from analysis.wording import fold


@dataclass(frozen=True)
class Outcome:
    comparison: Comparison
    measure: Measure
    result: Difference
    p_holm: float

    @property
    def p(self) -> float:
        return p_of(self.comparison, self.result)

    @property
    def conclusion(self) -> str:
        if not is_defined(self.p_holm):
            return "no test is possible"
        if self.comparison.margin:
            return "equal within the margin" if self.p_holm < ALPHA else "not shown to be equal"
        higher = self.comparison.between[self.result.difference < 0]
        return f"{higher} is higher" if self.p_holm < ALPHA else "no difference shown"


def run_plan(data: Dataset, answers: pd.DataFrame, series: str = PEOPLE) -> list[Outcome]:
    """One family for Holm's correction. Comparisons of people with a model belong to the people's."""
    found = []
    for comparison in data.plan.compare:
        across = _across_series(data, comparison)
        if not across or series == PEOPLE:
            rows = answers if across else answers[answers["series"] == series]
            measured = measure(data, rows, comparison.question, comparison.answer)
            found.append((comparison, measured, compare(data, measured, comparison)))
    adjusted = holm(p_of(comparison, result) for comparison, _, result in found)
    return [Outcome(*entry, p) for entry, p in zip(found, adjusted, strict=True)]


def p_of(comparison: Comparison, result: Difference) -> float:
    """Of the claim that was declared: that the two are about equal if there is a margin, and else that they differ."""
    return result.p_equivalent if comparison.margin else result.p


def compare(data: Dataset, measured: Measure, comparison: Comparison) -> Difference:
    rows, in_a = _sides(data, measured, comparison)
    if not comparison.paired_on:
        ways = clusters(data, rows)
        result = compare_groups(rows["score"], in_a, ways, margin=comparison.margin, scale=measured.scale)
        people = {"participants": rows["participant"][rows["person"]].nunique()}
        return replace(result, clusters={name: people.get(name, count) for name, count in result.clusters.items()})
    pairs = factor(data, rows, comparison.paired_on)
    a, b = (rows["score"][side].groupby(pairs[side], observed=False).mean() for side in (in_a, ~in_a))
    unit = f"{comparison.paired_on} pairs"
    return compare_paired(a, b, unit=unit, margin=comparison.margin, scale=measured.scale)


def is_too_sure(data: Dataset, outcome: Outcome) -> bool:
    """Whether a paired test takes pairs as independent although people who are on one side alone link them."""
    if not outcome.comparison.paired_on or data.plan.resample == "items":
        return False
    rows, in_a = _sides(data, outcome.measure, outcome.comparison)
    given = pd.DataFrame({"side": in_a, "pair": factor(data, rows, outcome.comparison.paired_on)})[rows["person"]]
    each = given.groupby(rows["participant"], observed=True).nunique()
    return bool(((each["side"] == 1) & (each["pair"] > 1)).mean() > 0.5)


def _sides(data: Dataset, measured: Measure, comparison: Comparison) -> tuple[pd.DataFrame, pd.Series]:
    """The rows that are compared, and which of them are on the first side."""
    levels = factor(data, measured.rows, comparison.column)
    in_a, in_b = (_has(levels, value) for value in comparison.between)
    return measured.rows[in_a | in_b], in_a[in_a | in_b]


def _has(levels: pd.Series, value: str) -> pd.Series:
    known = list(levels.cat.categories)
    return levels.isin([value] if value in known else [level for level in known if fold(level) == fold(value)])


def _across_series(data: Dataset, comparison: Comparison) -> bool:
    return fold(comparison.column) == "model" and "item.model" not in map(fold, data.responses.columns)
