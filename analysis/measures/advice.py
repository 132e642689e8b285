"""Reads a study of advice: each final answer with the first one, the advice and the confidence on its screen."""

import numpy as np
import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.exclusions import ticked
from analysis.data.factors import item_column
from analysis.data.plan import ADVICE_MEASURES, Advice, Change
from analysis.measures.changes import paired_answers
from analysis.measures.earlier import earlier_answers
from analysis.measures.means import Measure
from analysis.stats.advice import Decisions, scale_of
from studytext.matching import fold_value
from studytext.wording import quoted


def decisions(data: Dataset, rows: pd.DataFrame, advice: Advice) -> Measure:
    """Measure the final answers among these rows that have a first one. Each of advice's measures is a column."""
    paired = paired_answers(data, rows, Change(before=advice.before, after=advice.after))
    rows, (advised, is_good) = paired.rows, advice_on(data, paired.rows, advice)
    first = earlier_answers(data, advice.before).matched(rows, "answer")
    before, after = _folded(first), _folded(rows["answer"])
    was_right, is_right = (rows[name].to_numpy(float) == 1 for name in ("before", "score"))
    found = Decisions(before, after, advised, was_right, is_right, is_good, _confidence(data, rows, advice))
    scored = paired.of(rows.assign(**found.scores()))
    return scored if item_column(data, advice.column) else scored.lacking(f"no item has {quoted(advice.column)}")


def advice_on(data: Dataset, rows: pd.DataFrame, advice: Advice) -> tuple[np.ndarray, np.ndarray]:
    """Give the advice for each of these final answers, in the form in which answers are equal, and if it is right."""
    advised = _folded(rows.get(item_column(data, advice.column), pd.Series("", rows.index)))
    right = {gold: set(map(fold_value, ticked(gold))) for gold in rows["gold"].unique()}
    return advised, np.array([one in right[gold] for one, gold in zip(advised, rows["gold"], strict=True)], bool)


def advice_measure(decided: Measure, name: str) -> Measure:
    """Take one measure from `decisions`, on the screens that count for it."""
    rows = decided.rows.assign(score=decided.rows.get(name, np.nan)).dropna(subset="score")
    return Measure(ADVICE_MEASURES[name], rows, scale_of(name), name != "brier", is_derived=True, reason=decided.reason)


def _confidence(data: Dataset, rows: pd.DataFrame, advice: Advice) -> np.ndarray | None:
    """Give the stated chance of being right, from a scale that ends at 1 or at 100."""
    if not (advice.confidence and (bounds := data.question(advice.confidence).bounds)):
        return None
    return earlier_answers(data, advice.confidence).matched(rows).to_numpy(float) / bounds[1]


def _folded(cells: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(cells)
    return np.array([*map(fold_value, distinct), ""], object)[codes]
