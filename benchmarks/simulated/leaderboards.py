"""Designs for leaderboards. Raters differ in leniency and taste, prompts in difficulty, and each output has its luck.

A trial draws two studies: one whose systems differ, and one whose systems are all equal.

Raters, prompts and single outputs have a latent SD of 0.5, a rater's taste for a system 0.3, and noise 0.8. Picks have
ties, and raters who favour a side. The ranks must all hold in both studies, with the equal systems held to one fixed
order.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from analysis import best_worst_scores, bradley_terry, mean_leaderboard, plackett_luce
from analysis.stats.standings import Leaderboard
from benchmarks.simulated.design import Design, Ranked, Rng, Trial

RATER, PROMPT, TASTE, OUTPUT, NOISE = 0.5, 0.5, 0.3, 0.5, 0.8  # Standard deviations.
SIDE, TIE = 0.15, 0.3  # What the first side gains on average, and the gap below which two outputs tie.
POPULATION = 300_000


class Screens(NamedTuple):
    """Each array has a row for each answer."""

    raters: np.ndarray
    prompts: np.ndarray
    systems: np.ndarray  # With a column for each side.


Layout = Callable[[Rng], Screens]
Score = Callable[[Rng, Screens, np.ndarray], Leaderboard]


def sets(systems: int, prompts: int, size: int, each: int, people: int, batches: int, reach: int = 0) -> Layout:
    """`each` sets for each prompt, dealt into batches that `people` answer. With `reach`, only neighbours meet."""

    def draw(rng: Rng) -> Screens:
        count = prompts * each
        near = rng.integers(systems - reach + 1, size=(count, 1)) * bool(reach)
        shown = near + np.argsort(rng.random((count, reach or systems)), axis=1)[:, :size]
        item = np.repeat(np.arange(count), people)
        raters = (rng.permutation(count) % batches)[item] * people + np.tile(np.arange(people), count)
        return Screens(raters, item // each, rng.permuted(shown[item], axis=1))

    return draw


def outputs(systems: int, prompts: int, people: int, batches: int, kept: float = 1) -> Layout:
    """Each output is rated alone. With one batch, everyone rates all of them."""

    def draw(rng: Rng) -> Screens:
        rated = np.flatnonzero(rng.random(prompts * systems) < kept)
        item, batch = np.repeat(rated, people), np.repeat(rng.permutation(len(rated)) % batches, people)
        return Screens(
            batch * people + np.tile(np.arange(people), len(rated)), item // systems, item[:, None] % systems
        )

    return draw


def felt(rng: Rng, screens: Screens, strengths: np.ndarray) -> np.ndarray:
    raters, prompts, systems = screens.raters[:, None], screens.prompts[:, None], screens.systems

    def effect(spread: float, *codes: np.ndarray) -> np.ndarray:
        return rng.normal(0, spread, [one.max() + 1 for one in codes])[codes]

    shared = effect(RATER, raters) + effect(PROMPT, prompts)
    own = effect(TASTE, raters, systems) + effect(OUTPUT, prompts, systems) + rng.normal(0, NOISE, systems.shape)
    return strengths[systems] + shared + own


def picks(rng: Rng, screens: Screens, strengths: np.ndarray) -> Leaderboard:
    bias = rng.normal(SIDE, SIDE, screens.raters.max() + 1)[screens.raters]
    gap = bias - np.diff(felt(rng, screens, strengths)).ravel()
    won = np.where(np.abs(gap) < TIE, 0.5, gap > 0)
    return bradley_terry(*screens.systems.T, won, raters=screens.raters, prompts=screens.prompts)


def rankings(rng: Rng, screens: Screens, strengths: np.ndarray) -> Leaderboard:
    ranks = rankdata(-(felt(rng, screens, strengths) // TIE), "min", axis=1).tolist()
    given = [dict(zip(*pair, strict=True)) for pair in zip(screens.systems.tolist(), ranks, strict=True)]
    return plackett_luce(given, raters=screens.raters, prompts=screens.prompts)


def best_worst(rng: Rng, screens: Screens, strengths: np.ndarray) -> Leaderboard:
    order = np.take_along_axis(screens.systems, np.argsort(felt(rng, screens, strengths), axis=1), axis=1)
    return best_worst_scores(
        screens.systems.tolist(), order[:, -1].tolist(), order[:, 0].tolist(), raters=screens.raters
    )


def ratings(rng: Rng, screens: Screens, strengths: np.ndarray) -> Leaderboard:
    given = np.clip(np.round(4 + felt(rng, screens, strengths).ravel()), 1, 7)
    return mean_leaderboard(screens.systems.ravel(), given, raters=screens.raters, prompts=screens.prompts)


def ranked(score: Score, layout: Layout, systems: int) -> Trial:
    strengths, names = np.linspace(0.6, -0.6, systems), list(map(str, range(systems)))

    @cache
    def truths() -> list[float]:
        """The scores of a vast study in which no two answers share a rater or a prompt."""
        rng, parts = np.random.default_rng(0), list[np.ndarray]()
        while sum(map(len, parts)) < POPULATION:
            parts.append(layout(rng).systems)
        own = np.arange(len(shown := np.concatenate(parts)))
        board = score(rng, Screens(own, own, shown), strengths)
        return [board[name].score.value for name in names]

    def trial(rng: Rng) -> tuple[Ranked, float]:
        board, equal = (score(rng, layout(rng), true) for true in (strengths, 0 * strengths))
        standings = [board[name] for name in names]
        shown = [
            (score, truth)
            for one, truth in zip(standings, truths(), strict=True)
            for score in (one.score, one.adjusted)
            if score
        ]
        covered = np.mean([score.low <= truth <= score.high for score, truth in shown])
        # Equal systems are held to the same order, as systems that barely differ would be.
        ranks = ((rank, own[name].rank) for own in (board, equal) for rank, name in enumerate(names, 1))
        hold = all(limits.low <= rank <= limits.high for rank, limits in ranks)
        return Ranked(float(covered), hold, float(np.nanmin(equal.pairs.p_holm)) if equal.pairs else 1), 0

    return trial


def design(name: str, score: Score, layout: Layout, systems: int, hard: bool = False) -> Design:
    return Design(f"Leaderboard of {name}", ranked(score, layout, systems), hard)


DESIGNS = [
    design("picks, 6 systems, 30 people × 40 prompts", picks, sets(6, 40, 2, 6, 3, 10), 6),
    design("picks, 20 systems, 100 people × 100 prompts", picks, sets(20, 100, 2, 20, 2, 50), 20),
    design("picks between neighbours, 8 systems, 40 people × 60 prompts", picks, sets(8, 60, 2, 8, 2, 20, reach=3), 8),
    design("picks, 4 systems, 16 people × 8 prompts", picks, sets(4, 8, 2, 6, 4, 4), 4, hard=True),
    design("rankings of 4, 6 systems, 24 people × 30 prompts", rankings, sets(6, 30, 4, 3, 4, 6), 6),
    design("best-worst, 30 texts, 32 people × 120 sets", best_worst, sets(30, 120, 4, 1, 4, 8), 30),
    design("ratings, 5 systems, 12 people who all rate 15 prompts", ratings, outputs(5, 15, 12, 1), 5),
    design("ratings, 8 systems, 3 people who all rate 50 prompts", ratings, outputs(8, 50, 3, 1), 8, hard=True),
    design("ratings, 5 systems, 30 people × 20 prompts", ratings, outputs(5, 20, 3, 10), 5),
    design("ratings with 30% missing, 6 systems, 24 people × 40 prompts", ratings, outputs(6, 40, 3, 8, 0.7), 6),
]
