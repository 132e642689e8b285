"""Checks that every item can be asked about and stored, and that every screen can be sent."""

from collections.abc import Collection, Iterable
from itertools import islice
from urllib.parse import quote_plus

from annotation.engine.flow.page import asked_on, displays_in
from annotation.engine.planning.items import Item, select, size_of
from annotation.engine.planning.plan import Screen
from annotation.engine.problems import DesignError, Findings, Problem
from annotation.engine.questions.base import Field
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME
from annotation.engine.tables.limits import LIMITS, exceeds
from studytext.wording import counted

ONE_ITEM = "characters in one item"
WIDEST_CHARACTER = len(quote_plus("𠀀"))


def check_items(items: Iterable[Item]) -> None:
    if item := next((item for item in items if exceeds(size_of(item.columns), ONE_ITEM)), None):
        longest = max(item.columns, key=lambda column: len(item.columns[column]))
        what = f'this item has {size_of(item.columns):,} characters, most of all in "{longest}"'
        remedy = "Shorten it, or look for a quote that joins many rows into one."
        raise DesignError(Problem(item.place, f"{what}, and the limit is {LIMITS[ONE_ITEM]:,}", remedy))


def check_screens(design: Design, findings: Findings) -> None:
    """Each screen must fit in a request with every box ticked, and with each text as long as it has to be."""
    for block, part in ((one, part) for one in design.block if one.enabled for part in design.parts[one.name]):
        sizes = {"answer fields": 0, "bytes of answers": 0}
        for field in (asked.field for asked in asked_on(design, Screen(block.name), None, part)):
            sent = _largest_answer(field)
            sizes["answer fields"] += len(sent)
            sizes["bytes of answers"] += sum(sent) + len(sent) * len(f"&{quote_plus(field.name)}=")
            if unit := next((unit for unit, size in sizes.items() if exceeds(size, unit)), None):
                what = f"its screen could not be submitted, because it sends more than {LIMITS[unit]:,} {unit}"
                findings.error(f'{NAME}, block "{block.name}"', what, "Share its questions out among several blocks.")
                break


def _largest_answer(field: Field) -> list[int]:
    """The length of each value, as a form sends it."""
    if not field.options:
        return [field.min_length * WIDEST_CHARACTER]
    lengths = [len(quote_plus(option.value)) for option in field.options]
    return lengths if field.many else [max(lengths)]


def check_questions(design: Design, items: Collection[Item], findings: Findings) -> None:
    """Check each question against its screen's displays, and against the cells that it reads."""
    for block in design.block:
        asked, draw = design.asked[block.name], block.draw
        source, where = (draw.file or "", draw.where) if draw else ("", design.assign.where)
        for question in asked:
            place, displays = f'{NAME}, question "{question.name}"', displays_in(design, block.name)
            for part in (part for part in design.parts[block.name] if question in part.questions):
                others = [one for one in part.questions if one is not question]
                for fault in question.check_screen({column: displays[column] for column in part.shown}, others):
                    findings.error(f"{place}, {fault.setting}", fault.what, fault.remedy)
            needed = {*question.reads, *where}
            rows = [item for item in items if item.source == source] if question.reads else []
            rows = select(rows, where) if rows and needed <= rows[0].columns.keys() else []
            if faults := [(item, fault) for item in rows for fault in islice(question.check_row(item.columns), 1)]:
                item, fault = faults[0]
                unfit = f'question "{question.name}" cannot be asked in {counted(len(faults), "row")}, starting here'
                findings.error(item.place, f"{unfit}: {fault.what}", fault.remedy)
