"""Checks that every item can be shown by its display and stored, and that every screen can be sent."""

from collections.abc import Collection, Iterable
from urllib.parse import quote_plus

from annotation.engine.displays import DISPLAYS
from annotation.engine.flow.page import asked_on, displays_in
from annotation.engine.folder import Folder
from annotation.engine.planning.items import Item, size_of
from annotation.engine.planning.plan import Screen
from annotation.engine.problems import DesignError, Findings, Problem, quoted, suggest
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
    for block in (block for block in design.block if block.enabled):
        sizes = {"answer fields": 0, "bytes of answers": 0}
        for field in (asked.field for asked in asked_on(design, Screen(block.name))):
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


def check_displays(design: Design, items: Collection[Item], folder: Folder, findings: Findings) -> dict[str, str]:
    """Check the chosen displays and their cells. Returns what they keep of the folder's files, by name."""
    offered, kept = [name for name, display in DISPLAYS.items() if display.can_be_chosen], dict[str, str]()
    for column, name in design.items.display.items():
        place, blocks = f"{NAME}, items, display, {column}", [b.name for b in design.block if column in b.shown]
        if name not in offered:
            findings.error(place, f'"{name}" is not the name of any display', suggest(name, offered))
        elif not blocks:
            findings.warn(place, "no block shows this column", "Add it to a block's show, or remove its display.")
        elif others := {displays_in(design, block)[column] for block in blocks} - {name}:
            findings.error(place, f"this column is always displayed as {quoted(sorted(others))}", "Remove its display.")
        else:
            kept |= _check_cells(column, name, [item for item in items if column in item.columns], folder, findings)
    for question in design.question:
        if len({design.items.display.get(column, "text") for column in question.compares}) > 1:
            what = f'different displays would tell apart the texts that question "{question.name}" compares'
            findings.error(f"{NAME}, items, display", what, f"Give {quoted(question.compares)} the same one.")
    return kept


def _check_cells(column: str, name: str, items: list[Item], folder: Folder, findings: Findings) -> dict[str, str]:
    display, kept, faults = DISPLAYS[name], dict[str, str](), []
    for item in items:
        try:
            if fault := display.fault(item.columns[column]):
                faults.append((item.place, *fault))
            else:
                kept |= display.read_files(item.columns[column], folder)
        except DesignError as error:
            faults += [(item.place, f"{one.place}: {one.what}", one.remedy) for one in error.problems[:1]]
    if faults:
        place, what, remedy = faults[0]
        unfit = f'"{column}" cannot be displayed as "{name}" in {counted(len(faults), "row")}, starting here'
        findings.error(place, f"{unfit}: {what}", remedy)
    return kept
