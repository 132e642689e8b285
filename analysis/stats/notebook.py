"""Leaderboards and comparisons from plain lists, for the public API. The report uses the same code."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.stats.advice import Decisions, scale_of
from analysis.stats.best_worst import Reliability, split_half
from analysis.stats.bootstrap import compare_paired, mean_interval
from analysis.stats.choices import Choices
from analysis.stats.contrasts import Contrast
from analysis.stats.estimates import ITEMS, PARTICIPANTS, Difference, Estimate
from analysis.stats.intervals import Scale
from analysis.stats.leaderboards import SIDE, of_choices, of_means
from analysis.stats.resampling import Codes, Floats, codes_of
from analysis.stats.standings import Leaderboard

Labels = Iterable[Any] | None


def bradley_terry(
    first: Iterable[Any],
    second: Iterable[Any],
    outcomes: Iterable[float],
    *,
    raters: Labels = None,
    prompts: Labels = None,
    lengths: Iterable[Sequence[float]] | None = None,
    side: bool = True,
) -> Leaderboard:
    """Score systems from votes. An outcome is 1 if the first won, 0 if the second did, and 0.5 for a tie.

    `first` and `second` name each vote's two systems. `lengths` has the two texts' lengths for each vote, and adds
    scores at equal length. `side=False` leaves out the term for the side.
    """
    first, second, won = _alike(first=first, second=second, outcomes=outcomes)
    if not np.isin(won := _numbers(won, "outcomes"), (0, 0.5, 1)).all():
        raise ValueError("Each outcome must be 1 if the first system won, 0 if the second did, or 0.5 for a tie.")
    names, system = _numbered(name for pair in zip(first, second, strict=True) for name in pair)
    if (system[::2] == system[1::2]).any():
        raise ValueError("A system is compared with itself. Leave those votes out.")
    vote, terms = np.arange(len(system)) // 2, {f"{SIDE} A": np.tile([1.0, 0.0], len(won))} if side else {}
    choices = Choices(vote, vote, system, np.column_stack([won, 1 - won]).ravel(), np.ones(len(system)), terms)
    sizes = None if lengths is None else _numbers(_alike(outcomes=won, lengths=lengths)[1], "lengths").ravel()
    if sizes is not None and (len(sizes) != len(system) or sizes.min() < 0):
        raise ValueError("lengths needs the two texts' lengths for each vote, as in [(120, 80), (45, 310)].")
    return of_choices(names, choices, _clusters(won, raters, prompts), sizes)


def plackett_luce(rankings: Iterable[Any], *, raters: Labels = None, prompts: Labels = None) -> Leaderboard:
    """Score systems from rankings. Each is a list with the best first, or has each system's rank, which can tie."""
    (rankings,) = _alike(rankings=rankings)
    ranks = [one if isinstance(one, Mapping) else {name: place for place, name in enumerate(one)} for one in rankings]
    if any(isinstance(one, str) or not 1 < len(one) == len(own) for one, own in zip(rankings, ranks, strict=True)):
        raise ValueError('Each ranking needs two systems or more, each once, as in ["a", "b"] or {"a": 1, "b": 1}.')
    names, system = _numbered(name for own in ranks for name in own)
    places = _numbers([rank for own in ranks for rank in own.values()], "ranks")
    return of_choices(names, Choices.of_rankings(_owners(ranks), system, places), _clusters(ranks, raters, prompts))


def best_worst_scores(
    sets: Iterable[Sequence[Any]], best: Iterable[Any], worst: Iterable[Any], *, raters: Labels = None
) -> Leaderboard:
    """Score things by how often each was the best of a set, less how often it was the worst, over how often shown.

    For each answer, `sets` has what was shown, and `best` and `worst` have the two that were chosen.
    """
    names, answer, system, score, same_set = _counted(sets, best, worst)
    clusters = {name: labels[answer] for name, labels in _clusters(same_set, raters, same_set).items()}
    return of_means(names, system, score, clusters, scale=(-1, 1))


def split_half_reliability(
    sets: Iterable[Sequence[Any]], best: Iterable[Any], worst: Iterable[Any], splits: int = 100, seed: int = 0
) -> Reliability:
    """Correlate the best-worst scores of two random halves of each set's answers."""
    return split_half(*_counted(sets, best, worst)[1:], splits=splits, seed=seed)


def mean_leaderboard(
    systems: Iterable[Any],
    ratings: Iterable[float],
    *,
    raters: Labels = None,
    prompts: Labels = None,
    lower_is_better: bool = False,
) -> Leaderboard:
    """Rank systems by their mean rating, adjusted if they met different raters or prompts."""
    systems, given = _alike(systems=systems, ratings=ratings)
    clusters, values = _clusters(given, raters, prompts), np.array(given, float)
    if np.isinf(values).any() or not (kept := ~np.isnan(values)).any():
        raise ValueError("Give finite ratings, with None or NaN where one is missing.")
    names, system = _numbered(name for name, is_kept in zip(systems, kept, strict=True) if is_kept)
    clusters = {name: labels[kept] for name, labels in clusters.items()}
    factors = clusters if raters is not None or prompts is not None else {}
    return of_means(names, system, values[kept], clusters, factors=factors, lower_is_better=lower_is_better)


def mean_change(
    before: Iterable[float],
    after: Iterable[float],
    *,
    raters: Labels = None,
    prompts: Labels = None,
    scale: Scale | None = None,
) -> Difference:
    """Estimate the mean of each later score less its earlier one. `scale` has the lowest and highest possible score.

    With one answer for each person, this is the paired t-test.
    """
    scores, clusters = _complete(raters, prompts, after=after, before=before)
    return compare_paired(scores[:, 0], scores[:, 1], clusters, scale=scale)


def adjusted_difference(
    scores: Iterable[float],
    in_first: Iterable[bool],
    earlier: Iterable[Any],
    *,
    raters: Labels = None,
    prompts: Labels = None,
) -> Difference:
    """Compare two sides' means at equal earlier answers (ANCOVA). `earlier` has a number, or a list, for each score.

    `in_first` says whether each score is on the first side. The result is the first side less the second.
    """
    return _contrast(raters, prompts, 1, scores=scores, in_first=in_first, earlier=earlier)


def difference_of_differences(
    scores: Iterable[float],
    in_first: Iterable[bool],
    in_group: Iterable[bool],
    *,
    raters: Labels = None,
    prompts: Labels = None,
) -> Difference:
    """Take the first side's mean less the second's inside a group, less the same difference outside it."""
    return _contrast(raters, prompts, 2, scores=scores, in_first=in_first, in_group=in_group)


def reliance(
    before: Iterable[Any],
    after: Iterable[Any],
    advice: Iterable[Any],
    right: Iterable[Any],
    *,
    confidence: Iterable[float] | None = None,
    raters: Labels = None,
    prompts: Labels = None,
) -> dict[str, Estimate]:
    """Measure what people did with advice, from each screen's two answers, its advice and its right answer.

    The result has an estimate for each measure of advice. `confidence` is a chance from 0 to 1.
    """
    given = np.array(_alike(before=before, after=after, advice=advice, right=right), object)
    stated = None if confidence is None else np.array(_alike(after=given[1], confidence=confidence)[1], float)
    if stated is not None and ((stated < 0) | (stated > 1)).any():
        raise ValueError("Give each confidence as a chance from 0 to 1: write 0.8 for 80%.")
    is_missing = pd.isna(given) | (given == "")
    first, final, advised, key = np.where(is_missing, "", given)
    found = Decisions(first, final, advised, first == key, final == key, advised == key, stated).scores()
    clusters, is_whole = _clusters(first, raters, prompts), ~is_missing[[0, 1, 3]].any(axis=0)
    return {
        name: mean_interval(np.where(is_whole, scores, np.nan), clusters, scale=scale_of(name))
        for name, scores in found.items()
    }


def _contrast(raters: Labels, prompts: Labels, factors: int, **columns: Any) -> Difference:
    """The columns are the scores, then so many that divide them in two, and then any covariates."""
    table, clusters = _complete(raters, prompts, **columns)
    scores, halves, covariates = table[:, 0], table[:, 1 : 1 + factors], table[:, 1 + factors :]
    if not np.isin(halves, (0, 1)).all():
        raise ValueError(f"{' and '.join(list(columns)[1 : 1 + factors])} must hold only True and False.")
    groups = ((1 - halves) @ 2 ** np.arange(factors)).astype(np.intp)
    scale = (0, 1) if np.isin(scores, (0, 1)).all() else None
    return Contrast(scores, groups, 2**factors, clusters, covariates=covariates, scale=scale).test()


def _complete(raters: Labels, prompts: Labels, **columns: Any) -> tuple[Floats, dict[str, Codes]]:
    """Make a table of the answers that have a number in every column, and give their clusters."""
    table = np.column_stack([np.array(cells, float) for cells in _alike(**columns)])
    if np.isinf(table).any():
        raise ValueError("Give finite numbers, with None or NaN where one is missing.")
    kept = ~np.isnan(table).any(axis=1)
    return table[kept], {name: labels[kept] for name, labels in _clusters(table, raters, prompts).items()}


def _counted(sets: Any, best: Any, worst: Any) -> tuple[list[str], Codes, Codes, Floats, Codes]:
    sets, best, worst = _alike(sets=sets, best=best, worst=worst)
    if any(top not in shown or bottom not in shown for shown, top, bottom in zip(sets, best, worst, strict=True)):
        raise ValueError("A best or a worst is not in its own set. Name each as the set does.")
    names, system = _numbered(name for shown in sets for name in shown)
    scores = [
        (name == top) - (name == end) for shown, top, end in zip(sets, best, worst, strict=True) for name in shown
    ]
    return names, _owners(sets), system, np.array(scores, float), codes_of([repr(sorted(map(str, s))) for s in sets])


def _alike(**columns: Any) -> list[Any]:
    """Turn the arguments into lists, which must be equally long. A data frame gives its rows."""
    found = {
        name: cells.to_numpy().tolist() if hasattr(cells, "to_numpy") else list(cells)
        for name, cells in columns.items()
    }
    if len(set(map(len, found.values()))) > 1 or not all(found.values()):
        sizes = ", ".join(f"{name} has {len(cells)}" for name, cells in found.items())
        raise ValueError(f"Give one value for each answer in every list: {sizes}.")
    return list(found.values())


def _numbers(values: Any, name: str) -> Floats:
    if not np.isfinite(numbers := np.array(values, float)).all():
        raise ValueError(f"{name} must all be finite numbers. Leave out the answers that lack one.")
    return numbers


def _numbered(systems: Iterable[Any]) -> tuple[list[str], Codes]:
    names = np.array(list(map(str, systems)), object)
    return sorted(set(names)), codes_of(names)


def _owners(groups: Sequence[Any]) -> Codes:
    return np.repeat(np.arange(len(groups)), list(map(len, groups)))


def _clusters(answers: Any, raters: Labels, prompts: Labels) -> dict[str, Codes]:
    """With neither raters nor prompts, the answers are taken as independent."""
    named = {name: labels for name, labels in ((PARTICIPANTS, raters), (ITEMS, prompts)) if labels is not None}
    labels = _alike(answers=answers, **{"raters" if n == PARTICIPANTS else "prompts": c for n, c in named.items()})[1:]
    return dict(zip(named, map(codes_of, labels), strict=True)) or {"answers": np.arange(len(answers))}
