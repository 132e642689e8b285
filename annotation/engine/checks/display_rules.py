"""Checks `[items] display`, and has each chosen display check its cells and read the files that they name."""

from collections.abc import Collection

from annotation.engine.displays import DISPLAYS
from annotation.engine.flow.page import displays_in
from annotation.engine.folder import Folder
from annotation.engine.planning.items import Item
from annotation.engine.problems import DesignError, Findings, quoted, suggest
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME
from studytext.wording import counted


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
