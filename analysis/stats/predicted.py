"""Prediction-powered estimates (PPI++: Angelopoulos, Duchi and Zrnic, 2023), with crossed clusters.

People answer a random sample of the items, and a judge scores them all. People's mean is corrected by how far the
judge's mean on their sample is from its mean on the rest. That is zero on average whatever the judge does, so a bad
judge cannot bias the result. It only gets less weight.

The weight is from 0 to 1, and is 0 if fewer than 8 items or units were drawn. Each item counts equally, so people's
mean here can differ a little from a mean over answers. On independent items the estimate equals that of ppi-python
0.2.3. The interval is about 2% wider at 100 items, because it uses Student's t and allows for estimating the weight.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtridf, stdtrit

from analysis.stats.estimates import ITEMS, NO_MARGIN, PARTICIPANTS, Difference, Estimate, NotDefined
from analysis.stats.intervals import NO_SCALE, ROUNDING, Gap, Scale, Spread, p_equivalent, tail
from analysis.stats.resampling import Clusters, Codes, Floats, codes_of, lies_within, to_resample
from analysis.stats.scores import NO_VARIATION, Scores, why_untestable
from analysis.stats.variance import freedom_of, overlaps

FEWEST_DRAWN = 8  # Items or units in the sample. With fewer, the judge's weight cannot be estimated, and is 0.
NO_ANSWERS = NotDefined("people have no answer here")


@dataclass(frozen=True)
class Judged:
    """A judge's scores. Each array has an entry for everything that people's sample was drawn from."""

    scores: Floats  # NaN where the judge gave no answer.
    clusters: Clusters  # The sampled units and the items.
    sides: Codes | None = None  # 0 and 1, for a difference.


@dataclass(frozen=True)
class Asked:
    """What people were asked. Each array has an entry for each time, whether or not an answer came."""

    scores: Floats  # NaN where the answer has no score.
    about: Codes  # Its place in `Judged`.
    people: Codes | None = None  # None if they are not resampled.


class Prediction:
    """A mean, or the first side's less the second's. Each judged thing counts equally, however many answers it has.

    With `is_finite`, the result is what the same raters would have said of all the judged items, and of no others.
    """

    def __init__(self, judged: Judged, asked: Asked, scale: Scale | None = None, is_finite: bool = False) -> None:
        self.asked, self.scale, self.is_finite = asked, scale, is_finite
        self.sides = np.zeros(len(judged.scores), np.intp) if judged.sides is None else judged.sides
        self.signs = np.array([1.0] if judged.sides is None else [1.0, -1.0])
        self.ways = to_resample(judged.clusters)[0] or {ITEMS: np.arange(len(self.sides))}
        self.times = np.bincount(asked.about, minlength=len(self.sides))
        self.is_drawn, self.side, self.weights = self.times > 0, self.sides[asked.about], 1 / self.times[asked.about]
        self.is_scored = ~np.isnan(asked.scores)
        self.clusters = {} if asked.people is None or is_finite else {PARTICIPANTS: asked.people}
        self.clusters |= {name: np.asarray(labels)[asked.about] for name, labels in judged.clusters.items()}
        usual = np.nan_to_num(self._means(np.nan_to_num(judged.scores), ~np.isnan(judged.scores), self.sides))
        self.judge = np.where(np.isnan(judged.scores), usual[self.sides], judged.scores)

    @cached_property
    def weight(self) -> float:
        """PPI++'s λ, from 0 to 1: the weight on the judge that makes the variance least."""
        unit = self._drawn_units
        count, drawn = unit.max(initial=-1) + 1, len(np.unique(unit[self.is_drawn]))
        if not (FEWEST_DRAWN <= drawn < count and np.isfinite([*self._people_means, *self._judge_means[1]]).all()):
            return 0.0
        spread = np.bincount(unit, self.signs[self.sides] * self._judge_terms).var(ddof=1)
        judge = self.judge[self.asked.about]
        ours, theirs = (
            np.bincount(unit[self.asked.about], self.signs[self.side] * self._terms(values))
            for values in (self._complete, judge)
        )
        variance = count**2 * spread * (1 / drawn + 1 / (count - drawn))
        return float(np.clip(ours @ theirs / variance, 0, 1)) if variance > 1e-24 else 0.0

    def alone(self, margin: float | None = None) -> Difference:
        """Estimate from people's answers alone."""
        return self._tested(0.0, margin)

    def powered(self, margin: float | None = None) -> Difference:
        """Estimate with the judge. For a mean, `difference` is the mean, and `p` has no use."""
        return self._tested(self.weight, margin)

    def _tested(self, weight: float, margin: float | None) -> Difference:
        n, ways = int(self.is_scored.sum()), to_resample({n: c[self.is_scored] for n, c in self.clusters.items()})
        members = [self.side[self.is_scored] == side for side in range(len(self.signs))]
        lack = why_untestable(members, ways[0], self.clusters) if n else NO_ANSWERS
        found = self._uncertainty(weight) if lack is None else None
        if found is None:
            lack = NO_VARIATION if lack is None else lack
            means = [Estimate(NO_ANSWERS if np.isnan(m) else m, lack, lack, n) for m in self._people_means.tolist()]
            value = float(self.signs @ self._people_means)
            return Difference(
                lack if np.isnan(value) else value, lack, lack, lack, n, means[0], means[-1], {}, margin, lack
            )
        sides = [found.a, found.b] if isinstance(found, Gap) else [found]
        a, *b = (Estimate(s.value, *s.interval(), int(own.sum())) for s, own in zip(sides, members, strict=True))
        equivalent = NO_MARGIN if margin is None else p_equivalent(found, margin)
        tested = (found.value, *found.interval(), 2 * tail(found, 0))
        return Difference(*tested, n, a, b[0] if b else a, ways[1], margin, equivalent)

    def _uncertainty(self, weight: float) -> Spread | Gap | None:
        """The estimate is the mean of what the judge leaves unexplained, plus the judge's mean on all the items."""
        on_sample, on_rest = self._judge_means
        slopes = weight / (1 - self._means(self.is_drawn, 1, self.sides)) if weight else 0 * self.signs
        left = self._complete - slopes[self.side] * self.judge[self.asked.about]
        values = self._people_means + (weight * (on_rest - on_sample) if weight else 0)
        values = (np.clip(values, *self.scale) if self.scale else values).tolist()
        scores = Scores(left, self.clusters, scale=self.scale or NO_SCALE, weights=self.weights, in_a=self.side == 0)
        found = scores.gap(None, 0) if len(self.signs) == 2 else scores.measured()[1]
        if found is None or not (found.variance or self.scale):
            return None
        if not (weight or self.is_finite):
            return found
        if isinstance(found, Spread):
            widened = self._with_judge(replace(found, value=values[0]), left, slopes, self.signs)
            return replace(widened, least=self._unseen()) if weight else widened
        a, b = (
            self._with_judge(replace(spread, value=value), left, slopes, own)
            for spread, value, own in zip((found.a, found.b), values, np.eye(2), strict=True)
        )
        whole = self._with_judge(
            replace(found.a, variance=found.variance, freedom=found.freedom), left, slopes, self.signs
        )
        return replace(found, a=a, b=b, variance=whole.variance, freedom=whole.freedom)

    def _with_judge(self, spread: Spread, left: Floats, slopes: Floats, signs: Floats) -> Spread:
        """Add to the variance of what is left: that of the weight, and that of the judge's mean on other items."""
        drawn = len(np.unique(self._drawn_units[self.is_drawn]))
        own, added = spread.variance * ((drawn - 1) / (drawn - 3) if slopes.any() else 1), 0.0
        if self.is_finite:
            own *= 1 - self.is_drawn.mean()
        else:
            theirs = (signs * slopes)[self.sides] * self._judge_terms
            ours = np.bincount(self.asked.about, signs[self.side] * self._terms(left), len(self.sides))
            each = overlaps(list(self.ways.values()))
            terms = (sign * np.bincount(codes, theirs) @ np.bincount(codes, theirs + 2 * ours) for sign, codes in each)
            added = max(0.0, float(sum(terms)))
        freedoms = np.array([spread.freedom, min(map(freedom_of, self.ways.values()))])
        # Cochran and Cox's mean of the two t values. Satterthwaite's rule is too bold where there are few raters.
        t = np.average(stdtrit(freedoms, 0.975), weights=[own + ROUNDING**2, added])
        return replace(spread, variance=own + added + ROUNDING**2, freedom=float(stdtridf(0.975, t)))

    def _unseen(self) -> tuple[float, float]:
        """Allow for errors of the judge that are too rare to have been seen, up to what people alone leave open."""
        alone = self.alone()
        step = min(self.scale[1] - self.scale[0], 1) * 4 / (self.is_drawn.sum() + 4) if self.scale else 0
        return min(step, alone.difference - alone.low), min(step, alone.high - alone.difference)

    @cached_property
    def _drawn_units(self) -> Codes:
        """Find what was drawn: the largest clusters that are each wholly in the sample, or wholly outside it."""
        whole = [codes for codes in self.ways.values() if lies_within(codes, self.is_drawn.astype(np.intp))]
        return codes_of(min(whole, key=np.max, default=np.arange(len(self.sides))))

    @cached_property
    def _people_means(self) -> Floats:
        return self._means(np.nan_to_num(self.asked.scores), self.weights * self.is_scored, self.side)

    @cached_property
    def _judge_means(self) -> tuple[Floats, Floats]:
        return self._means(self.judge, self.is_drawn, self.sides), self._means(self.judge, ~self.is_drawn, self.sides)

    @cached_property
    def _judge_terms(self) -> Floats:
        """How far each of the judge's scores moves its side's mean."""
        return (self.judge - self._means(self.judge, 1, self.sides)[self.sides]) / np.bincount(self.sides)[self.sides]

    @cached_property
    def _complete(self) -> Floats:
        """Scores for all that was asked, whose mean has the value and the variance of the mean of those given."""
        means, given = self._people_means[self.side], self._means(self.is_scored, self.weights, self.side)[self.side]
        return np.where(self.is_scored, means + (self.asked.scores - means) / given, means)

    def _terms(self, values: Floats) -> Floats:
        """How far each of people's values moves its side's mean."""
        deviations = values - self._means(values, self.weights, self.side)[self.side]
        return self.weights * deviations / np.bincount(self.side, self.weights)[self.side]

    @np.errstate(invalid="ignore")
    def _means(self, values: Any, weights: Any, sides: Codes) -> Floats:
        weights, count = np.broadcast_to(weights, len(values)).astype(float), len(self.signs)
        return np.bincount(sides, values * weights, count) / np.bincount(sides, weights, count)
