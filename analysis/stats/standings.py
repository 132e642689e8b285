"""A leaderboard: systems in order, with what their tests show of each one's rank, and of which do not differ.

Each pair is tested, with Holm's correction over all pairs. Fitted scores have the sandwich variance, so nothing is
resampled. If each system has just one item, the items are held fixed. A system's rank is limited to below all those
that were shown to be better, and above all those that were shown to be worse.

Pairs are listed for up to 120 systems, and tested for up to 1,000. Past that, the limits of ranks come from the scores'
intervals with Bonferroni's correction. Past 20,000 systems there are no intervals.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, product
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from analysis.stats.covariance import Tests
from analysis.stats.estimates import ALPHA, Estimate, NotDefined
from analysis.stats.resampling import Codes, Floats
from analysis.stats.sequential import corrected

TOO_FEW = NotDefined("one of the systems has too few people or items for a test")
NO_SPREAD = NotDefined("the difference is the same in every cluster")


@dataclass(frozen=True)
class Standing:
    """One system. Its rank follows `adjusted` if it has that, and otherwise `score`."""

    system: str
    score: Estimate
    rank: Estimate
    groups: str = ""  # Letters. Systems that share one were not shown to differ.
    adjusted: Estimate | None = None
    length_controlled: Estimate | None = None


@dataclass(frozen=True)
class Pair:
    """`first` ranks higher. The difference is its score less that of `second`."""

    first: str
    second: str
    difference: Estimate
    p: float
    p_holm: float


@dataclass(frozen=True)
class Pairs:
    """The tests of all pairs of systems, which are in order, the best first. Each array has a row for each."""

    systems: Sequence[str]
    scores: Floats
    tests: Tests
    answers: Codes
    clusters: Mapping[str, int]

    @cached_property
    def p_holm(self) -> Floats:
        upper, found = np.triu_indices(len(self.systems), 1), np.full(self.tests.p.shape, np.nan)
        found[upper] = found.T[upper] = corrected(self.tests.p[upper].tolist())
        return found

    @cached_property
    def differ(self) -> NDArray[np.bool_]:
        return self.p_holm < ALPHA

    def __iter__(self) -> Iterator[Pair]:
        for a, b in zip(*np.triu_indices(len(self.systems), 1), strict=True):
            gap, reach, p = (
                float(self.scores[a] - self.scores[b]),
                float(self.tests.reach[a, b]),
                float(self.tests.p[a, b]),
            )
            lack, n = TOO_FEW if np.isnan(p) else NO_SPREAD, int(self.answers[a] + self.answers[b])
            limits = (lack, lack) if np.isnan(reach) else (gap - reach, gap + reach)
            tested = (lack, lack) if np.isnan(p) else (p, float(self.p_holm[a, b]))
            yield Pair(self.systems[int(a)], self.systems[int(b)], Estimate(gap, *limits, n, self.clusters), *tested)

    def rank_limits(self) -> tuple[Codes, Codes]:
        """A system is below all that were shown to be better, and above all that were shown to be worse.

        The limits of all systems hold together unless some test errs, which Holm's correction keeps to 5%.
        """
        return 1 + np.tril(self.differ).sum(axis=1), len(self.systems) - np.triu(self.differ).sum(axis=1)

    def groups(self) -> list[range]:
        """Find the longest runs of neighbours among which no two differ."""
        size = len(self.systems)
        first_worse = np.where(np.triu(self.differ), np.arange(size), size).min(axis=1)
        ends = np.minimum.accumulate(first_worse[::-1])[::-1].tolist()
        return [range(start, end) for start, end in enumerate(ends) if not start or end > ends[start - 1]]

    def letters(self) -> list[str]:
        names = ("".join(name) for length in count(1) for name in product(ascii_lowercase, repeat=length))
        named = list(zip(self.groups(), names, strict=False))
        return [" ".join(name for group, name in named if place in group) for place in range(len(self.systems))]


@dataclass(frozen=True)
class Leaderboard:
    """Its `standings` have the best first, and `board["name"]` gives one. `pairs` yields the test of each pair."""

    standings: Sequence[Standing]  # The best first.
    pairs: Pairs | None = None
    lower_is_better: bool = False
    terms: Mapping[str, Estimate] = field(default_factory=dict)  # In log odds: each side, and length.
    adjusted_for: Sequence[str] = ()
    warnings: Sequence[str] = ()  # Why something has no score.
    notes: Sequence[str] = ()
    apart: Sequence["Leaderboard"] = ()  # Systems that can be compared only among themselves.

    def __getitem__(self, system: str) -> Standing:
        return self._by_name[system]

    @cached_property
    def _by_name(self) -> dict[str, Standing]:
        return {standing.system: standing for standing in self.standings}


def ranks_of(scores: Floats) -> Codes:
    """Rank from the highest. Equal scores share the better rank."""
    lowered = -scores.round(9)
    return np.searchsorted(np.sort(lowered), lowered) + 1


def rank_limits_between(low: Floats, high: Floats) -> tuple[Codes, Codes]:
    """Limit the ranks by intervals that hold together. It shows less than tests of pairs, and needs none."""
    better = len(low) - np.searchsorted(np.sort(low), high, "right")
    return 1 + better, len(low) - np.searchsorted(np.sort(high), low)
