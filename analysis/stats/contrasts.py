"""A difference that is adjusted for earlier answers, and the difference of two differences.

Both come from one least-squares fit, with a mean for each group and a common slope for each covariate. The variance
is the sandwich, with the crossed clusters and the corrections of `variance.py`.

An adjusted difference (ANCOVA) gets Student's t interval, which allows for the slopes being estimated. A difference of
two differences gets Welch's degrees of freedom over the four means, in which a cluster that is in several groups counts
once. A group whose answers are all the same gets the variance of one in which a single answer differs. Both intervals
are symmetric, so they can pass the end of a scale, and neither borrows variance from a column's other values.
"""

import numpy as np

from analysis.stats.estimates import NO_MARGIN, Difference, Estimate, NotDefined
from analysis.stats.intervals import Scale, Spread, p_equivalent, tail
from analysis.stats.linear import summing
from analysis.stats.resampling import Clusters, Codes, Floats, to_resample
from analysis.stats.scores import NO_VARIATION, why_untestable
from analysis.stats.variance import MOST_LINKED, joint_freedom, overlaps

# By the number of groups, their signs in the first and in the second of the two things that are compared.
SIGNS = {2: np.eye(2), 4: np.array([[1.0, -1, 0, 0], [0, 0, 1, -1]])}
CONFOUNDED = NotDefined("the earlier answer does not vary within the sides, so it cannot be told from them")
TOO_FEW = NotDefined("there are too few answers to fit a slope")


class Contrast:
    """With two groups, the first less the second. With four, the first less the second, less the third less the fourth.

    `groups` counts from 0, and `covariates` has a column for each. No value may be missing.
    """

    def __init__(
        self,
        values: Floats,
        groups: Codes,
        count: int,
        clusters: Clusters,
        *,
        covariates: Floats | None = None,
        weights: Floats | None = None,
        scale: Scale | None = None,
    ) -> None:
        self.values, self.groups, self.clusters, self.scale = values, groups, clusters, scale
        self.first, self.second = SIGNS[count]
        self.signs, self.members = self.first - self.second, groups == np.arange(count)[:, None]
        self.ways, self.counts = to_resample(clusters)
        self.weights = np.ones(len(values)) if weights is None else weights
        self.lack = why_untestable(list(self.members), self.ways, clusters)
        self.means = np.full(count, np.nan)
        self.terms = np.zeros((len(values), count))  # How far each answer moves each group's mean.
        if self.members.any(axis=1).all():
            self._fit(np.empty((len(values), 0)) if covariates is None else covariates)

    @property
    def contributions(self) -> Floats:
        """How far each answer moves the result."""
        return self.terms @ self.signs

    def test(self, margin: float | None = None, added: float = 0.0) -> Difference:
        """`a` and `b` are the two adjusted means, or the two differences. `added` is a variance from elsewhere."""
        (a, _), (b, _) = self._estimate(self.first), self._estimate(self.second)
        found, spread = self._estimate(self.signs, added)
        p = equivalent = found.low
        if spread:
            p, equivalent = 2 * tail(spread, 0), NO_MARGIN if margin is None else p_equivalent(spread, margin)
        return Difference(found.value, found.low, found.high, p, found.n, a, b, found.clusters, margin, equivalent)

    def spread(self, signs: Floats, added: float = 0.0) -> Spread | NotDefined:
        """How uncertain a sum of the groups' means is."""
        ways, count = list(self.ways.values()), len(self.ways)
        found = [(sign, *self._scatter(codes)) for sign, codes in overlaps(ways)]
        added_up, scatters, links = map(np.array, zip(*found, strict=True))
        scatter, linked = np.tensordot(added_up, scatters, 1), np.tensordot(added_up, links, 1)
        parts = np.maximum(_unbiased(scatters[:count], links[:count]) @ signs @ signs, 0)
        # The whole is no less than a part, unless another way pairs up answers which that part takes as unpaired.
        is_least = (links[:count] - linked) @ signs @ signs < np.square(self.shares @ signs).sum() / 2
        total = max(signs @ _unbiased(scatter, linked) @ signs, parts[is_least].max(initial=0), parts.min())
        if total <= (1e-9 * np.abs(self.values).max()) ** 2:
            return NO_VARIATION
        own = np.diagonal(_unbiased(scatters[:count], links[:count]), axis1=1, axis2=2)
        freedoms = np.array(
            [self._freedom(codes, signs, variances) for codes, variances in zip(ways, own, strict=True)]
        )
        left = np.maximum(freedoms - [self._used_by_slopes(codes) for codes in ways], np.minimum(freedoms, 1))
        raised = parts * freedoms / left
        total *= raised.sum() / parts.sum() if parts.any() else 1
        variance = float(total + added + self._unseen() @ signs**2)
        return Spread(float(self.means @ signs), variance, float(joint_freedom(raised, total, left)), left.min() + 1)

    def _fit(self, covariates: Floats) -> None:
        self.shares = (self.members * self.weights / (self.members @ self.weights)[:, None]).T
        ranges = np.ptp(covariates, axis=0)
        covariates = (covariates - self.weights @ covariates / self.weights.sum())[:, ranges > 0] / ranges[ranges > 0]
        means, gaps = self.values @ self.shares, self.shares.T @ covariates
        self.within = covariates - gaps[self.groups]
        pulls = self.weights[:, None] * self.within
        squares = pulls.T @ self.within
        squares[np.abs(squares) < 1e-18 * self.weights.sum()] = 0
        self.inverse = np.linalg.pinv(squares, 1e-10, hermitian=True)
        if not np.allclose(self.signs @ gaps, self.signs @ gaps @ self.inverse @ squares, atol=1e-7):
            self.lack = CONFOUNDED
            return
        if self.lack is None and len(self.values) <= len(means) + round(np.trace(self.inverse @ squares)):
            self.lack = TOO_FEW
        slopes = self.inverse @ pulls.T @ self.values
        residuals = self.values - means[self.groups] - self.within @ slopes
        self.means = means - gaps @ slopes
        self.terms = (self.shares - pulls @ self.inverse @ gaps.T) * residuals[:, None]

    def _estimate(self, signs: Floats, added: float = 0.0) -> tuple[Estimate, Spread | None]:
        value, n = float(self.means @ signs), int(self.members[signs != 0].sum())
        spread = self.spread(signs, added) if self.lack is None else self.lack
        if isinstance(spread, NotDefined):
            return Estimate(spread if np.isnan(value) else value, spread, spread, n), None
        return Estimate(value, *spread.interval(), n, self.counts), spread

    def _scatter(self, clusters: Codes) -> tuple[Floats, Floats]:
        """Sum the products of the clusters' influences on the means, and of their shares in them."""
        terms, shares = (summing(clusters) @ one for one in (self.terms, self.shares))
        return terms.T @ terms, shares.T @ shares

    def _freedom(self, clusters: Codes, signs: Floats, variances: Floats) -> float:
        """Give one way's degrees of freedom (Welch), where a cluster that is in several groups counts once.

        A small group can look steady by luck, so they are never more than if all groups' clusters varied alike.
        """
        squares = np.square(summing(clusters) @ self.shares)
        links = squares.sum(axis=0)
        scalings = [one for one in (signs**2, signs**2 * variances / links) if one.any()]
        return max(1.0, min((links @ s) ** 2 / np.square(squares @ (s / np.sqrt(1 - links))).sum() for s in scalings))

    def _used_by_slopes(self, clusters: Codes) -> float:
        """Count the degrees of freedom that slopes take from a way: 1 for a covariate that its clusters determine."""
        sums = summing(clusters) @ (self.weights[:, None] * self.within)
        return float(((sums @ self.inverse * sums).sum(axis=1) / np.bincount(clusters, self.weights)).sum())

    def _unseen(self) -> Floats:
        """Give a group whose answers are all the same the variance of one in which a single answer differs."""
        if not self.scale:
            return np.zeros(len(self.members))
        is_constant = np.array([not np.ptp(self.values[rows]) for rows in self.members])
        return is_constant * (min(self.scale[1] - self.scale[0], 1) / self.members.sum(axis=1)) ** 2


def _unbiased(scatter: Floats, links: Floats) -> Floats:
    """Correct for being taken about the groups' own means, by the share of their answers' pairs that are linked."""
    return scatter / (1 - np.minimum(links, MOST_LINKED))
