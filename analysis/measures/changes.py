"""The changes that a plan declares: a later answer less the same person's earlier one."""

import numpy as np
import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.plan import Change
from analysis.measures.clusters import clusters
from analysis.measures.earlier import earlier_answers
from analysis.measures.means import Measure, measure
from analysis.stats.bootstrap import compare_paired
from analysis.stats.estimates import Difference
from studytext.wording import quoted


def paired_answers(data: Dataset, rows: pd.DataFrame, change: Change) -> Measure:
    """Measure the later answers among these rows that have an earlier one, whose score goes in `before`."""
    after, earlier = (
        measure(data, rows, change.after, change.answer),
        earlier_answers(data, change.before, change.answer),
    )
    paired, before = after.rows.assign(before=earlier.matched(after.rows)).dropna(subset="before"), earlier.measured
    found, names = after.of(paired), f"{quoted(change.before)} and {quoted(change.after)}"
    if before.reason:
        return found.lacking(before.reason)
    if (before.scale, before.is_share) != (after.scale, after.is_share) and len(after.rows):
        return found.lacking(f"{names} do not have the same scale")
    return found if len(paired) else found.lacking(f"nobody in the analysis answered both {names} about the same thing")


def change_scores(data: Dataset, rows: pd.DataFrame, change: Change) -> Measure:
    """Score each later answer by how far it is above the earlier one."""
    paired = paired_answers(data, rows, change)
    changed = paired.rows.assign(score=paired.rows["score"] - paired.rows["before"])
    return Measure(f"change {change}", changed, None, paired.is_share, is_derived=True, reason=paired.reason)


def mean_change(data: Dataset, paired: Measure, rows: pd.DataFrame) -> Difference:
    """Compare the two answers on some of the rows of `paired_answers`. `a` is the later mean, and `b` the earlier."""
    after, before = (np.asarray(rows[name], float) for name in ("score", "before"))
    return compare_paired(after, before, clusters(data, rows), scale=paired.scale)
