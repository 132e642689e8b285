"""Clusters as codes, and the bootstrap: how much a statistic varies when whole clusters are drawn again."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Clusters = Mapping[str, Any]  # By the name of each kind of cluster, a label for every value.
# Takes totals, with a row for each resample. Gives a row for each resample, with a column for each statistic.
Statistic = Callable[[Floats], Floats]
CELLS_AT_ONCE = 1_000_000
ALONE = -1  # The label of an answer that is in no cluster of some kind, as a model's has no person.


def totals_of(values: Floats, bins: Codes, width: int, clusters: Codes) -> Floats:
    """Make a row for each cluster: the sum of its values in each of `width` bins, and then their count in each."""
    order = np.argsort(values)  # A sum of floats depends on their order, and a result must not.
    cells, size = (clusters * width + bins)[order], (clusters.max() + 1) * width
    sums, counts = np.bincount(cells, values[order], size), np.bincount(cells, minlength=size)
    return np.hstack([sums.reshape(-1, width), counts.reshape(-1, width)])


def codes_of(labels: Any) -> Codes:
    """Number the labels from 0, in their order as text."""
    array = np.asarray(labels)
    if array.dtype.kind == "i" and len(array) and array.min() >= 0 and array.max() < 8 * len(array):
        return (np.cumsum(np.bincount(array) > 0) - 1)[array]  # Faster than sorting.
    if array.dtype.kind in "iub":
        return np.unique(array, return_inverse=True)[1]
    codes, distinct = pd.factorize(array, use_na_sentinel=False)  # An array of str would pad each to the longest.
    return pd.factorize(np.array(list(map(str, distinct)), object), sort=True)[0][codes]


def crossed(first: Codes, second: Codes) -> Codes:
    return codes_of(first * (second.max() + 1) + second)


def lies_within(inner: Codes, outer: Codes) -> bool:
    some = np.zeros(inner.max() + 1, np.intp)
    some[inner] = outer
    return bool((some[inner] == outer).all())


def to_resample(clusters: Clusters) -> tuple[dict[str, Codes], dict[str, int]]:
    """Codes for each kind of cluster that counts, and how many clusters it has.

    A kind does not count if it has only one cluster, or lies wholly inside another. Of equal kinds, the first counts.
    """
    ways, counts = {}, {}
    for name, labels in ((name, np.asarray(labels)) for name, labels in clusters.items()):
        alone = labels == ALONE if labels.dtype.kind == "i" else np.zeros(len(labels), bool)
        codes = np.empty(len(labels), np.intp)
        codes[~alone] = codes_of(labels[~alone])
        counts[name] = int(codes[~alone].max(initial=-1)) + 1
        codes[alone] = counts[name] + np.arange(alone.sum())
        if counts[name] and codes.any():
            ways[name] = codes
    for name in reversed(list(ways)):
        if any(other != name and lies_within(ways[name], codes) for other, codes in ways.items()):
            del ways[name]
    return ways, {name: counts[name] for name in ways}


def bootstrap_variance(totals: Floats, statistic: Statistic, resamples: int, seed: int) -> Floats:
    """Resample the rows of `totals`, one for each cluster. Resamples that give no value are skipped."""
    # Merge clusters that have identical totals. That is faster, and makes their names and order irrelevant.
    kinds, counts = np.unique(totals, axis=0, return_counts=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        draws = [statistic(weights @ kinds) for weights in _weights(counts, resamples, np.random.default_rng(seed))]
    kept = [column[np.isfinite(column)] for column in np.vstack(draws).T]
    return np.array([column.var(ddof=1) if len(column) > 1 else 0.0 for column in kept])


def _weights(counts: Codes, resamples: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Count how often each distinct cluster is drawn in each resample, a few resamples at a time to save memory."""
    clusters, kinds = int(counts.sum()), len(counts)
    few_kinds, kind_of = kinds * 8 < clusters, np.repeat(np.arange(kinds), counts)
    step = max(1, CELLS_AT_ONCE // (kinds if few_kinds else clusters))
    for rows in (min(step, resamples - start) for start in range(0, resamples, step)):
        if few_kinds:
            yield rng.multinomial(clusters, counts / clusters, rows).astype(float)
        else:
            drawn = kind_of[rng.integers(clusters, size=(rows, clusters))] + kinds * np.arange(rows)[:, None]
            yield np.bincount(drawn.ravel(), minlength=rows * kinds).reshape(rows, kinds).astype(float)
