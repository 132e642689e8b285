"""Rules that tie the analysis settings to the rest of a study file, and to its items.

They refuse what can never be computed. A setting may name a block that is switched off, and the report then says so.
"""

from collections.abc import Iterable, Sequence
from functools import partial

from analysis.data.plan import OWN_COLUMNS, SYSTEM, Leaderboard, Rule
from annotation.engine.checks import change_rules, comparison_rules, judge_rules
from annotation.engine.checks.comparison_rules import analysed_blocks, question_stored_as, stored_names
from annotation.engine.planning.items import Item
from annotation.engine.planning.sources import SOURCES
from annotation.engine.problems import Findings, quoted
from annotation.engine.questions.base import dotted
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME, check_known
from studytext.matching import fold, is_among

# An export gives these as reasons too, so no rule can be called by one.
RESERVED = ("researcher", "active", "expired", "returned", "screened_out", "surplus", "voided", "withdrawn")
RESERVED_WITH_CHATS = ("model_failed", "reported")


def check_analysis(design: Design, columns: Sequence[str] | None, findings: Findings) -> None:
    """Check the analysis against the other settings. `columns` are the main items', or None if unreadable."""
    analysis = design.analysis
    check_known(analysis.blocks, design.blocks, "block", "analysis, blocks", findings)
    _check_blocks(design, findings)
    for name in analysis.split:
        _check_question(design, name, "analysis, split", findings)
    for kind in ("exclude", "group"):
        for name, rule in getattr(analysis, kind).items():
            _check_rule(design, name, rule, f"analysis, {kind}, {name}", findings)
    if analysis.leaderboard:
        _check_leaderboard(design, analysis.leaderboard, findings)
    if columns is not None and not _sources(design) - {""}:
        _check_columns(design, columns, findings)


def review_comparisons(design: Design, items: Sequence[Item], findings: Findings) -> None:
    """Check the analysis against the items, which include the rows of the tables that blocks draw from."""
    sources, tables = _sources(design), {item.source: item.columns for item in items}
    if sources - {""}:
        _check_columns(design, [name for source in sorted(sources) for name in tables.get(source, ())], findings)
    if not findings.errors:
        change_rules.check_order(design, items, findings)
        judge_rules.review_sample(design, items, findings)
    if design.analysis.compare and not findings.errors and not _is_unpredictable(design, items):
        comparison_rules.check_against_items(design, items, findings)


def factors(design: Design) -> list[str]:
    compared = (name for comparison in design.analysis.compare for name in (*comparison.columns, comparison.paired_on))
    return list(dict.fromkeys(filter(None, [*design.analysis.by, *compared])))


def _sources(design: Design) -> set[str]:
    """The tables whose rows the analysed blocks show. The main items' is blank."""
    return {(block.draw and block.draw.file) or "" for block in analysed_blocks(design) if block.shown}


def _is_unpredictable(design: Design, items: Sequence[Item]) -> bool:
    """Whether generation decides the compared values. A value that it did not produce is no fault of the study file."""
    source = SOURCES.get(design.source_section)
    return bool(source and source.decides and source.decides(design, items, factors(design)))


def _check_blocks(design: Design, findings: Findings) -> None:
    analysis, blocks = design.analysis, analysed_blocks(design)
    if analysis.blocks and blocks and not any(block.enabled for block in blocks):
        what = "every analysed block is switched off, so there would be no results"
        findings.error(f"{NAME}, analysis, blocks", what, "Switch one on, or name another.")
    asked = [(block, question) for block in blocks for question in design.asked[block.name]]
    if asked and not any(q.level or q.has_mean or block.score in q.all_keys for block, q in asked):
        for setting in (name for name in ("split", "group") if getattr(analysis, name)):
            what = "it repeats the main result, but the analysed blocks ask for no choice, rating, pick or right answer"
            findings.error(f"{NAME}, analysis, {setting}", what, "Remove it, or analyse a block that does.")


def _check_columns(design: Design, columns: Sequence[str], findings: Findings) -> None:
    analysis = design.analysis
    stored = [name for question in design.question for name in stored_names(design, question)]
    is_about_texts = any(q.repeats_for or q.level == "ranking" for q in design.question) or bool(design.chats)
    own = [name for name in OWN_COLUMNS if name != SYSTEM or is_about_texts]
    for name in _unknown(factors(design), [*columns, *own]):
        if spelt := next((known for known in [*stored, *design.questions] if fold(known) == fold(name)), None):
            _check_question(design, spelt, "analysis", findings)
        else:
            check_known([name], [*columns, *own, *stored], "column", "analysis", findings)
    change_rules.check_changes(design, columns, findings)
    comparison_rules.check_comparisons(design, columns, findings)
    judge_rules.check_judges(design, columns, findings)
    ranked = [*columns, "arm", *[SYSTEM] * (is_about_texts or any(q.compares_texts for q in design.question))]
    named = [analysis.leaderboard.of] if analysis.leaderboard else []
    check_known(_unknown(named, ranked), ranked, "column", "analysis, leaderboard, of", findings)
    units = [*columns, "item"]
    check_known(_unknown(analysis.units or (), units), units, "column of the items", "analysis, units", findings)
    conditions = [*columns, "arm", "cell", "version", *stored]
    for kind in ("exclude", "group"):
        for name, rule in getattr(analysis, kind).items():
            place = f"analysis, {kind}, {name}, within"
            check_known(_unknown(rule.within or (), conditions), conditions, "condition", place, findings)


def _check_leaderboard(design: Design, board: Leaderboard, findings: Findings) -> None:
    asked = {q.name: q for block in analysed_blocks(design) for q in design.asked[block.name]}
    named = {name: q for q in asked.values() for name in (q.name, *(dotted(q.name, row) for row in q.grid))}
    means = [name for name, question in named.items() if question.has_mean]
    scored = [name for name, question in named.items() if question.has_mean or question.compares_texts]
    if not scored:
        what = "the analysed blocks ask for no pick, ranking, rating, spans or edit"
        findings.error(f"{NAME}, analysis, leaderboard", what, "Remove it, or analyse a block that does.")
        return
    check_known(board.question, scored, "question that has a score", "analysis, leaderboard, question", findings)
    check_known(board.better, means, "question that has a mean", "analysis, leaderboard, better", findings)


def _check_question(design: Design, name: str, place: str, findings: Findings) -> None:
    """Check that the name is that of a question with one answer on a screen, which some block asks."""
    stored = {part: question for question in design.question for part in stored_names(design, question)}
    if name in design.questions and name not in stored:
        parts = quoted(stored_names(design, design.questions[name]))
        findings.error(f"{NAME}, {place}", f'"{name}" has several answers on each screen', f"Name one of {parts}.")
    elif name not in stored:
        check_known([name], stored, "question", place, findings)
    elif stored[name].level == "spans" or (stored[name].level == "ranking" and not stored[name].parts):
        findings.error(f"{NAME}, {place}", f'"{name}" has several answers on each screen', "Name another question.")
    elif stored[name].system_columns:
        what = f'the answer to "{name}" is a system, and choosing people or answers by it would bias the leaderboard'
        findings.error(f"{NAME}, {place}", what, "Name another question. For a check, give this one a gold answer.")
    elif not any(stored[name] in asked for asked in design.asked.values()):
        findings.error(f"{NAME}, {place}", f'no block asks "{name}"', "Add it to a block's ask, or remove it here.")


def _check_rule(design: Design, name: str, rule: Rule, place: str, findings: Findings) -> None:
    error = partial(findings.error, f"{NAME}, {place}")
    check_known(rule.blocks, design.blocks, "block", place, findings)
    kinds = [rule.faster_than is not None, rule.min_correct is not None, rule.question is not None]
    if sum(kinds) != 1 or (rule.min_correct and not rule.blocks) or bool(rule.question) != bool(rule.answers):
        error("this is not one rule", "Give faster_than, or blocks and min_correct, or question and answers.")
    elif rule.question and rule.blocks:
        error("a rule about a question takes no blocks", "Remove blocks.")
    elif rule.question:
        _check_question(design, rule.question, place, findings)
        if (question := question_stored_as(design, rule.question)) and question.answers:
            check_known(_unknown(rule.answers, question.answers), question.answers, "option", place, findings)
    elif rule.min_correct and _is_unscored(design, rule.blocks):
        error("no question in its blocks has a right answer", "Give one a gold answer, or name other blocks.")
    elif rule.min_correct and (skippable := _skippable(design, rule.blocks)):
        what = f'a condition can skip "{skippable}", and whoever is not asked it would have too few right'
        error(what, "Give it a block of its own with that when, or write the rule with question and answers.")
    if rule.within is not None and rule.faster_than != "mean - sd":
        error('only a cutoff of faster_than = "mean - sd" is taken within conditions', "Remove within.")
    if name in RESERVED or (design.chats and name in RESERVED_WITH_CHATS) or ";" in name:
        error("an export could not tell this name from another reason", "Rename the rule.")


def _skippable(design: Design, blocks: Sequence[str]) -> str:
    """Name a scored question that someone can skip, and still be judged on the rest of these blocks."""
    given = [block for block in design.block if block.name in blocks and block.enabled]
    pages = ((block, part) for block in given for part in design.parts[block.name])
    scored = ((block, part, one) for block, part in pages for one in part.questions if block.score in one.all_keys)
    return next((q.name for block, part, q in scored if q.when or part.when or (block.when and len(given) > 1)), "")


def _is_unscored(design: Design, blocks: Sequence[str]) -> bool:
    """Whether people are given some of these blocks, and could get nothing right in them."""
    given = [block for block in design.block if block.name in blocks and block.enabled]
    return bool(given) and not any(block.score in q.all_keys for block in given for q in design.asked[block.name])


def _unknown(names: Iterable[str], known: Sequence[str]) -> list[str]:
    return [name for name in names if not is_among(name, known)]
