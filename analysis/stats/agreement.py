"""How far raters agree beyond chance."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import combinations
from typing import Any

from analysis.stats.estimates import NotDefined

Units = Iterable[Iterable[Any]]
Tally = Counter[Any]

ONE_RATER = NotDefined("no item has more than one rating")
UNANIMOUS = NotDefined("every rating is the same, so agreement cannot be told from chance")


def observed_agreement(units: Units) -> float:
    """The share of pairs of raters who give the same answer, averaged over the items. Each needs two ratings."""
    tallies = (unit if isinstance(unit, Counter) else Counter(unit) for unit in units)
    shares = [sum(n * (n - 1) for n in tally.values()) / (tally.total() * (tally.total() - 1)) for tally in tallies]
    return math.fsum(shares) / len(shares) if shares else ONE_RATER


def fleiss_kappa(units: Units) -> float:
    """Fleiss' kappa. `units` has one list of ratings for each item, all of one length without the missing."""
    tallies = [tally for tally in _tallies(units) if tally]
    sizes = sorted({tally.total() for tally in tallies})
    if not sizes or sizes == [1]:
        return ONE_RATER
    if len(sizes) > 1:
        return NotDefined(f"items have from {sizes[0]} to {sizes[-1]} ratings, and Fleiss' kappa needs equal numbers")
    everyone = _pooled(tallies)
    if len(everyone) == 1:
        return UNANIMOUS
    observed = math.fsum(map(_nominal, tallies)) / (sizes[0] - 1)
    return 1 - everyone.total() * observed / _nominal(everyone)


def krippendorff_alpha(units: Units, level: str = "nominal") -> float:
    """Krippendorff's alpha. `units` has a list of ratings for each item, or is a data frame with a row for each.

    `level` is nominal, ordinal, interval or ratio. The last three need numbers.
    """
    tallies = pairable(units, level)
    if not tallies:
        return ONE_RATER
    everyone, disagreement = _pooled(tallies), DISAGREEMENT[level]
    if len(everyone) == 1:
        return UNANIMOUS
    observed = math.fsum(disagreement(tally) / (tally.total() - 1) for tally in tallies)
    return 1 - (everyone.total() - 1) * observed / disagreement(everyone)


def cohen_kappa(a: Iterable[Any], b: Iterable[Any]) -> float:
    """Cohen's kappa of two raters' labels, in the same order of items. An item that either left out is skipped."""
    pairs = [pair for pair in zip(a, b, strict=True) if not any(map(_is_missing, pair))]
    if not pairs:
        return NotDefined("no item has a label from both")
    first, second = (Counter(labels) for labels in zip(*pairs, strict=True))
    expected = len(pairs) ** 2 - sum(count * second[label] for label, count in first.items())
    return 1 - len(pairs) * sum(bool(x != y) for x, y in pairs) / expected if expected else UNANIMOUS


def pairable(units: Units, level: str) -> list[Tally]:
    """The items with two ratings or more. Ordinal values become mid-ranks, whose distances are the ordinal metric."""
    if level not in DISAGREEMENT:
        raise ValueError(f"level is {level!r}. Choose one of: {', '.join(DISAGREEMENT)}.")
    tallies = [tally for tally in _tallies(units) if tally.total() > 1]
    if level != "nominal":
        tallies = [Counter(_number(rating, level) for rating in tally.elements()) for tally in tallies]
    if level == "ordinal":
        ranks = _mid_ranks(_pooled(tallies))
        tallies = [Counter({ranks[value]: count for value, count in tally.items()}) for tally in tallies]
    return tallies


def _tallies(units: Units) -> list[Tally]:
    if hasattr(units, "to_numpy"):  # A data frame would give its column names, and not its rows.
        units = units.to_numpy()
    units = list(units.values() if isinstance(units, Mapping) else units)
    if any(isinstance(unit, str) or not isinstance(unit, Iterable) for unit in units):
        raise ValueError("units must hold one list of ratings for each item, as in [[1, 1, 2], [3, 3, 3]].")
    tally = cache(lambda unit: Counter(rating for rating in unit if not _is_missing(rating)))  # Most units recur.
    return [tally(tuple(unit)) for unit in units]


def _is_missing(rating: Any) -> bool:
    """None, a blank, NaN, or pandas' NA, which is neither equal nor unequal to itself."""
    return rating is None or str(rating == rating) != "True" or rating == ""


def _number(rating: Any, level: str) -> float:
    try:
        number = float(rating)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number) or (level == "ratio" and number < 0):
        needs = "numbers from zero up" if level == "ratio" else "numbers"
        raise ValueError(f'The {level} level needs {needs}, and one rating is {rating!r}. Recode, or use "nominal".')
    return number


def _pooled(tallies: Iterable[Tally]) -> Tally:
    return Counter(rating for tally in tallies for rating in tally.elements())


def _mid_ranks(tally: Tally) -> dict[float, float]:
    ranks, below = {}, 0
    for value, count in sorted(tally.items()):
        ranks[value] = below + count / 2
        below += count
    return ranks


# Each of these sums the squared distance over all ordered pairs of ratings.


def _nominal(tally: Tally) -> float:
    return tally.total() ** 2 - sum(count**2 for count in tally.values())


def _interval(tally: Tally) -> float:
    mean = math.fsum(value * count for value, count in tally.items()) / tally.total()
    return 2 * tally.total() * math.fsum(count * (value - mean) ** 2 for value, count in tally.items())


def _ratio(tally: Tally) -> float:
    return 2 * math.fsum(m * n * ((x - y) / (x + y)) ** 2 for (x, m), (y, n) in combinations(tally.items(), 2))


DISAGREEMENT: dict[str, Callable[[Tally], float]] = {
    "nominal": _nominal,
    "ordinal": _interval,
    "interval": _interval,
    "ratio": _ratio,
}
