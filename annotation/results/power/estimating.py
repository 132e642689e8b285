"""Estimates power and cost at several sample sizes, and gives the curve in words or as JSON."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from functools import partial
from statistics import fmean, median
from typing import Any

from analysis.data.plan import Comparison
from analysis.stats.comparison_test import NO_LEVEL
from analysis.stats.estimates import ALPHA, is_defined
from analysis.stats.power import p_of, trials
from annotation.core.errors import Refusal
from annotation.engine.compiler import Compiled
from annotation.engine.flow.script import Script
from annotation.engine.planning.cells import make_cells
from annotation.engine.planning.plan import Plan, make_plan
from annotation.engine.spec.recruit_settings import Pay
from annotation.engine.summary import cost_of
from annotation.models import Study
from annotation.results.power.targets import Assumptions, NotSimulated, Planned, Target
from annotation.studies.version_cache import design_of
from annotation.studies.versions import items_of

TRIALS, MOST_TRIALS, MOST_SCREENS, MOST_SIZES = 400, 20_000, 500_000, 20
ENOUGH = 0.8


@dataclass(frozen=True)
class Point:
    people: int  # In each cell.
    participants: int
    answers: int  # That the test uses, before exclusions.
    power: float  # Holm's correction can only be kinder than the one used here, which is its first step.
    uncorrected: float
    half_width: float | None  # Of the median 95% interval.
    least: Decimal  # The cost with no bonus and with every bonus, before any platform's fees.
    most: Decimal


@dataclass(frozen=True)
class Curve:
    target: Target
    points: list[Point]


def compiled_of(study: Study) -> Compiled:
    """Rebuild the current version from the database, with the analysis settings that it has now."""
    version = study.version
    if not version.slots.exists():
        raise Refusal(f"{study.slug} has no plan yet. Run studyapp generate first.")
    design, items = design_of(version), {item.key: item for item in items_of(version.pk)}
    return Compiled(study.slug, Script(design, {}), items, Plan(make_cells(design, items.values()), []), {}, ())


def estimate_power(
    compiled: Compiled,
    assumed: Assumptions,
    *,
    people: Sequence[int] = (),
    compare: Comparison | None = None,
    only: int | None = None,
    count: int = TRIALS,
    seed: int = 0,
    on_trial: Callable[[int], object] = int,
) -> list[Curve]:
    """A curve for each declared comparison, or the `only` one by number, or `compare`. `on_trial` gets the total."""
    planned = compiled.design.assign.people
    sizes = sorted(set(people or (math.ceil(planned * factor) for factor in (0.5, 1, 2, 4))))
    _check(compiled, assumed, sizes, count)
    largest = _with_people(compiled, sizes[-1])
    targets = _targets(Planned(largest, assumed, compare), compare, only)
    tick = partial(on_trial, len(targets) * len(sizes) * count)
    return [Curve(t, [_point(largest, t, size, count, seed, tick) for size in sizes]) for t in targets]


def _check(compiled: Compiled, assumed: Assumptions, sizes: list[int], count: int) -> None:
    if compiled.needs_generation:
        raise Refusal("This study has no plan until a model has written its items. Load it and run studyapp generate.")
    if not (assumed.item_icc >= 0 and assumed.person_icc >= 0 and assumed.item_icc + assumed.person_icc < 1):
        raise Refusal("The item and person correlations must be 0 or more, and add up to less than 1.")
    if not 0 <= (assumed.excluded or 0) < 1:
        raise Refusal("The share excluded must be from 0 to below 1. Write 0.1 for 10%.")
    if not 0 < count <= MOST_TRIALS or len(sizes) > MOST_SIZES or sizes[0] < 1:
        raise Refusal(f"Give 1 to {MOST_TRIALS:,} trials, and at most {MOST_SIZES} sample sizes of 1 or more.")
    each = sum(len(slot.screens) for slot in _with_people(compiled, 1).plan.slots)
    if each * sizes[-1] > MOST_SCREENS:
        cause = f"{sizes[-1]:,} people in each cell make {each * sizes[-1]:,} screens; the limit is {MOST_SCREENS:,}."
        raise Refusal(f"{cause} Give smaller sizes with --people.")


def _with_people(compiled: Compiled, people: int) -> Compiled:
    design = compiled.design
    larger = design.model_copy(update={"assign": design.assign.model_copy(update={"people": people})})
    return replace(compiled, plan=make_plan(larger, compiled.items, compiled.plan.cells))


def _targets(planned: Planned, compare: Comparison | None, only: int | None) -> list[Target]:
    declared = planned.data.plan.compare
    if compare:
        return [planned.comparison(compare, 1)]
    if only and only > len(declared):
        raise Refusal(f"There is no comparison {only}: the study declares {len(declared)}.")
    chosen = declared[only - 1 : only] if only else declared
    targets, left_out = [], []
    for comparison in chosen:
        try:
            targets.append(planned.comparison(comparison, len(declared)))
        except NotSimulated as refusal:
            left_out.append(str(refusal))
    if left_out and not targets:
        raise Refusal(" ".join(dict.fromkeys(left_out)))
    return [replace(target, left_out=tuple(left_out)) for target in targets] or [planned.against_chance()]


def _point(largest: Compiled, target: Target, people: int, count: int, seed: int, tick: Callable[[], object]) -> Point:
    """Estimate power at one size. Slots are ranked by replicate, so a smaller study is the start of a larger one."""
    slots = largest.plan.slots[: people * len(largest.plan.cells)]
    screens = target.screens.where(target.screens.person < len(slots))
    results = []
    for result in trials(screens, target.truth, target.test, count, seed):
        results.append(result)
        tick()
    p = [p_of(result, target.truth) for result in results]
    widths = [(result.high - result.low) / 2 for result in results if is_defined(result.low)]
    cost = cost_of(replace(largest, plan=Plan(largest.plan.cells, slots)))
    power, uncorrected = (fmean(value < level for value in p) for level in (ALPHA / target.family, ALPHA))
    half_width = median(widths) if 2 * len(widths) > count else None
    answers = int((screens.layout.levels < NO_LEVEL).sum())
    return Point(people, len(slots), answers, power, uncorrected, half_width, cost.least, cost.most)


def heading(target: Target) -> list[str]:
    truth = target.truth
    a, b = (f"{mean * 100:.4g}%" if target.is_share else f"{mean:.4g}" for mean in (truth.a, truth.b))
    claim = f"showing equality when both are {b}" if target.test.margin else f"detecting {a} against {b}"
    claim += " in the first group, with no difference in the second" * (target.is_across and not target.test.margin)
    lines = [target.name[0].upper() + target.name[1:] if target.test.against_b else f"By {target.name}"]
    corrected = f", corrected for {target.family} tests" if target.family > 1 else ""
    lines.append(f"Power is the chance of {claim}, at the 5% level{corrected}.")
    if target.test.is_change or target.test.is_adjusted:
        correlation = f"{target.test.correlation(truth):.2f}"
        lines.append(
            f"The earlier answer is taken to correlate {correlation} with the later. Set that by --person-icc."
        )
    return lines


def table(curve: Curve, pay: Pay) -> list[list[str]]:
    """Tabulate a curve. The first row is the header."""
    corrected = curve.target.family > 1
    rows = [["Per cell", "People", "Answers", "Power", *["Uncorrected"] * corrected, "95% interval", "Cost"]]
    for point in curve.points:
        counts = (f"{count:,}" for count in (point.people, point.participants, point.answers))
        powers = (f"{power:.0%}" for power in (point.power, *[point.uncorrected] * corrected))
        rows.append([*counts, *powers, _width(point, curve.target), pay.span(point.least, point.most)])
    return rows


def footnote(target: Target, trials: int) -> str:
    truth = target.truth
    return (
        f"Simulated, with {trials:,} trials a row, so each power is within about {math.ceil(98 / math.sqrt(trials))} "
        f"points. Assumed: items make {truth.item_icc:.0%} of the variance and people {truth.person_icc:.0%}, and "
        f"{truth.excluded:.0%} of people are paid but excluded. Costs run from no bonus to every bonus, before fees."
    ) + "".join(f"\nLeft out: {reason}" for reason in dict.fromkeys(target.left_out))


def verdict(curves: list[Curve], pay: Pay) -> str:
    every = f" in every comparison{' above' * bool(curves[0].target.left_out)}" * (len(curves) > 1)
    for points in zip(*(curve.points for curve in curves), strict=True):
        if all(point.power >= ENOUGH for point in points):
            first = points[0]
            size = f"{first.participants:,} people ({first.people:,} per cell, {pay.span(first.least, first.most)})"
            return f"The smallest of these sizes with {ENOUGH:.0%} power{every} is {size}."
    remedy = "Try more people, or more items if power has stopped rising."
    return f"None of these sizes has {ENOUGH:.0%} power{every}. {remedy}"


def as_json(curve: Curve) -> dict[str, Any]:
    target = curve.target
    sizes = [asdict(point) | {"least": str(point.least), "most": str(point.most)} for point in curve.points]
    about: dict[str, Any] = {"comparison": target.name, "margin": target.test.margin, "family": target.family}
    about |= {"left_out": list(target.left_out)} if target.left_out else {}
    return about | {"assumed": asdict(target.truth), "sizes": sizes}


def _width(point: Point, target: Target) -> str:
    if point.half_width is None:
        return "not defined"
    return f"±{point.half_width * 100:.1f} points" if target.is_share else f"±{point.half_width:.2f}"
