"""Tests that are repeated as a sample grows, with one error rate over all the looks (Lan and DeMets).

The looks' shares of the largest sample stand for their shares of information. Where each new person meets the same
items, the looks are more alike than that, and the error rate is lower than stated.

For five even looks, O'Brien-Fleming spending needs a z of 4.877, 3.357, 2.680, 2.290 and 2.031, and Pocock's needs
2.438, 2.427, 2.410, 2.397 and 2.386, as in the tables of Reboussin, DeMets, Kim and Lan (2000). Futility is predictive
power with a flat prior, and does not lower the boundaries.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from analysis.stats.estimates import ALPHA, holm, is_defined
from analysis.stats.resampling import Floats

# How much of a one-sided error rate may have been used by each share of the sample.
SPENDING: dict[str, Callable[[float, Floats], Floats]] = {
    "obrien-fleming": lambda alpha, shares: 2 * ndtr(ndtri(alpha / 2) / np.sqrt(shares)),
    "pocock": lambda alpha, shares: alpha * np.log1p((np.e - 1) * shares),
}
POINTS, LOWEST, HIGHEST = 401, -7.0, 37.0
# The one-sided error rates between which a repeated p-value is interpolated.
RATES = np.unique(np.r_[ndtr(np.linspace(-6, 2.5, 18)), ALPHA / 2, ALPHA])


@cache
def boundaries(shares: tuple[float, ...], spending: str, alpha: float) -> tuple[float, ...]:
    """Give the z that a one-sided test must reach at each look, for it to err with the chance `alpha` in all."""
    spent = np.r_[0, SPENDING[spending](alpha, np.array(shares))]
    found, sums, mass = [], np.zeros(1), np.ones(1)  # Where the running sum may be, among studies that go on.
    for (before, share), allowed in zip(pairwise((0.0, *shares)), np.diff(spent), strict=True):
        step, scale = np.sqrt(share - before), np.sqrt(share)
        found.append(z := _boundary(sums / step, mass, scale / step, allowed))
        reached, width = np.linspace(LOWEST * scale, z * scale, POINTS, retstep=True)
        density = np.exp(-(((reached[:, None] - sums) / step) ** 2) / 2) @ mass / (step * np.sqrt(2 * np.pi))
        sums, mass = reached, density * width / 3 * np.r_[1, np.resize([4, 2], POINTS - 2), 1]  # Simpson's rule.
    return tuple(found)


def look_boundaries(sizes: Iterable[float], spending: str = "obrien-fleming", alpha: float = ALPHA) -> list[float]:
    """Give the z that a two-sided test must reach at each look. `sizes` has the sample at each."""
    sizes = [0, *sizes]
    if spending not in SPENDING or not 0 < alpha < 1:
        raise ValueError(f"spending must be one of {list(SPENDING)}, and alpha must be between 0 and 1.")
    if len(sizes) < 2 or not all(before < size for before, size in pairwise(sizes)):
        raise ValueError("Give the sample at each look, each larger than the one before, as in [20, 40, 60].")
    return list(boundaries(tuple(size / sizes[-1] for size in sizes[1:]), spending, alpha / 2))


def _boundary(sums: Floats, mass: Floats, scale: float, allowed: float) -> float:
    def excess(z: float) -> float:
        return float(mass @ ndtr(sums - z * scale)) - allowed

    return HIGHEST if excess(HIGHEST) >= 0 else float(brentq(excess, LOWEST, HIGHEST))


@dataclass(frozen=True)
class Look:
    """One of a study's planned looks. `sizes` has the sample at each, and `number` counts from 1."""

    sizes: tuple[int, ...]
    number: int
    spending: str

    @property
    def shares(self) -> tuple[float, ...]:
        return tuple(size / self.sizes[-1] for size in self.sizes)

    @property
    def is_last(self) -> bool:
        return self.number == len(self.sizes)

    def boundary(self, alpha: float = ALPHA, sides: int = 2) -> float:
        return boundaries(self.shares, self.spending, alpha / sides)[self.number - 1]

    def level(self, alpha: float = ALPHA, sides: int = 2) -> float:
        """Give what an ordinary p-value must be below at this look."""
        return float(sides * ndtr(-self.boundary(alpha, sides)))

    def repeated(self, p: float, sides: int = 2) -> float:
        """Turn an ordinary p-value into a repeated one: the least error rate in all at which this look would reject."""
        curve = _rates_by_boundary(self)
        z = min(max(-ndtri(min(p, 1) / sides), curve.x[0]), curve.x[-1])
        return min(1.0, max(p, float(sides * ndtr(curve(z)))))

    def chance_at_the_end(self, p: float, alpha: float = ALPHA, sides: int = 2) -> float:
        """Predict whether the last look would reject, from this look's ordinary p-value, with a flat prior."""
        share, z = self.shares[self.number - 1], -ndtri(p / sides)
        needed = boundaries(self.shares, self.spending, alpha / sides)[-1] * np.sqrt(share)
        return float(sum(ndtr((sign * z - needed) / np.sqrt(1 - share)) for sign in (1, -1)[:sides]))

    def is_futile(self, p: float, least: float | None, alpha: float = ALPHA, sides: int = 2) -> bool:
        return bool(least and not self.is_last and self.chance_at_the_end(p, alpha, sides) < least)


_IN_FORCE: ContextVar[Look | None] = ContextVar("look", default=None)


@contextmanager
def at_look(look: Look | None) -> Iterator[None]:
    """Have every interval, and every p-value from `for_looks` and `corrected`, allow for a study's looks."""
    before = _IN_FORCE.set(look)
    try:
        yield
    finally:
        _IN_FORCE.reset(before)


def level_in_force() -> float:
    """Give the share that an interval leaves out."""
    return look.level() if (look := _IN_FORCE.get()) else ALPHA


def for_looks(p: float, sides: int = 2) -> float:
    return look.repeated(p, sides) if (look := _IN_FORCE.get()) and is_defined(p) else p


def corrected(p_values: Iterable[float], sides: Iterable[int] = repeat(2)) -> list[float]:
    """Correct a family of tests for the looks, if there are any, and then for their number by Holm's method."""
    return holm(map(for_looks, p_values, sides) if _IN_FORCE.get() else p_values)


@cache
def _rates_by_boundary(look: Look) -> Any:
    needed, places = np.unique([look.boundary(float(rate), 1) for rate in RATES[::-1]], return_index=True)
    return PchipInterpolator(needed, ndtri(RATES[::-1][places]))
