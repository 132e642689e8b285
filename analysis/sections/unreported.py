"""What the plan declares and this report has no result for, and why."""

from collections.abc import Iterator, Sequence

import pandas as pd

from analysis.data.blocks import asked_in
from analysis.data.dataset import Dataset
from analysis.data.factors import factor, is_known
from analysis.data.filters import evidence
from analysis.data.plan import Rule
from analysis.data.traits import is_part
from analysis.measures.advice import decisions
from analysis.measures.breakdown import Breakdown
from analysis.measures.changes import paired_answers
from analysis.measures.leaderboards import leaderboards
from analysis.sections.parts import Column, Section, Table
from studytext.matching import fold
from studytext.wording import listed, quoted

Gap = tuple[str, str]  # The setting, and why it has no result.
COLUMNS = [Column("setting", "Setting"), Column("reason", "Why it has no result", "prose")]
NO_MAIN_RESULT = (
    "The analysed blocks have no answer with a key, a pick, a rating or a choice, so there is no main result."
)


def build(data: Dataset) -> Section | None:
    gaps = [*_blocks(data), *_columns(data), *_repeats(data), *_leaderboards(data), *_pairs(data), *_exclusions(data)]
    if not gaps:
        return None
    rows = [{"setting": setting, "reason": reason} for setting, reason in gaps]
    return Section("Planned, with no result", [Table("unreported", "Settings with no result", COLUMNS, rows)])


def _blocks(data: Dataset) -> Iterator[Gap]:
    for name in (name for name in data.plan.blocks if not (data.answers["block"] == name).any()):
        yield f"blocks: {name}", _unanswered(data, [name], name)


def _columns(data: Dataset) -> Iterator[Gap]:
    surveyed = data.surveyed[~data.surveyed["block"].isin(data.checks)]
    for name in data.plan.by:
        if reason := _lacks_values(data, name, data.answers):
            yield f"by: {name}", reason
        elif undivided := [str(q) for q, rows in surveyed.groupby("question") if factor(data, rows, name).isna().all()]:
            questions = listed(map(quoted, undivided))
            yield f"by: {name}", f"Only for {questions}, which people answered once: nobody had just one {name}."


def _repeats(data: Dataset) -> Iterator[Gap]:
    """Find the splits and subgroups that have no result."""
    if not (data.plan.split or data.plan.group):
        return
    lack = "" if leaderboards(data) or Breakdown.main(data) else NO_MAIN_RESULT
    for name in data.plan.split:
        if reason := _lacks_values(data, name, data.answers[data.answers["person"]]) or lack:
            yield f"split: {name}", reason
    for name, rule in data.plan.group.items():
        if reason := _lacks_evidence(data, rule) or lack:
            yield f"group: {name}", reason


def _leaderboards(data: Dataset) -> Iterator[Gap]:
    if plan := data.plan.leaderboard:
        ranked = [contest.name for contest in leaderboards(data)]
        for name in plan.question or [""]:
            if not any(is_part(own, name) or not name for own in ranked):
                yield f"leaderboard: {name or plan.of}", "The analysis has no answers about two systems or more."


def _pairs(data: Dataset) -> Iterator[Gap]:
    """Find the changes, and the measures of advice, that have no pair of answers."""
    found = {f"change: {name}": paired_answers(data, data.main, one) for name, one in data.plan.change.items()}
    found |= {"advice": decisions(data, data.main, data.plan.advice)} if data.plan.advice else {}
    for setting, reason in ((setting, one.reason) for setting, one in found.items() if one.reason):
        yield setting, f"{reason[0].upper()}{reason[1:]}."


def _exclusions(data: Dataset) -> Iterator[Gap]:
    for name, rule in data.plan.exclude.items():
        if reason := _lacks_evidence(data, rule):
            yield f"exclude: {name}", f"{reason} So the rule excludes nobody."


def _lacks_values(data: Dataset, name: str, answers: pd.DataFrame) -> str:
    """Why none of the answers has a value in this column. Blank if one has."""
    if not is_known(data, name):
        return f"The data has no column or question {quoted(name)}."
    if answers.empty:
        return "There are no answers in the analysis."
    return _unanswered(data, _blocks_asking(data, name), name) if factor(data, answers, name).isna().all() else ""


def _lacks_evidence(data: Dataset, rule: Rule) -> str:
    if len(evidence(rule, data.completed)):
        return ""
    if data.completed.empty:
        return "Nobody has completed the study."
    if rule.question:
        return _unanswered(data, _blocks_asking(data, rule.question), rule.question)
    return _unanswered(data, rule.blocks, *rule.blocks)


def _blocks_asking(data: Dataset, question: str) -> list[str]:
    asked = fold(question).partition(".")[0]
    return [name for name, block in data.blocks.items() if asked in map(fold, asked_in(data.design, block))]


def _unanswered(data: Dataset, blocks: Sequence[str], *names: str) -> str:
    if blocks and not any(data.blocks.get(name, {}).get("enabled", True) for name in blocks):
        which = f"blocks {listed(map(quoted, blocks))} are" if len(blocks) > 1 else f"block {quoted(blocks[0])} is"
        return f"The {which} switched off."
    return f"Nobody in the analysis answered {listed(map(quoted, names), 'or')}."
