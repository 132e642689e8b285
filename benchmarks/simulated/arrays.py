"""Designs whose clusters are given by hand, to measure the statistics by themselves.

People and items each have a normal effect on a latent scale, and a threshold on it makes a right answer or a rating.

The latent SDs are 0.5 for people, 0.6 for items and 1 for noise.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from analysis import paired_bootstrap
from analysis.stats.bootstrap import compare_groups, compare_with, mean_interval, median_interval
from analysis.stats.reliability import alpha_interval
from analysis.stats.resampling import ALONE
from benchmarks.simulated.design import Design, Rng, true_alpha

Layout = dict[str, np.ndarray]
PEOPLE_SD, ITEM_SD = 0.5, 0.6
TOTAL_SD = np.sqrt(1 + PEOPLE_SD**2 + ITEM_SD**2)


def batches(count: int, people: int, items: int) -> Layout:
    """So many batches of items, each answered by its own people."""
    batch, person, item = np.indices((count, people, items)).reshape(3, -1)
    return {"participants": batch * people + person, "items": batch * items + item}


def uneven(rng: Rng) -> Layout:
    """A crowd in which a few people do most of the work."""
    keenness = rng.lognormal(0, 1, 60)
    people = [rng.choice(60, 3, replace=False, p=keenness / keenness.sum()) for _ in range(200)]
    return {"participants": np.concatenate(people), "items": np.repeat(np.arange(200), 3)}


def latent(rng: Rng, layout: Layout) -> np.ndarray:
    """Standard normal, and correlated within each person and each item."""
    people, items = layout["participants"], layout["items"]
    shared = rng.normal(0, PEOPLE_SD, people.max() + 1)[people] + rng.normal(0, ITEM_SD, items.max() + 1)[items]
    return (shared + rng.normal(size=len(people))) / TOTAL_SD


def right(rng: Rng, layout: Layout, accuracy: Any) -> np.ndarray:
    return latent(rng, layout) < ndtri(accuracy)


def accuracy(layout: Layout | Callable[[Rng], Layout], truth: float) -> Callable[[Rng], tuple[Any, float]]:
    def trial(rng: Rng) -> tuple[Any, float]:
        drawn = layout(rng) if callable(layout) else layout
        return mean_interval(right(rng, drawn, truth), drawn), truth

    return trial


def rating(rng: Rng) -> tuple[Any, float]:
    layout, cuts = batches(4, 4, 5), np.array([-1.6, -0.9, -0.2, 0.7])
    return mean_interval(1 + np.searchsorted(cuts, latent(rng, layout)), layout, scale=(1, 5)), 1 + ndtr(-cuts).sum()


def median(prompts: int, items: int, least: float, most: float) -> Callable[[Rng], tuple[Any, float]]:
    layout, truths = batches(prompts * items, 3, 1), np.linspace(least, most, prompts)
    prompt = layout["items"] // items
    return lambda rng: (median_interval(right(rng, layout, truths[prompt]), prompt, layout), np.median(truths))


def between(
    layout: Layout, in_a: np.ndarray, a: float, b: float, margin: float | None = None
) -> Callable[[Rng], tuple[Any, float]]:
    return lambda rng: (compare_groups(right(rng, layout, np.where(in_a, a, b)), in_a, layout, margin=margin), a - b)


def between_medians(rng: Rng) -> tuple[Any, float]:
    layout, truths = batches(120, 3, 1), np.tile(np.linspace(0.6, 0.9, 5), 2)
    prompt = layout["items"] // 12
    return compare_groups(right(rng, layout, truths[prompt]), prompt < 5, layout, groups=prompt), 0.0


def against_a_model(layout: Layout) -> Callable[[Rng], tuple[Any, float]]:
    """The model finds the same items hard as people do, and is as accurate as they are."""
    items, people = np.unique(layout["items"]), layout["participants"]
    ways = {"participants": np.append(people, [ALONE] * len(items)), "items": np.append(layout["items"], items)}
    person = ways["participants"] != ALONE

    def trial(rng: Rng) -> tuple[Any, float]:
        own = np.append(rng.normal(0, PEOPLE_SD, people.max() + 1)[people], rng.normal(0, PEOPLE_SD, len(items)))
        scores = own + rng.normal(0, ITEM_SD, len(items))[ways["items"]] + rng.normal(size=len(own))
        return compare_groups(scores / TOTAL_SD < ndtri(0.75), person, ways), 0.0

    return trial


def equal_wins(rng: Rng) -> tuple[Any, float]:
    layout = batches(4, 4, 5)
    return compare_with(right(rng, layout, 0.5), 0.5, layout, scale=(0, 1)), 0.0


def paired(pairs: int, a: float, b: float) -> Callable[[Rng], tuple[Any, float]]:
    layout = batches(pairs, 1, 1)
    both = {name: np.tile(labels, 2) for name, labels in layout.items()}
    return lambda rng: (paired_bootstrap(*np.split(right(rng, both, np.repeat([a, b], pairs)), 2)), a - b)


def paired_times(rng: Rng) -> tuple[Any, float]:
    a, b = np.exp(4 + rng.normal(0, 0.4, 60) + rng.normal(0, 0.4, (2, 60)))
    return paired_bootstrap(a, b, resamples=2_000), 0.0


def alpha(items: int, raters: int, cuts: list[float], level: str) -> Callable[[Rng], tuple[Any, float]]:
    shared, item = 0.7, np.repeat(np.arange(items), raters)
    truth = true_alpha(shared, cuts)

    def trial(rng: Rng) -> tuple[Any, float]:
        seen = np.sqrt(shared) * rng.normal(size=(items, 1)) + np.sqrt(1 - shared) * rng.normal(size=(items, raters))
        return alpha_interval(np.searchsorted(cuts, seen).ravel(), item, {"items": item}, level), truth

    return trial


def alpha_of_uneven_care(rng: Rng) -> tuple[Any, float]:
    """Three raters of 100 items are almost equally lenient, but the SD of each one's noise is drawn too."""
    layout, level_sd, noise_sd, log_sd = batches(1, 3, 100), 0.2, 0.8, 0.35
    people, items = layout["participants"], layout["items"]
    noise = rng.normal(0, noise_sd * rng.lognormal(0, log_sd, 3)[people])
    seen = rng.normal(size=100)[items] + rng.normal(0, level_sd, 3)[people] + noise
    return alpha_interval(seen, items, layout, "interval"), 1 / (1 + level_sd**2 + noise_sd**2 * np.exp(2 * log_sd**2))


ONE_EACH, CROSSED, BATCHED, LARGE = batches(110, 3, 1), batches(1, 20, 32), batches(8, 3, 5), batches(400, 3, 1)
SMALL = batches(16, 5, 1)
DESIGNS = [
    Design("Accuracy: 60 items, 3 people each, one answer a person", accuracy(batches(60, 3, 1), 0.8)),
    Design("Accuracy: 2,000 items, 3 people each, one answer a person", accuracy(batches(2_000, 3, 1), 0.8)),
    Design("Accuracy: 12 items, 3 people each, one answer a person", accuracy(batches(12, 3, 1), 0.75)),
    Design("Accuracy: 40 items in batches of 5, 3 people a batch", accuracy(BATCHED, 0.8)),
    Design("Accuracy: 20 people by the same 32 items", accuracy(CROSSED, 0.75)),
    Design("Accuracy: 200 items, 3 of 60 people each, uneven loads", accuracy(uneven, 0.8)),
    Design("Rating from 1 to 5: 20 items in batches of 5, 4 people a batch", rating),
    Design("Median of 5 prompts' means, 12 items each", median(5, 12, 0.6, 0.9)),
    Design("Median of 10 prompts' means, 5 items each", median(10, 5, 0.2, 0.8)),
    Design("No difference: 60 items against 50", between(ONE_EACH, ONE_EACH["items"] < 60, 0.75, 0.75)),
    Design("No difference: 200 items against 200", between(LARGE, LARGE["items"] < 200, 0.75, 0.75)),
    Design("No difference: 8 items against 8", between(SMALL, SMALL["items"] < 8, 0.6, 0.6)),
    Design("Difference of 20 points: 60 items against 50", between(ONE_EACH, ONE_EACH["items"] < 60, 0.85, 0.65)),
    Design("No difference: 10 people against 10, same items", between(CROSSED, CROSSED["participants"] < 10, 0.7, 0.7)),
    Design("No difference: 16 items against 16, same people", between(CROSSED, CROSSED["items"] < 16, 0.7, 0.7)),
    Design("No difference: two kinds of item within batches", between(BATCHED, BATCHED["items"] % 2 == 0, 0.7, 0.7)),
    Design("No difference: a model against 40 people, on 100 items in batches", against_a_model(batches(10, 4, 10))),
    Design("No difference: medians of 5 prompts' means", between_medians),
    Design("Win rate of 50%: 20 items in batches of 5, 4 people a batch", equal_wins),
    Design("No difference: 60 pairs, right or wrong", paired(60, 0.5, 0.5)),
    Design("Difference of 15 points: 100 pairs, right or wrong", paired(100, 0.65, 0.5)),
    Design("No difference: 60 pairs of skewed times", paired_times),
    Design("Difference at the margin: 200 items against 200", between(LARGE, LARGE["items"] < 200, 0.8, 0.7, 0.1)),
    Design("Nominal α: 60 items, 3 people each", alpha(60, 3, [0.3], "nominal")),
    Design("Ordinal α: 20 items, 4 people each", alpha(20, 4, [-1.2, -0.5, 0.2, 1], "ordinal")),
    Design("Interval α: the same 3 raters on 100 items, some far noisier than others", alpha_of_uneven_care),
    Design("Accuracy of 97%: 12 items, 3 people each", accuracy(batches(12, 3, 1), 0.97), hard=True),
    Design("Accuracy: 5 items, 3 people each", accuracy(batches(5, 3, 1), 0.7), hard=True),
    Design("Accuracy: 4 people by the same 32 items", accuracy(batches(1, 4, 32), 0.75), hard=True),
    Design("Accuracy: 3 people by the same 200 items", accuracy(batches(1, 3, 200), 0.75), hard=True),
    Design(
        "No difference: a model against 10 people, on the same 200 items",
        against_a_model(batches(1, 10, 200)),
        hard=True,
    ),
    Design("No difference: 3 people against 17", between(CROSSED, CROSSED["participants"] < 3, 0.7, 0.7), hard=True),
    Design("No difference: 8 pairs, right or wrong", paired(8, 0.5, 0.5), hard=True),
]
