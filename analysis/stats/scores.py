"""Scores with their clusters: how uncertain their mean is, or the difference between two sides' means.

A mean or a difference of means gets the cluster-robust variance, which is what resampling whole clusters would give. A
mean's interval is never narrower than if its answers were independent. An average of groups' means is really resampled,
2,000 times with a fixed seed. For the median of a few groups, their means are first drawn together until their spread
is what it would be without noise, because resampling would add that noise again. The median itself is unchanged.

Three raters give a difference only two degrees of freedom. So where 3 to 10 people rated at least two other values of
the compared column equally often, their disagreement about those values raises the degrees of freedom, to 10 at most.
The two sides' own variance keeps its share. A verdict must then also pass a plain t-test on that own variance, with one
more degree of freedom, in case these two sides divide the raters more than the others do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from analysis.stats.estimates import PARTICIPANTS, Estimate, NotDefined
from analysis.stats.intervals import Gap, Scale, Spread, critical_t
from analysis.stats.resampling import Codes, Floats, bootstrap_variance, codes_of, lies_within, to_resample, totals_of
from analysis.stats.variance import Scatter, combined, freedom_of, joint_freedom, satterthwaite, scatter_of

NO_VARIATION = NotDefined("the values do not vary, so there is nothing to resample")


@dataclass(frozen=True)
class Groups:
    """Settings for an average of the groups' means in place of the mean. Its variance is bootstrapped."""

    codes: Codes
    average: Literal["median", "mean"]
    resamples: int
    seed: int


@dataclass(frozen=True)
class Borrowed:
    """How much a difference varies between people, judged from other levels that the same people rated."""

    variance: float | None  # None lends only the degrees of freedom.
    freedom: float


class Scores:
    """Values and their clusters, less any NaN. With `in_a`, they are on two sides."""

    def __init__(
        self,
        values: Floats,
        clusters: Mapping[str, Any],
        *,
        scale: Scale | None = None,
        weights: Any = None,
        groups: Groups | None = None,
        in_a: Any = None,
    ) -> None:
        kept = ~np.isnan(values)
        self.values = values[kept]
        self.weights = np.ones(len(self.values)) if weights is None else np.asarray(weights, float)[kept]
        self.groups = groups and replace(groups, codes=codes_of(groups.codes[kept]))
        self.in_a = np.ones(len(self.values), bool) if in_a is None else in_a[kept]
        self.clusters = {name: np.asarray(labels)[kept] for name, labels in clusters.items()}
        self.ways, self.counts = to_resample(self.clusters)
        self.scale = (0.0, 1.0) if scale is None and np.isin(self.values, (0, 1)).all() else scale
        if self.scale and self.scale[0] == self.scale[1]:
            self.scale = None

    def sides(self) -> list["Scores"]:
        found = [
            Scores(np.where(rows, self.values, np.nan), self.clusters, weights=self.weights, groups=self.groups)
            for rows in (self.in_a, ~self.in_a)
        ]
        for side in found:
            side.scale = self.scale
        return found

    def measured(self) -> tuple[Estimate, Spread | None]:
        n = len(self.values)
        if not n:
            return Estimate.not_defined("there are no answers"), None
        (value,), shares, scatter = self._statistic([self.in_a])
        if not self.ways:
            lack = NotDefined(f"an interval needs at least two {' or '.join(self.clusters)}")
            return Estimate(value, lack, lack, n), None
        by_way, totals = self._variances(scatter, shares)
        spread = self._at_least_independent(self._spread(value, by_way, totals, 0, self.in_a), shares[0])
        if not spread.variance and not self.scale:
            return Estimate(value, NO_VARIATION, NO_VARIATION, n), None
        return Estimate(value, *spread.interval(), n, self.counts), spread

    def gap(self, borrowed: Borrowed | None, added: float) -> Gap:
        sides = [self.in_a, ~self.in_a]
        values, shares, scatter = self._statistic(sides)
        by_way, totals = self._variances(scatter, shares)
        a, b = (self._spread(values[side], by_way, totals, side, rows) for side, rows in enumerate(sides))
        total = float(totals[2])
        each_way = zip(self.ways.values(), by_way, strict=True)
        parts, freedoms = np.array([self._part(*pair) for pair in each_way]).T
        if borrowed and PARTICIPANTS in self.ways:
            people = list(self.ways).index(PARTICIPANTS)
            freedoms[people] += borrowed.freedom
            lent = parts[people] if borrowed.variance is None else borrowed.variance
            change = (lent - parts[people]) * borrowed.freedom / freedoms[people]
            parts[people] += change
            total = max(total + change, min(total, parts.max()))
        return Gap(a, b, total + added, joint_freedom(parts, total, freedoms), max(int(rows.sum()) for rows in sides))

    def _statistic(self, sides: list[Any]) -> tuple[list[float], Floats, Scatter]:
        """Each side's value, each answer's share of it, and how it varies under any one way of clustering."""
        shares = np.array([self.weights * rows / self.weights[rows].sum() for rows in sides])
        if not self.groups:
            means = [_mean(self.values[rows], self.weights[rows]) for rows in sides]
            return means, shares, partial(scatter_of, shares * (self.values - np.array(means)[:, None]))
        groups, size = self.groups, int(self.groups.codes.max()) + 1
        bins = groups.codes + size * ~self.in_a
        totals = partial(totals_of, self.values, bins, len(sides) * size)
        whole = totals(np.zeros(len(self.values), np.intp))
        averages = partial(_averages, len(sides), groups.average)

        def scatter(clusters: Codes) -> Floats:
            variance = partial(bootstrap_variance, totals(clusters), resamples=groups.resamples, seed=groups.seed)
            if lies_within(bins, clusters):
                return variance(partial(averages, np.hsplit(whole, 2)[1], 0))
            deviations = partial(_deviations, len(sides))
            return variance(partial(averages, None, _by_chance(len(sides), deviations(whole), variance(deviations))))

        return averages(None, 0, whole)[0, : len(sides)].tolist(), shares, scatter

    def _variances(self, scatter: Scatter, shares: Floats) -> list[Floats]:
        """Give the variances by each way and in all, with 0 for any that is only a rounding error."""
        rounding = (1e-12 * np.abs(self.values).max()) ** 2
        return [np.where(one > rounding, one, 0.0) for one in combined(scatter, shares, list(self.ways.values()))]

    def _spread(self, value: float, by_way: Floats, totals: Floats, side: int, rows: Any) -> Spread:
        freedoms = np.array([freedom_of(codes[rows]) for codes in self.ways.values()])
        freedom = joint_freedom(by_way[:, side], totals[side], freedoms)
        return Spread(value, float(totals[side]), freedom, freedoms.min() + 1, self.scale)

    def _at_least_independent(self, spread: Spread, shares: Floats) -> Spread:
        """Widen a spread to at least that of independent answers, since a few clusters can agree by luck."""
        if (self.groups and self.groups.codes.any()) or not np.ptp(self.values):
            return spread
        squares = np.sort((shares * (self.values - spread.value)) ** 2).sum()
        plain = replace(spread, variance=float(squares / (1 - shares @ shares)), freedom=len(shares) - 1)
        return max(spread, plain, key=lambda s: s.variance * critical_t(s.freedom) ** 2)

    def _part(self, clusters: Codes, variances: Floats) -> tuple[float, float]:
        """What one way shows of a difference's variance, and with how many degrees of freedom (Welch).

        Clusters that are on both sides count once. A small side can look steady by luck, so the freedom is never more
        than if both sides' clusters varied alike.
        """
        sides = (clusters[self.in_a], clusters[~self.in_a])
        each, sizes = np.array([freedom_of(side) for side in sides]), np.bincount(clusters)
        clustered = [index for index, side in enumerate(sides) if sizes[side].max() > 1]
        if len(clustered) == 1 and len(self.ways) > 1:  # As with people and a model: other ways cover the other side.
            return variances[clustered[0]], each[clustered[0]]
        if_alike = satterthwaite(1 / (each + 1), each)
        return variances[2], min(satterthwaite(variances[:2], each), if_alike, max(freedom_of(clusters), each.max()))


def why_untestable(sides: Sequence[Any], ways: Mapping[str, Codes], clusters: Mapping[str, Any]) -> NotDefined | None:
    """Why the sides, each given as a mask, cannot be compared, if they cannot."""
    if not all(side.any() for side in sides):
        return NotDefined("one side has no answers" if len(sides[0]) else "there are no answers")
    few = (name for name, codes in ways.items() if not all(np.ptp(codes[side]) for side in sides))
    name = next(few, "") if ways else next(iter(clusters), PARTICIPANTS)
    return NotDefined(f"a comparison needs at least two {name} on each side") if name else None


def _mean(values: Floats, weights: Floats) -> float:
    """Take a weighted mean. The terms are sorted, so that the order of the rows cannot change its last bits."""
    return float(np.sort(values * weights).sum() / np.sort(weights).sum())


@np.errstate(invalid="ignore")
def _deviations(sides: int, totals: Floats) -> Floats:
    """For each row of totals, how far each group's mean is from the mean of its side's groups."""
    means = np.divide(*np.hsplit(totals, 2)).reshape(len(totals), sides, -1)
    middle = np.nansum(means, axis=2, keepdims=True) / np.isfinite(means).sum(axis=2, keepdims=True)
    return (means - middle).reshape(len(totals), -1)


def _by_chance(sides: int, deviations: Floats, variances: Floats) -> Floats:
    """The part of each deviation to take off, so that the groups are as far apart as they would be without noise.

    Resampling adds the noise a second time, and a median of groups that are too far apart varies too much.
    """
    each = np.nan_to_num(deviations).reshape(sides, -1)
    spread, noise = (one.sum(axis=1, keepdims=True) for one in (each**2, variances.reshape(sides, -1)))
    kept = np.sqrt(np.divide(spread - noise, spread, out=np.zeros_like(spread), where=spread > noise))
    return ((1 - kept) * each).ravel()


@np.errstate(invalid="ignore")
def _averages(sides: int, average: str, sizes: Floats | None, less: Floats | float, totals: Floats) -> Floats:
    """For each row of totals, each side's average over the groups that it has values in, and their difference.

    Where whole groups are drawn, `sizes` has each one's real count, and a group that is drawn twice counts twice.
    """
    sums, counts = np.hsplit(totals, 2)
    times = np.sign(counts) if sizes is None else np.nan_to_num(counts / sizes)
    pairs = zip(np.hsplit(sums / counts - less, sides), np.hsplit(times, sides), strict=True)
    found = [_median(m, t) if average == "median" else np.nansum(m * t, axis=1) / t.sum(axis=1) for m, t in pairs]
    return np.column_stack([*found, found[0] - found[1]] if sides == 2 else found)


def _median(means: Floats, times: Floats) -> Floats:
    order, rows = np.argsort(means, axis=1), np.arange(len(means))  # NaN sorts last.
    below = np.take_along_axis(times, order, axis=1).cumsum(axis=1)
    middle = [(below >= below[:, -1:] / 2).argmax(axis=1), (below > below[:, -1:] / 2).argmax(axis=1)]
    return (means[rows, order[rows, middle[0]]] + means[rows, order[rows, middle[1]]]) / 2
