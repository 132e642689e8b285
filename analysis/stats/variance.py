"""The variance of a statistic whose answers are clustered in several crossed ways at once.

Two answers are linked if they share any cluster. Adding each way's variance counts twice the pairs that share two, so
the variance by each overlap is taken off again, and so on (Cameron, Gelbach and Miller).

The result is never below the variance of a single way, unless another way pairs answers that this one takes as
unpaired. With few or uneven clusters the variance is scaled up to be unbiased, and its degrees of freedom are
Satterthwaite's, from Kish's effective number of clusters.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from analysis.stats.intervals import critical_t
from analysis.stats.resampling import Codes, Floats, crossed, lies_within

# Takes one way of clustering, and gives a variance for each side and, if there are two, for their difference.
Scatter = Callable[[Codes], Floats]
MOST_LINKED = 0.75


def overlaps(ways: Sequence[Codes]) -> Iterator[tuple[int, Codes]]:
    """Each way, then each combination of ways, with the sign that it has in the sum."""
    level, sign = list(enumerate(ways)), 1
    while level:
        yield from ((sign, codes) for _, codes in level)
        level = [(k, crossed(codes, ways[k])) for last, codes in level for k in range(last + 1, len(ways))]
        # A combination that a later way does not divide cancels out with its extensions, so many ways stay cheap.
        level = [(k, codes) for k, codes in level if not any(lies_within(codes, way) for way in ways[k + 1 :])]
        sign = -sign


def scatter_of(contributions: Floats, clusters: Codes) -> Floats:
    """The `Scatter` of a statistic that is a sum over answers. `contributions` has a row for each side."""
    sums = [np.bincount(clusters, side) for side in contributions]
    return np.array([row @ row for row in ([*sums, sums[0] - sums[1]] if len(sums) == 2 else sums)])


def combined(scatter: Scatter, shares: Floats, ways: Sequence[Codes]) -> tuple[Floats, Floats]:
    """Give a row of variances for each way by itself, and one for all ways at once.

    `shares` has a row for each side, with each answer's weight in its mean.
    """
    terms = [(sign, scatter(codes), scatter_of(shares, codes)) for sign, codes in overlaps(ways)]
    signs, scatters, links = map(np.array, zip(*terms, strict=True))
    parts = np.array([_unbiased(*pair) for pair in zip(scatters[: len(ways)], links, strict=False)])
    # The whole is no less than a part, unless another way pairs up answers which that part takes as unpaired.
    is_least = links[: len(ways)] - signs @ links < scatter_of(shares, np.arange(shares.shape[1])) / 2
    least = np.maximum(np.where(is_least, parts, 0).max(axis=0), parts.min(axis=0))
    return parts, np.maximum(_unbiased(signs @ scatters, signs @ links), least)


def joint_freedom(parts: Floats, total: Any, freedoms: Floats) -> Any:
    """The degrees of freedom of `total`. A part from very few clusters can be small by luck, so it weighs more.

    The ways are along the first axis. Any further axes are those of `total`, which is then an array.
    """
    summed, least = parts.sum(axis=0), freedoms.min(axis=0)
    shrink = np.where((total > 0) & (summed > 0), np.minimum(1.0, total / np.where(summed > 0, summed, 1)) ** 2, 1)
    joint = np.maximum(shrink * satterthwaite(parts * critical_t(freedoms) ** 2, freedoms), least)
    # The other ways add nothing to the largest part, and have too many clusters for that to be mere luck.
    is_alone = (total > 0) & (total <= parts.max(axis=0)) & (least >= 3)
    return np.where(is_alone, np.take_along_axis(freedoms, parts.argmax(axis=0)[None], 0)[0], joint)[()]


def satterthwaite(variances: Floats, freedoms: Floats) -> Any:
    """The degrees of freedom of a sum of variances, along the first axis."""
    spread = (variances**2 / freedoms).sum(axis=0)
    return np.where(spread > 0, variances.sum(axis=0) ** 2 / np.where(spread > 0, spread, 1), freedoms.min(axis=0))[()]


def freedom_of(clusters: Codes) -> float:
    """Kish's effective count of clusters, less one. It is below their number if a few hold most of the data."""
    sizes = np.bincount(clusters)
    return max(float(sizes.sum() ** 2 / (sizes**2).sum()) - 1, 1)


def _unbiased(scatter: Floats, links: Floats) -> Floats:
    """Correct a variance for being taken about the answers' own mean, by the share of their pairs that are linked.

    With one way and equal clusters, this is the usual n / (n - 1).
    """
    own = 1 / (1 - np.minimum(links[:2], MOST_LINKED))
    if len(links) == 1:
        return scatter * own
    across = 1 / (1 - min((links[0] + links[1] - links[2]) / 2, MOST_LINKED))
    return np.maximum([*scatter[:2] * own, scatter[2] * across + scatter[:2] @ (own - across)], 0)
