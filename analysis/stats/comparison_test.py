"""The answers of one comparison, and their test. A report and a power analysis both run it from here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.stats.bootstrap import compare_groups, pair_weights
from analysis.stats.contrasts import Contrast
from analysis.stats.estimates import Difference
from analysis.stats.intervals import Scale
from analysis.stats.resampling import Codes, Floats, codes_of
from analysis.stats.scores import Borrowed
from analysis.stats.variance import freedom_of

NO_LEVEL = 2
ENOUGH_FREEDOM = 10
LIKE_SIZE = 1.25


@dataclass(frozen=True)
class Layout:
    """The sides, clusters and pairs of a comparison. Each array has one entry for each answer."""

    levels: Codes  # 0 and 1 are the two sides, and those above `NO_LEVEL` are the column's other values.
    ways: Mapping[str, Codes]
    pairs: Codes | None = None  # Negative for an answer that is in no pair.
    halves: Codes | None = None  # For a difference of two differences: 0 and 1 are the groups, as in `levels`.

    def where(self, kept: Any) -> "Layout":
        ways = {name: codes[kept] for name, codes in self.ways.items()}
        return Layout(
            self.levels[kept], ways, *(None if one is None else one[kept] for one in (self.pairs, self.halves))
        )

    def contrast(self, scores: Floats, covariates: Floats | None, scale: Scale | None) -> tuple[Contrast, Any]:
        """Fit a comparison that is adjusted, or is made in two groups. Also give which answers it uses."""
        halves = np.zeros_like(self.levels) if self.halves is None else self.halves
        weights = ((self.levels < NO_LEVEL) & (halves < NO_LEVEL)).astype(float)
        if self.pairs is not None:
            pairs = codes_of(2 * self.pairs + (halves == 1))
            weights = pair_weights(pairs, self.levels == 0, (weights > 0) & (self.pairs >= 0))[0]
        used, count = weights > 0, 2 if self.halves is None else 4
        given = {"covariates": None if covariates is None else covariates[used], "weights": weights[used]}
        groups = (2 * halves + self.levels)[used]
        return Contrast(scores[used], groups, count, self.where(used).ways, scale=scale, **given), used

    def test(self, scores: Floats, margin: float | None, scale: Scale | None, **options: Any) -> Difference:
        """Compare the two sides' scores. `options` go to `compare_groups`."""
        compared = (self.levels < NO_LEVEL) & (True if self.pairs is None else self.pairs >= 0)
        own, scores = self.where(compared), scores[compared]
        in_a = own.levels == 0
        return compare_groups(scores, in_a, own.ways, pairs=own.pairs, margin=margin, scale=scale, **options)


def borrow(ratings: Floats, levels: Codes, people: Codes) -> Borrowed | None:
    """How far a few people disagree about the differences between the other levels, if they all rated those too.

    Three raters give one difference two degrees of freedom, with which hardly any can be shown. This adds only what is
    lacking from `ENOUGH_FREEDOM`, so the two sides' own variance always counts, and counts alone with more people.
    """
    present = ~np.isnan(ratings)
    if not (levels[present] > NO_LEVEL).any():
        return None
    ratings, levels, people = ratings[present], levels[present], codes_of(people[present])
    shape = (levels.max() + 1, people.max() + 1)
    if not 2 < shape[1] <= ENOUGH_FREEDOM:
        return None
    cells, freedom = np.ravel_multi_index((levels, people), shape), freedom_of(people)
    sums, counts = (np.bincount(cells, weights, np.prod(shape)).reshape(shape) for weights in (ratings, None))
    # A level with more or fewer answers has less or more noise, and would not stand for these two.
    fewest, most = counts[:2].min(axis=0), counts[:2].max(axis=0)
    alike = ((counts <= LIKE_SIZE * fewest) & (LIKE_SIZE * counts >= most)).all(axis=1)
    alike[: NO_LEVEL + 1] = False
    if not counts[:2].all() or alike.sum() < 2:
        return None
    sums, counts = sums[alike], counts[alike]
    sizes = counts.sum(axis=1, keepdims=True)
    deviations = (sums - counts * sums.sum(axis=1, keepdims=True) / sizes) / sizes
    variance = 2 * deviations.var(axis=0, ddof=1).sum() * (freedom + 1) / freedom
    return Borrowed(float(variance), min(ENOUGH_FREEDOM - freedom, (len(sums) - 1) * freedom))
