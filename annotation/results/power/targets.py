"""What a study would test, and on which of its plan's screens."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.data.conditions import BLANK
from analysis.data.dataset import Dataset
from analysis.data.factors import factor, is_known
from analysis.data.plan import Comparison
from analysis.measures.clusters import clusters, sampled_units
from analysis.measures.comparisons import lay_out, levels_of
from analysis.stats.comparison_test import NO_LEVEL, Layout
from analysis.stats.power import Screens, Test, Truth
from analysis.stats.resampling import codes_of
from annotation.core.errors import Refusal
from annotation.engine.compiler import Compiled
from annotation.engine.flow.page import asked_on
from annotation.engine.planning.plan import Screen
from annotation.engine.planning.traits import with_traits
from annotation.engine.problems import quoted
from annotation.engine.questions import Question

USUAL_SHARE, USUALLY_EXCLUDED = 0.6, 0.1
POINTS = 101  # That stand in for a continuous scale.


@dataclass(frozen=True)
class Assumptions:
    effect: float  # The first side less the second: a proportion, or points of a rating scale.
    baseline: float | None = None  # The second side.
    item_icc: float = 0.2
    person_icc: float = 0.15
    excluded: float | None = None


@dataclass(frozen=True)
class Target:
    name: str
    screens: Screens
    truth: Truth
    test: Test
    family: int = 1  # How many tests Holm's correction is over.

    @property
    def is_share(self) -> bool:
        return self.truth.values == (0, 1)


class Planned:
    """The blank answers that a plan's screens would give, as a data set. A participant is a slot's rank."""

    def __init__(self, compiled: Compiled, assumed: Assumptions, extra: Comparison | None) -> None:
        """`extra` is a comparison that the study does not declare. It has a say in which units are sampled."""
        self.compiled, self.design, self.assumed = compiled, compiled.design, assumed
        slots = compiled.plan.slots
        screens = pd.DataFrame(
            [
                (str(rank), slot.cell.name, slot.cell.arm, float(position), screen.block, screen.item)
                for rank, slot in enumerate(slots)
                for position, screen in enumerate(slot.screens, 1)
            ],
            columns=["participant", "cell", "arm", "position", "block", "item"],
        )
        shown = screens[["block", "item"]].drop_duplicates().itertuples(index=False, name=None)
        asked = pd.DataFrame([row for block, item in shown for row in self._asked(block, item)])
        rows = screens.merge(asked.fillna("")).assign(answer="", sides="")
        analysis = self.design.analysis.model_dump(mode="json", exclude={"exclude"})
        analysis["compare"] += [extra.model_dump()] if extra else []
        about = {"versions": [{"design": self.design.model_dump(mode="json") | {"analysis": analysis}}]}
        self.data = Dataset({"responses": rows}, with_traits(about))

    def comparison(self, comparison: Comparison, family: int) -> Target:
        question = self._measured(comparison.question)
        if question.level == "ranking":
            raise Refusal(
                f"“{question.name}” is a ranking, whose answers cannot be simulated. Choose another with --only."
            )
        if question.system_columns and comparison.answer:
            raise Refusal(f"One system's share of “{question.name}” cannot be simulated. Choose another with --only.")
        rows = self._rows(question, needs_key=not comparison.answer)
        rows = rows[rows["question"] == comparison.question] if comparison.question in set(rows["question"]) else rows
        if not (comparison.question or question.all_keys):  # Some outcome of each screen.
            rows = rows.drop_duplicates(["participant", "position"])
        for column in filter(None, (comparison.column, comparison.paired_on)):
            if not is_known(self.data, column):
                raise Refusal(f'There is no column "{column}". Compare by a column of the items, or by arm.')
        found = factor(self.data, rows, comparison.column)
        levels = levels_of(found, comparison)
        if not {0, 1} <= set(levels):
            cause = f"The plan does not give people both sides of the comparison by {comparison}."
            known = quoted(found[found.notna() & (found != BLANK)].unique())
            raise Refusal(f"{cause} It has {known}." if known else f"{cause} People's answers are not simulated.")
        is_rating = comparison.question and question.has_mean and not (comparison.answer or question.all_keys)
        values = _possible_values(question) if is_rating else (0, 1)
        usual = (values[0] + values[-1]) / 2 if is_rating else USUAL_SHARE
        truth = self._truth(values, usual, 0 if comparison.margin else self.assumed.effect)
        if not is_rating:  # Only a test of ratings looks at the column's other values.
            rows, levels = rows[levels < NO_LEVEL], levels[levels < NO_LEVEL]
        screens = self._screens(rows, lay_out(self.data, rows, levels, comparison))
        return Target(str(comparison), screens, truth, Test(comparison.margin, is_rating=bool(is_rating)), family)

    def against_chance(self) -> Target:
        """Test a win rate, or else accuracy, against chance. It is for a study that declares no comparison."""
        asked = [self.design.questions[name] for name in self.data.main["asked"].unique()]
        pick = next((question for question in asked if question.compares_texts and question.answers), None)
        question = pick or self._measured(None)
        if not (pick or question.all_keys):
            raise Refusal("This study has nothing to test yet. Add compare to [analysis], or give --compare.")
        rows = self._rows(question, needs_key=not pick)
        truth = self._truth((0, 1), 1 / max(2, len(question.compares or question.answers)), self.assumed.effect)
        rivals = list(pick.compares if pick else ())
        if pick and pick.system_columns:  # The one that is compared least often.
            shown = rows[[f"item.{column}" for column in pick.system_columns]].astype(object)
            rivals = list(
                pd.Series(shown.to_numpy().ravel()).value_counts().sort_index().sort_values(kind="stable").index
            )
            rows = rows[(shown == rivals[0]).any(axis=1)]
        name, family = f"the win rate of “{rivals[0]}”" if pick else "accuracy", len(rivals) if len(rivals) > 2 else 1
        screens = self._screens(rows, Layout(np.zeros(len(rows), np.intp), clusters(self.data, rows)))
        return Target(f"{name} against {truth.b:.0%}", screens, truth, Test(against_b=True), family)

    def _screens(self, rows: pd.DataFrame, layout: Layout) -> Screens:
        units = tuple(codes_of(codes) for _, codes in sampled_units(self.data).reindex(rows["item"]).items())
        return Screens(rows["participant"].to_numpy(np.intp), codes_of(rows["item"]), units, layout)

    def _asked(self, block: str, item: str) -> Iterator[dict[str, str]]:
        row = self.compiled.row_of(item)
        columns = {f"item.{name}": cell for name, cell in row.items()}
        # A question with several parts has one outcome.
        fields = [(a.question, a.stored_as) for a in asked_on(self.design, Screen(block, item)) if not a.field.group]
        for question, stored in [*fields, *((q, q.name) for q in self.design.asked[block] if q.parts)]:
            gold = question.right_answers(question.all_keys.get(self.design.blocks[block].score), row)
            names = {"block": block, "item": item, "question": stored, "asked": question.name}
            yield names | {"gold": gold[0] if gold else ""} | columns

    def _measured(self, name: str | None) -> Question:
        """The named question, or else the first with a right answer, or else the first."""
        rows = self.data.main
        among = rows[(rows["question"] == name) | (rows["asked"] == name)] if name else rows[rows["gold"] != ""]
        found = set((among if name or len(among) else rows)["asked"])
        if not found:
            raise Refusal(f"The analysed blocks do not ask {f'“{name}”' if name else 'anything'}. Check [analysis].")
        return next(question for question in self.design.question if question.name in found)

    def _rows(self, question: Question, needs_key: bool) -> pd.DataFrame:
        rows = self.data.main[self.data.main["asked"] == question.name]
        return rows[rows["gold"] != ""] if needs_key and question.all_keys else rows

    def _truth(self, values: tuple[float, ...], usual: float, effect: float) -> Truth:
        assumed = self.assumed
        b = usual if assumed.baseline is None else assumed.baseline
        if not all(values[0] < mean < values[-1] for mean in (b, b + effect)):
            cause = f"A baseline of {b:g} and an effect of {effect:g} do not fit between {values[0]} and {values[-1]}."
            raise Refusal(f"{cause} Write shares as proportions: 0.15 for 15 points.")
        usually = USUALLY_EXCLUDED if self.design.analysis.exclude else 0
        excluded = usually if assumed.excluded is None else assumed.excluded
        return Truth(values, b + effect, b, assumed.item_icc, assumed.person_icc, excluded)


def _possible_values(rating: Question) -> tuple[float, ...]:
    if rating.option_values:
        return tuple(sorted(set(rating.option_values.values())))
    if not rating.ends:
        raise Refusal(f"“{rating.name}” has no lowest and highest value, so its answers cannot be simulated.")
    return tuple(np.linspace(*rating.ends, POINTS).tolist())
