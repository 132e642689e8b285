"""Krippendorff's alpha and Fleiss' kappa with intervals that resample items."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from analysis.agreement import DISAGREEMENT, ONE_RATER, Tally, fleiss_kappa, krippendorff_alpha, pairable
from analysis.bootstrap import RESAMPLES
from analysis.estimates import Estimate, NotDefined, is_defined
from analysis.limits import Spread
from analysis.resampling import Floats, bootstrap_variance, effective_count

Units = Sequence[Sequence[Any]]
MOST_CELLS = 20_000_000


def alpha_interval(units: Units, level: str = "nominal", seed: int = 0) -> Estimate:
    """`n` counts the items with two ratings or more. Not for the ratio level. Ordinal ranks are held fixed."""
    return _with_interval(krippendorff_alpha(units, level), pairable(units, level), level, seed)


def kappa_interval(units: Units, seed: int = 0) -> Estimate:
    """Fleiss' kappa needs equal numbers of ratings, so this is over the items that have the most common number."""
    size = usual_size(units)
    alike = [unit for unit in units if len(unit) == size]
    if not size:
        return Estimate.not_defined(ONE_RATER.reason)
    # With equal numbers, kappa and nominal alpha differ by a factor of (N - 1) / N on the disagreement, and vary alike.
    return _with_interval(fleiss_kappa(alike), pairable(alike, "nominal"), "nominal", seed)


def usual_size(units: Units) -> int:
    """The most common number of ratings above one, and the larger of two that are as common. 0 if there is none."""
    sizes = Counter(len(unit) for unit in units if len(unit) > 1)
    return max(sizes, key=lambda size: (sizes[size], size), default=0)


def _with_interval(value: float, tallies: list[Tally], level: str, seed: int) -> Estimate:
    items, answers = len(tallies), sorted({answer for tally in tallies for answer in tally}, key=str)
    lack = NotDefined("an interval needs at least two items")
    if not is_defined(value):
        return Estimate(value, value, value, items)
    if level == "nominal" and items * len(answers) > MOST_CELLS:
        lack = NotDefined("there are too many different answers to resample")
    elif items > 1:
        totals, expected = _nominal(tallies, answers) if level == "nominal" else _numeric(tallies)
        observed = [DISAGREEMENT[level](tally) / (tally.total() - 1) for tally in tallies]
        sizes = np.array([tally.total() for tally in tallies])

        def statistic(drawn: Floats) -> Floats:
            return (1 - (drawn[:, 1] - 1) * drawn[:, 0] / expected(drawn[:, 1], drawn[:, 2:]))[:, None]

        variance = bootstrap_variance(np.column_stack([observed, sizes, totals]), statistic, RESAMPLES, seed)[0]
        count = max(2.0, effective_count(np.repeat(np.arange(items), sizes)))
        spread = Spread(value, variance * count / (count - 1) if variance > 1e-20 else 0.0, count - 1, count, (-1, 1))
        return Estimate(value, *spread.interval(), items, {"items": items})
    return Estimate(value, lack, lack, items)


def _nominal(tallies: list[Tally], answers: list[Any]) -> tuple[Floats, Callable[[Floats, Floats], Floats]]:
    counts = np.array([[tally[answer] for answer in answers] for tally in tallies], float)
    return counts, lambda n, drawn: n**2 - (drawn**2).sum(axis=1)


def _numeric(tallies: list[Tally]) -> tuple[Floats, Callable[[Floats, Floats], Floats]]:
    moments = [[sum(x**power for x in sorted(tally.elements())) for power in (1, 2)] for tally in tallies]
    return np.array(moments), lambda n, drawn: 2 * (n * drawn[:, 1] - drawn[:, 0] ** 2)
