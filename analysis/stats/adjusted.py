"""Systems' means, and what they would be if every system had met the same prompts and raters.

A level for each system, prompt and rater is fitted by least squares. The adjusted mean is a system's mean with the
average prompt and rater. Raters are left out of the fit if they gave fewer than two answers each on average, or if each
system had its own.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from analysis.stats.covariance import Influence
from analysis.stats.estimates import PARTICIPANTS
from analysis.stats.linear import indicators, solver, summing
from analysis.stats.resampling import CELLS_AT_ONCE, Codes, Floats, crossed
from analysis.stats.variance import MOST_LINKED, overlaps

FEWEST_EACH = 2  # Answers for each rater, on average. With fewer, most answers would only measure their own rater.
VALUES_DRAWN, DRAWS, MOST_HIDDEN = 100_000, (8, 400), 20
# The noise that was drawn for each layout of answers. A study's questions mostly share one.
_DRAWN: dict[object, tuple[Floats, Floats]] = {}
MOST_KEPT = 100


@dataclass(frozen=True)
class Means:
    values: Floats
    influence: Influence
    adjusted_for: tuple[str, ...] = ()


def plain_means(system: Codes, values: Floats, weights: Floats) -> Means:
    shares = weights / np.bincount(system, weights)[system]
    means = np.bincount(system, shares * values).astype(float)
    return Means(
        means,
        Influence(indicators(system, values=shares * (values - means[system])), indicators(system, values=shares)),
    )


def uneven(system: Codes, factors: Mapping[str, Codes]) -> list[str]:
    """Name the factors, such as prompts, whose values the systems did not all meet in the same proportions."""
    found, totals = [], np.bincount(system)
    for name, codes in factors.items():
        met = (indicators(codes).T @ indicators(system)).tocoo()
        if not np.allclose(met.data * len(system), np.bincount(codes)[met.row] * totals[met.col], rtol=1e-12):
            found.append(name)
    return found


def adjusted_means(
    system: Codes, values: Floats, weights: Floats, factors: Mapping[str, Codes], ways: Sequence[Codes]
) -> Means | None:
    """Fit a level for each system and each value of each factor, by least squares. None if no factor can be fitted.

    A system's mean is then its level with the average prompt and rater. A factor is left out if it cannot be told
    from the systems, as when each system has raters of its own. `ways` are the clusters that intervals will use.
    """
    names = [n for n, codes in factors.items() if n != PARTICIPANTS or len(codes) >= FEWEST_EACH * (codes.max() + 1)]
    wanted = set(uneven(system, {name: factors[name] for name in names}))
    names.sort(key=lambda name: name == PARTICIPANTS)
    for chosen in (chosen for size in range(len(names), 0, -1) for chosen in combinations(names, size)):
        if wanted.intersection(chosen) and (model := _Model(system, weights, [factors[n] for n in chosen])).is_usable:
            return Means(*model.means(values, ways), adjusted_for=chosen)
    return None


class _Model:
    """Weighted least squares, with the factors solved for first, since their matrix is large and sparse."""

    def __init__(self, system: Codes, weights: Floats, factors: list[Codes]) -> None:
        self.given = (system, weights, *factors)
        self.system, self.weights, self.own = system, weights / weights.sum(), indicators(system)
        self.others, self.parts = (
            sparse.hstack(list(map(indicators, factors)), "csr"),
            np.bincount(system, self.weights),
        )
        self.weighted = (sparse.diags_array(self.weights) @ self.others).T.tocsr()
        self.solve, mixed = solver(self.weighted @ self.others), (self.weighted @ self.own).toarray()
        self.explained = self.solve(mixed)
        # The last term makes the systems' levels average to zero over the answers.
        self.left = np.diag(self.parts) - mixed.T @ self.explained + np.outer(self.parts, self.parts)
        self.spare = len(system) - len(self.parts) - self.others.shape[1] + len(factors)

    @property
    def is_usable(self) -> bool:
        """Whether every system can be told from the factors, and answers are left over to show the noise."""
        return self.spare > 0 and np.linalg.eigvalsh(self.left / np.sqrt(np.outer(self.parts, self.parts)))[0] > 1e-7

    @cached_property
    def inverse(self) -> Floats:
        return np.linalg.inv(self.left) - 1

    def means(self, values: Floats, ways: Sequence[Codes]) -> tuple[Floats, Influence]:
        levels, residuals = (found[:, 0] for found in self._fit(values[:, None]))
        shares, mean = indicators(self.system, values=self.weights / self.parts[self.system]), self.weights @ values
        hidden = self._hidden(residuals, ways, shares) if ways else 1.0
        moved = sparse.diags_array(self.weights * residuals * np.sqrt(hidden))
        overall = self.weights * (values - levels[self.system] - mean)
        terms = sparse.hstack([moved @ self.own, moved @ self.others, overall[:, None]], "csr")
        loadings = np.vstack([self.inverse, -self.explained @ self.inverse, np.ones(len(levels))])
        return levels + mean, Influence(terms, shares, loadings, 1 / hidden)

    def _fit(self, values: Floats) -> tuple[Floats, Floats]:
        """Give the systems' levels and the residuals, for each column of values."""
        rest = values - self.others @ self.solve(self.weighted @ values)
        levels = self.inverse @ (self.own.T @ (self.weights[:, None] * rest))
        return levels, rest - levels[self.system] + self.others @ (self.explained @ levels)

    def _hidden(self, residuals: Floats, ways: Sequence[Codes], shares: Any) -> float:
        """Find how many times the variance of a difference exceeds what the residuals show of it.

        Levels of raters and prompts soak up noise, the more so with few answers each. So noise of each kind is drawn
        and fitted, and the kinds are mixed as they best match the real residuals (after Bell and McCaffrey).
        """
        signs, addings = zip(*((sign, summing(codes)) for sign, codes in overlaps(ways)), strict=True)
        key = hashlib.sha256(b"/".join(one.tobytes() for one in (*self.given, *ways))).digest(), len(ways)
        true, noises = _DRAWN.get(key) or self._noises(ways, addings)
        if len(_DRAWN) > MOST_KEPT:
            _DRAWN.clear()
        _DRAWN[key] = true, noises
        real = sum(_shown(addings, pulls * residuals[:, None]) for pulls in self._pulls())
        shown = np.column_stack([noises, real])
        mixture = nnls(shown[:, :-1] / shown.max(), shown[:, -1] / shown.max())[0]
        linked = sum(
            sign * (adding @ shares).power(2).sum(axis=0).mean() for sign, adding in zip(signs, addings, strict=True)
        )
        seen = np.array(signs) @ shown[:, :-1] @ mixture / (1 - min(linked, MOST_LINKED))
        return float(np.clip(true @ mixture / seen, 1, MOST_HIDDEN)) if seen > 0 else 1.0

    def _noises(self, ways: Sequence[Codes], addings: Sequence[Any]) -> tuple[Floats, Floats]:
        """For each kind of noise, give the true variance, and what each way of adding up its residuals shows."""
        rng, kinds = np.random.default_rng(1), [*(crossed(one, self.system) for one in ways), np.arange(len(ways[0]))]
        true, shown = np.zeros(len(kinds)), np.zeros((len(addings), len(kinds)))
        for pulls in self._pulls():
            true += _shown(list(map(summing, kinds)), pulls)
            for kind, codes in enumerate(kinds):
                noise = rng.choice([-1.0, 1.0], (codes.max() + 1, pulls.shape[1]))[codes]
                shown[:, kind] += _shown(addings, pulls * self._fit(noise)[1])
        return true, shown

    def _pulls(self) -> Iterator[Floats]:
        """Give each answer's weight in some random contrasts of the systems, a few columns at a time."""
        rng, count = np.random.default_rng(0), len(self.system)
        draws, step = int(np.clip(VALUES_DRAWN // count, *DRAWS)), max(1, CELLS_AT_ONCE // count)
        for size in np.diff([*range(0, draws, step), draws]):
            contrasts = rng.normal(size=(len(self.parts), size))
            levels = self.inverse @ (contrasts - contrasts.mean(axis=0))
            yield self.weights[:, None] * (levels[self.system] - self.others @ (self.explained @ levels))


def _shown(addings: Sequence[Any], values: Floats) -> Floats:
    return np.array([np.square(adding @ values).sum() for adding in addings])
