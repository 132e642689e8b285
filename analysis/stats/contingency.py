"""Fisher's exact test of whether several groups have the same rate.

It is two-sided. With many groups, p comes from 50,000 seeded random tables.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from analysis.stats.estimates import NotDefined

MOST_TABLES = 200_000
BATCHES, DRAWS = 50, 1_000
TIE = 1e-7


def fisher_p(hits: Sequence[int], sizes: Sequence[int]) -> float:
    """Fisher's exact test, two-sided, in Freeman and Halton's form for more than two groups.

    Where there are too many tables to list, it uses a seeded sample of them.
    """
    groups = sorted((size, hit) for size, hit in zip(sizes, hits, strict=True) if size)
    if len(groups) < 2:
        return NotDefined("fewer than two conditions have anyone")
    size, hit = np.array(groups).T
    total, observed = int(hit.sum()), _log_ways(size, hit) + TIE
    if not total:
        return 1.0
    ranges = [min(int(n), total) + 1 for n in size[:-1]]
    if math.prod(ranges) > MOST_TABLES:
        rng = np.random.default_rng(0)
        drawn = (_log_ways(size, rng.multivariate_hypergeometric(size, total, DRAWS)) for _ in range(BATCHES))
        return (1 + sum(int((ways <= observed).sum()) for ways in drawn)) / (1 + BATCHES * DRAWS)
    free = np.indices(ranges).reshape(len(ranges), -1).T
    tables = np.column_stack([free, total - free.sum(axis=1)])
    ways = _log_ways(size, tables[(tables[:, -1] >= 0) & (tables[:, -1] <= size[-1])])
    chances = np.exp(ways - ways.max())
    return float(chances[ways <= observed].sum() / chances.sum())


def _log_ways(size: NDArray[np.int64], hits: NDArray[np.int64]) -> NDArray[np.float64]:
    """The logarithm of the number of ways to choose so many in each group, less a constant."""
    return np.asarray(-(gammaln(hits + 1) + gammaln(size - hits + 1)).sum(axis=-1))
