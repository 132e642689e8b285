"""Estimates power and cost at several sample sizes, with and without looks and a judge.

It takes at most 20 sizes and 500,000 screens. A look at under five people is left out. For a judge in a study with no
`sample` yet, it tries a quarter and a half of the items, drawn as whole documents or other units if there are any.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache, partial
from itertools import product
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from analysis.data.conditions import column_name
from analysis.data.dataset import Dataset
from analysis.data.plan import FEWEST_AT_A_LOOK, MOST_LOOKS, Comparison, Looks
from analysis.data.units import find_units
from analysis.measures.clusters import items_of as items_of_data
from analysis.stats.estimates import ALPHA, is_defined
from analysis.stats.power import Trial, p_of
from analysis.stats.sequential import Look
from annotation.core.errors import Refusal
from annotation.engine.compiler import Compiled
from annotation.engine.flow.script import Script
from annotation.engine.planning.cells import make_cells
from annotation.engine.planning.plan import Plan, make_plan
from annotation.engine.planning.sampling import drawn_as, eligible
from annotation.engine.spec.recruit_settings import CENT
from annotation.engine.summary import assigned_items, cost_of
from annotation.models import Study
from annotation.results.power.assumptions import Assumptions
from annotation.results.power.planned import planned_data
from annotation.results.power.targets import NotSimulated, Planned, Target
from annotation.studies.version_cache import design_of
from annotation.studies.versions import items_of

TRIALS, MOST_TRIALS, MOST_SCREENS, MOST_SIZES = 400, 20_000, 500_000, 20
USUAL_LOOKS = 5
FACTORS = (0.5, 1, 2, 4)
PARTS = (0.25, 0.5)  # Of the items, for a study that has no sample yet.


class Way(NamedTuple):
    has_judge: bool
    has_looks: bool


ALONE = Way(False, False)


@dataclass(frozen=True)
class Outcome:
    """What one way of running a study gives. With looks, the people and the costs are what is paid on average."""

    power: float  # Holm's correction can only be kinder than the one used here, which is its first step.
    participants: float
    least: Decimal  # The cost with no bonus and with every bonus, before any platform's fees.
    most: Decimal


@dataclass(frozen=True)
class Point:
    people: int  # In each cell.
    sample: int | None  # As `[assign]` has it.
    items: int  # That people get.
    answers: int  # That the test uses, before exclusions.
    uncorrected: float
    half_width: float | None  # Of the median 95% interval.
    outcomes: dict[Way, Outcome]

    @property
    def alone(self) -> Outcome:
        return self.outcomes[ALONE]


@dataclass(frozen=True)
class Curve:
    target: Target
    looks: Looks | None
    drawn: str  # What a sample counts.
    points: list[Point] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    """What to estimate. By default, each declared comparison, at sizes around the study's own."""

    assumed: Assumptions
    pilot: Dataset | None = None
    people: Sequence[int] = ()
    samples: Sequence[int] = ()
    looks: int | None = None  # 1 means none.
    compare: Comparison | None = None
    only: int | None = None  # The number of a declared comparison.
    leaderboard: bool = False
    trials: int = TRIALS
    seed: int = 0


def compiled_of(study: Study) -> Compiled:
    """Rebuild the current version from the database, with the analysis settings that it has now."""
    version = study.version
    if not version.slots.exists():
        raise Refusal(f"{study.slug} has no plan yet. Run studyapp generate first.")
    design, items = design_of(version), {item.key: item for item in items_of(version.pk)}
    return Compiled(study.slug, Script(design, {}), items, Plan(make_cells(design, items.values()), []), {}, ())


def estimate_power(compiled: Compiled, request: Request, on_trial: Callable[[int], object] = int) -> list[Curve]:
    """Make a curve for each target. `on_trial` gets the number of trials in all."""
    request.assumed.check()
    if compiled.needs_generation:
        raise Refusal("This study has no plan until a model has written its items. Load it and run studyapp generate.")
    compiled = _drawing_units(compiled, request)
    _check(compiled, request, sizes := _sizes(compiled, request))
    curves: list[Curve] = []
    for sample, people in sizes.items():
        largest = resized(compiled, people[-1], sample)
        targets = targets_of(Planned(largest, request.assumed, request.compare, request.pilot), request)
        drawn = compiled.design.assign.sample_by or "item"
        curves = curves or [Curve(one, _looks(compiled, request) if one.comparison else None, drawn) for one in targets]
        tick = partial(on_trial, len(targets) * sum(map(len, sizes.values())) * request.trials)
        for (curve, target), size in product(zip(curves, targets, strict=True), people):
            curve.points.append(point_of(largest, target, size, curve.looks, request, tick))
    return curves


def _drawing_units(compiled: Compiled, request: Request) -> Compiled:
    """Where a study has no sample yet, any that is tried is of whole documents or other units, as is best."""
    design = compiled.design
    if design.assign.sample or not (request.samples or request.pilot or request.assumed.judge):
        return compiled
    data = planned_data(resized(compiled, 1, None), request.compare, with_judge=False)
    units = find_units(data.design, data.item_source, data.plan, *items_of_data(data, analysed=True))
    columns = {column_name(name): name for item in compiled.items.values() for name in item.columns}
    unit = next((columns[name] for name in units if name in columns), None)
    return replace(compiled, script=Script(design.changed(assign=design.assign.changed(sample_by=unit)), {}))


def _sizes(compiled: Compiled, request: Request) -> dict[int | None, list[int]]:
    """Choose the people per cell to try, for each sample. With a judge, the sample is worth varying."""
    design, people, samples = compiled.design, sorted(set(request.people)), sorted(set(request.samples))
    pool = len(set(map(drawn_as(design), eligible(design, compiled.items.values())))) if design.items.file else 0
    if samples and (samples[-1] > pool or design.source):
        raise Refusal(f"A sample must be drawn from a table's rows, and this study has {pool:,} to draw from.")
    own, sample = design.assign.people, design.assign.sample
    if sample and not (people or samples):
        samples = sorted({min(pool, math.ceil(sample * factor)) for factor in FACTORS})
    if samples or sample:
        return dict.fromkeys(samples, people or [own]) or {sample: people}
    parts = sorted({math.ceil(pool * part) for part in PARTS}) if _has_judge(compiled, request) else []
    usual = sorted({math.ceil(own * factor) for factor in FACTORS})
    return {**dict.fromkeys(parts, people or [own]), None: people or usual}


def _has_judge(compiled: Compiled, request: Request) -> bool:
    """Whether a judge is known that could take the place of some of people's items."""
    if not compiled.design.items.file or compiled.design.source or not (request.pilot or request.assumed.judge):
        return False
    planned = Planned(resized(compiled, 1, None), request.assumed, request.compare, request.pilot)
    return any(target.truth.judge for target in targets_of(planned, request))


def _check(compiled: Compiled, request: Request, sizes: dict[int | None, list[int]]) -> None:
    sample, people = [*sizes.items()][-1]
    if not 0 < request.trials <= MOST_TRIALS or sum(map(len, sizes.values())) > MOST_SIZES or people[0] < 1:
        raise Refusal(f"Give 1 to {MOST_TRIALS:,} trials, and at most {MOST_SIZES} sample sizes of 1 or more.")
    if not 1 <= (request.looks or 1) <= MOST_LOOKS:
        raise Refusal(f"Give 2 to {MOST_LOOKS} looks, or 1 for none.")
    if (screens := screens_in(resized(compiled, 1, sample)) * people[-1]) > MOST_SCREENS:
        cause = f"{people[-1]:,} people in each cell make {screens:,} screens; the limit is {MOST_SCREENS:,}."
        raise Refusal(f"{cause} Give fewer people to try.")


def screens_in(compiled: Compiled) -> int:
    return sum(len(slot.screens) for slot in compiled.plan.slots)


def resized(compiled: Compiled, people: int, sample: int | None) -> Compiled:
    design = compiled.design.changed(assign=compiled.design.assign.changed(people=people, sample=sample))
    is_same = sample == compiled.design.assign.sample
    cells = compiled.plan.cells if is_same else make_cells(design, compiled.items.values())
    return replace(compiled, script=Script(design, {}), plan=make_plan(design, compiled.items, cells))


def _looks(compiled: Compiled, request: Request) -> Looks | None:
    """Take the study's own looks, or else a usual plan, which shows what looks would save."""
    own = compiled.design.analysis.looks or Looks(count=USUAL_LOOKS)
    if request.looks == 1 or compiled.design.is_follow_up:
        return None
    return own.changed(count=request.looks, at=()) if request.looks else own


def targets_of(planned: Planned, request: Request) -> list[Target]:
    declared, only = planned.data.plan.compare, request.only
    if request.compare:
        return [planned.comparison(request.compare, 1)]
    if only and only > len(declared):
        raise Refusal(f"There is no comparison {only}: the study declares {len(declared)}.")
    if request.leaderboard or not declared:
        if not (target := planned.leaderboard()) and request.leaderboard:
            raise Refusal("This study ranks no systems, or only picks between two. Leave out the leaderboard.")
        return [target or planned.against_chance()]
    targets, left_out = [], []
    for comparison in declared[only - 1 : only] if only else declared:
        try:
            targets.append(planned.comparison(comparison, len(declared)))
        except NotSimulated as refusal:
            left_out.append(str(refusal))
    if not targets:
        raise Refusal(" ".join(dict.fromkeys(left_out)))
    return [replace(target, left_out=tuple(left_out)) for target in targets]


def point_of(
    largest: Compiled,
    target: Target,
    people: int,
    looks: Looks | None,
    request: Request,
    tick: Callable[[], object] = int,
) -> Point:
    """Estimate power at one size. Slots are ranked by replicate, so a smaller study is the start of a larger one."""
    cells, rng = largest.plan.cells, np.random.default_rng(request.seed)
    sizes = tuple(size for size in _stages(looks, people) if size * len(cells) >= FEWEST_AT_A_LOOK) or (people,)
    everyone = people * len(cells)
    has_judge = target.truth.judge is not None and bool(largest.design.assign.sample)
    ways = [Way(*way) for way in product((False, True)[: 1 + has_judge], (False, True)[: len(sizes)])]
    ends, whole = {way: list[tuple[bool, int]]() for way in ways}, []
    for _ in range(request.trials):
        trial = cache(target.screens.draw(target.truth, target.test, rng))
        for way in ways:
            ends[way].append(_run(trial, target, way, sizes if way.has_looks else (people,), looks, len(cells)))
        whole.append(trial(everyone, False))
        tick()
    cost = cost_of(replace(largest, plan=Plan(cells, largest.plan.slots[:everyone])))
    outcomes = dict(_outcomes(ends, everyone, cost.least, cost.most))
    widths = [(result.high - result.low) / 2 for result in whole if is_defined(result.low)]
    uncorrected = fmean(p_of(result, target.truth) < ALPHA for result in whole)
    size = people, largest.design.assign.sample, len(assigned_items(largest)), target.screens.answers(everyone)
    return Point(*size, uncorrected, median(widths) if 2 * len(widths) > len(whole) else None, outcomes)


def _stages(looks: Looks | None, people: int) -> tuple[int, ...]:
    """Fit the looks to a size. Those that the study lists keep their shares of the last."""
    if looks and looks.at:
        return tuple(dict.fromkeys(math.ceil(people * size / looks.at[-1]) for size in looks.at))
    return looks.sizes(people) if looks else (people,)


def _run(
    trial: Trial, target: Target, way: Way, sizes: tuple[int, ...], looks: Looks | None, cells: int
) -> tuple[bool, int]:
    """Take one simulated study look by look. Say whether it found the effect, and how many people it paid."""
    alpha, futility = ALPHA / target.family, looks.futility if looks else None
    for number, people in enumerate(sizes, 1):
        look, result = Look(sizes, number, (looks or Looks()).spending), trial(people * cells, way.has_judge)
        level = look.level(alpha, result.sides)
        if result.p_of_claim < level or look.is_futile(result.p_of_claim, futility, alpha, result.sides):
            break
    return p_of(result, target.truth) < level, people * cells


def _outcomes(
    ends: dict[Way, list[tuple[bool, int]]], everyone: int, least: Decimal, most: Decimal
) -> Iterator[tuple[Way, Outcome]]:
    for way, own in ends.items():
        power, paid = map(fmean, zip(*own, strict=True))
        costs = ((cost * Decimal(paid) / everyone).quantize(CENT) for cost in (least, most))
        yield way, Outcome(power, paid, *costs)
