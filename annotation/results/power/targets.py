"""What a study would test, and on which of its plan's screens."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from analysis.data.conditions import BLANK
from analysis.data.dataset import Dataset
from analysis.data.factors import factor, is_known
from analysis.data.plan import Comparison
from analysis.measures.advice import advice_on
from analysis.measures.clusters import clusters, sampled_units
from analysis.measures.comparisons import groups_of, is_of_series, lay_out, levels_of
from analysis.measures.means import asks
from analysis.stats.comparison_test import Layout
from analysis.stats.power import Screens, Test, Truth
from analysis.stats.resampling import codes_of
from annotation.core.errors import Refusal
from annotation.engine.compiler import Compiled
from annotation.engine.flow.page import asked_on
from annotation.engine.planning.plan import Screen
from annotation.engine.planning.traits import with_traits
from annotation.engine.problems import quoted
from annotation.engine.questions import Question
from annotation.engine.spec.parts import is_about_replies

USUAL_SHARE, USUALLY_EXCLUDED = 0.6, 0.1
POINTS = 101  # That stand in for a continuous scale.
# The measures of advice whose screens the plan fixes, by whether the advice is right on those. None is all screens.
FIXED_MEASURES = {"accuracy_before": None, "accuracy_after": None, "over_reliance": False, "under_reliance": True}


class NotSimulated(Refusal):
    """The plan does not fix which answers a comparison would have. A study's other comparisons can still be tried."""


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
    left_out: tuple[str, ...] = ()  # Why each of the study's comparisons that has no target has none.

    @property
    def is_share(self) -> bool:
        return self.truth.values == (0, 1)

    @property
    def is_across(self) -> bool:
        return self.screens.layout.halves is not None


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
        rows = rows.merge(pd.DataFrame(self._asked_in_arms(), columns=["arm", "block", "asked"]).drop_duplicates())
        analysis = self.design.analysis.model_dump(mode="json", exclude={"exclude"})
        analysis["compare"] += [extra.model_dump()] if extra else []
        about = {"versions": [{"design": self.design.model_dump(mode="json") | {"analysis": analysis}}]}
        self.data = Dataset({"responses": rows}, with_traits(about))

    def comparison(self, declared: Comparison, family: int) -> Target:
        comparison = self.data.plan.in_questions(declared)
        question = self._measured(comparison.question)
        if comparison.across and any(is_of_series(self.data, column) for column in comparison.columns):
            raise NotSimulated(f"The comparison by {declared} needs a model's answers, which are not simulated.")
        self._check_fixed(question)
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
        rows = self._counted(rows, declared)
        for column in filter(None, (*comparison.columns, comparison.paired_on)):
            if not is_known(self.data, column):
                raise Refusal(f'There is no column "{column}". Compare by a column of the items, or by arm.')
        found = factor(self.data, rows, comparison.column)
        levels = levels_of(found, comparison)
        groups = groups_of(self.data, rows, comparison)
        if len(set(groups) - {-1}) < 2 * len(comparison.columns):
            cause = f"The plan does not give people both sides of the comparison by {declared}."
            known = quoted(found[found.notna() & (found != BLANK)].unique())
            raise Refusal(f"{cause} It has {known}." if known else f"{cause} People's answers are not simulated.")
        is_rating = comparison.question and question.has_mean and not (comparison.answer or question.all_keys)
        values = _possible_values(question) if is_rating else (0, 1)
        usual = (values[0] + values[-1]) / 2 if is_rating else USUAL_SHARE
        truth = self._truth(values, usual, 0 if comparison.margin else self.assumed.effect, rows)
        if comparison.across or not is_rating:  # Only a plain test of ratings looks at the column's other values.
            rows, levels = rows[groups >= 0], groups[groups >= 0]
        screens = self._screens(rows, lay_out(self.data, rows, levels, comparison))
        return Target(str(declared), screens, truth, self._test(declared, rows, bool(is_rating)), family)

    def against_chance(self) -> Target:
        """Test a win rate, or else accuracy, against chance. It is for a study that declares no comparison."""
        asked = [self.design.questions[name] for name in self.data.main["asked"].unique()]
        pick = next((question for question in asked if question.compares_texts and question.answers), None)
        question = pick or self._measured(None)
        if not (pick or question.all_keys):
            raise Refusal("This study has nothing to test yet. Add compare to [analysis], or give --compare.")
        self._check_fixed(question)
        rows = self._rows(question, needs_key=not pick)
        truth = self._truth((0, 1), 1 / max(2, len(question.compares or question.answers)), self.assumed.effect, rows)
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

    def _check_fixed(self, question: Question) -> None:
        """Refuse a question for which the plan does not say how often it is asked, or about what."""
        blocks = [block for block in self.design.block if block.name in set(self._rows(question, False)["block"])]
        pages = [
            (block, part) for block in blocks for part in self.design.parts[block.name] if question in part.questions
        ]
        if question.when or any(block.when or part.when for block, part in pages):
            raise NotSimulated(f"Earlier answers decide who is asked “{question.name}”, so it cannot be simulated.")
        if any(part.chat for _, part in pages) or is_about_replies(question, self.design.questions):
            raise NotSimulated(f"“{question.name}” is about a chat's turns or replies, which cannot be simulated.")

    def _counted(self, rows: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
        """Keep the screens that a measure of advice is over."""
        name, plan = comparison.measure, self.data.plan
        if not (name and plan.advice) or name in plan.change:
            return rows
        if name not in FIXED_MEASURES:
            raise NotSimulated(f"The measure “{name}” depends on several answers, and cannot be simulated.")
        advised, is_right = advice_on(self.data, rows, plan.advice)
        return rows if FIXED_MEASURES[name] is None else rows[(advised != "") & (is_right == FIXED_MEASURES[name])]

    def _test(self, comparison: Comparison, rows: pd.DataFrame, is_rating: bool) -> Test:
        """Several earlier answers are simulated as one."""
        change = self.data.plan.change.get(comparison.measure or "")
        names, everything = [*([change.before] if change else []), *comparison.adjust_for], self.data.responses
        shares_item = bool(names) and set(rows["block"]) <= set(everything["block"][asks(everything, names[0])])
        return Test(comparison.margin, False, is_rating, bool(change), bool(comparison.adjust_for), shares_item)

    def _asked_in_arms(self) -> Iterator[tuple[str, str, str]]:
        for arm, (block, parts) in product(self.design.arm_names, self.design.parts.items()):
            yield from ((arm, block, one.name) for part in parts if part.runs_in(arm) for one in part.questions)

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

    def _truth(self, values: tuple[float, ...], usual: float, effect: float, rows: pd.DataFrame) -> Truth:
        assumed = self.assumed
        b = usual if assumed.baseline is None else assumed.baseline
        if not all(values[0] < mean < values[-1] for mean in (b, b + effect)):
            cause = f"A baseline of {b:g} and an effect of {effect:g} do not fit between {values[0]} and {values[-1]}."
            raise Refusal(f"{cause} Write shares as proportions: 0.15 for 15 points.")
        usually = USUALLY_EXCLUDED if self.design.analysis.exclude else 0
        excluded = usually if assumed.excluded is None else assumed.excluded
        item_icc = assumed.item_icc if (rows["item"] != "").any() else 0.0
        return Truth(values, b + effect, b, item_icc, assumed.person_icc, excluded)


def _possible_values(rating: Question) -> tuple[float, ...]:
    if rating.option_values:
        return tuple(sorted(set(rating.option_values.values())))
    if not rating.ends:
        raise Refusal(f"“{rating.name}” has no lowest and highest value, so its answers cannot be simulated.")
    return tuple(np.linspace(*rating.ends, POINTS).tolist())
