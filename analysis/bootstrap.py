"""Intervals and tests that resample whole participants or items, and never single answers.

`clusters` names one or two ways in which values belong together, each with a label for every value, as in
`{"participants": ..., "items": ...}`. `scale` gives the ends of the measure, and is (0, 1) if all values are 0 or 1.
Missing values are left out. Results depend on the seed, and neither on the order of rows nor on the clusters' labels.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from analysis.estimates import ALPHA, NO_MARGIN, Difference, Estimate, NotDefined
from analysis.limits import Gap, Scale, Spread, critical_t, tail
from analysis.resampling import (
    Codes,
    Floats,
    Sample,
    codes_of,
    combined_variance,
    effective_count,
    satterthwaite,
    to_resample,
)

Clusters = Mapping[str, Any]
RESAMPLES = 2_000
NO_VARIATION = NotDefined("the values do not vary, so there is nothing to resample")


def mean_interval(
    values: Any, clusters: Clusters, *, scale: Scale | None = None, resamples: int = RESAMPLES, seed: int = 0
) -> Estimate:
    return _Data(values, clusters, scale=scale).estimate(resamples, seed)


def median_interval(
    values: Any,
    groups: Any,
    clusters: Clusters,
    *,
    scale: Scale | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Estimate:
    """The median of the groups' means. The groups are held fixed: the interval is about these groups and no others."""
    return _Data(values, clusters, groups=groups, scale=scale).estimate(resamples, seed)


def compare_groups(
    values: Any,
    in_a: Any,
    clusters: Clusters,
    *,
    groups: Any = None,
    average: Literal["median", "mean"] = "median",
    margin: float | None = None,
    scale: Scale | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Difference:
    """The mean where `in_a` is true less the mean elsewhere, or with `groups` the `average` of group means.

    A cluster can have values on both sides, and is then drawn with all of them.
    """
    data = _Data(values, clusters, groups=groups, in_a=in_a, scale=scale)
    data.average = _median_of_means if average == "median" else _mean_of_means
    a, b = (data.part(rows).estimate(resamples, seed) for rows in (data.in_a, ~data.in_a))
    if lack := data.lack():
        difference = a.value - b.value if a.n and b.n else lack
        return Difference(difference, lack, lack, lack, a.n + b.n, a, b, {}, margin, lack)
    gap = data.gap(resamples, seed)
    if not gap.variance and not data.scale:
        return Difference(gap.value, *[NO_VARIATION] * 3, a.n + b.n, a, b, {}, margin, NO_VARIATION)  # type: ignore
    equivalent = NO_MARGIN if margin is None else gap.p_equivalent(margin)
    low, high = gap.interval()
    return Difference(gap.value, low, high, 2 * tail(gap, 0), a.n + b.n, a, b, data.counts, margin, equivalent)


def compare_with(
    values: Any, fixed: float, clusters: Clusters, *, scale: Scale, resamples: int = RESAMPLES, seed: int = 0
) -> Difference:
    """The mean less a value that is known exactly, such as chance. `p` is below 5% when the interval leaves it out."""
    mean, spread = _Data(values, clusters, scale=scale).measured(resamples, seed)
    known = Estimate(fixed, fixed, fixed, 0)
    if spread is None:
        return Difference(mean.value - fixed if mean.n else mean.low, mean.low, mean.low, mean.low, mean.n, mean, known)
    low, high = mean.low - fixed, mean.high - fixed
    return Difference(mean.value - fixed, low, high, 2 * tail(spread, fixed), mean.n, mean, known, mean.clusters)


def compare_paired(
    a: Any,
    b: Any,
    clusters: Clusters | None = None,
    *,
    unit: str = "pairs",
    margin: float | None = None,
    scale: Scale | None = None,
    resamples: int = 10_000,
    seed: int = 0,
) -> Difference:
    """The mean of `a[i] - b[i]`. Pairs are resampled whole, or the `clusters` that they lie in, given for each pair."""
    first, second = _numbers(a), _numbers(b)
    if len(first) != len(second):
        raise ValueError(f"a has {len(first)} values and b has {len(second)}. Give both one value for each pair.")
    whole = ~np.isnan(first + second)
    ways = {name: np.tile(codes_of(labels)[whole], 2) for name, labels in (clusters or {}).items()}
    pairs = int(whole.sum())
    values, in_a = np.concatenate([first[whole], second[whole]]), np.arange(2 * pairs) < pairs
    ways = ways or {unit: np.tile(np.arange(pairs), 2)}
    result = compare_groups(values, in_a, ways, margin=margin, scale=scale, resamples=resamples, seed=seed)
    if result.p is NO_VARIATION and not clusters:
        result = _by_signs(result, unit, pairs)
    return replace(result, n=pairs)


def paired_bootstrap(a: Any, b: Any, resamples: int = 10_000, seed: int = 0) -> Difference:
    """Compare two scores of the same things, in the same order. A pair with a missing score is left out.

    The result has `difference` (the mean of a - b), `low` and `high` (its 95% interval), `p` (two-sided) and `n`.
    """
    if resamples < 2:
        raise ValueError(f"resamples is {resamples}. Give 2 or more; the default is 10,000.")
    return compare_paired(a, b, resamples=resamples, seed=seed)


def _by_signs(result: Difference, unit: str, pairs: int) -> Difference:
    """Every pair differs by the same amount. The sign test still holds, and with enough pairs rules out any other."""
    chance = max(2.0 ** (1 - pairs), 1e-16)
    limit = result.difference if chance < ALPHA else NO_VARIATION
    p = chance if abs(result.difference) > 1e-12 else 1.0
    return replace(result, low=limit, high=limit, p=p, clusters={unit: pairs})


def _numbers(values: Any) -> Floats:
    if hasattr(values, "to_numpy"):
        values = values.to_numpy(dtype=float, na_value=np.nan)
    numbers = np.asarray(values if isinstance(values, np.ndarray) else list(values), dtype=float)
    if numbers.ndim != 1 or np.isinf(numbers).any():
        raise ValueError("Give a flat list of finite numbers, with None or NaN where one is missing.")
    return numbers


def _median_of_means(sums: Floats, counts: Floats) -> Floats:
    """For each row, over the groups that have a value in it."""
    means, present = np.sort(sums / counts, axis=1), np.count_nonzero(counts, axis=1)  # NaN sorts last.
    rows = np.arange(len(means))
    return (means[rows, (present - 1) // 2] + means[rows, present // 2]) / 2


def _mean_of_means(sums: Floats, counts: Floats) -> Floats:
    return np.nansum(sums / counts, axis=1) / np.count_nonzero(counts, axis=1)


class _Data:
    """Values with their clusters. A mean is the median of one group's mean, so both take the same path."""

    def __init__(
        self, values: Any, clusters: Clusters, *, groups: Any = None, in_a: Any = None, scale: Scale | None = None
    ) -> None:
        numbers = _numbers(values)
        kept = ~np.isnan(numbers)
        self.values, self.average = numbers[kept], _median_of_means
        self.groups = np.zeros(len(self.values), np.intp) if groups is None else codes_of(np.asarray(groups)[kept])
        self.in_a = np.ones(len(self.values), bool) if in_a is None else np.asarray(in_a, bool)[kept]
        self.clusters = {name: codes_of(np.asarray(labels)[kept]) for name, labels in clusters.items()}
        self.ways = to_resample(self.clusters) if len(self.values) else {}
        self.counts = {name: int(codes.max()) + 1 for name, codes in self.ways.items()}
        self.scale = (0.0, 1.0) if scale is None and np.isin(self.values, (0, 1)).all() else scale
        if self.scale and self.scale[0] == self.scale[1]:
            self.scale = None

    def part(self, rows: Any) -> "_Data":
        clusters = {name: codes[rows] for name, codes in self.clusters.items()}
        part = _Data(self.values[rows], clusters, groups=self.groups[rows])
        part.scale, part.average = self.scale, self.average
        return part

    def estimate(self, resamples: int, seed: int) -> Estimate:
        return self.measured(resamples, seed)[0]

    def measured(self, resamples: int, seed: int) -> tuple[Estimate, Spread | None]:
        if not len(self.values):
            return Estimate.not_defined("there are no answers"), None
        sample, n = Sample(self.values, self.groups, int(self.groups.max()) + 1), len(self.values)

        def statistic(totals: Floats) -> Floats:
            return self.average(*np.hsplit(totals, 2))[:, None]

        value = float(statistic(sample.totals(np.zeros(n, np.intp)))[0, 0])
        if not self.ways:
            lack = NotDefined(f"an interval needs at least two {' or '.join(self.clusters)}")
            return Estimate(value, lack, lack, n), None
        variances = self._variances(sample, statistic, resamples, seed)[:, 0]
        spread = self._at_least_independent(self._spread(value, variances, self.in_a))
        if not spread.variance and not self.scale:
            return Estimate(value, NO_VARIATION, NO_VARIATION, n), None
        return Estimate(value, *spread.interval(), n, self.counts), spread

    def lack(self) -> NotDefined | None:
        """Why the two sides cannot be compared, if they cannot."""
        if self.in_a.all() or not self.in_a.any():
            return NotDefined("one side has no answers" if len(self.values) else "there are no answers")
        for name, codes in (self.ways or self.clusters).items():
            if not np.ptp(codes[self.in_a]) or not np.ptp(codes[~self.in_a]):
                return NotDefined(f"a comparison needs at least two {name} on each side")
        return None

    def gap(self, resamples: int, seed: int) -> Gap:
        size, sides = int(self.groups.max()) + 1, (self.in_a, ~self.in_a)
        sample = Sample(self.values, self.groups + size * ~self.in_a, 2 * size)

        def statistic(totals: Floats) -> Floats:
            a_sums, b_sums, a_counts, b_counts = np.hsplit(totals, 4)
            a, b = self.average(a_sums, a_counts), self.average(b_sums, b_counts)
            return np.column_stack([a, b, a - b])

        with np.errstate(invalid="ignore"):
            values = statistic(sample.totals(np.zeros(len(self.values), np.intp)))[0]
        variances = self._variances(sample, statistic, resamples, seed)
        a, b = (self._spread(float(values[side]), variances[:, side], rows) for side, rows in enumerate(sides))
        freedoms = [self._welch(codes, row[:2]) for codes, row in zip(self.ways.values(), variances, strict=False)]
        freedom = _joint_freedom(variances[:, 2], np.array(freedoms))
        answers = max(int(rows.sum()) for rows in sides)
        return Gap(a, b, float(variances[-1, 2]), freedom, answers)

    def _variances(self, sample: Sample, statistic: Any, resamples: int, seed: int) -> Floats:
        variances = combined_variance(sample, list(self.ways.values()), statistic, resamples, seed)
        rounding = (1e-12 * np.abs(self.values).max()) ** 2
        return np.where(variances > rounding, variances, 0.0)

    def _spread(self, value: float, variances: Floats, rows: Any) -> Spread:
        freedoms = np.array([_freedom(codes[rows]) for codes in self.ways.values()])
        freedom = _joint_freedom(variances, freedoms)
        return Spread(value, float(variances[-1]), freedom, freedoms.min() + 1, self.scale)

    def _at_least_independent(self, spread: Spread) -> Spread:
        """A few clusters can agree by luck. A mean is never surer than it would be if its answers were independent."""
        n = len(self.values)
        if self.groups.any() or not np.ptp(self.values):
            return spread
        plain = replace(spread, variance=float(np.sort(self.values).var(ddof=1)) / n, freedom=n - 1)
        return max(spread, plain, key=lambda s: s.variance * critical_t(s.freedom) ** 2)

    def _welch(self, clusters: Codes, variances: Floats) -> float:
        """Clusters that are on both sides count once.

        A small side can look steady by luck, so this is never more than if both sides' clusters varied alike.
        """
        each = np.array([_freedom(clusters[self.in_a]), _freedom(clusters[~self.in_a])])
        if_alike = satterthwaite(1 / (each + 1), each)
        return min(satterthwaite(variances, each), if_alike, max(_freedom(clusters), each.max()))


def _joint_freedom(variances: Floats, freedoms: Floats) -> float:
    """Of the last variance, which joins the others. One from very few clusters can be small by luck, so weighs more."""
    parts, total = variances[:-1], variances[-1]
    weights = parts * np.array([critical_t(freedom) ** 2 for freedom in freedoms])
    shrink = (total / parts.sum()) ** 2 if total else 1
    return float(max(shrink * satterthwaite(weights, freedoms), freedoms.min()))


def _freedom(clusters: Codes) -> float:
    return max(effective_count(clusters) - 1, 1)
