"""What is measured on a set of answers, with intervals that resample as the plan says."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import pandas as pd

from analysis.data.dataset import NO_ANSWER, Dataset, per_dataset
from analysis.data.exclusions import ticked
from analysis.data.traits import Question, is_part
from analysis.measures.clusters import clusters
from analysis.measures.picks import are_sides_even, even_sides, even_sides_within, scores_of_text
from analysis.measures.rankings import placings, scale_of
from analysis.stats.bootstrap import mean_interval, median_interval
from analysis.stats.estimates import INTERIM, Difference, Estimate, NotDefined
from analysis.stats.intervals import AMOUNT, Scale
from studytext.matching import fold, is_among
from studytext.wording import quoted

FEW_PEOPLE = 5


@dataclass(frozen=True)
class Measure:
    """What is measured, with the answers that it is measured on. Each row has its `score`."""

    name: str
    rows: pd.DataFrame
    scale: Scale | None = (0, 1)
    is_share: bool = True
    is_derived: bool = False  # Whether a score is worked out from several answers.
    reason: str = ""  # Why there are no rows, where that is known.
    lower_is_better: bool = False
    chance: float | None = None  # The accuracy of guessing.

    def of(self, rows: pd.DataFrame) -> "Measure":
        return replace(self, rows=rows)

    def lacking(self, reason: str) -> "Measure":
        return replace(self, rows=self.rows[:0], reason=reason)

    @cached_property
    def limits(self) -> Scale:
        """The ends of a figure's axis. A measure with no scale takes the range of its scores."""
        scores = self.rows["score"].tolist()
        if self.scale == AMOUNT:
            return 0, max(scores, default=0)
        return self.scale or (min(scores, default=0), max(scores, default=0))

    @property
    def kind(self) -> Literal["percent", "number"]:
        return "percent" if self.is_share else "number"


@per_dataset
def scored_questions(data: Dataset) -> list[str]:
    """List the analysed questions that have a right answer, in the study file's order."""
    rows = data.responses
    found = set(rows["question"][data.is_in_blocks(rows) & ((rows["gold"] != "") | rows["correct"].notna())].unique())
    return [*(name for name in data.questions if name in found), *sorted(found - set(data.questions))]


def measure(data: Dataset, rows: pd.DataFrame, question: str | None = None, answer: str | None = None) -> Measure:
    """The win rate, the placing or the share of `answer` if one is named, else an answer's value, else accuracy.

    Accuracy is over all that a model was asked, so its reply with no answer in it scores 0. The rest are over answers.
    """
    question = question or next(iter(scored_questions(data)), "")
    asked = rows[asks(rows, question)]
    rows, traits = asked[asked["outcome"] == "answered"], data.question(question)
    missed = asked["outcome"].isin(NO_ANSWER) & (asked["gold"] != "")
    if text := next((column for column in traits.compares if fold(column) == fold(answer or "")), None):
        if traits.level == "ranking":
            placed = placings(traits, rows)
            name = f"{'best-worst score' if traits.parts else 'mean rank'} of {quoted(text)}"
            own, scale = placed[placed["text"] == text], scale_of(traits, placed)
            return Measure(name, own, scale, False, lower_is_better=not traits.parts)
        return Measure(f"win rate of {quoted(text)}", scores_of_text(text, rows, traits))
    if answer:
        chose = {given: is_among(answer, ticked(given)) for given in rows["answer"].unique()}
        return Measure(f"share of {quoted(answer)}", rows.assign(score=rows["answer"].map(chose).astype(float)))
    if traits.has_mean and rows["correct"].isna().all() and not missed.any():
        rated = rows.assign(score=rows["value"]).dropna(subset="score")
        return Measure(
            f"mean{' TER for a text' * traits.is_edit} of {quoted(question)}",
            rated,
            scale_of_values(traits, rated),
            False,
            lower_is_better=is_lower_better(data, question, rated["value"]),
        )
    scores = asked["correct"].where(asked["outcome"] == "answered").mask(missed, 0)
    name = f"accuracy on {quoted(question)}" if data.plan.advice else "accuracy"
    scored = asked.assign(score=scores).dropna(subset="score")
    return Measure(name, scored, chance=_chance(traits, scored["gold"]))


def is_lower_better(data: Dataset, name: str, values: pd.Series) -> bool:
    """As the plan says, or else where something is counted that should be rare: errors, or edits."""
    said = data.plan.leaderboard.better if data.plan.leaderboard else {}
    if names := [one for one in said if is_part(name, one)]:
        return said[max(names, key=len)] == "lower"
    return bool(data.question(name).works_on) and not (values < 0).any()


def _chance(question: Question, keys: pd.Series) -> float | None:
    """Give the accuracy of choosing an option at random. A tie is an option only if some key is one."""
    if question.takes_many or question.names_systems or not question.answers or keys.empty:
        return None
    right = {key: set(ticked(key)) for key in keys.unique()}
    offered = {*(question.compares or question.answers), *set().union(*right.values())}
    if not offered <= set(question.answers):
        return None
    return (
        sum(count * len(right[key]) for key, count in keys.value_counts().items() if count) / len(keys) / len(offered)
    )


def scale_of_values(question: Question, rows: pd.DataFrame) -> Scale | None:
    """The ends of a rating's scale. An edit's rate is an amount, as are spans' weights unless some are negative."""
    return AMOUNT if question.works_on and not (rows["value"] < 0).any() else question.bounds


def asks(rows: pd.DataFrame, question: str) -> pd.Series:
    """Which rows are the question's, or one of its parts'."""
    return rows["question"].isin([stored for stored in rows["question"].unique() if is_part(stored, question)])


def mean_of(data: Dataset, rows: pd.DataFrame, scale: Scale | None = (0, 1)) -> Estimate:
    rows, lack = even_sides(data, rows)
    return _without_interval(mean_interval(rows["score"], clusters(data, rows), scale=scale), lack)


def median_of_means(data: Dataset, rows: pd.DataFrame, over: str, scale: Scale | None = (0, 1)) -> Estimate:
    rows = rows[rows[over].notna()]
    rows, lack = (rows, None) if are_sides_even(rows) else even_sides_within(data, rows, rows[over])
    median = median_interval(rows["score"], rows[over].astype(object), clusters(data, rows), scale=scale)
    return _without_interval(median, lack)


def without_test(result: Difference, lack: NotDefined | None) -> Difference:
    """Keep the difference, and put `lack` in place of its interval and tests. With no `lack`, change nothing."""
    if lack is None:
        return result
    a, b = _without_interval(result.a, lack), _without_interval(result.b, lack)
    return replace(result, low=lack, high=lack, p=lack, p_equivalent=lack, clusters={}, a=a, b=b)


def without_verdict(result: Difference) -> Difference:
    """Keep the difference and its interval, and give no test."""
    return replace(result, p=INTERIM, p_equivalent=INTERIM)


def _without_interval(estimate: Estimate, lack: NotDefined | None) -> Estimate:
    return estimate if lack is None else Estimate(estimate.value, lack, lack, estimate.n)


def means_of_few(rows: pd.DataFrame) -> list[float]:
    """Give each person's mean score, where they are too few for an interval to say much. Otherwise give none."""
    scored = rows[rows["score"].notna()]
    if not scored["person"].all() or scored["participant"].nunique() >= FEW_PEOPLE:
        return []
    return scored.groupby("participant", observed=True)["score"].mean().tolist()
