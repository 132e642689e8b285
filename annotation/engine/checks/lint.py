"""Checks of the design itself: faults that would run without an error, and spoil the results."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from annotation.engine.checks.analysis_rules import review_comparisons
from annotation.engine.planning.items import Item, select
from annotation.engine.planning.plan import Plan
from annotation.engine.platforms import minimum_pay
from annotation.engine.problems import FEW, Findings, quoted
from annotation.engine.questions import Question
from annotation.engine.questions.keys import UnknownAnswer
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME
from studytext.matching import fold
from studytext.wording import counted

ONE_SIDED = 0.9
CHECKS: list[Callable[[Design, Findings], None]] = []  # Features add their own checks of a study file.


def review_items(design: Design, items: Sequence[Item], findings: Findings) -> None:
    for block in (block for block in design.block if block.shown):
        source, where = (block.draw.file or "", block.draw.where) if block.draw else ("", design.assign.where)
        rows = [item for item in items if item.source == source]
        if not {*design.columns_seen[block.name], *where} <= rows[0].columns.keys():
            continue
        rows = select(rows, where)
        _check_leaks(design, block, rows, findings)
        _check_blanks(block, rows, findings)
        for question in design.asked[block.name]:
            if not findings.has_error_in(f'{NAME}, question "{question.name}"'):
                _check_keys(design, block, question, rows, findings)
    review_comparisons(design, items, findings)


def _check_leaks(design: Design, block: Block, rows: Sequence[Item], findings: Findings) -> None:
    keys = {key.column: question.name for question in design.question for key in question.all_keys.values()}
    options = {column for question in design.asked[block.name] for column in question.option_columns}
    # The right option is shown among the others, so its column can be the key's too.
    for column in (
        column for column in design.columns_seen[block.name] if column in block.named_in_show or column not in options
    ):
        sources = {column}.union(*{item.filled_from.get(column, frozenset()) for item in rows})
        for key in sorted((sources & keys.keys()) - set(block.disclose)):
            how = f'"{key}"' if key == column else f'"{column}" is filled from "{key}", which'
            remedy = f'Take it out, or to show it on purpose add disclose = ["{key}"].'
            findings.error(f'{NAME}, block "{block.name}", show', f'{how} is an answer key of "{keys[key]}"', remedy)


def _check_blanks(block: Block, rows: Sequence[Item], findings: Findings) -> None:
    for column in block.named_in_show:
        if blank := [item for item in rows if not item.columns[column].strip()]:
            what = f'"{column}" is shown, but is blank in {counted(len(blank), "row")}, starting here'
            findings.warn(blank[0].place, what, "Fill it in, or remove those rows.")


def _check_keys(design: Design, block: Block, question: Question, rows: Sequence[Item], findings: Findings) -> None:
    offers_labels = question.level == "nominal" and not (rows and question.orders(rows[0].columns))
    for name, key in ((name, key) for name, key in question.all_keys.items() if key.column or question.option_columns):
        read = [key.column or "", *question.option_columns, *question.system_columns]
        cases = [tuple([item.columns.get(column, "") for column in read]) for item in rows]
        first = dict(zip(reversed(cases), reversed(rows), strict=True))
        answers, unknown = {}, []
        for case, item in reversed(first.items()):
            try:
                answers[case] = question.right_answers(key, item.columns)
            except UnknownAnswer:
                unknown.append(case)
        if unknown:
            values = quoted(dict.fromkeys(case[0] for case in unknown) if key.column else key.answers, FEW)
            what = f'"{key.column or name}" holds {values}, which question "{question.name}" does not offer'
            offered = f"one of {quoted(question.answers)}" if question.answers else "an answer"
            remedy = f'Correct it, or in the map of {name} send it to {offered}, or to "".'
            findings.error(first[unknown[0]].place, what, remedy)
        elif name == block.score and block.enabled and not block.check and offers_labels:
            golds = [(item, answers[case]) for item, case in zip(rows, cases, strict=True)]
            _check_sides(design, block, question, [(item, gold) for item, gold in golds if gold], findings)


def _check_sides(
    design: Design, block: Block, question: Question, golds: list[tuple[Item, tuple[str, ...]]], findings: Findings
) -> None:
    place = f'{NAME}, block "{block.name}", question "{question.name}"'
    remedy = "A habit of giving one answer will look like accuracy: add items with another, or report the answer rates."
    if not golds:
        findings.warn(place, "its key is blank on every row, so nothing is scored", "Check the key's column.")
        return
    gold, times = Counter(gold for _, gold in golds).most_common(1)[0]
    if len(golds) > 1 and times >= ONE_SIDED * len(golds):
        findings.warn(place, f"the key is one-sided: {quoted(gold)} for {times:,} of {len(golds):,} items", remedy)
    elif design.assign.cells and not block.draw:
        column, groups = design.assign.cells[0], defaultdict(list)
        for item, gold in golds:
            groups[item.columns[column]].append(gold)
        if flat := [value for value, found in groups.items() if len(found) > 2 and len(set(found)) == 1]:
            findings.warn(place, f"the key is one-sided within {column} {quoted(flat, FEW)}", remedy)


def review_plan(design: Design, items: Mapping[str, Item], plan: Plan, findings: Findings) -> None:
    _check_repeats(design, items, plan, findings)
    _check_pay(design, findings)
    size, largest = design.assign.items_per_person, max(len(cell.items) for cell in plan.cells)
    if size and largest < size:
        what = f"the items divide evenly into batches of at most {largest}, so nobody gets {size}"
        findings.warn(f"{NAME}, assign, items_per_person", what, "Check minutes and pay against that.")
    if design.hold_minutes < design.minutes:
        findings.error(f"{NAME}, time_limit_minutes", "is less than minutes", "Allow slow readers time to finish.")
    for block in (block for block in design.block if block.enabled and block.check == "screener"):
        what = "a screener can tell people what the study is about, and so change their answers"
        findings.warn(f'{NAME}, block "{block.name}"', what, "Keep its wording neutral.")


def _check_repeats(design: Design, items: Mapping[str, Item], plan: Plan, findings: Findings) -> None:
    """Warn if a person gets the same text under the same questions twice, or draws a joined table's row again."""
    ids = [column for column in (design.items.id, design.items.join.id) if column] if design.items.join else []
    drawn_ids = {
        block.name: [c for c in ids if c not in (*draw.same, *draw.match, *draw.prefer, *draw.where)]
        for block in design.block
        if (draw := block.draw) and not draw.file
    }
    asked = {name: tuple(question.name for question in questions) for name, questions in design.asked.items()}
    reported, varies = set(), any(block.draw for block in design.block)
    for slot in (slot for slot in plan.slots if slot.replicate == 1 or varies):
        rows = [(screen.block, items[screen.item]) for screen in slot.screens if screen.item]
        counts = Counter((column, item.columns.get(column)) for _, item in rows for column in ids)
        first: dict[object, tuple[str, Item]] = {}
        for block, item in rows:
            text = (asked[block], *(fold(item.columns[column]) for column in design.columns_seen[block]))
            earlier = first.setdefault(text, (block, item))
            if block in reported:
                continue
            if again := [
                column for column in drawn_ids.get(block, []) if counts[column, item.columns.get(column, "")] > 1
            ]:
                what = f'a person in cell "{slot.cell.name}" is shown {again[0]} "{item.columns[again[0]]}" twice'
                findings.warn(f'{NAME}, block "{block}"', what, f'Add unseen = ["{again[0]}"] to its draw.')
                reported.add(block)
            elif earlier != (block, item) and not design.items.sets:  # Two systems can give the same output.
                what = f'a person in cell "{slot.cell.name}" is shown the same text twice: {earlier[1].place} and '
                findings.warn(f'{NAME}, block "{block}"', what + item.place, "Remove one, unless the repeat is meant.")
                reported.add(block)


def _check_pay(design: Design, findings: Findings) -> None:
    pay, blocks = design.pay, [block for block in design.block if block.enabled]
    hourly, (lowest, whose) = float(pay.base) * 60 / design.minutes, minimum_pay(pay.currency)
    if pay.base and hourly < lowest:
        what = f"this is {hourly:.2f} {pay.currency} an hour, below {whose}'s minimum of {lowest}"
        findings.warn(f"{NAME}, pay, base", what, "Raise it, or lower minutes if the study is shorter.")
    paid = [q for block in blocks if not block.check for q in design.asked[block.name] if q.pay_key]
    if pay.per_correct and not paid:
        what = "no question has a key, so nobody can earn this bonus"
        findings.warn(f"{NAME}, pay, per_correct", what, "Give a question a gold answer, or remove per_correct.")
    if pay.base and not pay.screen_out and any(block.check in ("screener", "comprehension") for block in blocks):
        findings.warn(f"{NAME}, pay", "people who fail a check are sent away unpaid", 'Set screen_out = "0.15" or so.')
