"""Designs for spans, edits and rankings, in which people and items are crossed within batches."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy.stats import rankdata

from analysis import krippendorff_alpha
from analysis.stats.bootstrap import compare_groups, mean_interval
from analysis.stats.intervals import AMOUNT
from analysis.stats.reliability import alpha_interval
from benchmarks.simulated.arrays import Layout, batches, latent
from benchmarks.simulated.design import Design, Rng, Trial

SPREAD, TEXTS, WORDS = 0.8, 4, 15
WORTH = np.linspace(0.6, -0.6, TEXTS)


def lognormal(rng: Rng, layout: Layout) -> np.ndarray:
    """Skewed, with a mean of 1."""
    return np.exp(SPREAD * latent(rng, layout) - SPREAD**2 / 2)


def weights(rng: Rng, layout: Layout) -> np.ndarray:
    """Summed weights of minor and major errors, with a mean of 2. Half of the texts have none."""
    rate = lognormal(rng, layout)
    return rng.poisson(0.5 * rate) + 5 * rng.poisson(0.3 * rate)


def error_score(layout: Layout) -> Trial:
    return lambda rng: (mean_interval(weights(rng, layout), layout, scale=AMOUNT), 2)


def equal_systems(layout: Layout) -> Trial:
    return lambda rng: (compare_groups(weights(rng, layout), layout["items"] % 2 == 0, layout, scale=AMOUNT), 0)


def edit_rate(rng: Rng) -> tuple[Any, float]:
    layout = batches(8, 3, 8)
    words = rng.integers(5, 40, layout["items"].max() + 1)[layout["items"]]
    edits = rng.poisson(0.15 * words * lognormal(rng, layout))
    return mean_interval(100 * edits / words, layout, scale=AMOUNT, weights=words), 15


def parts(rng: Rng, layout: Layout, count: int, own_taste: float) -> np.ndarray:
    """A latent value for each answer and each text or word of its item. People's tastes differ by text."""
    people, items = layout["participants"], layout["items"]
    shared = rng.normal(0, 1, (items.max() + 1, count))[items] + rng.normal(0, 0.8, (len(items), count))
    return shared + rng.normal(0, own_taste, (people.max() + 1, count))[people]


def ranks(rng: Rng, layout: Layout) -> np.ndarray:
    return rankdata(-(WORTH + parts(rng, layout, TEXTS, 0.4)), axis=1)


def marked(rng: Rng, layout: Layout) -> np.ndarray:
    """Whether each word is marked. Some people mark more, and some texts have more errors."""
    return parts(rng, layout, WORDS, 0) + 0.6 * latent(rng, layout)[:, None] > 1.6


@cache
def population(draw: Callable[[Rng, Layout], np.ndarray]) -> np.ndarray:
    """Two people's answers to each of very many items."""
    return draw(np.random.default_rng(0), batches(60_000, 2, 1))


def mean_rank(rng: Rng) -> tuple[Any, float]:
    layout = batches(4, 4, 5)
    return mean_interval(ranks(rng, layout)[:, 0], layout, scale=(1, TEXTS)), population(ranks)[:, 0].mean()


def agreement(draw: Callable[[Rng, Layout], np.ndarray], level: str, layout: Layout) -> Trial:
    @cache
    def truth() -> float:
        answers = population(draw)
        return krippendorff_alpha(np.column_stack([answers[::2].ravel(), answers[1::2].ravel()]).tolist(), level)

    def trial(rng: Rng) -> tuple[Any, float]:
        count = (answers := draw(rng, layout)).shape[1]
        units = (layout["items"][:, None] * count + np.arange(count)).ravel()
        clusters = {name: np.repeat(codes, count) for name, codes in layout.items()}
        return alpha_interval(answers.ravel(), units, clusters, level), truth()

    return trial


DESIGNS = [
    Design("Summed weights of spans, 24 people × 64 items", error_score(batches(8, 3, 8))),
    Design("Summed weights of spans, 12 people × 24 items", error_score(batches(4, 3, 6)), hard=True),
    Design("Summed weights of two equal systems, 24 people × 64 items", equal_systems(batches(8, 3, 8))),
    Design("TER, 24 people × 64 items", edit_rate),
    Design("Mean rank of one of 4 texts, 16 people × 20 items", mean_rank),
    Design("α of rankings of 4 texts, 24 people × 64 items", agreement(ranks, "ordinal", batches(8, 3, 8)), hard=True),
    Design("α of marked words, 24 people × 64 items", agreement(marked, "nominal", batches(8, 3, 8)), hard=True),
]
