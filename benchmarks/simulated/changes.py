"""Changes, adjusted comparisons, differences of differences and reliance on advice.

Most are given their clusters. Those of the examples go through the report's own code.

The latent SDs are 0.5 for people and 0.6 for items, and part of each effect is drawn again for each side. An earlier
answer correlates 0.7 with the later one. In the zero-shot example, pairs have an SD of 0.6 and prompts 0.3, and a
further 0.4 and 0.3 differ between people and the model.
"""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from analysis import adjusted_difference, difference_of_differences, mean_change, reliance
from analysis.data.dataset import Dataset
from analysis.measures.comparisons import run_plan
from analysis.stats.bootstrap import compare_groups
from benchmarks.simulated.arrays import Layout, batches, latent, right
from benchmarks.simulated.design import Design, Rng, Trial
from benchmarks.simulated.reports import CHOICE, CUTS, dataset, effects, first_comparison, scored, zero_shot_screens

CORRELATION = 0.7  # Between the latent scores of the earlier answer and the later one.
CROSSED, FEW, ONE_EACH = batches(1, 30, 16), batches(1, 12, 8), batches(60, 1, 1)
TWENTY, MANY = batches(20, 1, 1), batches(200, 1, 1)


def clusters(layout: Layout) -> dict[str, Any]:
    return {"raters": layout["participants"], "prompts": layout["items"]}


def twice(rng: Rng, layout: Layout, sides: Any = 0) -> tuple[np.ndarray, np.ndarray]:
    """Two standard normal scores. People and items each change in their own way, and differently on each side."""
    before, own = latent(rng, layout), {name: 2 * codes + sides for name, codes in layout.items()}
    return before, CORRELATION * before + np.sqrt(1 - CORRELATION**2) * latent(rng, own)


def rating(scores: np.ndarray) -> np.ndarray:
    return 1.0 + np.searchsorted(CUTS, scores)


def gain(shift: float) -> float:
    """How far a latent shift moves the mean rating."""
    return float((ndtr(shift - CUTS) - ndtr(-CUTS)).sum())


def change(layout: Layout, shift: float) -> Trial:
    def trial(rng: Rng) -> tuple[Any, float]:
        before, after = twice(rng, layout)
        return mean_change(rating(before), rating(after + shift), scale=(1, 5), **clusters(layout)), gain(shift)

    return trial


def steady_change(layout: Layout, shift: float) -> Trial:
    """A slider near its top, on which people differ ten times as much as they change."""

    def trial(rng: Rng) -> tuple[Any, float]:
        before = 10 + 80 * ndtr(1 + latent(rng, layout))
        after = before + shift + np.clip(2 * latent(rng, layout), -7, 7)
        return mean_change(before, after, scale=(0, 100), **clusters(layout)), shift

    return trial


def rare_falls(rng: Rng) -> tuple[Any, float]:
    """Of 30 people, 70% start at the top. One in 20 falls by three points, and rises of one point balance that."""
    before = 4.0 + (rng.random(30) < 0.7)
    rises = (before == 4) & (rng.random(30) < 0.15 / (0.95 * 0.3))
    return mean_change(before, before + np.where(rng.random(30) < 0.05, -3, rises), scale=(1, 5)), 0.0


def changes_compared(layout: Layout) -> Trial:
    in_a = layout["participants"] % 2 == 0

    def trial(rng: Rng) -> tuple[Any, float]:
        before, after = twice(rng, layout, in_a)
        return compare_groups(rating(after + 0.4) - rating(before), in_a, layout), 0.0

    return trial


def adjusted(
    layout: Layout, by: str = "participants", shift: float = 0, one_in: int = 2, binary: bool = False
) -> Trial:
    in_a = layout[by] % one_in == 0

    def trial(rng: Rng) -> tuple[Any, float]:
        before, after = twice(rng, layout, in_a)
        scores = (before < 0.6, after < 0.6) if binary else (rating(before), rating(after + shift * in_a))
        return adjusted_difference(scores[1], in_a, scores[0], **clusters(layout)), gain(shift)

    return trial


def two_differences(layout: Layout, by: str, accuracies: tuple[float, float, float, float]) -> Trial:
    """The groups are of people. The sides are of items, or of people too."""
    in_group, in_a = layout["participants"] % 2 == 0, layout[by] // 2 % 2 == 0
    cell = 2 * ~in_group + ~in_a

    def trial(rng: Rng) -> tuple[Any, float]:
        own = {name: 4 * codes + cell for name, codes in layout.items()}
        scores = (
            np.sqrt(0.7) * latent(rng, layout) + np.sqrt(0.3) * latent(rng, own) < ndtri(np.array(accuracies))[cell]
        )
        truth = round(float(np.dot(accuracies, [1, -1, -1, 1])), 9)
        return difference_of_differences(scores, in_a, in_group, **clusters(layout)), truth

    return trial


def advised(rng: Rng, layout: Layout) -> dict[str, np.ndarray]:
    """Yes is right, and a third of the advice is No. People are right 70% of the time, and take 40% of the advice."""
    advice, before = (np.where(one, "Yes", "No") for one in (layout["items"] % 3 > 0, right(rng, layout, 0.7)))
    return {"before": before, "after": np.where(right(rng, layout, 0.4), advice, before), "advice": advice}


RATES = {"over_reliance": 0.3 + 0.7 * 0.4, "under_reliance": 0.3 * 0.6, "misled": 0.4, "switching": 0.4 * 1.3 / 3}


def rate(layout: Layout, name: str) -> Trial:
    return lambda rng: (
        reliance(**advised(rng, layout), right=["Yes"] * len(layout["items"]), **clusters(layout))[name],
        RATES[name],
    )


def advice_report(rng: Rng) -> tuple[Any, float]:
    """Two arms of 20 people, who all see the same 24 items, rely alike."""
    layout = batches(1, 40, 24)
    answers, who = advised(rng, layout), np.tile(layout["participants"], 2)
    given = np.concatenate([answers["before"], answers["after"]])
    responses = {"participant": who, "item": np.tile(layout["items"], 2), "arm": np.where(who % 2, "a", "b")}
    responses |= {"position": responses["item"], "item.advice": np.tile(answers["advice"], 2)} | scored(given == "Yes")
    analysis = {"advice": {"before": "first", "after": "answer", "column": "advice"}}
    compare = {"column": "arm", "between": ["a", "b"], "measure": "over_reliance"}
    design = {"question": [CHOICE | {"name": "first"}, CHOICE], "analysis": analysis | {"compare": [compare]}}
    questions = np.repeat(["first", "answer"], len(given) // 2)
    return first_comparison(dataset(design, responses=responses | {"question": questions})), 0.0


@cache
def zero_shot_with_a_model() -> Dataset:
    """The example's test items, with three people and one model for each, and only its comparison of those."""
    people = zero_shot_screens().data
    rows = people.answers.filter(regex=r"^(participant|block|item|item\..*)$").assign(kind="human", model="")
    rows = pd.concat([rows, rows.drop_duplicates("item").assign(kind="model", model="m:m")], ignore_index=True)
    compare = people.plan.compare[0].model_dump() | {"across": {"column": "model"}}
    design = people.design | {"analysis": people.design["analysis"] | {"compare": [compare]}}
    return dataset(design, responses={**rows.assign(participant=rows.index), **scored(np.ones(len(rows), bool))})


def zero_shot(people: tuple[float, float], model: tuple[float, float]) -> Trial:
    """Each has an accuracy under instructive prompts and under others. The model finds other things hard, in part."""

    def trial(rng: Rng) -> tuple[Any, float]:
        data = zero_shot_with_a_model()
        rows, sds = data.answers, {"pair": (0.6, 0.4), "prompt": (0.3, 0.3)}
        is_model, noise = (~rows["person"]).to_numpy(np.intp), rng.normal(size=len(rows))
        for name, (shared, own) in sds.items():
            codes = pd.factorize(rows[f"item.{name}"])[0]
            noise += effects(rng, shared, codes) + effects(rng, own, codes, is_model)
        chances = np.array([people, model])[is_model, (rows["item.category"] != "instructive").to_numpy(np.intp)]
        correct = ndtr(noise / np.sqrt(1 + np.square(list(sds.values())).sum())) < chances
        truth = round(people[0] - people[1] - model[0] + model[1], 9)
        return run_plan(data, rows.assign(correct=correct.astype(float)))[0].result, truth

    return trial


ALIKE, UNLIKE = (0.8, 0.6, 0.7, 0.5), (0.85, 0.45, 0.75, 0.7)
DESIGNS = [
    Design("Change in a rating: 30 people x 16 items", change(CROSSED, 0.4)),
    Design("Change in a rating, none: 30 people x 16 items", change(CROSSED, 0)),
    Design("Change in a rating: 60 people, one answer each", change(ONE_EACH, 0.4)),
    Design("Change in a rating, none: 20 people, one answer each", change(TWENTY, 0)),
    Design("Change in a rating, none: 30 people near the top, of whom 5% fall far", rare_falls, beyond=True),
    Design("Change on a slider, steady: 12 people, one answer each", steady_change(batches(12, 1, 1), -3)),
    Design("Change on a slider, steady and none: 30 people x 16 items", steady_change(CROSSED, 0)),
    Design("Change alike in two arms: 30 people x 16 items", changes_compared(CROSSED)),
    Design("Change alike in two arms: 60 people, one answer each", changes_compared(ONE_EACH)),
    Design("Adjusted, no difference between arms: 30 people x 16 items", adjusted(CROSSED)),
    Design("Adjusted, no difference between arms: 12 people x 8 items", adjusted(FEW)),
    Design("Adjusted, no difference between kinds of item: 30 people x 16 items", adjusted(CROSSED, "items")),
    Design(
        "Adjusted, no difference between kinds of item: 4 people x 60 items",
        adjusted(batches(1, 4, 60), "items"),
        hard=True,
    ),
    Design("Adjusted, no difference in accuracy: 30 people x 16 items", adjusted(CROSSED, binary=True)),
    Design("Adjusted, a latent effect of 0.5: 30 people x 16 items", adjusted(CROSSED, shift=0.5)),
    Design("Adjusted, a latent effect of 0.5: 60 people, one answer each", adjusted(ONE_EACH, shift=0.5)),
    Design("Adjusted, no difference: 20 people, one answer each", adjusted(TWENTY)),
    Design("Adjusted, no difference: 10 people against 50, one answer each", adjusted(ONE_EACH, one_in=6)),
    Design("Two differences, alike: 30 people x 16 items", two_differences(CROSSED, "items", ALIKE)),
    Design("Two differences, 35 points apart: 30 people x 16 items", two_differences(CROSSED, "items", UNLIKE)),
    Design("Two differences, alike: 12 people x 8 items", two_differences(FEW, "items", ALIKE), hard=True),
    Design(
        "Two differences, alike: 6 people x 60 items", two_differences(batches(1, 6, 60), "items", ALIKE), hard=True
    ),
    Design(
        "Two differences, alike near 100%: 200 people, one answer each",
        two_differences(MANY, "participants", (0.98, 0.9, 0.97, 0.89)),
        hard=True,
    ),
    Design("Two differences, alike: 200 people, one answer each", two_differences(MANY, "participants", ALIKE)),
    Design("Two differences, alike: 60 people, one answer each", two_differences(ONE_EACH, "participants", ALIKE)),
    Design("Two differences, alike: the zero-shot example's people and a model", zero_shot((0.8, 0.6), (0.75, 0.55))),
    Design("Two differences, 35 points apart: the same, with a model at 95%", zero_shot((0.85, 0.45), (0.95, 0.9))),
    Design("Reliance, over: 30 people x 24 items", rate(batches(1, 30, 24), "over_reliance")),
    Design("Reliance, under: 30 people x 24 items", rate(batches(1, 30, 24), "under_reliance")),
    Design("Reliance, misled: 30 people x 24 items", rate(batches(1, 30, 24), "misled")),
    Design(
        "Reliance, over: 20 people x 4 items with wrong advice", rate(batches(1, 20, 12), "over_reliance"), hard=True
    ),
    Design("Reliance, over: 150 people, one answer each", rate(batches(150, 1, 1), "over_reliance")),
    Design("Reliance, switching: 150 people, one answer each", rate(batches(150, 1, 1), "switching")),
    Design("Reliance alike in two arms, through the report: 40 people x 24 items", advice_report),
]
