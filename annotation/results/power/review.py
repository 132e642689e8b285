"""Warns of a planned comparison that the study's sample could hardly answer.

It simulates each comparison at the study's own size, with the default guesses. It warns if the chance of an answer is
under 50%: for a claim of equality when the sides are equal, and for any other comparison when they differ by half the
scale. For equality with a model, it warns if people's own mean would be too uncertain. It does not check leaderboards.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from analysis.data.plan import Comparison
from analysis.measures.comparisons import is_of_series
from annotation.core.errors import Refusal
from annotation.engine.compiler import Compiled
from annotation.engine.problems import Problem
from annotation.engine.spec.studyfile import NAME
from annotation.results.power.assumptions import Assumptions
from annotation.results.power.estimating import MOST_SCREENS, Request, Way, point_of, screens_in
from annotation.results.power.targets import Planned, Target
from studytext.matching import is_among

HOPELESS = 0.5  # Below this power, a plan is more likely to fail than not.
LARGE = 0.5  # Of the scale: a difference that few studies could hope for.
ONE_SIDED = 1.645 / 1.96  # How far a test of equality reaches, beside a 95% interval.
FIRST_TRIALS, TRIALS, MOST_ANSWERS = 10, 200, 4_000_000


def review_power(compiled: Compiled) -> Iterator[Problem]:
    """Simulate each claim of equality as if it were true, and each other comparison with a very large effect."""
    declared = compiled.design.analysis.compare
    if compiled.needs_generation or screens_in(compiled) > MOST_SCREENS:
        return
    planned = Planned(compiled, Assumptions(0))
    for number, comparison in enumerate(declared, 1):
        place = f"{NAME}, analysis, compare {number}"
        with suppress(Refusal):  # What cannot be simulated is not judged.
            if comparison.margin and is_of_series(planned.data, comparison.column):
                yield from (Problem(place, *said) for said in _against_a_model(planned, comparison))
                continue
            target = _with_large_effect(planned.comparison(comparison, len(declared)))
            if (power := _power(compiled, target, comparison)) < HOPELESS:
                yield Problem(place, *_in_words(comparison, target, power))


def _against_a_model(planned: Planned, comparison: Comparison) -> Iterator[tuple[str, str]]:
    """A model's answers are not simulated. But equality is out of reach if people's own mean is too uncertain."""
    if not is_among("People", comparison.between) or comparison.measure:
        return
    target, request = planned.peoples_side(comparison), Request(Assumptions(0), trials=FIRST_TRIALS)
    reach = point_of(planned.compiled, target, planned.design.assign.people, None, request).half_width
    if reach and ONE_SIDED * reach > (comparison.margin or 0):
        what = f"people’s own mean would be known only to within about {reach:.2g}, which cannot show that margin"
        yield what, "Add people or items, widen the margin, or remove it to test for a difference."


def _with_large_effect(target: Target) -> Target:
    low, high = target.truth.values[0], target.truth.values[-1]
    a, b = ((low + high + sign * LARGE * (high - low)) / 2 for sign in (1, -1))
    return target if target.test.margin else replace(target, truth=replace(target.truth, a=a, b=b))


def _power(compiled: Compiled, target: Target, comparison: Comparison) -> float:
    """Most plans pass every one of a few trials, and need no more."""
    way, power = Way(bool(comparison.judge) and target.truth.judge is not None, False), 0.0
    for trials in (FIRST_TRIALS, max(FIRST_TRIALS, min(TRIALS, MOST_ANSWERS // screens_in(compiled)))):
        point = point_of(compiled, target, compiled.design.assign.people, None, Request(Assumptions(0), trials=trials))
        if (power := point.outcomes[way].power) == 1:
            break
    return power


def _in_words(comparison: Comparison, target: Target, power: float) -> tuple[str, str]:
    chance, more = f"this sample has about a {power:.0%} chance of showing", "studyapp power tries other sizes."
    if comparison.margin:
        what = f"even if the two sides are equal, {chance} that they are within {comparison.margin:g}"
        return what, f"Add people or items, widen the margin, or remove it to test for a difference. {more}"
    gap = target.truth.a - target.truth.b
    size = f"{gap * 100:.0f} points" if target.is_share else f"{gap:g} on its scale"
    return f"even if the two sides differ by {size}, {chance} it", f"Add people or items. {more}"
