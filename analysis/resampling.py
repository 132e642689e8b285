"""The cluster bootstrap: how much a statistic varies when whole participants or items are drawn again."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
# Takes totals, with a row for each resample. Gives a row for each resample, with a column for each statistic.
Statistic = Callable[[Floats], Floats]
CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Sample:
    """Values, each in one of `bins` bins. A statistic sees only each bin's sum, and then each bin's count."""

    values: Floats
    bin: Codes
    bins: int

    def totals(self, clusters: Codes) -> Floats:
        order = np.argsort(self.values)  # A sum of floats depends on their order, and a result must not.
        cells, size = (clusters * self.bins + self.bin)[order], (clusters.max() + 1) * self.bins
        sums, counts = np.bincount(cells, self.values[order], size), np.bincount(cells, minlength=size)
        return np.hstack([sums.reshape(-1, self.bins), counts.reshape(-1, self.bins)])


def codes_of(labels: Any) -> Codes:
    """Numbered from 0, in the order of the labels as text."""
    array = np.asarray(labels)
    return np.unique(array if array.dtype.kind in "iub" else array.astype(str), return_inverse=True)[1]


def crossed(first: Codes, second: Codes) -> Codes:
    return codes_of(first * (second.max() + 1) + second)


def to_resample(clusters: Mapping[str, Codes]) -> dict[str, Codes]:
    """Leaves out a kind of cluster of which there is only one, or that lies wholly inside the other kind."""
    varied = {name: codes for name, codes in clusters.items() if codes.max() > 0}
    if len(varied) == 2:
        (first, one), (second, other) = varied.items()
        pairs = crossed(one, other).max()
        if pairs == other.max():
            del varied[second]
        elif pairs == one.max():
            del varied[first]
    return varied


def effective_count(clusters: Codes) -> float:
    """Kish's count. It is the number of clusters if they are of one size, and less if a few hold most of the data."""
    sizes = np.bincount(clusters)
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def bootstrap_variance(totals: Floats, statistic: Statistic, resamples: int, seed: int) -> Floats:
    """`totals` has a row for each cluster. A resample in which a statistic has no value does not count for it."""
    # Equal clusters are one kind. That is faster, and leaves no trace of their names or their order.
    kinds, counts = np.unique(totals, axis=0, return_counts=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        draws = [statistic(weights @ kinds) for weights in _weights(counts, resamples, np.random.default_rng(seed))]
    kept = [column[np.isfinite(column)] for column in np.vstack(draws).T]
    return np.array([column.var(ddof=1) if len(column) > 1 else 0.0 for column in kept])


def _weights(counts: Codes, resamples: int, rng: np.random.Generator) -> Iterator[Floats]:
    """How often each kind is drawn in each resample, a few resamples at a time to bound the memory."""
    clusters, kinds = int(counts.sum()), len(counts)
    few_kinds, kind_of = kinds * 8 < clusters, np.repeat(np.arange(kinds), counts)
    step = max(1, CELLS_AT_ONCE // (kinds if few_kinds else clusters))
    for rows in (min(step, resamples - start) for start in range(0, resamples, step)):
        if few_kinds:
            yield rng.multinomial(clusters, counts / clusters, rows).astype(float)
        else:
            drawn = kind_of[rng.integers(clusters, size=(rows, clusters))] + kinds * np.arange(rows)[:, None]
            yield np.bincount(drawn.ravel(), minlength=rows * kinds).reshape(rows, kinds).astype(float)


def combined_variance(sample: Sample, ways: list[Codes], statistic: Statistic, resamples: int, seed: int) -> Floats:
    """A row for each way of clustering, and a last row for all of them together.

    With two ways, each counts the noise of single answers, so one share of that is taken off again (Cameron, Gelbach
    and Miller). Drawing both ways at once would count it three times.
    """

    def variance(clusters: Codes) -> Floats:
        count = max(effective_count(clusters), 2)
        return bootstrap_variance(sample.totals(clusters), statistic, resamples, seed) * count / (count - 1)

    parts = np.array([variance(clusters) for clusters in ways])
    shared = variance(crossed(*ways)) if len(ways) == 2 else 0
    return np.vstack([parts, np.maximum(parts.sum(axis=0) - shared, parts.max(axis=0))])


def satterthwaite(variances: Floats, freedoms: Floats) -> float:
    """The degrees of freedom of a sum of variances."""
    spread = float((variances**2 / freedoms).sum())
    return float(variances.sum()) ** 2 / spread if spread else float(freedoms.min())
