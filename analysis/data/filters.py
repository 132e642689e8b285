"""Applies a plan's rules to an export's tables. No rule ever applies to a model."""

import pandas as pd

from analysis.data.exclusions import (
    Cutoff,
    answered_otherwise,
    apply_cutoffs,
    could_meet,
    count_correct,
    too_few_correct,
)
from analysis.data.membership import condition_columns, values_within
from analysis.data.plan import MANUAL, Analysis, Rule
from analysis.data.traits import Json

JUDGED = [
    *("participant", "block", "position", "try_number", "item", "asked_as", "offered", "answer", "correct"),
    "response_ms",
]


def apply_rules(
    attempts: pd.DataFrame, responses: pd.DataFrame, plan: Analysis, exported: Analysis, version: Json
) -> pd.DataFrame:
    """Add `fixed_reason`, which no plan changes, and a bool `rule.NAME` for each rule, true of those who broke it.

    It also adds the columns that `membership.py` reads. `version` is the current one, as the codebook has it.
    """
    attempts = attempts.join(condition_columns(attempts, responses, plan, version))
    stored = zip(attempts["state"], attempts["excluded"] == 1, attempts["exclusion_reason"], strict=True)
    attempts["fixed_reason"] = pd.Series([_fixed_reason(*row, exported) for row in stored], attempts.index, object)
    rows = judged(responses, completers(attempts))
    broke = {
        name: attempts["participant"].isin(who_fails(rule, completers(attempts), rows))
        for name, rule in plan.exclude.items()
    }
    reasons = [
        ";".join(filter(None, [*(name for name, hit in zip(broke, hits, strict=True) if hit), fixed]))
        for fixed, *hits in zip(attempts["fixed_reason"], *broke.values(), strict=True)
    ]
    marked = attempts.assign(exclusion_reason=pd.Series(reasons, attempts.index, object))
    return marked.assign(excluded=marked["exclusion_reason"] != "", **{f"rule.{n}": hit for n, hit in broke.items()})


def completers(attempts: pd.DataFrame) -> pd.DataFrame:
    return attempts[attempts["person"] & (attempts["state"] == "completed")]


def judged(responses: pd.DataFrame, people: pd.DataFrame) -> pd.DataFrame:
    """Select these people's responses, in the columns that rules are about."""
    return responses.loc[responses["participant"].isin(people["participant"]), JUDGED]


def who_fails(rule: Rule, people: pd.DataFrame, responses: pd.DataFrame) -> set[str]:
    """Find who among all the completers breaks a rule. Someone who was never given its blocks does not."""
    if rule.faster_than is not None:
        return {who for cutoff in cutoffs_of(rule, people, responses) for who in cutoff.too_fast}
    if rule.question:
        asked = evidence(rule, responses).sort_values("position")
        return answered_otherwise(zip(asked["participant"], asked["answer"], strict=True), rule.answers)
    return too_few_correct(scores(responses, rule.blocks), rule.min_correct or 0)


def members(rule: Rule, people: pd.DataFrame, responses: pd.DataFrame) -> set[str]:
    """Find who belongs to a subgroup. They must have answered its blocks or question, or have a known time."""
    if rule.faster_than is not None:
        return {who for cutoff in cutoffs_of(rule, people, responses) for who in cutoff.times.keys() - cutoff.too_fast}
    return set(evidence(rule, responses)["participant"]) - who_fails(rule, people, responses)


def evidence(rule: Rule, responses: pd.DataFrame) -> pd.DataFrame:
    """Select the answers that a rule looks at. There are none if its block is switched off."""
    if rule.question:
        asked = responses[responses["asked_as"] == rule.question]
        return asked[asked["offered"].isin([one for one in asked["offered"].unique() if could_meet(rule.answers, one)])]
    return responses[responses["block"].isin(rule.blocks)] if rule.blocks else responses


def cutoffs_of(rule: Rule, people: pd.DataFrame, responses: pd.DataFrame) -> list[Cutoff[str]]:
    """A speed rule's cutoff in each condition, or its only one."""
    times = {str(who): ms for who, ms in times_ms(rule, people, responses).items()}
    return apply_cutoffs(times, rule.faster_than or 0, values_within(rule, people))


def times_ms(rule: Rule, people: pd.DataFrame, responses: pd.DataFrame) -> pd.Series:
    """Sum each person's time on the rule's screens. Anyone with an unknown time there is left out."""
    if not rule.blocks:
        return people.set_index("participant")["total_ms"].dropna()
    screens = responses[responses["block"].isin(rule.blocks)].drop_duplicates(["participant", "position"])
    untimed = screens["participant"][screens["response_ms"].isna()]
    return screens[~screens["participant"].isin(untimed)].groupby("participant")["response_ms"].sum()


def scores(responses: pd.DataFrame, blocks: tuple[str, ...]) -> dict[str, int]:
    rows = responses[responses["block"].isin(blocks)]
    return count_correct(zip(rows["participant"], rows["position"], rows["try_number"], rows["correct"], strict=True))


def _fixed_reason(state: str, excluded: bool, reason: str, exported: Analysis) -> str:
    """Give what is left of an exported reason without the plan's rules, which are applied again."""
    if state != "completed":
        return state
    if not excluded:
        return ""
    rest = f"{reason or MANUAL};"
    for name in exported.exclude:
        rest = rest.removeprefix(f"{name};")
    return rest.removesuffix(";")
