"""Luce's model of choice, of which Bradley-Terry (one of two) and Plackett-Luce (a ranking) are special cases.

An option is chosen with a chance in proportion to exp(its system's score + its terms). A tie shares one choice equally.

In a ranking, ties follow Efron's method, except that a tie for the last place counts one choice fewer. So a ranking of
two is the same as a vote.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from analysis.stats.covariance import Influence
from analysis.stats.linear import indicators, solver, summing
from analysis.stats.resampling import Codes, Floats, codes_of

MOST_STEPS, LONGEST_STEP, CLOSE_ENOUGH = 100, 2.0, 1e-9
IMPOSSIBLE = 1e-10  # A chance this small shows that a term is growing without end.


class NoFit(Exception):
    """The answers cannot tell a term from the scores, or have no best fit since a term decides them all."""


@dataclass(frozen=True)
class Choices:
    """Each array has an entry for each option of each choice. A pick is one choice, and a ranking is several."""

    answer: Codes
    choice: Codes
    system: Codes
    share: Floats  # Of the choice: 1 if it was chosen, and 1/k if k options tied.
    weight: Floats  # Below 1 for a tied option that may have been chosen already.
    terms: dict[str, Floats] = field(default_factory=dict)  # What else may sway a choice, such as the side.

    @classmethod
    def of_rankings(cls, answer: Codes, system: Codes, rank: Floats) -> Self:
        """See each ranking as choices of the best that is left. Ties follow Efron, so two tied texts each half win."""
        order = np.lexsort((system, rank, answer))
        answer, system, rank = answer[order], system[order], rank[order]
        opens = np.r_[True, (answer[1:] != answer[:-1]) | (rank[1:] != rank[:-1])]
        tie, end = opens.cumsum() - 1, np.searchsorted(answer, answer, "right")
        start, size = np.flatnonzero(opens)[tie], np.bincount(tie)[tie]
        stages = np.flatnonzero(np.arange(len(answer)) < end - 1)  # The last place is no choice.
        left = (end - start)[stages]
        choice = np.repeat(np.arange(len(stages)), left)
        stage = stages[choice]
        option = start[stage] + np.arange(len(choice)) - (left.cumsum() - left)[choice]
        is_tied = tie[option] == tie[stage]
        weight = 1 - is_tied * (stage - start[stage]) / size[stage]
        return cls(answer[option], choice, system[option], is_tied / size[stage], weight)

    def wins(self, systems: int) -> Any:
        """Make a sparse matrix that is above zero where the row's system beat or tied the column's."""
        adding = summing(self.choice).tocsr()
        return (adding @ indicators(self.system, systems, self.share)).T @ (adding @ indicators(self.system, systems))

    def among(self, systems: Codes) -> "Choices":
        """Keep the choices that were between these systems, which are sorted, and number the systems afresh."""
        kept = np.isin(self.system, systems)
        counts, shares = (np.bincount(self.choice, one)[self.choice] for one in (kept, kept * self.share))
        kept &= (counts > 1) & (shares > 0)
        if kept.all():
            return self
        terms = {name: values[kept] for name, values in self.terms.items()}
        numbered = codes_of(self.choice[kept]), np.searchsorted(systems, self.system[kept])
        return Choices(self.answer[kept], *numbered, self.share[kept], self.weight[kept], terms)

    def with_terms(self, terms: dict[str, Floats]) -> "Choices":
        return replace(self, terms=self.terms | terms)


class Fit:
    """The scores, with a mean of 0, and then the terms that make the choices likeliest. Raises NoFit.

    Every system must have beaten every other, at least through a chain of others.
    """

    def __init__(self, choices: Choices) -> None:
        self.choices, self.systems = choices, int(choices.system.max()) + 1
        terms = [sparse.csr_array(values[:, None].astype(float)) for values in choices.terms.values()]
        self._design = sparse.hstack([indicators(choices.system), *terms], format="csr")
        self._adding, self.values = summing(choices.choice).tocsr(), np.zeros(self._design.shape[1])
        self._check_terms(self._information(self._chances(self.values)))
        for _ in range(MOST_STEPS):
            if self._step() < CLOSE_ENOUGH:
                return
        raise NoFit

    @cached_property
    def chances(self) -> Floats:
        return self._chances(self.values)

    def influence(self) -> Influence:
        """Find how each answer moves each value. The answers are numbered in their order, with no gaps."""
        adding, chances, count = summing(codes_of(self.choices.answer)).tocsr(), self.chances, self.systems
        level = np.r_[np.ones(count), np.zeros(len(self.values) - count)] / np.sqrt(count)
        fixing = np.outer(level, level)  # Adding one amount to every score changes no chance.
        loadings = np.linalg.inv(self._information(chances).toarray() + fixing) - fixing
        terms = adding @ self._weighted(self.choices.share - chances)
        shares = adding @ self._weighted(chances * (1 - chances), power=2)
        shares.data /= shares.sum(axis=0)[shares.indices]
        return Influence(terms, shares, loadings)

    def _weighted(self, weights: Floats, power: int = 1) -> Any:
        """Weight each row of the design. The result shares its indices, which are most of its size."""
        design = self._design
        cells = np.repeat(weights, np.diff(design.indptr))
        for _ in range(power):
            cells *= design.data
        return sparse.csr_array((cells, design.indices, design.indptr), design.shape)

    def _step(self) -> float:
        """Take one step of Newton's method, shortened until it does not lower the likelihood."""
        if (chances := self._chances(self.values)).min() < IMPOSSIBLE and self.choices.terms:
            raise NoFit
        slope = self._design.T @ (self.choices.share - chances)
        slope[: self.systems] -= slope[: self.systems].mean()
        step = solver(self._information(chances))(slope[:, None])[:, 0]
        step[: self.systems] -= step[: self.systems].mean()
        length = float(np.abs(step).max())
        step, before = step / max(1, length / LONGEST_STEP), self._likelihood(chances)
        while self._likelihood(self._chances(self.values + step)) < before - 1e-9 * abs(before):
            step /= 2
        self.values = self.values + step
        return length

    def _chances(self, values: Floats) -> Floats:
        worth = self.choices.weight * np.exp(self._design @ values)
        return worth / (self._adding @ worth)[self.choices.choice]

    def _likelihood(self, chances: Floats) -> float:
        return float(self.choices.share @ np.log(chances))

    def _information(self, chances: Floats) -> Any:
        weighted = self._weighted(chances)
        whole, means = self._design.T @ weighted, self._adding @ weighted
        del weighted  # Each product makes a copy as large.
        return (whole - means.T @ means).tocsr()

    def _check_terms(self, information: Any) -> None:
        """Raise unless the answers say something of each term that the scores and the other terms cannot explain."""
        if not self.choices.terms:
            return
        count = self.systems
        mixed = information[:count, count:].toarray()
        mixed -= mixed.mean(axis=0)
        own = information[count:, count:].toarray() - mixed.T @ solver(information[:count, :count])(mixed)
        sizes = np.sqrt(self._design.power(2).sum(axis=0)[count:])
        if not sizes.all() or not np.linalg.eigvalsh(own / np.outer(sizes, sizes)).min() > 1e-8:
            raise NoFit
