"""From a variance to a 95% interval and a p-value.

Percentiles of resamples are too narrow with few clusters, and have no width when all answers are the same. So the
clusters give only the variance, and Student's t allows for there being few of them.

- A share or a rating gets Wilson's form, which stays inside the scale and has a width even when every answer is right.
- A count, a weight, an edit rate or a time gets Wilson's form with no upper end, so its interval stays above zero.
- A difference of shares or ratings is put together from the two sides' limits and their correlation (Newcombe; Zou). On
  a scale that is over 10 points wide, the more the sides correlate, the closer it comes to the paired t interval.
- p is two-sided, and is the level at which the interval just reaches zero. So it is below 0.05 exactly when the
  interval leaves out zero.
- A claim of equality gets two one-sided tests against its margin.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

from analysis.stats.estimates import ALPHA
from analysis.stats.sequential import level_in_force

Scale = tuple[float, float]
AMOUNT: Scale = (0, math.inf)  # For what cannot be negative and has no highest value, such as a count or a time.
NO_SCALE: Scale = (0, 0)  # For values that may all be 0 or 1, and are no share.
LARGEST_T = 1e4
SMALLEST_P = 1e-16
ROUNDING = 1e-12
WIDEST_COARSE = 10  # The width of a scale such as 0 to 10.


@dataclass(frozen=True)
class Spread:
    """How uncertain one value is."""

    value: float
    variance: float
    freedom: float
    clusters: float  # How many independent observations there are at the least.
    scale: Scale | None = None
    least: tuple[float, float] = (0, 0)  # How far the interval goes below and above, whatever the variance.

    def reach(self, t: float) -> tuple[float, float]:
        """How far the interval goes below and above the value, at `t` standard errors."""
        if not self.scale:
            return (t * math.sqrt(self.variance),) * 2
        width = self.scale[1] - self.scale[0]
        if math.isinf(width):  # Wilson's form as the far end recedes: the variance grows in step with the mean.
            room = max(0.0, self.value - self.scale[0])
            k = t**2 * (self.variance / room if self.variance and room else 1 / self.clusters)
            return (half := math.sqrt(k * room + k**2 / 4)) - k / 2, half + k / 2
        share = min(1.0, max(0.0, (self.value - self.scale[0]) / width))
        room = share * (1 - share)
        k = t**2 * (self.variance / width**2 / room if self.variance and room else 1 / self.clusters)
        shift, half = k * (0.5 - share) / (1 + k), math.sqrt(k * room + k**2 / 4) / (1 + k)
        return width * max(0.0, half - shift), width * max(0.0, half + shift)

    def interval(self) -> tuple[float, float]:
        below, above = map(max, self.reach(interval_t(self.freedom)), self.least)
        least, most = self.scale or (-math.inf, math.inf)
        return float(max(least, self.value - below)), float(min(most, self.value + above))


@dataclass(frozen=True)
class Gap:
    """How uncertain `a` less `b` is. Its limits are put together from those of the two sides (Newcombe; Zou)."""

    a: Spread
    b: Spread
    variance: float
    freedom: float
    answers: int  # On the larger side.

    @property
    def value(self) -> float:
        return self.a.value - self.b.value

    def reach(self, t: float) -> tuple[float, float]:
        if not self.a.scale:
            return (t * math.sqrt(self.variance),) * 2
        # On a fine scale, Wilson's form would keep a steady difference as uncertain as either side. So the more the
        # sides correlate, the less of it is kept. On a coarse one it stays, as it allows for rare moves off an end.
        width = self.a.scale[1] - self.a.scale[0]
        moved = math.sqrt(min(1.0, max(ROUNDING, 1 - self._correlation))) if width > WIDEST_COARSE else 1
        (a_below, a_above), (b_below, b_above) = ([end / moved for end in s.reach(t * moved)] for s in (self.a, self.b))
        below, above = (0.0, 0.0) if math.isinf(width) else self._least_reach(t, width)
        return max(below, self._joined(a_below, b_above)), max(above, self._joined(a_above, b_below))

    @property
    def _correlation(self) -> float:
        both = math.sqrt(self.a.variance * self.b.variance)
        return max(-1.0, min(1.0, (self.a.variance + self.b.variance - self.variance) / (2 * both))) if both else 0.0

    def _joined(self, one: float, other: float) -> float:
        return math.sqrt(max(0.0, one**2 + other**2 - 2 * self._correlation * one * other))

    def _least_reach(self, t: float, width: float) -> tuple[float, float]:
        """Find the least distance to each limit, which allows for differences too rare to have been seen."""
        count, step = float(self.answers), min(width, 1)
        if not self.variance:  # Every cluster differs by the same amount, which is the only clue to the size of others.
            count = max(self.a.clusters, self.b.clusters)
            step = max(step, abs(self.value)) if abs(self.value) > ROUNDING else width
        unseen = t**2 / (count + t**2) * step / width
        return unseen * (width + self.value), unseen * (width - self.value)

    def interval(self) -> tuple[float, float]:
        below, above = self.reach(interval_t(self.freedom))
        widest = self.a.scale[1] - self.a.scale[0] if self.a.scale else math.inf
        return float(max(-widest, self.value - below)), float(min(widest, self.value + above))


def p_equivalent(of: Spread | Gap, margin: float) -> float:
    """The larger of the p-values against "at least `margin` below" and "at least `margin` above"."""
    above_floor = tail(of, -margin) if of.value > -margin else 1 - tail(of, -margin)
    return max(above_floor, tail(of, margin) if of.value < margin else 1 - tail(of, margin))


def tail(of: Spread | Gap, null: float) -> float:
    """The one-sided p-value against `null`: the level at which the interval just reaches it."""
    distance, side = abs(of.value - null), int(null > of.value)
    if distance < ROUNDING:
        return 0.5
    if of.reach(LARGEST_T)[side] <= distance:
        return max(SMALLEST_P, float(stdtr(of.freedom, -LARGEST_T)))
    t = brentq(lambda t: of.reach(t)[side] - distance, 0, LARGEST_T)
    return max(SMALLEST_P, float(stdtr(of.freedom, -t)))


def critical_t(freedom: Any) -> Any:
    """Student's t for a test at 5%, of a number or an array."""
    return stdtrit(freedom, 1 - ALPHA / 2)


def interval_t(freedom: Any) -> Any:
    """Student's t for an interval. It is `critical_t`, except at a planned look."""
    return np.minimum(-stdtrit(freedom, max(level_in_force(), SMALLEST_P) / 2), LARGEST_T)
