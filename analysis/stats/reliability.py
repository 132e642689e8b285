"""Agreement between raters, with intervals that allow for other raters as well as other items.

Each measure is made of two variances: of the ratings within an item, and of all ratings. Its uncertainty has three
parts, whose limits are joined (Graybill and Wang; Zou): which units were drawn, how lenient the raters are, and how
careful they are. The first and last come from a jackknife. Leniency is a variance between raters, and its estimate is
very skewed when they are few, so its limits come from the chi-squared distribution.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import aslinearoperator, cg
from scipy.special import chdtri
from scipy.stats import rankdata

from analysis.stats.agreement import fleiss_kappa, krippendorff_alpha, observed_agreement
from analysis.stats.estimates import ALPHA, ITEMS, PARTICIPANTS, Estimate, NotDefined, is_defined
from analysis.stats.intervals import Scale, Spread, interval_t
from analysis.stats.linear import indicators, summing
from analysis.stats.resampling import Clusters, Codes, Floats, codes_of, lies_within, to_resample
from analysis.stats.variance import freedom_of, joint_freedom, overlaps

# Takes the variance within items and the variance of all ratings.
Statistic = Callable[[Any, Any], Any]
FEW_CATEGORIES, MOST_DENSE = 4, 500_000  # With so few, or so few coordinates, a plain array beats a sparse one.
MOST_CATEGORIES = 20  # Leniency is measured in the use of the commonest.
# Exact limits for a variance between raters cover too often, as it is cut at zero. The coverage benchmark sets this.
EXTRA_FREEDOM = 0.5
NO_WIDTH = 1e-6
TOO_ALIKE = NotDefined("these few ratings do not show how much it would vary")


def alpha_interval(ratings: Any, items: Any, clusters: Clusters, level: str = "nominal") -> Estimate:
    """Estimate Krippendorff's alpha from one entry for each rating, with at most one by a person of an item.

    `n` counts the items with two ratings or more. It is not for the ratio level. Ordinal ranks are held fixed.
    """
    table = _Ratings(ratings, items, clusters, level)
    return table.estimate(krippendorff_alpha(table.units, level), _beyond_chance, (-1, 1))


def kappa_interval(ratings: Any, items: Any, clusters: Clusters) -> Estimate:
    """Estimate Fleiss' kappa, over the items with the most common number of ratings, since it needs equal ones."""
    table = _Ratings(ratings, items, clusters, "nominal", usual_size(items))
    return table.estimate(fleiss_kappa(table.units), _beyond_chance, (-1, 1))


def agreement_interval(ratings: Any, items: Any, clusters: Clusters) -> Estimate:
    """Estimate the share of pairs of raters who give the same answer."""
    table = _Ratings(ratings, items, clusters, "nominal")
    return table.estimate(observed_agreement(table.units), lambda within, _: 1 - 2 * within, (0, 1))


def usual_size(items: Any) -> int:
    """The most common number of ratings above one, and the larger of two that are as common. 0 if there is none."""
    sizes = Counter(size for size in Counter(items).values() if size > 1)
    return max(sizes, key=lambda size: (sizes[size], size), default=0)


def _beyond_chance(within: Any, overall: Any) -> Any:
    return 1 - within / overall


class _Ratings:
    """The ratings of the items that have two or more, or just `size`. Each is a point, and disagreement is distance."""

    def __init__(self, ratings: Any, items: Any, clusters: Clusters, level: str, size: int = 0) -> None:
        items = codes_of(items)
        sizes = np.bincount(items)[items]
        kept = sizes == size if size else sizes > 1
        self.ratings, self.items, self.sizes = np.asarray(ratings)[kept], codes_of(items[kept]), sizes[kept]
        self.level, self.clusters = level, {name: np.asarray(labels)[kept] for name, labels in clusters.items()}
        given, ends = self.ratings[np.argsort(self.items, kind="stable")].tolist(), np.bincount(self.items).cumsum()
        shared = cache(lambda unit: unit)  # Most units recur, and are held once.
        self.units: Sequence[Any] = [shared(tuple(given[a:b])) for a, b in pairwise([0, *ends.tolist()])]

    def estimate(self, value: float, statistic: Statistic, scale: Scale) -> Estimate:
        if not is_defined(value):
            return Estimate(value, value, value, len(self.units))
        ways, counts = to_resample(self.clusters)
        if len(self.units) < 2 or not ways:
            lack = NotDefined(f"an interval needs at least two {ITEMS if self.clusters else PARTICIPANTS}")
            return Estimate(value, lack, lack, len(self.units))
        spread, people = _Disagreement(self._points(), self.items), ways.pop(PARTICIPANTS, None)
        units = list(ways.values())
        total, parts = spread.jackknife(units, statistic)
        reaches = []
        if people is not None:
            levels = _Levels(spread, people, statistic)
            total = max(total - levels.noise(), total / 2)
            reaches += [levels.leniency(), (levels.carefulness(units),) * 2]
        if units:
            freedoms = np.array([freedom_of(codes) for codes in units])
            own = Spread(value, total, joint_freedom(parts, total, freedoms), freedoms.min() + 1, scale)
            reaches.append(own.reach(interval_t(own.freedom)))
        below, above = np.linalg.norm(reaches, axis=0).tolist()
        if below + above < NO_WIDTH:
            return Estimate(value, TOO_ALIKE, TOO_ALIKE, len(self.units))
        return Estimate(value, max(scale[0], value - below), min(scale[1], value + above), len(self.units), counts)

    def _points(self) -> Any:
        """Turn each rating into a row of coordinates. Two different nominal answers are a distance of 1 apart."""
        if self.level == "nominal":
            codes = codes_of(self.ratings)
            points = indicators(codes, values=math.sqrt(0.5))
            return points.toarray() if points.shape[1] <= max(FEW_CATEGORIES, MOST_DENSE / len(codes)) else points
        numbers = rankdata(self.ratings.astype(float)) if self.level == "ordinal" else self.ratings.astype(float)
        return (numbers - numbers.mean())[:, None]


class _Disagreement:
    """The variance of points within their items, and overall."""

    def __init__(self, points: Any, items: Codes) -> None:
        self.points, self.items, self.squares = points, items, _squares(points)
        self.sizes, self.item_sums = np.bincount(items), summing(items) @ points
        self.item_squares = np.bincount(items, self.squares)
        self.observed = _pair_distances(self.sizes, self.item_squares, _squares(self.item_sums))
        self.sum, n = points.sum(axis=0), len(items)
        self.within = self.observed.sum() / n
        self.overall = _pair_distances(n, self.squares.sum(), self.sum @ self.sum) / n

    def jackknife(self, ways: list[Codes], statistic: Statistic) -> tuple[float, Floats]:
        """The statistic's variance by all of these ways at once, and by each."""
        terms = [(sign, _jackknife(statistic, *self.without(codes))) for sign, codes in overlaps(ways)]
        parts = np.array([variance for _, variance in terms[: len(ways)]])
        return max(sum(sign * variance for sign, variance in terms), parts.max(initial=0)), parts

    def without(self, clusters: Codes) -> tuple[Floats, Floats]:
        """Both variances with each cluster left out. A cluster holds whole items, or one rating of each."""
        count, observed, squares, left = self._taken_with(clusters)
        n = len(self.items) - count
        overall = _pair_distances(n, self.squares.sum() - squares, left)
        with np.errstate(divide="ignore", invalid="ignore"):
            return (self.observed.sum() - observed) / n, overall / n

    def _taken_with(self, clusters: Codes) -> tuple[Any, Any, Any, Floats]:
        """Give each cluster's ratings, disagreement and squares, and the square of the sum that is left without it."""
        items, gone, lost, squares = self.items, self.points, None, self.squares
        if lies_within(items, clusters):
            observed = (self.observed / self.sizes)[items]
        else:
            other_squares, sizes = self.item_squares[items] - squares, self.sizes[items]
            others = _squares(self.item_sums[items] - gone)
            observed = self.observed[items] - _pair_distances(sizes - 1, other_squares, others)
            if (unpaired := sizes == 2).any():  # The other rating of such an item no longer counts either.
                gone = gone + (self.item_sums[items] - gone) * unpaired[:, None]
                lost, squares = 1.0 + unpaired, squares + other_squares * unpaired
            del other_squares, sizes, others  # Each is as long as the ratings.
        sums = summing(clusters) @ gone
        left = self.sum @ self.sum - 2 * (sums @ self.sum) + _squares(sums)
        return np.bincount(clusters, lost), np.bincount(clusters, observed), np.bincount(clusters, squares), left


class _Levels:
    """Each rater's own level, fitted by least squares within items."""

    def __init__(self, spread: _Disagreement, people: Codes, statistic: Statistic) -> None:
        self.spread, self.people, self.statistic = spread, people, statistic
        by_person, self.loads = summing(people), np.bincount(people)
        links = by_person @ summing(spread.items).T
        groups = connected_components(sparse.block_array([[None, links], [links.T, None]]), directed=False)[0]
        self.fitted = len(self.loads) - groups  # Raters can be compared only through items that they share.
        self.freedom = max(1.0, freedom_of(people) + 1 - groups)
        self.levelled = _Disagreement(spread.points - by_person.T @ self._levels(by_person, links), spread.items)
        self.variance = max(0.0, spread.within - self.levelled.within)

    def leniency(self) -> tuple[float, float]:
        """How far below and above the statistic could be, with raters whose levels differ more or less."""
        now, freedom = self.statistic(self.spread.within, self.spread.overall), self.freedom + EXTRA_FREEDOM
        low, high = (self._at(freedom / chdtri(freedom, share)) for share in (1 - ALPHA / 2, ALPHA / 2))
        return max(0.0, now - low), max(0.0, high - now)

    def noise(self) -> float:
        """The variance that `leniency` and the units both count, since levels are fitted to noisy ratings."""
        left = max(1, len(self.people) - len(self.spread.sizes) - self.fitted)
        chance = min(1.0, self.levelled.within * self.fitted / left / self.variance) if self.variance else 0.0
        slope = (self._at(1.001) - self._at(1)) / 0.001
        return 2 * slope**2 / self.freedom * (1 - (1 - chance) ** 2)

    def carefulness(self, units: list[Codes]) -> float:
        """How far the statistic could be out because raters differ in more than their levels."""
        lost = self.spread.overall - self.levelled.overall

        def statistic(within: Floats, overall: Floats) -> Any:
            return self.statistic(within + self.variance, overall + lost)

        both, alone = (self.levelled.jackknife(ways, statistic)[0] for ways in ([self.people, *units], units))
        return interval_t(freedom_of(self.people) + EXTRA_FREEDOM) * math.sqrt(max(0.0, both - alone))

    def _at(self, times: float) -> float:
        """The statistic if raters' levels had so many times this variance."""
        # The raters at hand lie closer to their own mean than raters do to the mean of all.
        overall = self.spread.overall + self.variance * (self.loads @ self.loads) / len(self.people) ** 2
        more = self.variance * (times - 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(self.statistic(self.spread.within + more, overall + more))

    def _levels(self, by_person: Any, links: Any) -> Any:
        points, sizes, loads = self.spread.points, self.spread.sizes, self.loads
        commonest = np.argsort(-abs(points).sum(axis=0), kind="stable")[:MOST_CATEGORIES]
        deviations = by_person @ points[:, commonest] - links @ (self.spread.item_sums[:, commonest] / sizes[:, None])
        # Adding one amount to every level changes nothing, so a little is added to make the solution unique.
        own, shared, back = map(aslinearoperator, (sparse.diags_array(loads * (1 + 1e-8)), links / sizes, links.T))
        system = own - shared @ back
        sides = deviations.toarray() if sparse.issparse(deviations) else deviations
        levels = np.column_stack([cg(system, one, rtol=1e-10, atol=1e-9)[0] for one in sides.T])
        placing = indicators(commonest, points.shape[1])
        return (sparse.csr_array(levels) if sparse.issparse(points) else levels) @ placing


def _jackknife(statistic: Statistic, within: Floats, overall: Floats) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        values = statistic(within, np.where(overall > 1e-12, overall, np.nan))
    values = np.sort(values[np.isfinite(values)])
    return float((len(values) - 1) * values.var()) if len(values) and np.ptp(values) > 1e-10 else 0.0


def _pair_distances(count: Any, squares: Any, square_of_sum: Any) -> Any:
    """`count` times the sample variance, or 0 for a single point."""
    return np.where(count > 1, (count * squares - square_of_sum) / np.maximum(count - 1, 1), 0.0)


def _squares(points: Any) -> Floats:
    return np.asarray(
        (points * points).sum(axis=1) if sparse.issparse(points) else np.einsum("ij,ij->i", points, points)
    )
