"""Intervals and tests that resample whole people and sampled units, and never single answers.

`clusters` names the ways in which values belong together, each with a label for every value, as in
`{"participants": ..., "documents": ...}`. `scale` gives the ends of the measure, and is (0, 1) if all values are 0
or 1. Missing values are left out. Results depend neither on the order of rows nor on the clusters' labels.
`added` is a variance that the values themselves do not show, such as that of a speed cutoff.

A mean's variance under resampling has a formula. Only statistics of groups' means are really drawn, with `seed`.
"""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from analysis.stats.estimates import ALPHA, NO_MARGIN, PARTICIPANTS, Difference, Estimate
from analysis.stats.intervals import Gap, Scale, p_equivalent, tail
from analysis.stats.resampling import ALONE, Clusters, Codes, Floats, codes_of, lies_within
from analysis.stats.scores import NO_VARIATION, Borrowed, Groups, Scores, why_untestable

RESAMPLES = 2_000
FEWEST_GROUPS = 20


def mean_interval(values: Any, clusters: Clusters, *, scale: Scale | None = None, weights: Any = None) -> Estimate:
    return Scores(_numbers(values), clusters, scale=scale, weights=weights).measured()[0]


def median_interval(values: Any, groups: Any, clusters: Clusters, *, scale: Scale | None = None) -> Estimate:
    """Estimate the median of the groups' means. A few groups are held fixed, and not resampled."""
    grouped = Groups(codes_of(groups), "median", RESAMPLES, seed=0)
    if 1 < grouped.codes.max(initial=0) + 1 < FEWEST_GROUPS:
        others = {name: way for name, way in clusters.items() if not _is_same(grouped.codes, codes_of(way))}
        clusters = others or clusters
    return Scores(_numbers(values), clusters, scale=scale, groups=grouped).measured()[0]


def compare_groups(
    values: Any,
    in_a: Any,
    clusters: Clusters,
    *,
    pairs: Any = None,
    groups: Any = None,
    average: Literal["median", "mean"] = "median",
    margin: float | None = None,
    scale: Scale | None = None,
    borrowed: Borrowed | None = None,
    added: float = 0.0,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Difference:
    """The mean where `in_a` is true less the mean elsewhere, or with `groups` the `average` of group means.

    A cluster can have values on both sides, and is then drawn with all of them. With `pairs`, only the pairs that have
    both sides count, each of them equally, and `n` is their number. Pairing does not change the clusters.
    """
    numbers, in_a, weights = _numbers(values), np.asarray(in_a, bool), None
    if pairs is not None:
        weights, count = pair_weights(codes_of(pairs), in_a, ~np.isnan(numbers))
        numbers = np.where(weights > 0, numbers, np.nan)
    grouped = None if groups is None else Groups(codes_of(groups), average, resamples, seed)
    scores = Scores(numbers, clusters, scale=scale, weights=weights, groups=grouped, in_a=in_a)
    result = _difference(scores, margin, borrowed, added)
    return result if pairs is None else replace(result, n=count)


def compare_paired(a: Floats, b: Floats, clusters: Clusters, *, scale: Scale | None = None) -> Difference:
    """The mean of `a` less that of `b`, which are two scores of the same answers. `n` counts the pairs."""
    twice = {}
    for name, labels in clusters.items():
        labels = np.asarray(labels)
        if labels.dtype.kind == "i":  # An answer that is in no cluster still shares one with its other score.
            labels = np.where(labels == ALONE, labels.max(initial=0) + 1 + np.arange(len(labels)), labels)
        twice[name] = np.tile(labels, 2)
    result = compare_groups(np.concatenate([a, b]), np.arange(2 * len(a)) < len(a), twice, scale=scale)
    return replace(result, n=len(a))


def compare_with(values: Any, fixed: float, clusters: Clusters, *, scale: Scale) -> Difference:
    """The mean less a value that is known exactly, such as chance. `p` is below 5% when the interval leaves it out."""
    mean, spread = Scores(_numbers(values), clusters, scale=scale).measured()
    known = Estimate(fixed, fixed, fixed, 0)
    if spread is None:
        return Difference(mean.value - fixed if mean.n else mean.low, mean.low, mean.low, mean.low, mean.n, mean, known)
    low, high = mean.low - fixed, mean.high - fixed
    return Difference(mean.value - fixed, low, high, 2 * tail(spread, fixed), mean.n, mean, known, mean.clusters)


def paired_bootstrap(a: Any, b: Any, resamples: int = 10_000, seed: int = 0) -> Difference:
    """Compare two scores of the same things, in the same order. A pair with a missing score is left out.

    The result has `difference` (the mean of a - b), `low` and `high` (its 95% interval), `p` (two-sided) and `n`.

    The pairs are taken as independent. If all differ by the same amount on an unbounded scale, it is the sign test.
    """
    if resamples < 2:
        raise ValueError(f"resamples is {resamples}. Give 2 or more; the default is 10,000.")
    first, second = _numbers(a), _numbers(b)
    if len(first) != len(second):
        raise ValueError(f"a has {len(first)} values and b has {len(second)}. Give both one value for each pair.")
    side, pairs = np.indices((2, len(first))).reshape(2, -1)
    values, one_group = np.concatenate([first, second]), np.zeros_like(pairs)
    result = compare_groups(
        values, side == 0, {"pairs": pairs}, pairs=pairs, groups=one_group, resamples=resamples, seed=seed
    )
    return _sign_test(result) if result.p is NO_VARIATION else result


def _difference(scores: Scores, margin: float | None, borrowed: Borrowed | None, added: float) -> Difference:
    a, b = (side.measured()[0] for side in scores.sides())
    if lack := why_untestable([scores.in_a, ~scores.in_a], scores.ways, scores.clusters):
        difference = a.value - b.value if a.n and b.n else lack
        return Difference(difference, lack, lack, lack, a.n + b.n, a, b, {}, margin, lack)
    gap = scores.gap(borrowed, added)
    if not gap.variance and not scores.scale:
        return Difference(gap.value, *[NO_VARIATION] * 3, a.n + b.n, a, b, {}, margin, NO_VARIATION)  # type: ignore

    def tested(gap: Gap) -> Difference:
        equivalent = NO_MARGIN if margin is None else p_equivalent(gap, margin)
        low, high = gap.interval()
        return Difference(gap.value, low, high, 2 * tail(gap, 0), a.n + b.n, a, b, scores.counts, margin, equivalent)

    if borrowed is None or PARTICIPANTS not in scores.ways:
        return tested(gap)
    own = scores.gap(Borrowed(None, 1), added)
    return _stricter(tested(gap), tested(replace(own, a=replace(own.a, scale=None))), scores.scale)


def _stricter(lent: Difference, own: Difference, scale: Scale | None) -> Difference:
    """Combine a test that borrows variance with the two sides' own t-test. A result must pass both."""

    def p(lent_p: float, own_p: float) -> float:
        return max(lent_p, own_p) if own_p >= ALPHA else lent_p

    widest = scale[1] - scale[0] if scale else np.inf
    low, high = max(-widest, min(lent.low, own.low)), min(widest, max(lent.high, own.high))
    equivalent = p(lent.p_equivalent, own.p_equivalent)
    return replace(lent, low=low, high=high, p=p(lent.p, own.p), p_equivalent=equivalent, is_borrowed=True)


def _is_same(one: Codes, other: Codes) -> bool:
    return lies_within(one, other) and lies_within(other, one)


def pair_weights(pairs: Any, in_a: Any, present: Any) -> tuple[Floats, int]:
    """Each value's share of its side of its pair, or 0 if the pair lacks a side, and the number of whole pairs."""
    sizes = np.bincount(2 * pairs + in_a, present, 2 * pairs.max(initial=0) + 2).reshape(-1, 2)
    whole = sizes.min(axis=1) > 0
    return (present & whole[pairs]) / np.maximum(sizes[pairs, in_a.astype(int)], 1), int(whole.sum())


def _sign_test(result: Difference) -> Difference:
    """Use the sign test, for pairs that all differ by the same amount. Enough of them rule out any other."""
    chance = max(2.0 ** (1 - result.n), 1e-16)
    limit = result.difference if chance < ALPHA else NO_VARIATION
    p = chance if abs(result.difference) > 1e-12 else 1.0
    return replace(result, low=limit, high=limit, p=p, clusters={"pairs": result.n})


def _numbers(values: Any) -> Floats:
    if hasattr(values, "to_numpy"):
        values = values.to_numpy(dtype=float, na_value=np.nan)
    numbers = np.asarray(values if isinstance(values, np.ndarray) else list(values), dtype=float)
    if numbers.ndim != 1 or np.isinf(numbers).any():
        raise ValueError("Give a flat list of finite numbers, with None or NaN where one is missing.")
    return numbers
