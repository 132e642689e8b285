"""A judge's test and prediction-powered estimates from plain lists, for the public API."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.stats.estimates import ITEMS, Estimate
from analysis.stats.intervals import Scale
from analysis.stats.judges import AlternativeTest, alternative_test
from analysis.stats.predicted import Asked, Judged, Prediction
from analysis.stats.resampling import codes_of

Rating = tuple[Any, Any, Any]  # An item, its rater, and the label or the rating.


@dataclass(frozen=True)
class PredictionPowered:
    """The `estimate` from people and the judge together, that of `people` alone, and the judge's `weight`."""

    estimate: Estimate
    people: Estimate  # From their answers alone.
    weight: float  # The judge's, from 0 to 1.


def alternative_annotator_test(
    people: Iterable[Rating], judge: Mapping[Any, Any], *, epsilon: float = 0.1, ratings: bool = False
) -> AlternativeTest:
    """Test whether a judge can stand in for people.

    `people` has an item, a rater and a label for each answer, and `judge` has a label for each item. Set `ratings=True`
    if the labels are numbers.
    """
    rows = _rows(people).drop_duplicates(["unit", "rater"])
    labels = pd.DataFrame(list(dict(judge).items()), columns=["unit", "label"]).dropna()
    if not 0 <= epsilon < 1:
        raise ValueError(f"epsilon is {epsilon}. Give a share from 0 to below 1, such as 0.1.")
    rows, labels = (one.astype({"label": float if ratings else object}) for one in (rows, labels))
    return alternative_test(rows, labels, epsilon, ratings, {})


def prediction_powered(
    people: Iterable[Rating],
    judge: Mapping[Any, float],
    *,
    in_first: Mapping[Any, bool] | None = None,
    prompts: Mapping[Any, Any] | None = None,
    scale: Scale | None = None,
    finite: bool = False,
) -> PredictionPowered:
    """Estimate people's mean over all the judge's items, from their answers on a random sample.

    `people` has an item, a rater and a number for each answer. A rater of None takes the answers as independent. With
    `in_first`, the result is the mean of those items less that of the others. `prompts` names what items share. With
    `finite`, the interval is about these same raters and items.
    """
    scores = dict(judge)
    rows, items = _rows(people), pd.Index(list(scores), dtype=object, tupleize_cols=False)
    if ((about := items.get_indexer(pd.Index(rows["unit"].tolist(), dtype=object, tupleize_cols=False))) < 0).any():
        raise ValueError(
            f"judge has no item {rows['unit'][about < 0].iloc[0]!r}. Give it every item, with None if unscored."
        )
    if any(scores.keys() - dict(given).keys() for given in (in_first, prompts) if given is not None):
        raise ValueError("in_first and prompts need an entry for each of the judge's items.")
    clusters = {"prompts": codes_of([prompts[item] for item in scores])} if prompts is not None else {}
    sides = None if in_first is None else np.array([not in_first[item] for item in scores], np.intp)
    judged = Judged(np.array(list(scores.values()), float), clusters | {ITEMS: np.arange(len(items))}, sides)
    asked = Asked(
        rows["label"].to_numpy(float), about, codes_of(rows["rater"]) if rows["rater"].notna().all() else None
    )
    scale = (0, 1) if scale is None and rows["label"].isin((0, 1)).all() else scale
    if scale and not (scale[0] < scale[1] and rows["label"].between(*scale).all()):
        raise ValueError(f"scale is {scale}. Give its lowest and its highest point, with every answer between them.")
    prediction = Prediction(judged, asked, scale, finite)
    return PredictionPowered(prediction.powered().estimate, prediction.alone().estimate, prediction.weight)


def _rows(people: Iterable[Rating]) -> pd.DataFrame:
    rows = list(people)
    if not rows or any(isinstance(row, str) or len(row) != 3 for row in rows):
        raise ValueError('Give each answer as its item, its rater and its label, as in [("item 1", "ann", 4)].')
    return pd.DataFrame(rows, columns=["unit", "rater", "label"], dtype=object).dropna(subset="label")
