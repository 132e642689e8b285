"""Refuses a change, an adjustment or a measure of advice whose two answers could never be set side by side."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analysis.data.plan import EARLIER, Advice, Change, Comparison
from analysis.data.traits import is_part
from annotation.engine.checks.comparison_rules import Fault, analysed_blocks, measured_in, report_faults, stored_names
from annotation.engine.planning.items import Item
from annotation.engine.problems import FEW, Findings, Problem, quoted, suggest
from annotation.engine.questions import Question
from annotation.engine.spec.parts import Part
from annotation.engine.spec.schema import Design
from studytext.matching import fold, fold_value, is_among

SHARE, ACCURACY = "a share", "right or wrong"
Scale = str | tuple[float, ...]  # One of those two, or a rating's ends.


class Place(NamedTuple):
    """Where a question is asked. The first three fields put places in the order that people meet them."""

    block_number: int
    page: int
    number: int
    block: str
    arms: frozenset[str]


def check_changes(design: Design, columns: Sequence[str], findings: Findings) -> None:
    """Check the settings against the questions. `columns` are the items'."""
    analysis = design.analysis
    for name, change in analysis.change.items():
        report_faults(f"change, {name}", _change_faults(design, change), findings)
    if analysis.advice:
        report_faults("advice", _advice_faults(design, analysis.advice, columns), findings)
    for number, comparison in enumerate(analysis.compare, 1):
        faults = (fault for name in comparison.adjust_for for fault in _covariate_faults(design, comparison, name))
        report_faults(f"compare {number}", faults, findings)


def check_order(design: Design, items: Sequence[Item], findings: Findings) -> None:
    """Check a study's pages and items, which an import does not have. The settings must have no errors."""
    analysis = design.analysis
    for name, own in analysis.change.items():
        report_faults(f"change, {name}", _order_faults(design, "before", own.before, own.after), findings)
    for number, declared in enumerate(analysis.compare, 1):
        measured = measured_in(design, analysis.in_questions(declared))
        later = next(q.name for q in design.question if any(q in asked for asked in measured.values()))
        arms = declared.between if fold(declared.column) == "arm" else ()
        change = analysis.change.get(declared.measure or "")
        needed = dict.fromkeys(declared.adjust_for, "adjust_for") | (
            {change.before: "measure"} if change and arms else {}
        )
        faults = (one for name, setting in needed.items() for one in _order_faults(design, setting, name, later, arms))
        report_faults(f"compare {number}", faults, findings)
    if analysis.advice:
        report_faults("advice", _advice_page_faults(design, analysis.advice, items), findings)


def earlier_problems(design: Design, waves: Sequence[Sequence[Design]]) -> list[Problem]:
    """Check each `earlier.NAME` against the designs of the waves before a follow-up, of which the nearest is first."""
    analysis, findings = design.analysis, Findings()
    for name, change in analysis.change.items():
        after = _question(design, change.after)
        wanted = _scale(design, after, change.answer) if after else None
        faults = _earlier_faults(design, waves, "before", change.before, change.answer, wanted)
        report_faults(f"change, {name}", faults, findings)
    for number, one in enumerate(analysis.compare, 1):
        for name in one.adjust_for:
            report_faults(f"compare {number}", _earlier_faults(design, waves, "adjust_for", name, one.answer), findings)
    return findings.errors


def _earlier_faults(
    design: Design,
    waves: Sequence[Sequence[Design]],
    setting: str,
    name: str,
    answer: str | None,
    wanted: Scale | None = None,
) -> Iterator[Fault]:
    """`wanted` is the scale that the question must have, if any."""
    own, left = name, list(waves)
    while own.startswith(EARLIER) and not _question(design, own):
        if not left:
            yield setting, f'"{name}" goes back further than the first wave', f'Remove one "{EARLIER}".'
            return
        design, own = left.pop(0)[0], own.removeprefix(EARLIER)
    if not (question := _question(design, own)) or not _places(design, own):
        asked = [name.removesuffix(own) + one for one in design.questions if _places(design, one)]
        yield setting, f'"{name}" is not a question that the earlier wave asks', suggest(name, asked)
    elif (scale := _scale(design, question, answer)) is None:
        yield setting, _unscored(question), "Name a rating, a number or a question with a key."
    elif wanted is not None and scale != wanted:
        yield setting, f'"{name}" does not have the later question\'s scale', "Give both the same scale."


def _change_faults(design: Design, change: Change) -> Iterator[Fault]:
    faults = [*_name_faults(design, "before", change.before), *_later_faults(design, change.after)]
    if not faults and change.before == change.after:
        faults = [("after", "it is the same question as before", "Ask it twice, under two names.")]
    yield from faults
    named = {} if faults else {"before": change.before, "after": change.after}
    scales: dict[str, Scale | None] = {}
    for setting, question in ((setting, _question(design, name)) for setting, name in named.items()):
        if question and change.answer and question.system_columns:  # The answer is a system, which the items name.
            if is_among(change.answer, question.compares):
                yield "answer", f'"{change.answer}" is a place on the screen', "Name a system."
            scales[setting] = SHARE
        elif question and change.answer and not is_among(change.answer, question.answers):
            yield (
                "answer",
                f'"{change.answer}" is not an option of "{question.name}"',
                suggest(change.answer, question.answers),
            )
        elif question and (scale := _scale(design, question, change.answer)) is None:
            yield setting, _unscored(question), 'Add answer = "..." to measure the share of one answer.'
        elif question:
            scales[setting] = scale
    if len(set(scales.values())) > 1:
        remedy = "Give both the same scale, or compare the later one with adjust_for."
        yield "", f'"{change.before}" and "{change.after}" do not have the same scale', remedy


def _covariate_faults(design: Design, comparison: Comparison, name: str) -> Iterator[Fault]:
    yield from _name_faults(design, "adjust_for", name)
    if fold(name) == fold(comparison.column):
        yield "adjust_for", f'"{name}" is what divides the sides, so it cannot be held equal', "Remove it."
    elif (question := _question(design, name)) and _scale(design, question, comparison.answer) is None:
        yield "adjust_for", _unscored(question), "Name a rating, a number or a question with a key."


def _advice_faults(design: Design, advice: Advice, columns: Sequence[str]) -> Iterator[Fault]:
    if not is_among(advice.column, columns):
        yield "column", f'"{advice.column}" is not the name of any column', suggest(advice.column, columns)
    for setting, name in {"before": advice.before, "after": advice.after}.items():
        yield from _later_faults(design, name, setting)
        question = _question(design, name)
        if question and (not question.answers or question.takes_many or _scale(design, question) != ACCURACY):
            yield setting, f'"{name}" is not a choice of one option with a right answer', "Name one that has gold."
    if advice.before == advice.after:
        yield "after", "it is the same question as before", "Ask it twice, under two names."
    if advice.confidence:
        yield from _later_faults(design, advice.confidence, "confidence")
        question = _question(design, advice.confidence)
        if question and not (question.ends and question.ends[0] >= 0 and question.ends[1] in (1, 100)):
            remedy = "Ask for it on a scale that ends at 100 or at 1, such as [50, 100]."
            yield "confidence", f'"{advice.confidence}" is not a chance of being right', remedy


def _advice_page_faults(design: Design, advice: Advice, items: Sequence[Item]) -> Iterator[Fault]:
    first, final = filter(None, (_question(design, name) for name in (advice.before, advice.after)))
    blocks = {place.block for place in _places(design, advice.after)}
    for setting, name in {"before": advice.before, "confidence": advice.confidence}.items():
        if name and not blocks <= {place.block for place in _places(design, name)}:
            yield setting, f'"{name}" is not asked in the same block as "{advice.after}"', "Ask it in one of its steps."
    pages: list[Part] = [part for block in blocks for part in design.parts[block] if first in part.questions]
    if any(final in page.questions or is_among(advice.column, page.shown) for page in pages):
        what = f'"{advice.before}" is asked on a page that has the advice or the final answer'
        yield "before", what, "Ask it in an earlier step, and show the advice in a later one."
    yield from _order_faults(design, "before", advice.before, advice.after)
    sure, last = (_places(design, name or "") for name in (advice.confidence, advice.after))
    both = blocks & {place.block for place in sure}
    if any(_first_in(block, sure)[0] < _first_in(block, last)[0] for block in both):
        what = f'"{advice.confidence}" is asked before "{advice.after}", so it is not about the final answer'
        yield "confidence", what, "Name a question on the final answer's page, or on a later one."
    if set(map(fold_value, first.answers)) != set(map(fold_value, final.answers)):
        yield "after", f'"{advice.before}" and "{advice.after}" have different options', "Give both the same."
    sources = {(block.draw and block.draw.file) or "" for block in map(design.blocks.__getitem__, blocks)}
    rows = (item.columns for item in items if item.source in sources)
    cells = {cell for row in rows for column, cell in row.items() if fold(column) == fold(advice.column)}
    options = {"", *map(fold_value, [*final.answers, *final.compares])}
    if unknown := sorted(cell for cell in cells if fold_value(cell) not in options):
        what = f'{quoted(unknown, FEW)} is not an option of "{advice.after}"'
        yield "column", what, "Name a column that holds just the advised option. It need not be shown."


def _order_faults(design: Design, setting: str, name: str, later: str, arms: Sequence[str] = ()) -> Iterator[Fault]:
    """Check that a question comes before a later one, and that each of the `arms` is asked it."""
    if not _question(design, name):
        return
    first, second = _places(design, name), _places(design, later)
    if (blocks := {place.block for place in second}) <= {place.block for place in first}:
        is_earlier = all(_first_in(block, first) < _first_in(block, second) for block in blocks)
    else:
        is_earlier = max(place[:3] for place in first) < min(place[:3] for place in second)
    asking = {arm for place in first for arm in place.arms}
    if not is_earlier:
        yield setting, f'"{name}" is not asked before "{later}"', "Name a question that comes first."
    elif lacking := [arm for arm in arms if not is_among(arm, asking)]:
        yield setting, f'the arm {quoted(lacking[:1])} is not asked "{name}"', "Ask it in both arms."
    elif not any(asking & place.arms for place in second):
        yield setting, f'no arm is asked both "{name}" and "{later}"', "Ask both in the same arms."
    elif setting == "before" and _has_items(design, first) and not _has_items(design, second):
        what = f'"{name}" is asked about items, and "{later}" is not, so their answers cannot be paired'
        yield setting, what, "Ask both about the same items, or compare the later one with adjust_for."


def _name_faults(design: Design, setting: str, name: str) -> Iterator[Fault]:
    """A question of an earlier wave is left to `earlier_problems`."""
    if _question(design, name):
        if not _places(design, name):
            yield setting, f'no block that is switched on asks "{name}"', "Add it to a block's ask."
    elif not name.startswith(EARLIER):
        known = dict.fromkeys([*design.questions, *(one for q in design.question for one in stored_names(design, q))])
        remedy = f'For one of the earlier wave, write "{EARLIER}{name}".' if design.recruit.follows else ""
        yield setting, f'"{name}" is not the name of any question', f"{suggest(name, known)} {remedy}".strip()
    elif not design.recruit.follows:
        yield setting, f'"{name}" is of an earlier wave, and this study follows none', "Add follows to [recruit]."


def _later_faults(design: Design, name: str, setting: str = "after") -> Iterator[Fault]:
    """Check a question that must be this wave's, and analysed."""
    analysed = {block.name for block in analysed_blocks(design)}
    if name.startswith(EARLIER) and not _question(design, name):
        yield setting, f'"{name}" is not a question of this study', "Name one that this study asks."
    elif faults := list(_name_faults(design, setting, name)):
        yield from faults
    elif analysed.isdisjoint(place.block for place in _places(design, name)):
        yield setting, f'no analysed block asks "{name}"', "Name the block that asks it in the analysis's blocks."


def _question(design: Design, name: str) -> Question | None:
    return next((q for q in design.question if any(is_part(one, name) for one in stored_names(design, q))), None)


def _places(design: Design, name: str) -> list[Place]:
    question = _question(design, name)
    return [
        Place(index, part.number or 0, part.questions.index(question), block.name, arms)
        for index, block in enumerate(design.block)
        for part in design.parts[block.name]
        if question and question in part.questions
        if (arms := frozenset(arm for arm in design.arm_names if block.runs_in(arm) and part.runs_in(arm)))
    ]


def _first_in(block: str, places: Sequence[Place]) -> tuple[int, int]:
    return min((place.page, place.number) for place in places if place.block == block)


def _has_items(design: Design, places: Sequence[Place]) -> bool:
    return any(design.blocks[place.block].shown for place in places)


def _scale(design: Design, question: Question, answer: str | None = None) -> Scale | None:
    """Say what a question is scored on, as `analysis.measures.means.measure` does it. None if it has no score."""
    if answer and (question.system_columns or is_among(answer, question.answers)):
        return SHARE
    if any(block.score in question.all_keys for block in design.block if question in design.asked[block.name]):
        return ACCURACY
    return (question.ends or ()) if question.has_mean else None


def _unscored(question: Question) -> str:
    return f'"{question.name}" has no right answer and no scale'
