"""The width and coverage of prediction-powered intervals on real ratings: people on 100 items, and a judge on all.

    python -m benchmarks.judges TABLE.csv [--judge NAME] [--models NAME ...] [--draws N]

The table has the columns item, rater and label. Each way of drawing is matched with the interval that speaks of it.
Exits 1 if one covers outside 93-97%, or if the real judge's is wider than that of people alone on 250 items.

Measured on 1,000 draws of 100 of CEBaB's 711 reviews, with their crowd workers' stars. The random judge is gpt-4o's
scores shuffled, and the biased one adds a star to each.

    The interval is about        Covered: gpt-4o, random, biased   Width with gpt-4o   People alone on 250
    These items and raters       94.2%, 94.8%, 94.5%               0.192               0.240
    Items like these             95.4%, 94.6%, 96.1%               0.260               0.297
    Items and raters like these  96.3%, 96.1%, 96.4%               0.378               0.399

The second draws 711 afresh with replacement first, and the third also draws a new leniency for each rater. The third is
the default, and covers the mean of those very reviews and ten raters in 98% of draws or more.
"""

import argparse
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.stats.estimates import ITEMS
from analysis.stats.predicted import Asked, Judged, Prediction

MODELS = ["gemini_flash", "gemini_pro", "gpt-4o", "gpt-4o-mini", "llama-31", "mistral-v03"]
SAMPLE, LARGER = 100, 250
THESE, LIKE_THESE, OTHER_RATERS = DRAWS = ("these items", "items like these", "items and raters like these")


@dataclass(frozen=True)
class Ratings:
    table: np.ndarray  # A row for each item and a column for each person, with NaN where they gave none.
    judges: dict[str, np.ndarray]

    @classmethod
    def read(cls, path: Path, judge: str = "gpt-4o", models: list[str] = MODELS) -> "Ratings":
        wide = pd.read_csv(path).pivot(index="item", columns="rater", values="label")
        real, people = wide[judge].to_numpy(float), wide.drop(columns=models, errors="ignore").to_numpy(float)
        biased = np.minimum(real + 1, np.nanmax(people))
        return cls(people, {judge: real, "random": np.random.default_rng(0).permutation(real), "biased": biased})

    def measure(self, judge: str, draw: str, count: int) -> tuple[float, float, float]:
        """Give the share of intervals that cover, their mean width, and that of people alone on the larger sample."""
        rng, truth, found = np.random.default_rng(0), np.nanmean(self.table, axis=1).mean(), []
        for _ in range(count):
            items = (
                rng.permutation(len(self.table))
                if draw == THESE
                else rng.integers(len(self.table), size=len(self.table))
            )
            table = self._with_other_raters(rng) if draw == OTHER_RATERS else self.table
            small, large = (
                self._prediction(table[items], self.judges[judge][items], n, draw) for n in (SAMPLE, LARGER)
            )
            powered, alone = small.powered(), large.alone()
            found.append((powered.low <= truth <= powered.high, powered.high - powered.low, alone.high - alone.low))
        covered, width, wider = np.mean(found, axis=0).tolist()
        return covered, width, wider

    @cached_property
    def _leniency(self) -> np.ndarray:
        leniency = np.zeros(self.table.shape[1])
        for _ in range(100):
            quality = np.nanmean(self.table - leniency, axis=1, keepdims=True)
            leniency = np.nanmean(self.table - quality, axis=0)
        return leniency

    def _with_other_raters(self, rng: np.random.Generator) -> np.ndarray:
        """Give each rater a new leniency, drawn from those that the real raters have."""
        leniency, given = self._leniency, ~np.isnan(self.table)
        usual = (given / given.sum(axis=1, keepdims=True)).mean(axis=0) @ leniency
        return self.table - leniency + usual + rng.choice(leniency - leniency.mean(), len(leniency))

    def _prediction(self, table: np.ndarray, scores: np.ndarray, size: int, draw: str) -> Prediction:
        item, rater = np.nonzero(~np.isnan(table[:size]))
        asked = Asked(table[item, rater], item, rater if draw == OTHER_RATERS else None)
        scale = (float(np.nanmin(self.table)), float(np.nanmax(self.table)))
        return Prediction(Judged(scores, {ITEMS: np.arange(len(scores))}), asked, scale, draw == THESE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("--judge", default="gpt-4o")
    parser.add_argument("--models", nargs="+", default=MODELS, help="the raters that are not people")
    parser.add_argument("--draws", type=int, default=1_000)
    options, misses = parser.parse_args(), 0
    ratings = Ratings.read(options.table, options.judge, [*options.models, options.judge])
    print(f"| About | Judge | Covered | Width | People alone on {LARGER} |\n|---|---|---|---|---|")
    for draw in DRAWS:
        for judge in ratings.judges:
            covered, width, alone = ratings.measure(judge, draw, options.draws)
            misses += not 0.93 <= covered <= 0.97 or (judge == options.judge and width > alone)
            print(f"| {draw} | {judge} | {covered:.1%} | {width:.3f} | {alone:.3f} |", flush=True)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
