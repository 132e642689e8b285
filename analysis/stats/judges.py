"""The alternative annotator test (Calderon, Reichart and Dror, 2025): is a judge as close to people as one of them?

Each person is left out in turn. On each of their items, they and the judge are scored against the remaining people.

The score is the share who agree for labels, and the root mean squared error for ratings. Whoever scores at least as
well wins the item. A one-sided t-test asks whether the person's share of wins, less the judge's, is below epsilon. The
winning rate is the share of people for whom that holds, after Benjamini and Yekutieli's correction at 5%, and 0.5
passes. The advantage is the judge's mean share of wins.

We add three things to the published method. Items that share a sampled unit are not taken as independent. A reply that
is refused, cut off or unreadable loses its item. Several answers by the judge to one item count equally.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pandas as pd
from scipy.special import stdtr

from analysis.stats.estimates import ALPHA, NotDefined, is_defined
from analysis.stats.intervals import NO_SCALE, ROUNDING, Spread
from analysis.stats.resampling import Codes, Floats
from analysis.stats.scores import Scores
from analysis.stats.sequential import for_looks
from studytext.wording import counted

FEWEST_ITEMS, FEWEST_RATERS = 30, 3
PASS_MARK = 0.5
MORE_ITEMS = (1.25, 1.5, 2, 3, 4, 5)  # Times as many, with which a judge that did not pass is tried.


@dataclass(frozen=True)
class AlternativeTest:
    """The judge's winning rate and advantage. `passed` is True, False, or None if there is too little data."""

    winning_rate: float  # The share of people whom the judge was shown to match, to within epsilon.
    advantage: float  # How often the judge was at least as close as the person, averaged over people.
    raters: int  # Who have enough items.
    items: int  # That the judge and two people or more answered.
    items_needed: int | None = None  # For each person, for it to pass if these results held. None if it hardly could.

    @property
    def passed(self) -> bool | None:
        """None if there is too little data to say."""
        return self.winning_rate >= PASS_MARK if is_defined(self.winning_rate) else None


def alternative_test(
    people: pd.DataFrame, judge: pd.DataFrame, epsilon: float, is_rating: bool, clusters: Mapping[str, Codes]
) -> AlternativeTest:
    """Both frames have `unit` and `label`, and `people` also has `rater`, with one row for each rater and unit.

    A judge's label that is missing loses. Several labels of one unit count equally. `clusters` go by people's rows.
    """
    people = people.reset_index(drop=True)
    people = people[people.duplicated("unit", keep=False) & people["unit"].isin(judge["unit"])]
    own = _wins(people, judge, is_rating)
    theirs = [rows for _, rows in own.groupby(people["rater"]) if len(rows) >= FEWEST_ITEMS]
    counts = len(theirs), int(people["unit"].nunique())
    if len(theirs) < FEWEST_RATERS:
        lack = _too_few(people["rater"].value_counts().tolist())
        return AlternativeTest(lack, lack, *counts)
    leads = [
        _mean_lead((rows["person"] - rows["judge"]).to_numpy(), {n: c[rows.index] for n, c in clusters.items()})
        for rows in theirs
    ]
    rate, advantage = _winning_rate(leads, epsilon), fmean(rows["judge"].mean() for rows in theirs)
    times = next((times for times in (1, *MORE_ITEMS) if _winning_rate(leads, epsilon, times) >= PASS_MARK), None)
    return AlternativeTest(rate, advantage, *counts, round(times * fmean(map(len, theirs))) if times else None)


def _wins(people: pd.DataFrame, judge: pd.DataFrame, is_rating: bool) -> pd.DataFrame:
    """For each of people's rows, whether that person wins its unit, and whether the judge does. A tie is both."""
    pairs = people[["unit", "label"]].reset_index().merge(judge[["unit", "label"]], on="unit", suffixes=("", "_judge"))
    own, theirs = pairs["label"], pairs["label_judge"]
    if is_rating:  # The smaller root mean squared error is that of the label nearer to the others' mean.
        totals = people.groupby("unit")["label"].agg(["sum", "count"]).loc[pairs["unit"]].to_numpy(float)
        others = (totals[:, 0] - own) / (totals[:, 1] - 1)
        lead = ((theirs - others).abs() - (own - others).abs()).round(9)
    else:
        votes = people.value_counts(["unit", "label"])
        same = [votes.reindex(pd.MultiIndex.from_arrays([pairs["unit"], one]), fill_value=0) for one in (own, theirs)]
        lead = (same[0].to_numpy() - 1) - (same[1].to_numpy() - (own == theirs))
    lead = lead.where(theirs.notna(), 1)
    return pd.DataFrame({"person": lead >= 0, "judge": lead <= 0}).groupby(pairs["index"]).mean()


def _mean_lead(leads: Floats, clusters: Mapping[str, Codes]) -> Spread:
    spread = Scores(leads, {**clusters, "answers": np.arange(len(leads))}, scale=NO_SCALE).measured()[1]
    return spread or Spread(float(leads.mean()), ROUNDING**2, len(leads) - 1, len(leads))


def _winning_rate(leads: list[Spread], epsilon: float, times: float = 1) -> float:
    """Test whether each person's lead is below epsilon, as if they had so many `times` their items.

    With independent items, each is the one-sided t-test.
    """
    p = (stdtr(one.freedom * times, (one.value - epsilon) / np.sqrt(one.variance / times)) for one in leads)
    return _rejected(np.array([for_looks(float(one), sides=1) for one in p])) / len(leads)


def _rejected(p: Floats) -> int:
    """Count the tests that pass Benjamini and Yekutieli's correction."""
    ranks = np.arange(1, len(p) + 1)
    return int(ranks[np.sort(p) <= ranks / len(p) * ALPHA / (1 / ranks).sum()].max(initial=0))


def _too_few(items_each: list[int]) -> NotDefined:
    """`items_each` has how many usable items each person has, the most first."""
    needs = (
        f"the test needs {FEWEST_RATERS} people who each share {FEWEST_ITEMS} items with the judge and another person"
    )
    if not items_each:
        return NotDefined(f"{needs}, and no item has the judge’s answer and two people’s")
    enough = sum(count >= FEWEST_ITEMS for count in items_each)
    has = f"{needs}, and {enough or 'none'} {'has' if enough < 2 else 'have'} so many"
    if len(items_each) < FEWEST_RATERS:
        return NotDefined(f"{has}: add {counted(FEWEST_RATERS - len(items_each), 'person', 'people')}")
    lacking = FEWEST_ITEMS - items_each[FEWEST_RATERS - 1]
    return NotDefined(f"{has}: give people {counted(lacking, 'more item')} each")
