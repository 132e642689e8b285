"""A power curve in words, and as JSON."""

import math
from dataclasses import asdict
from typing import Any

from annotation.engine.spec.recruit_settings import Pay
from annotation.results.power.estimating import Curve, Point
from annotation.results.power.targets import Target

ENOUGH = 0.8


def heading(target: Target) -> list[str]:
    truth = target.truth
    a, b = (f"{mean * 100:.4g}%" if target.is_share else f"{mean:.4g}" for mean in (truth.a, truth.b))
    claim = f"showing equality when both are {b}" if target.test.margin else f"detecting {a} against {b}"
    lines = [target.name[0].upper() + target.name[1:] if target.test.against_b else f"By {target.name}"]
    corrected = f", corrected for {target.family} tests" if target.family > 1 else ""
    return [*lines, f"Power is the chance of {claim}, at the 5% level{corrected}."]


def table(curve: Curve, pay: Pay) -> list[list[str]]:
    """Tabulate a curve. The first row is the header."""
    corrected = curve.target.family > 1
    rows = [["Per cell", "People", "Answers", "Power", *["Uncorrected"] * corrected, "95% interval", "Cost"]]
    for point in curve.points:
        counts = (f"{count:,}" for count in (point.people, point.participants, point.answers))
        powers = (f"{power:.0%}" for power in (point.power, *[point.uncorrected] * corrected))
        rows.append([*counts, *powers, _width(point, curve.target), _cost(point, pay)])
    return rows


def footnote(target: Target, trials: int) -> str:
    truth = target.truth
    return (
        f"Simulated, with {trials:,} trials a row, so each power is within about {math.ceil(98 / math.sqrt(trials))} "
        f"points. Assumed: items make {truth.item_icc:.0%} of the variance and people {truth.person_icc:.0%}, and "
        f"{truth.excluded:.0%} of people are paid but excluded. Costs run from no bonus to every bonus, before fees."
    )


def verdict(curves: list[Curve], pay: Pay) -> str:
    every = " in every comparison" * (len(curves) > 1)
    for points in zip(*(curve.points for curve in curves), strict=True):
        if all(point.power >= ENOUGH for point in points):
            size = f"{points[0].participants:,} people ({points[0].people:,} per cell, {_cost(points[0], pay)})"
            return f"The smallest of these sizes with {ENOUGH:.0%} power{every} is {size}."
    remedy = "Try more people, or more items if power has stopped rising."
    return f"None of these sizes has {ENOUGH:.0%} power{every}. {remedy}"


def as_json(curve: Curve) -> dict[str, Any]:
    target = curve.target
    sizes = [asdict(point) | {"least": str(point.least), "most": str(point.most)} for point in curve.points]
    about = {"comparison": target.name, "margin": target.test.margin, "family": target.family}
    return about | {"assumed": asdict(target.truth), "sizes": sizes}


def _width(point: Point, target: Target) -> str:
    if point.half_width is None:
        return "not defined"
    return f"±{point.half_width * 100:.1f} points" if target.is_share else f"±{point.half_width:.2f}"


def _cost(point: Point, pay: Pay) -> str:
    return " to ".join(map(pay.format, dict.fromkeys((point.least, point.most))))
