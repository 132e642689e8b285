"""What a pilot's answers show of the variances that a power analysis needs.

They are estimated by Henderson's method of moments, and converted to the latent scale. For picks and rankings, the
pilot's own screens are simulated until they show the same variances. A pilot shows people's share only if they gave
several answers, and how the effect differs between them only if they met both sides. What it cannot show stays a guess.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.factors import factor, is_known
from analysis.data.plan import Comparison
from analysis.data.traits import Question
from analysis.data.units import find_units
from analysis.measures.clusters import items_of, sampled_units
from analysis.measures.comparisons import levels_of, measure_of, unadjusted
from analysis.measures.judges import judges
from analysis.measures.means import measure
from analysis.measures.picks import scores_by_text
from analysis.measures.predictions import KEY
from analysis.measures.rankings import placings
from analysis.stats.components import MOST_CORRELATED, components, latent_correlation, with_variance, within_one
from analysis.stats.estimates import ITEMS, PARTICIPANTS
from analysis.stats.power import Truth
from analysis.stats.power_choices import Kind, Meetings, shares_shown
from analysis.stats.resampling import Codes, codes_of, crossed, lies_within
from annotation.core.errors import Refusal
from annotation.engine.problems import quoted
from annotation.results.power.assumptions import Assumptions, spread_with_ties

FEWEST_ANSWERS, FEWEST_JUDGED = 20, 10


class Group(NamedTuple):
    """Answers that have something in common: their person, their item or a unit, and perhaps also their side."""

    name: str
    is_of_side: bool = False


Shares = Mapping[Group, float]


class Pilot:
    """A pilot's export, read with the sampled units of the study that is being planned."""

    def __init__(self, data: Dataset, planned: Dataset) -> None:
        units = find_units(planned.design, planned.item_source, planned.plan, *items_of(planned, analysed=True))
        self.data = data.under(
            data.plan.changed(change=planned.plan.change, advice=planned.plan.advice, units=tuple(units))
        )
        self.planned, self.people = planned, self.data.main[self.data.main["person"]]

    def of_measure(self, comparison: Comparison, values: tuple[float, ...]) -> Assumptions:
        """Measure the answers that a comparison would test. With no `between`, all its column's values are sides."""
        rows = self._scored(comparison, values)
        levels = np.ones(len(rows), np.intp)
        if comparison.column and is_known(self.data, comparison.column):
            levels = levels_of(factor(self.data, rows, comparison.column), comparison)
        scores = rows["score"].to_numpy(float)
        variance, shares = components(scores, levels, self._groupings(rows, levels))
        truth = _truth(values, float(scores.mean()), variance)
        found = _latent(truth, shares) | ({} if Group(PARTICIPANTS) in shares else self._steadiness(comparison, truth))
        baseline = float(scores[levels == 1].mean()) if (levels == 1).any() else truth.b
        judge = self._judge(comparison, rows, levels, {group: variance * share for group, share in shares.items()})
        return Assumptions(0, baseline, excluded=self._excluded, sd=variance**0.5, judge=judge, **found)

    def of_meetings(self, name: str, kind: Kind, values: tuple[float, ...]) -> Assumptions:
        """Measure how far people agree about an output, how far each has a taste for a system, and how often they tie.

        Only screens with the usual number of texts are used.
        """
        rows = self._by_text(name)
        rows = rows.assign(answer=rows.groupby(["participant", "position", "item"]).ngroup())
        sizes = rows.groupby("answer")["answer"].transform("size")
        rows = rows[sizes == (size := int(sizes.mode().iloc[0]))]
        places = [[*json.loads(sides or "[]"), text].index(text) for sides, text in rows[["sides", "text"]].to_numpy()]
        rows = rows.iloc[np.lexsort([np.array(places), rows["answer"].to_numpy()])]
        system, scores = codes_of(rows["text"].to_numpy(object)), rows["score"].to_numpy(float).reshape(-1, size)
        person = codes_of(rows["participant"])[::size] if self.data.has_raters else np.zeros(len(scores), np.intp)
        outputs = crossed(self._prompts(rows), system).reshape(scores.shape)
        tied = ((scores[:, :, None] == scores[:, None]).sum(axis=2) - 1).mean() / (size - 1)
        sd = spread_with_ties(min(tied, MOST_CORRELATED)) if len(values) > 2 else None
        truth = _truth(values, 0.5, (sd or 0.5) ** 2)
        found = shares_shown(Meetings(kind, person, system.reshape(scores.shape), outputs, {}), scores, truth)
        return Assumptions(0, excluded=self._excluded, sd=sd, **found)  # type: ignore[arg-type]

    @property
    def _excluded(self) -> float:
        return float(self.data.completers["excluded"].mean())

    def _scored(self, comparison: Comparison, values: tuple[float, ...]) -> pd.DataFrame:
        """Score people's answers. Of a change, it is the later answers that are simulated."""
        if comparison.measure in self.data.plan.change:
            comparison = self.data.plan.in_questions(comparison).changed(measure=None)
        self._require_alike(comparison.question)
        measured = unadjusted(self.data, self.people, comparison)
        self._require_enough(measured.rows, comparison.question)
        if not measured.rows["score"].between(values[0], values[-1]).all():
            scale = f"{values[0]:g} to {values[-1]:g}"
            raise Refusal(f"The pilot's {measured.name} is not on this study's scale of {scale}. Use a pilot that is.")
        return measured.rows

    def _by_text(self, name: str) -> pd.DataFrame:
        """Give a row for each text of each answer, with its `score`."""
        self._require_alike(name)
        question, answers = self.data.question(name), self.data.answers_to(name)
        answers = answers[answers["person"] & question.compares_texts]
        self._require_enough(answers, name)
        if question.is_pick:
            return pd.concat(own.assign(text=text) for text, own in scores_by_text(answers, question).items())
        return placings(question, answers)

    def _require_alike(self, name: str | None) -> None:
        if name in self.data.questions and name in self.planned.questions:
            theirs, ours = (_kind_of(one.question(name or "")) for one in (self.data, self.planned))
            if theirs != ours:
                raise Refusal(
                    f'In the pilot "{name}" is {theirs}, and here it is {ours}. Use a pilot that asks it alike.'
                )

    def _require_enough(self, rows: pd.DataFrame, question: str | None) -> None:
        if len(rows) < FEWEST_ANSWERS:
            what = f'to "{question}"' if question else "that are right or wrong"
            asked = f" It asked {quoted(self.data.questions)}." * (question not in self.data.questions)
            raise Refusal(f"The pilot has {len(rows):,} usable answers {what}, and {FEWEST_ANSWERS} are needed.{asked}")

    def _prompts(self, rows: pd.DataFrame) -> Codes:
        units = sampled_units(self.data).reindex(rows["item"])
        return codes_of(units.iloc[:, 0] if len(units.columns) else rows["item"])

    def _groupings(self, rows: pd.DataFrame, levels: Codes) -> dict[Group, Codes]:
        """List them with the coarser first."""
        ways = {str(name): codes_of(codes) for name, codes in sampled_units(self.data).reindex(rows["item"]).items()}
        ways |= {ITEMS: codes_of(rows["item"])} if (rows["item"] != "").any() else {}
        ways |= {PARTICIPANTS: codes_of(rows["participant"])} if self.data.has_raters else {}
        return {
            Group(name, is_of_side): crossed(codes, levels) if is_of_side else codes
            for name, codes in ways.items()
            for is_of_side in (False, True)
        }

    def _steadiness(self, comparison: Comparison, truth: Truth) -> dict[str, Any]:
        """Where each person answers once, only an earlier answer shows how much of it is the person's."""
        change = self.data.plan.change.get(comparison.measure or "")
        if not (names := (change.before,) if change else comparison.adjust_for[:1]):
            return {}
        later = self.data.plan.in_questions(comparison).changed(measure=None, adjust_for=names)
        both = measure_of(self.data, self.people, later).rows.filter(regex=r"^score$|^covariate\.").to_numpy(float)
        is_usable = len(both) >= FEWEST_ANSWERS and np.ptp(both, axis=0).all()
        return {"person_icc": latent_correlation(truth, np.corrcoef(both.T)[0, 1])} if is_usable else {}

    def _judge(self, comparison: Comparison, rows: pd.DataFrame, levels: Codes, variances: Shares) -> float | None:
        """Correlate a judge with the items' true scores. What the sides share cancels out, so it is left out."""
        named = [one for one in judges(self.data) if one.name == comparison.judge] or judges(self.data)
        scored = (measure(self.data, one.rows, comparison.question, comparison.answer).rows for one in named)
        if comparison.measure or (own := next((one for one in scored if len(one)), None)) is None:
            return None
        means = own.astype(dict.fromkeys(KEY, object)).groupby(KEY)["score"].mean()
        judged = means.reindex(pd.MultiIndex.from_frame(rows[KEY].astype(object))).to_numpy()
        keys = {"unit": self._prompts(rows), "level": levels, "item": codes_of(rows["item"])}
        both = pd.DataFrame(keys | {"people": rows["score"].to_numpy(float), "judge": judged}).dropna()
        left = (both := both.groupby(list(keys)).mean()) - both.groupby("level").transform("mean")
        freedom, shared = len(both) - 1, [Group(PARTICIPANTS), Group(PARTICIPANTS, True)]
        if not lies_within(keys["unit"], levels):
            left, freedom = left - left.groupby("unit").transform("mean"), len(both) - left.groupby("unit").ngroups
            shared.append(Group(str(next(iter(sampled_units(self.data)), ITEMS))))
        true = sum(variance for group, variance in variances.items() if group not in shared)
        if freedom < FEWEST_JUDGED or not (true and left["judge"].any()):
            return None
        explained = max(0, left["people"] @ left["judge"]) ** 2 / (left["judge"] @ left["judge"]) / freedom
        return float(min(MOST_CORRELATED, np.sqrt(explained / true)))


def _kind_of(question: Question) -> str:
    if question.compares_texts:
        return "a pick" if question.is_pick else "a best-worst choice" if question.parts else "a ranking"
    ends = " from {:g} to {:g}".format(*question.bounds) if question.bounds else ""
    return f"a rating{ends}" if question.has_mean else "a question with no scale"


def _truth(values: tuple[float, ...], mean: float, variance: float) -> Truth:
    if not variance > 0 or not values[0] < mean < values[-1]:
        raise Refusal("The pilot's answers do not vary within a side, so they show no variances. Use a larger pilot.")
    return with_variance(Truth(values, mean, mean, 0, 0, 0), variance)


def _latent(truth: Truth, shares: Shares) -> dict[str, Any]:
    """Turn the answers' shares of variance into the latent score's. What the pilot cannot show is left out."""
    people = {group: share for group, share in shares.items() if group.name == PARTICIPANTS}
    items = {group: share for group, share in shares.items() if group not in people}
    totals, found = dict[str, float](), dict[str, Any]()
    for whose, own in (("item", items), ("person", people)):
        if own:
            totals[f"{whose}_icc"] = total = latent_correlation(truth, sum(own.values()))
        if any(group.is_of_side for group in own) and total:
            shared = latent_correlation(truth, sum(share for group, share in own.items() if not group.is_of_side))
            found[f"{whose}_effect"] = 1 - shared / total
    if (whole := sum(items.values())) and (units := {group.name for group in items} - {ITEMS}):
        found["units"] = {unit: (items.get(Group(unit), 0) + items.get(Group(unit, True), 0)) / whole for unit in units}
        of_side = {group: share for group, share in items.items() if group.is_of_side}
        found["effects"] = {g.name: own and own / (own + items.get(Group(g.name), 0)) for g, own in of_side.items()}
    return found | within_one(totals)
