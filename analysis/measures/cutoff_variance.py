"""The variance that a speed cutoff adds to a result, because the cutoff comes from the same people.

A condition that happens to get slow people also gets a high cutoff, and so keeps even slower ones. If slow people
answer better, its mean then varies more than the spread of those who remain suggests.
"""

import numpy as np
import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.exclusions import Cutoff
from analysis.data.filters import cutoffs_of

FEWEST_KEPT = 3
REACH, LEAST_WEIGHT = 1.5, 1e-3


def cutoff_variance(data: Dataset, rows: pd.DataFrame, in_a: pd.Series) -> float:
    """Give what to add to the variance of the difference between the two sides' mean `score`.

    A rule counts only if everyone who broke it is missing from the rows, so a result without exclusions gets nothing.
    """
    if not (rules := [rule for rule in data.rules.values() if rule.is_relative]):
        return 0.0
    signs = pd.Series(np.where(in_a, 1, -1), rows.index)
    sides = rows["score"].groupby(signs)
    contributions = signs * (rows["score"] - sides.transform("mean")) / sides.transform("count")
    each, added = contributions.groupby(rows["participant"].to_numpy()).sum(), 0.0
    for cutoffs in (cutoffs_of(rule, data.completers, data.completed) for rule in rules):
        broke = {who for cutoff in cutoffs for who in cutoff.too_fast}
        if broke and broke.isdisjoint(each.index):
            added += sum(_added_by(cutoff, each) for cutoff in cutoffs)
    return max(added, 0.0)


def _added_by(cutoff: Cutoff[str], contributions: pd.Series) -> float:
    """Estimate one cutoff's variance by the delta method. Each person moves it, and so who near it is kept."""
    times, own = np.array(list(cutoff.times.values())), contributions.reindex(list(cutoff.times)).to_numpy(float)
    kept, own = times >= cutoff.seconds, np.nan_to_num(own)
    if kept.sum() < FEWEST_KEPT or not np.ptp(times[kept]):
        return 0.0
    sd, distances = times.std(ddof=1), times - times.mean()
    pulls = distances - (distances**2 - sd**2) / (2 * sd)  # On the cutoff, times the number of people.
    width = sd * len(times) ** -0.2
    density = np.exp(-(((times - cutoff.seconds) / width) ** 2) / 2).mean() / (width * np.sqrt(2 * np.pi))
    above = times[kept] - cutoff.seconds
    # Accuracy rises most steeply among the quickest, so the line is fitted mainly to those near the cutoff.
    at_cutoff = np.polyfit(above, own[kept], 1, w=np.exp(-((above / (REACH * width)) ** 2) / 4) + LEAST_WEIGHT)[1]
    moves = -density * at_cutoff * pulls
    return float(moves @ (2 * own + moves))
