"""How far each rater agrees with the others.

A rater's agreement is 1 less the ratio of two distances: theirs from the same item's other raters, and theirs from the
other raters of any item. The distances are those of Krippendorff's alpha. It is near 0 for someone who answers at
random.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from analysis.stats.resampling import Codes, Floats, codes_of, crossed


@dataclass(frozen=True)
class Raters:
    """Each array has an entry for each rater."""

    n: Codes
    same: Floats  # How often another rater of the item gave the same answer.
    agreement: Floats  # 1 is full agreement, and 0 is that of answers given without regard to the item.
    leniency: Floats  # Their ratings less the others' mean. NaN for labels.


def with_the_others(ratings: Floats | Codes, items: Codes, people: Codes, level: str) -> Raters:
    """Compare each rating's distance from the others of its item with its distance from those of all items.

    The distances are those of Krippendorff's alpha. Each item needs two ratings, and labels are given as codes.
    """
    n, others, labels = np.bincount(people), np.bincount(items)[items] - 1, codes_of(ratings)
    anyone = len(ratings) - n[people]

    def total(values: Floats, by: Codes) -> Floats:
        return np.bincount(by, values).astype(float)[by]

    def mean(values: Floats) -> Floats:
        return np.bincount(people, values) / n

    ones = np.ones(len(ratings))
    same = (total(ones, crossed(items, labels)) - 1) / others
    if level == "nominal":
        chance = (total(ones, labels) - total(ones, crossed(people, labels))) / anyone
        near, far, leniency = 1 - same, 1 - chance, np.full(len(n), np.nan)
    else:
        points = rankdata(ratings) if level == "ordinal" else ratings
        points = points - points.mean()
        sums, squares = (total(one, items) - one for one in (points, points**2))
        all_sums, all_squares = (one.sum() - total(one, people) for one in (points, points**2))
        near = points**2 + (squares - 2 * points * sums) / others
        far = points**2 + (all_squares - 2 * points * all_sums) / anyone
        values = ratings.astype(float)
        leniency = mean(values - (total(values, items) - values) / others)
    expected = mean(far)
    return Raters(n, mean(same), 1 - mean(near) / np.where(expected > 1e-12, expected, np.nan), leniency)
