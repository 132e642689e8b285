"""What planned looks do to false positives, coverage and the number of people paid, with crossed raters and items.

    python -m benchmarks.stopping [--trials N]

Exits 1 if false positives are above 6.5%, or the people saved are under 20% at the planned effect or 50% at twice that.

Measured false positives, over 2,000 studies with five looks. The rows are those of `STUDIES`:

    People   Five ordinary tests   O'Brien-Fleming   Pocock
    60       14.1%                 4.4%              5.0%
    100      13.7%                 4.6%              4.5%
    30       11.9%                 5.1%              4.0%
    25       15.0%                 5.8%              5.8%

Measured savings in people paid, against a fixed sample that has 90% power at the planned effect:

    People   Plan                         Power   Covered   No effect   The planned one   Twice that
    60       O'Brien-Fleming              89.6%   98.4%     0.5%        25.8%             54.6%
    60       with futility at 0.1         88.4%   99.0%     29.1%       27.8%             54.6%
    60       with up to 6% more people    90.1%   97.5%     -6.0%       22.5%             51.9%
    60       Pocock, up to 20% more       87.5%   98.0%     -16.7%      31.3%             68.4%
    100      O'Brien-Fleming              89.5%   97.9%     0.6%        24.4%             54.1%
    100      with futility at 0.1         87.9%   99.0%     30.0%       26.6%             54.1%
    100      with up to 6% more people    89.3%   98.3%     -5.3%       21.7%             52.4%
    100      Pocock, up to 20% more       88.1%   98.5%     -17.3%      30.6%             68.7%
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from statistics import fmean

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from analysis.stats.bootstrap import compare_groups
from analysis.stats.estimates import ALPHA, PARTICIPANTS, Difference
from analysis.stats.sequential import Look, at_look, corrected
from benchmarks.simulated.design import Rng
from benchmarks.simulated.reports import CUTS, TOTAL_SD, crossed_latent

LOOKS, POWER = 5, 0.9


@dataclass(frozen=True)
class Study:
    """People rate documents under two systems, on five points. A replicate has one person for each cell."""

    name: str
    replicates: int
    documents: int
    batches: int = 1
    is_between: bool = False  # Each person rates just one system.

    @property
    def cells(self) -> int:
        return self.batches * (1 + self.is_between)

    def tests(self, rng: Rng, effect: float, sizes: tuple[int, ...]) -> Iterator[Difference]:
        """Draw one study, and test it at each number of replicates."""
        replicate, document, system = np.indices((sizes[-1], self.documents, 2)).reshape(3, -1)
        rater = replicate * self.cells + document % self.batches + self.batches * system * self.is_between
        ratings = 1.0 + np.searchsorted(CUTS, crossed_latent(rng, rater, document, system) + effect * (system == 0))
        for size in sizes:
            kept = replicate < size
            ways = {PARTICIPANTS: rater[kept], "documents": document[kept]}
            yield compare_groups(ratings[kept], system[kept] == 0, ways, scale=(1, 5))


STUDIES = [
    Study("60 people, who each rate 2 systems on 50 of 200 documents", 15, 200, 4),
    Study("100 people, who each rate 1 system on the same 100 documents", 50, 100, is_between=True),
    Study("30 people, who each rate 2 systems on the same 10 documents", 30, 10),
    Study("25 people, who each rate 2 systems on the same 50 documents", 25, 50),
]


@dataclass(frozen=True)
class Result:
    rejected: float
    covered: float
    people: float  # As a share of the fixed sample.


def with_looks(
    study: Study,
    effect: float,
    trials: int,
    spending: str = "obrien-fleming",
    futility: float | None = None,
    more: float = 1,
) -> Result:
    """`more` makes the last look larger than the fixed sample, to keep its power."""
    sizes = tuple(int(np.ceil(study.replicates * more * n / LOOKS)) for n in range(1, LOOKS + 1))
    rng, truth, ends = (
        np.random.default_rng(1),
        float((ndtr((effect - CUTS) / TOTAL_SD) - ndtr(-CUTS / TOTAL_SD)).sum()),
        [],
    )
    for _ in range(trials):
        tests = study.tests(rng, effect, sizes)
        for look in (Look(sizes, number, spending) for number in range(1, LOOKS + 1)):
            with at_look(look):
                result = next(tests)
                is_significant = corrected([result.p])[0] < ALPHA
            if is_significant or look.is_futile(result.p, futility):
                break
        ends.append((is_significant, result.low <= truth <= result.high, sizes[look.number - 1] / study.replicates))
    return Result(*map(fmean, zip(*ends, strict=True)))


def unplanned(study: Study, trials: int) -> float:
    """Give the false positives of five ordinary tests."""
    rng, sizes = np.random.default_rng(1), tuple(study.replicates * n // LOOKS for n in range(1, LOOKS + 1))
    return fmean(any(result.p < ALPHA for result in study.tests(rng, 0, sizes)) for _ in range(trials))


def planned_effect(study: Study, trials: int) -> float:
    """Find the latent effect for which the fixed sample has 90% power."""

    @cache
    def excess(effect: float) -> float:
        rng = np.random.default_rng(0)
        return fmean(next(study.tests(rng, effect, (study.replicates,))).p < ALPHA for _ in range(trials)) - POWER

    return float(brentq(excess, 0.1, 1.2, xtol=0.003))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--trials", type=int, default=2_000)
    trials, misses = parser.parse_args().trials, 0
    print("| Study | Five ordinary tests | O'Brien-Fleming | Pocock |\n|---|---|---|---|")
    for study in STUDIES:
        planned = [with_looks(study, 0, trials, spending).rejected for spending in ("obrien-fleming", "pocock")]
        misses += max(planned) > 0.065
        print(f"| {study.name} | {unplanned(study, trials):.1%} | {planned[0]:.1%} | {planned[1]:.1%} |", flush=True)
    print("\n| Study | Plan | Power | Covered | Saved: no effect | The planned one | Twice that |\n|" + "---|" * 7)
    plans = {
        "O'Brien-Fleming": {},
        "The same, with futility at 0.1": {"futility": 0.1},
        "The same, up to 6% more people": {"more": 1.06},
        "Pocock, up to 20% more people": {"spending": "pocock", "more": 1.2},
    }
    for study in STUDIES[:2]:
        effect = planned_effect(study, trials)
        for name, plan in plans.items():
            none, once, twice = (with_looks(study, times * effect, trials, **plan) for times in (0, 1, 2))  # type: ignore[arg-type]
            misses += not plan and (once.people > 0.8 or twice.people > 0.5)
            saved = " | ".join(f"{1 - one.people:.1%}" for one in (none, once, twice))
            print(f"| {study.name} | {name} | {once.rejected:.1%} | {once.covered:.1%} | {saved} |", flush=True)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
