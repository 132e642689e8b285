"""The split-half reliability of best-worst scores."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import pearsonr, rankdata

from analysis.stats.estimates import NotDefined
from analysis.stats.resampling import Codes, Floats

SPLITS = 100
UNSPLIT = NotDefined("fewer than three systems have scores that differ in both halves")


@dataclass(frozen=True)
class Reliability:
    """How far the scores from two halves of the answers correlate, averaged over random splits."""

    pearson: float
    spearman: float


def split_half(
    answer: Codes, system: Codes, score: Floats, sets: Codes, splits: int = SPLITS, seed: int = 0
) -> Reliability:
    """Split each set's answers in half, and let chance place an odd one. `sets` has an entry for each answer.

    The other arrays have one for each text of each answer, whose `score` is 1 if best, -1 if worst and otherwise 0.
    """
    rng, found, size = np.random.default_rng(seed), [], 2 * (int(system.max()) + 1)
    for _ in range(splits):
        half = np.empty(len(sets), np.intp)
        half[np.argsort(sets + rng.random(len(sets)))] = np.arange(len(sets))
        cells = 2 * system + ((half + rng.integers(2, size=sets.max() + 1)[sets]) % 2)[answer]
        sums, counts = (np.bincount(cells, weights, size).reshape(-1, 2) for weights in (score, None))
        means = sums[counts.all(axis=1)] / counts[counts.all(axis=1)]
        if len(means) >= 3 and np.ptp(means, axis=0).all():
            found.append([pearsonr(*one.T).statistic for one in (means, rankdata(means, axis=0))])
    return Reliability(*np.mean(found, axis=0).tolist()) if found else Reliability(UNSPLIT, UNSPLIT)
