"""What a simulated design is, and the truths that its results are held against."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr
from scipy.stats import multivariate_normal

Rng = np.random.Generator
Trial = Callable[[Rng], tuple[Any, float]]  # Draws one study, and gives its result and the truth.


@dataclass(frozen=True)
class Design:
    name: str
    trial: Trial
    hard: bool = False  # At the method's edge: an interval may be too wide, but not too narrow.
    least_power: float = 0.0
    beyond: bool = False  # It breaks an assumption, and is measured to show the cost. No target applies.


@dataclass(frozen=True)
class Family:
    """Several tests of true nulls, which have no one interval. `p` is the smallest after correction."""

    p: float


@dataclass(frozen=True)
class Ranked:
    """A leaderboard of systems that differ, and one of equal systems."""

    covered: float  # The share of the first one's intervals for scores.
    ranks_hold: bool  # Whether all the intervals for ranks hold together, in both.
    p: float  # The smallest of the second one's, after correction.


def true_alpha(shared: float, cuts: Sequence[float]) -> float:
    """Of standard normal scores with this correlation between any two raters, cut into categories.

    It is the correlation between two raters' mid-ranks, which for two categories is also nominal alpha.
    """
    edges = np.array([-9, *cuts, 9])
    below = multivariate_normal(cov=[[1, shared], [shared, 1]], seed=0).cdf(np.stack(np.meshgrid(edges, edges), -1))
    joint, ranks = np.diff(np.diff(below, axis=0), axis=1), (ndtr(edges[:-1]) + ndtr(edges[1:])) / 2 - 0.5
    return float(ranks @ joint @ ranks / (joint.sum(axis=0) @ ranks**2))
