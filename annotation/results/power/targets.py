"""What a study would test, and on which of its plan's screens.

- A comparison: finding that the first side is higher by the effect, or lower if the effect is negative. With several,
  each is tested at 5% divided by their number, which is the worst case of Holm's correction.
- One with a `margin`: showing equality when the sides are equal. The effect is not used.
- One with `across`: finding the effect in the first group, when the second has none.
- A change, or `adjust_for`: the earlier answer has the second side's mean. It correlates with the later one by the
  people's share of variance, plus the items' if both are on one screen. Several earlier answers are simulated as one.
- A leaderboard: telling apart the two systems that are compared least, corrected for all pairs, when one is better than
  all the rest. Where ties are offered, a fifth of the meetings of two equal texts are ties.
- Neither: finding a win rate between two texts, or else an accuracy, above chance.

Without `--question`, a study that has no answer key is taken to have one right-or-wrong outcome for each screen, unless
its only question is a rating.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import comb

import numpy as np
import pandas as pd

from analysis.data.conditions import BLANK
from analysis.data.dataset import Dataset
from analysis.data.factors import factor, is_known, item_column
from analysis.data.plan import SYSTEM, Comparison
from analysis.measures.advice import advice_on
from analysis.measures.clusters import clusters, sampled_units
from analysis.measures.comparisons import groups_of, is_of_series, lay_out, levels_of
from analysis.measures.leaderboards import Contest, contests
from analysis.measures.means import asks
from analysis.stats.comparison_test import Layout
from analysis.stats.power import JUDGE, Screens, Simulated, Test, Truth
from analysis.stats.power_choices import Kind, Meetings
from analysis.stats.resampling import codes_of, crossed
from annotation.core.errors import Refusal
from annotation.engine.compiler import Compiled
from annotation.engine.problems import quoted
from annotation.engine.questions import Question
from annotation.engine.spec.parts import is_about_replies
from annotation.results.power.assumptions import (
    USUAL_JUDGE,
    USUALLY_EXCLUDED,
    USUALLY_TIED,
    Assumptions,
    spread_with_ties,
)
from annotation.results.power.pilots import Pilot
from annotation.results.power.planned import planned_data
from studytext.matching import fold

USUAL_SHARE = 0.6
POINTS = 101  # That stand in for a continuous scale.
MOST_SYSTEMS = 100
WITH_TIES = (0, 0.5, 1)
# The measures of advice whose screens the plan fixes, by whether the advice is right on those. None is all screens.
FIXED_MEASURES = {"accuracy_before": None, "accuracy_after": None, "over_reliance": False, "under_reliance": True}


class NotSimulated(Refusal):
    """The plan does not fix which answers a comparison would have. A study's other comparisons can still be tried."""


@dataclass(frozen=True)
class Target:
    name: str
    screens: Simulated
    truth: Truth
    test: Test
    family: int = 1  # How many tests Holm's correction is over.
    comparison: Comparison | None = None  # Only a comparison can end a study at a look.
    measured: tuple[str, ...] = ()  # The assumptions that come from a pilot.
    left_out: tuple[str, ...] = ()  # Why each of the study's comparisons that has no target has none.

    @property
    def is_share(self) -> bool:
        return (self.truth.values[0], self.truth.values[-1]) == (0, 1) and not self.test.is_rating


class Planned:
    """A plan's screens, from which each target takes its own."""

    def __init__(
        self, compiled: Compiled, assumed: Assumptions, extra: Comparison | None = None, pilot: Dataset | None = None
    ) -> None:
        self.compiled, self.design, self.assumed = compiled, compiled.design, assumed
        self.data = planned_data(compiled, extra, with_judge=bool(self.design.assign.sample))
        self.pilot = pilot and Pilot(pilot, self.data)

    def comparison(self, declared: Comparison, family: int) -> Target:
        asked = [self.design.questions[name] for name in self.data.main["asked"].unique()]
        if not (declared.question or declared.measure or asked[1:]) and asked[0].has_mean and not asked[0].all_keys:
            declared = declared.changed(question=asked[0].name)
        comparison = self.data.plan.in_questions(declared)
        question = self._measured(comparison.question)
        if any(is_of_series(self.data, column) for column in comparison.columns):
            raise NotSimulated(f"The comparison by {declared} needs a model's answers, which are not simulated.")
        self._check_fixed(question)
        if question.level == "ranking":
            raise NotSimulated(f"“{question.name}” is a ranking, of which only a leaderboard can be simulated.")
        rows = self._rows(question, needs_key=not comparison.answer)
        rows = rows[rows["question"] == comparison.question] if comparison.question in set(rows["question"]) else rows
        if not (comparison.question or question.all_keys):  # Some outcome of each screen.
            rows = rows.drop_duplicates(["participant", "position"])
        if question.system_columns and comparison.answer:
            shown = rows[[f"item.{column}" for column in question.system_columns]].astype(object).map(fold)
            rows = rows[(shown == fold(comparison.answer)).any(axis=1)]
        rows = self._counted(rows, comparison)
        for column in filter(None, (*comparison.columns, comparison.paired_on)):
            if not is_known(self.data, column):
                raise Refusal(f'There is no column "{column}". Compare by a column of the items, or by arm.')
        found, groups = factor(self.data, rows, comparison.column), groups_of(self.data, rows, comparison)
        if len(set(groups[rows["participant"] != str(JUDGE)]) - {-1}) < 2 * len(comparison.columns):
            cause = f"The plan does not give people both sides of the comparison by {declared}."
            known = quoted(found[found.notna() & (found != BLANK) & (rows["participant"] != str(JUDGE))].unique())
            raise Refusal(
                f"{cause} It gives them {known}." if known else f"{cause} People's answers are not simulated."
            )
        is_rating, values, usual = _outcome(question, comparison)
        # Only a plain test of ratings looks at the column's other values.
        levels = levels_of(found, comparison) if is_rating and not comparison.across else groups
        rows, levels = rows[levels >= 0], levels[levels >= 0]
        screens = self._screens(rows, lay_out(self.data, rows, levels, comparison))
        truth, measured = self._truth(values, usual, rows, lambda pilot: pilot.of_measure(declared, values), declared)
        return Target(str(declared), screens, truth, self._test(declared, rows, is_rating), family, declared, measured)

    def leaderboard(self) -> Target | None:
        """Test two of the systems on the first question that ranks any. Two systems' picks need no leaderboard."""
        for contest in contests(self.data):
            self._check_fixed(question := self.design.questions[contest.question.name])
            rows = self.data.responses.iloc[contest.places]
            if target := (self._of_meetings if question.compares_texts else self._of_means)(contest, question, rows):
                return target
        return None

    def against_chance(self) -> Target:
        """Test a win rate, or else accuracy, against chance. It is for a study that has nothing else to test."""
        asked = [self.design.questions[name] for name in self.data.main["asked"].unique()]
        pick = next((question for question in asked if question.compares_texts and question.answers), None)
        question = pick or self._measured(None)
        if not (pick or question.all_keys):
            raise Refusal("This study has nothing to test. Add compare to [analysis], or give --compare.")
        self._check_fixed(question)
        rows = self._rows(question, needs_key=not pick)
        rivals = sorted(set(self._shown(rows).ravel())) if pick and pick.system_columns else question.compares
        like = Comparison.model_construct(
            column="", between=(), question=question.name, answer=next(iter(rivals), None)
        )
        values, chance = _shares(question, like.answer), 1 / max(2, len(question.compares or question.answers))
        truth, measured = self._truth(
            values, chance, rows, lambda pilot: replace(pilot.of_measure(like, values), baseline=None)
        )
        name, family = f"the win rate of “{rivals[0]}”" if pick else "accuracy", len(rivals) if len(rivals) > 2 else 1
        screens = self._screens(rows, Layout(np.zeros(len(rows), np.intp), clusters(self.data, rows)))
        return Target(f"{name} against {truth.b:.0%}", screens, truth, Test(against_b=True), family, None, measured)

    def peoples_side(self, comparison: Comparison) -> Target:
        """Estimate people's mean as well as a comparison with a model could: as if the items' effects cancelled out."""
        self._check_fixed(question := self._measured(comparison.question))
        rows = self._rows(question, needs_key=not comparison.answer)
        rows = rows[rows["participant"] != str(JUDGE)]
        is_rating, values, usual = _outcome(question, comparison)
        truth = Assumptions(0, item_icc=0).truth(values, usual, (), True)
        screens = self._screens(rows, Layout(np.zeros(len(rows), np.intp), clusters(self.data, rows)))
        return Target(str(comparison), screens, truth, Test(against_b=True, is_rating=is_rating))

    def _of_means(self, contest: Contest, question: Question, rows: pd.DataFrame) -> Target | None:
        systems = factor(self.data, rows, column := contest.of or SYSTEM)
        if len(order := _rarest_first(systems[rows["participant"] != str(JUDGE)].astype(object).dropna())) < 2:
            return None
        pair = Comparison.model_construct(column=column, between=tuple(order[:2]), question=contest.name)
        values, rows = _possible_values(question), rows[systems.notna()]
        screens = self._screens(rows, Layout(levels_of(systems.dropna(), pair), clusters(self.data, rows)))
        middle = (values[0] + values[-1]) / 2
        truth, measured = self._truth(
            values, middle, rows, lambda pilot: pilot.of_measure(pair.changed(between=()), values), pair
        )
        test = Test(is_rating=True, is_leaderboard=True)
        return Target(_pair_name(contest, order), screens, truth, test, comb(len(order), 2), None, measured)

    def _of_meetings(self, contest: Contest, question: Question, rows: pd.DataFrame) -> Target | None:
        rows = rows[rows["participant"] != str(JUDGE)].drop_duplicates(["participant", "position"])
        rows = rows[[len(set(names)) == len(names) for names in self._shown(rows)]]
        order, is_pick = _rarest_first(pd.Series((shown := self._shown(rows)).ravel())), question.level != "ranking"
        if len(order) < 2 + is_pick:
            return None
        system = pd.Index(order).get_indexer(pd.Index(shown.ravel())).reshape(shown.shape)
        units = sampled_units(self.data).reindex(rows["item"])
        prompts = np.repeat(codes_of(units.iloc[:, 0] if len(units.columns) else rows["item"]), shown.shape[1])
        kind: Kind = "pick" if is_pick else "best-worst" if question.parts else "ranking"
        outputs, people = crossed(prompts, system.ravel()).reshape(shown.shape), rows["participant"].to_numpy(np.intp)
        screens = Meetings(kind, people, system, outputs, clusters(self.data, rows))
        values = _shares(question, "any") if is_pick else WITH_TIES if getattr(question, "ties", False) else (0, 1)
        truth, measured = self._truth(values, 0.5, rows, lambda pilot: pilot.of_meetings(question.name, kind, values))
        if truth.b != 0.5:
            raise Refusal("Two equal systems each win half of their meetings, so a leaderboard takes no baseline.")
        return Target(
            _pair_name(contest, order), screens, truth, Test(is_leaderboard=True), comb(len(order), 2), None, measured
        )

    def _shown(self, rows: pd.DataFrame) -> np.ndarray:
        """Name the systems of each screen's texts, in the order that they are shown."""

        def systems(block: str, item: str, rotation: int) -> list[str]:
            named = self.design.systems_shown(block, self.compiled.row_of(item))
            return list(np.roll([named.get(text, text) for text in self.design.compared_in(block)], -rotation))

        return np.array(list(map(systems, rows["block"], rows["item"], rows["rotation"])), object)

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

    def _screens(self, rows: pd.DataFrame, layout: Layout) -> Screens:
        units = {str(name): codes_of(codes) for name, codes in sampled_units(self.data).reindex(rows["item"]).items()}
        return Screens(rows["participant"].to_numpy(np.intp), codes_of(rows["item"]), units, layout)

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

    def _truth(
        self,
        values: tuple[float, ...],
        usual: float,
        rows: pd.DataFrame,
        from_pilot: Callable[[Pilot], Assumptions],
        comparison: Comparison | None = None,
    ) -> tuple[Truth, tuple[str, ...]]:
        """Settle a target's assumptions, and name those that the pilot gave."""
        found = from_pilot(self.pilot) if self.pilot else Assumptions(0)
        usually = Assumptions(0, excluded=USUALLY_EXCLUDED if self.design.analysis.exclude else 0)
        usually = replace(usually, judge=USUAL_JUDGE if self.design.assign.sample else None)
        usually = replace(usually, sd=spread_with_ties(USUALLY_TIED) if values is WITH_TIES else None)
        assumed = self.assumed.over(found).over(usually)
        assumed = assumed if comparison and self._takes_judge(comparison) else replace(assumed, judge=None)
        assumed = replace(assumed, effect=0) if comparison and comparison.margin else assumed
        truth = assumed.truth(values, usual, list(sampled_units(self.data).columns), bool((rows["item"] != "").any()))
        return truth, tuple(name for name in found.known if name not in self.assumed.known and name in assumed.known)

    def _takes_judge(self, comparison: Comparison) -> bool:
        is_plain = not (comparison.across or comparison.adjust_for or comparison.measure or comparison.paired_on)
        return is_plain and bool(item_column(self.data, comparison.column) or fold(comparison.column) == SYSTEM)


def _rarest_first(systems: pd.Series) -> list[str]:
    if len(order := list(systems.value_counts().sort_index().sort_values(kind="stable").index)) > MOST_SYSTEMS:
        raise NotSimulated(
            f"A leaderboard of over {MOST_SYSTEMS} systems is not simulated, and this has {len(order):,}."
        )
    return order


def _pair_name(contest: Contest, order: list[str]) -> str:
    return f"the leaderboard on “{contest.name}”: “{order[0]}” against “{order[1]}”"


def _outcome(question: Question, comparison: Comparison) -> tuple[bool, tuple[float, ...], float]:
    """Say whether a comparison is of ratings, which scores an answer can have, and what their mean usually is."""
    if comparison.question and question.has_mean and not (comparison.answer or question.all_keys):
        values = _possible_values(question)
        return True, values, (values[0] + values[-1]) / 2
    return False, _shares(question, comparison.answer), USUAL_SHARE


def _shares(question: Question, answer: str | None) -> tuple[float, ...]:
    """List the scores of one answer. A pick of two that offers a tie can give half a win."""
    ties = question.answers[2:] if len(question.compares) == 2 else ()
    return WITH_TIES if answer and ties and answer not in ties else (0, 1)


def _possible_values(rating: Question) -> tuple[float, ...]:
    if rating.option_values:
        return tuple(sorted(set(rating.option_values.values())))
    if not rating.ends:
        raise NotSimulated(f"“{rating.name}” has no lowest and highest value, so its answers cannot be simulated.")
    return tuple(np.linspace(*rating.ends, POINTS).tolist())
