"""The chance that a report's test finds an effect, from made-up answers to a study's real screens.

Each answer has a normal latent score, shared in part with its item, its units and its person. Cuts on that score make
it right or wrong, or a rating. The same test as in a report then runs on those answers, with the same clusters.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from analysis.stats.bootstrap import compare_with
from analysis.stats.comparison_test import Layout, borrow
from analysis.stats.estimates import Difference, is_defined
from analysis.stats.resampling import Codes, Floats


@dataclass(frozen=True)
class Screens:
    """The people, items and units of a planned test. Each array has one entry for each answer."""

    person: Codes
    item: Codes
    units: tuple[Codes, ...]  # What items have in common, whether or not the test resamples it.
    layout: Layout

    def where(self, kept: np.ndarray) -> "Screens":
        units = tuple(codes[kept] for codes in self.units)
        return Screens(self.person[kept], self.item[kept], units, self.layout.where(kept))


@dataclass(frozen=True)
class Truth:
    """What a simulation assumes. The two correlations are shares of the latent score's variance."""

    values: tuple[float, ...]  # That an answer can have, from the lowest.
    a: float
    b: float
    item_icc: float
    person_icc: float
    excluded: float


@dataclass(frozen=True)
class Test:
    margin: float | None = None
    against_b: bool = False  # Every answer is on side a, and `Truth.b` is a fixed value.
    is_rating: bool = False
    is_change: bool = False  # An earlier answer is taken from each score.
    is_adjusted: bool = False  # For an earlier answer.
    shares_item: bool = False  # Whether that earlier answer is about the same item, and not just by the same person.

    def correlation(self, truth: Truth) -> float:
        """Between the latent scores of the earlier answer and the later one."""
        return truth.person_icc + truth.item_icc * self.shares_item


def trials(screens: Screens, truth: Truth, test: Test, count: int, seed: int) -> Iterator[Difference]:
    rng, values = np.random.default_rng(seed), np.array(truth.values)
    cuts = np.linspace(-2, 2, len(values) + 1)[1:-1]
    shift_a, shift_b = (_shift(values, cuts, mean) for mean in (truth.a, truth.b))
    for _ in range(count):
        kept = screens.where((rng.random(screens.person.max(initial=0) + 1) >= truth.excluded)[screens.person])
        layout, shares = kept.layout, np.sqrt([truth.item_icc, truth.person_icc, 1 - truth.item_icc - truth.person_icc])
        is_raised = (layout.levels == 0) & (True if layout.halves is None else layout.halves == 0)
        effects, earlier = _effects(kept, rng), None
        scores = values[np.searchsorted(cuts, shares @ effects + np.where(is_raised, shift_a, shift_b))]
        if test.is_change or test.is_adjusted:
            noise = rng.normal(size=len(scores)) if test.shares_item else _of_each(kept.person, rng)
            shared = shares[:2] * [test.shares_item, 1] @ effects[:2]
            earlier = values[np.searchsorted(cuts, shared + np.sqrt(1 - test.correlation(truth)) * noise + shift_b)]
        yield _tested(scores, earlier, kept, truth, test)


def p_of(result: Difference, truth: Truth) -> float:
    """Give a trial's p-value, or 1 if no test is possible or its difference has the wrong sign."""
    has_right_sign = result.margin or result.difference * (truth.a - truth.b) >= 0
    return result.p_of_claim if is_defined(result.p_of_claim) and has_right_sign else 1.0


def _shift(values: Floats, cuts: Floats, mean: float) -> float:
    """Where the latent score must be centred for answers to have this mean."""
    return float(brentq(lambda shift: values[0] + np.diff(values) @ ndtr(shift - cuts) - mean, -40, 40))


def _of_each(codes: Codes, rng: np.random.Generator) -> Floats:
    return rng.normal(size=codes.max(initial=0) + 1)[codes]


def _effects(screens: Screens, rng: np.random.Generator) -> Floats:
    """Draw a row of standard normal effects for each of the items, the people and the single answers."""
    effect = partial(_of_each, rng=rng)
    # Items of one unit are alike, but not the same: their units make half of what makes an item easy.
    items = effect(screens.item)
    if screens.units:
        items = (items + sum(map(effect, screens.units)) / np.sqrt(len(screens.units))) / np.sqrt(2)
    return np.array([items, effect(screens.person), rng.normal(size=len(screens.item))])


def _tested(scores: Floats, earlier: Floats | None, screens: Screens, truth: Truth, test: Test) -> Difference:
    layout, ends = screens.layout, (truth.values[0], truth.values[-1])
    if test.against_b:
        return compare_with(scores, truth.b, layout.ways, scale=ends)
    scores, scale = (scores - earlier, None) if test.is_change and earlier is not None else (scores, ends)
    if test.is_adjusted or layout.halves is not None:
        covariates = earlier[:, None] if test.is_adjusted and earlier is not None else None
        return layout.contrast(scores, covariates, scale)[0].test(test.margin)
    borrowed = borrow(scores, layout.levels, screens.person) if test.is_rating and not test.is_change else None
    return layout.test(scores, test.margin, scale, borrowed=borrowed)
