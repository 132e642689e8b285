"""The chance that a report's test finds an effect, from made-up answers to a study's real screens.

Each answer has a normal latent score, shared in part with its item and its person. Cuts on that score make it right or
wrong, or a rating. The same test as in a report then runs on those answers.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from analysis.bootstrap import compare_groups, compare_paired, compare_with
from analysis.estimates import Difference, is_defined
from analysis.resampling import Codes, Floats

RESAMPLES = 400  # They give only a variance, and their error averages out over the trials.


@dataclass(frozen=True)
class Layout:
    """One entry for each answer that a test would use."""

    person: Codes
    item: Codes
    in_a: np.ndarray
    pair: Codes | None = None

    def where(self, kept: np.ndarray) -> "Layout":
        pair = None if self.pair is None else self.pair[kept]
        return Layout(self.person[kept], self.item[kept], self.in_a[kept], pair)


@dataclass(frozen=True)
class World:
    """What is taken to be true. The two correlations are shares of the latent score's variance."""

    values: tuple[float, ...]  # That an answer can have, from the lowest.
    a: float
    b: float
    item_icc: float
    person_icc: float
    excluded: float


@dataclass(frozen=True)
class Test:
    resample: str
    margin: float | None = None
    against_b: bool = False  # Every answer is on side a, and `World.b` is a fixed value.


def trials(layout: Layout, world: World, test: Test, count: int, seed: int) -> Iterator[Difference]:
    rng, values = np.random.default_rng(seed), np.array(world.values)
    cuts = np.linspace(-2, 2, len(values) + 1)[1:-1]
    shift_a, shift_b = (_shift(values, cuts, mean) for mean in (world.a, world.b))
    for _ in range(count):
        kept = layout.where((rng.random(layout.person.max(initial=0) + 1) >= world.excluded)[layout.person])
        scores = values[np.searchsorted(cuts, _latent(kept, world, rng) + np.where(kept.in_a, shift_a, shift_b))]
        yield _tested(scores, kept, world, test)


def p_of(result: Difference, world: World) -> float:
    """1 where no test is possible, or where the difference that it finds is the wrong way round."""
    if result.margin:
        return result.p_equivalent if is_defined(result.p_equivalent) else 1.0
    return result.p if is_defined(result.p) and result.difference * (world.a - world.b) >= 0 else 1.0


def _shift(values: Floats, cuts: Floats, mean: float) -> float:
    """Where the latent score must be centred for answers to have this mean."""
    return float(brentq(lambda shift: values[0] + np.diff(values) @ ndtr(shift - cuts) - mean, -40, 40))


def _latent(layout: Layout, world: World, rng: np.random.Generator) -> Floats:
    def effect(codes: Codes) -> Floats:
        return rng.normal(size=codes.max(initial=0) + 1)[codes]

    # The items of a pair are alike, but not the same: they share half of what makes an item easy.
    items = effect(layout.item) if layout.pair is None else (effect(layout.item) + effect(layout.pair)) / np.sqrt(2)
    shares = np.sqrt([world.item_icc, world.person_icc, 1 - world.item_icc - world.person_icc])
    return shares @ [items, effect(layout.person), rng.normal(size=len(layout.item))]


def _tested(scores: Floats, layout: Layout, world: World, test: Test) -> Difference:
    both = {"participants": layout.person, "items": layout.item}
    ways = {name: codes for name, codes in both.items() if test.resample in (name, "both")}
    scale = (world.values[0], world.values[-1])
    if test.against_b:
        return compare_with(scores, world.b, ways, scale=scale, resamples=RESAMPLES)
    if layout.pair is None:
        return compare_groups(scores, layout.in_a, ways, margin=test.margin, scale=scale, resamples=RESAMPLES)
    a, b = (_means(scores, layout.pair, side) for side in (layout.in_a, ~layout.in_a))
    return compare_paired(a, b, margin=test.margin, scale=scale, resamples=RESAMPLES)


def _means(scores: Floats, pairs: Codes, side: np.ndarray) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.bincount(pairs, scores * side) / np.bincount(pairs, side)
