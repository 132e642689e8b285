"""One measure, broken down by the plan's columns. The first measure by the first column is a study's main result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.factors import EVERY_ARM, factor, is_known
from analysis.measures.divisions import MOST_LEVELS, subdivides
from analysis.measures.means import asks, mean_of, means_of_few, measure, median_of_means, scored_questions
from analysis.stats.estimates import Estimate

OVERALL = "All"
KEPT = r"^(participant|item|item\..*|position|answer|outcome|series|person|excluded|score|place|among)$"


@dataclass(frozen=True)
class Summary:
    """The result for one set of answers."""

    mean: Estimate
    participants: int
    median: Estimate | None = None  # Of `points`.
    points: Sequence[float] = ()  # The mean for each value of the inner column.
    each_person: Sequence[float] = ()  # Their means, if they are few.

    @property
    def main(self) -> Estimate:
        return self.median or self.mean


class Breakdown:
    """One question's scores by the plan's columns. `rows` include the excluded, and `score` is NaN if not counted."""

    def __init__(self, data: Dataset, question: str, answer: str | None = None) -> None:
        self.data, self.question = data, question
        everyone = data.responses[data.is_in_blocks(data.responses) & asks(data.responses, question)]
        self.measured = measure(data, everyone, question, answer)
        unanswered = everyone["outcome"] != "answered"
        full = everyone[unanswered | everyone.index.isin(self.measured.rows.index)]
        kept = full.filter(regex=KEPT)
        self.rows = kept.join(self.measured.rows.filter(regex=KEPT).drop(columns=kept.columns))
        self.by = [name for name in data.plan.by if is_known(data, name)]
        self.factor = cache(partial(factor, data, full))

    @classmethod
    def main(cls, data: Dataset) -> "Breakdown | None":
        """Choose the main result: accuracy, the first comparison's measure, a win rate, a mean or a share.

        Among several systems no one's win rate will do, so their leaderboard is repeated instead.
        """
        asked = {
            data.question(name).name for name in data.responses["question"][data.is_in_blocks(data.responses)].unique()
        }
        questions = [question for name, question in data.questions.items() if name in asked]
        choices: list[tuple[str, str | None]] = [
            *([(data.plan.advice.after, None)] if data.plan.advice else []),
            *((name, None) for name in scored_questions(data)),
            *((one.question, one.answer) for one in map(data.plan.in_questions, data.plan.compare) if one.question),
            *((change.after, change.answer) for change in data.plan.change.values()),
            *((q.name, q.compares[0]) for q in questions if q.compares and not (q.names_systems and q.compares[2:])),
            *((q.name, None) for q in questions if q.has_mean),
            *((q.name, q.options[0]) for q in questions if q.is_choice and q.options),
        ]
        return cls(data, *choices[0]) if choices else None

    @cached_property
    def kept(self) -> pd.DataFrame:
        return self.rows[~self.rows["excluded"]]

    @cached_property
    def people(self) -> pd.DataFrame:
        return self.kept[self.kept["person"]]

    @cached_property
    def outer(self) -> str:
        return self.by[0] if self.by and self.has_few(self.by[0]) else ""

    @cached_property
    def inner(self) -> str:
        """The second column, if it subdivides the first as prompts do categories. The result is then a median."""
        if len(self.by) < 2 or not self.outer:
            return ""
        return self.by[1] if subdivides(self.factor(self.by[1]), self.factor(self.outer)) else ""

    @property
    def title(self) -> str:
        """The main result's name."""
        name = self.measured.name
        return name[0].upper() + name[1:] + f" (median over {self.inner})" * bool(self.inner)

    @property
    def note(self) -> str:
        """The note under a table of the main result."""
        text = f"The measure is the {self.measured.name}. n counts answers, and intervals are 95%."
        if self.by and not self.outer:
            text += f" It is not given for each {self.by[0]}, which has over {MOST_LEVELS} values."
        return text

    @cached_property
    def kinds(self) -> dict[str, str]:
        """The first column's value for each value of `inner`, in the first column's order."""
        pairs = pd.DataFrame({"outer": self.factor(self.outer), "inner": self.factor(self.inner)})
        pairs = pairs.dropna().drop_duplicates().sort_values(["outer", "inner"])
        return dict(zip(pairs["inner"], pairs["outer"], strict=True))

    def has_few(self, name: str) -> bool:
        """Whether a column has few enough values for each to get an interval, and a place in a figure."""
        return len(self.factor(name).cat.categories) <= MOST_LEVELS

    def groups(self, rows: pd.DataFrame, name: str, empty: bool = True) -> Iterator[tuple[str, pd.DataFrame]]:
        """Split rows by a column. With `empty`, include the values that have no rows. A blank name gives one group."""
        if not name:
            yield OVERALL, rows
            return
        values = self.factor(name)[rows.index]
        places = values.groupby(values, observed=True).indices
        for level in values.cat.categories:
            if level in places or (empty and level != EVERY_ARM):
                yield level, rows.iloc[places.get(level, [])]

    def summary(self, rows: pd.DataFrame, median: bool = False) -> Summary:
        rows, scale = rows[rows["score"].notna()], self.measured.scale
        mean, people = mean_of(self.data, rows, scale), rows["participant"].nunique()
        if not (median and self.inner):
            return Summary(mean, people, each_person=means_of_few(rows))
        rows = rows.assign(inner=self.factor(self.inner)[rows.index])
        points = rows.groupby("inner", observed=True)["score"].mean().tolist()
        return Summary(mean, people, median_of_means(self.data, rows, "inner", scale), points, means_of_few(rows))

    def result(self, rows: pd.DataFrame) -> dict[str, Summary]:
        """The main result among these rows, for each value of the first column."""
        return {level: self.summary(part, median=True) for level, part in self.groups(rows, self.outer)}
