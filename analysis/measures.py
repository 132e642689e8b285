"""What is measured on a set of answers, with intervals that resample as the plan says."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from analysis.bootstrap import mean_interval, median_interval
from analysis.dataset import Dataset, Json
from analysis.estimates import Estimate
from analysis.exclusions import ticked
from analysis.wording import fold, quoted


@dataclass(frozen=True)
class Measure:
    """`rows` are answers, each with its `score`."""

    name: str
    rows: pd.DataFrame
    scale: tuple[float, float] = (0, 1)
    is_share: bool = True

    @property
    def kind(self) -> Literal["percent", "number"]:
        return "percent" if self.is_share else "number"


def scored_questions(data: Dataset) -> list[str]:
    """Those with a right answer in the analysis, in the study file's order."""
    rows = data.in_blocks(data.responses)
    found = set(rows["question"][(rows["gold"] != "") | rows["correct"].notna()])
    return [*(name for name in data.questions if name in found), *sorted(found - set(data.questions))]


def measure(data: Dataset, rows: pd.DataFrame, question: str | None = None, answer: str | None = None) -> Measure:
    """The share of `answer` if one is named, else a Likert question's value, else accuracy."""
    question = question or next(iter(scored_questions(data)), "")
    rows, settings = rows[asks(rows, question) & (rows["outcome"] == "answered")], data.question(question)
    if answer:
        chose = {given: fold(answer) in map(fold, ticked(given)) for given in rows["answer"].unique()}
        return Measure(f"share of {quoted(answer)}", rows.assign(score=rows["answer"].map(chose).astype(float)))
    if settings.get("kind") == "likert" and rows["correct"].isna().all():
        return Measure(f"mean of {quoted(question)}", _with_score(rows, "value"), _ends(settings, rows), False)
    return Measure("accuracy", _with_score(rows, "correct"))


def asks(rows: pd.DataFrame, question: str) -> pd.Series:
    """Which rows are the question's, or one of its parts'."""
    stored = rows["question"]
    return stored.isin([name for name in stored.unique() if name == question or name.startswith(f"{question}.")])


def clusters(rows: pd.DataFrame, resample: str) -> dict[str, pd.Series]:
    """A model is not a sample of anything, so only its items are resampled.

    Beside people, who still are a sample, its answers to each item stand as one participant. That adds no variance.
    """
    people, who, items = rows["person"], rows["participant"], rows["item"]
    if people.all():
        return {
            name: labels for name, labels in (("participants", who), ("items", items)) if resample in (name, "both")
        }
    if resample == "items" or not people.any():
        return {"items": items}
    return {"participants": who.astype(str).where(people, "model " + items.astype(str)), "items": items}


def mean_of(rows: pd.DataFrame, resample: str, scale: tuple[float, float] = (0, 1)) -> Estimate:
    return mean_interval(rows["score"], clusters(rows, resample), scale=scale)


def median_of_means(rows: pd.DataFrame, over: str, resample: str, scale: tuple[float, float] = (0, 1)) -> Estimate:
    rows = rows[rows[over].notna()]
    return median_interval(rows["score"], rows[over].astype(object), clusters(rows, resample), scale=scale)


def _with_score(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    rows = rows[rows[column].notna()]
    return rows.assign(score=rows[column])


def _ends(question: Json, rows: pd.DataFrame) -> tuple[float, float]:
    options = [option.replace("−", "-").replace("–", "-").strip() for option in question.get("options", [])]
    numbered = all(option.lstrip("+-").isdecimal() for option in options)
    values = question.get("values") or (list(map(int, options)) if numbered else [1, len(options)])
    values = [*values, *rows["value"].dropna().unique()] or [0]
    return min(values), max(values)
