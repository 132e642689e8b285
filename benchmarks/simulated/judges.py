"""Prediction-powered estimates, where people rate a random sample of the documents and a judge rates them all.

Twelve raters share 60 of 400 documents, with three for each of two systems' outputs, unless the design says otherwise.
A biased judge rates everything too high, and one system higher still.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from analysis.stats.estimates import ITEMS
from analysis.stats.predicted import Asked, Judged, Prediction
from benchmarks.simulated.design import Design, Rng
from benchmarks.simulated.reports import CUTS, effects

DOCUMENT_SD, OUTPUT_SD, RATER_SD, TASTE_SD, NOISE_SD = 0.7, 0.6, 0.3, 0.15, 0.5
TOTAL_SD = np.sqrt(DOCUMENT_SD**2 + OUTPUT_SD**2 + RATER_SD**2 + TASTE_SD**2 + NOISE_SD**2)
DOCUMENTS, EACH = 400, 3  # And raters for each output.


@dataclass(frozen=True)
class Sampled:
    """Each document has two systems' outputs, which are equally good. Raters are crossed with the documents."""

    judge: str
    drawn: int = 60
    raters: int = 12
    is_difference: bool = False
    by_document: bool = True  # Or single outputs are drawn.
    cuts: tuple[float, ...] = tuple(CUTS)

    def __call__(self, rng: Rng) -> tuple[Any, float]:
        document, system = np.indices((DOCUMENTS, 2)).reshape(2, -1)
        shared = effects(rng, DOCUMENT_SD, document)
        quality, error = shared + effects(rng, OUTPUT_SD, document, system), rng.normal(0, 0.3, len(system))
        seen = {
            "good": quality + error,
            "random": rng.normal(size=len(system)),
            "biased": quality + error + 0.5 + (system == 0),
            "sees only the document": shared + error,
        }[self.judge]
        drawn = np.arange(2 * self.drawn) if self.by_document else rng.permutation(len(system))[: 2 * self.drawn]
        about = np.repeat(drawn, EACH)
        rater = rng.random((DOCUMENTS, self.raters)).argsort(axis=1)[document[drawn], :EACH].ravel()
        own = effects(rng, RATER_SD, rater) + effects(rng, TASTE_SD, rater, system[about])
        scores = self._cut(quality[about] + own + rng.normal(0, NOISE_SD, len(about)))
        clusters = {"documents": document, ITEMS: np.arange(len(system))}
        judged = Judged(self._cut(seen), clusters, system if self.is_difference else None)
        result = Prediction(judged, Asked(scores, about, rater), (0, len(self.cuts))).powered()
        if self.is_difference:
            return result, 0.0
        return result.estimate, float(ndtr(-np.array(self.cuts) / TOTAL_SD).sum())

    def _cut(self, latent: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.cuts, latent).astype(float)


def nearly_perfect(rng: Rng) -> tuple[Any, float]:
    """The judge calls 3% of the bad items good, which a sample of 50 often never shows."""
    good = rng.random(5_000) < 0.5
    judged = Judged(1.0 * (good | (rng.random(5_000) < 0.03)), {ITEMS: np.arange(5_000)})
    return Prediction(judged, Asked(1.0 * good[:50], np.arange(50)), (0, 1)).powered().estimate, 0.5


DESIGNS = [
    *(Design(f"Judge ({one}): a mean rating", Sampled(one)) for one in ("good", "random", "biased")),
    *(
        Design(f"Judge ({one}): no difference between two systems", Sampled(one, is_difference=True))
        for one in ("good", "random", "biased", "sees only the document")
    ),
    Design(
        "Judge (good): no difference, with single outputs drawn", Sampled("good", is_difference=True, by_document=False)
    ),
    Design("Judge (biased): no difference, with 20 documents and 5 raters", Sampled("biased", 20, 5, True)),
    Design("Judge (good): a share near 50%", Sampled("good", cuts=(0.0,))),
    Design("Judge (biased): a share near 90%", Sampled("biased", cuts=(-1.4,))),
    Design("Judge (biased): no difference in a share", Sampled("biased", is_difference=True, cuts=(0.0,))),
    Design("Judge (nearly perfect): a share, from 50 of 5,000 items", nearly_perfect, hard=True),
]
