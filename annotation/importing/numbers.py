"""Reads answers that are numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable
from decimal import Decimal

from annotation.engine.problems import quoted
from annotation.importing.cells import Cells
from annotation.importing.mapping import Question, Source
from studytext.matching import read_number

EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # 3.667 is also how some countries write 3667.


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Find the marks that a column's own numbers show to be decimal, as 3.5 does for the point."""
    sure = (cell for cell in cells if read_number(cell) is not None)
    return {found[1] for cell in sure if (found := re.fullmatch(r"[-+−]?\d*([.,])\d+", cell.strip()))}


def readings(cell: str, marks: set[str]) -> list[Decimal]:
    """List the numbers that a cell can mean, given its column's decimal marks."""
    if not (either := EITHER.fullmatch(cell := cell.strip())):
        return [] if (number := read_number(cell)) is None else [number]
    small, large = (Decimal(cell.replace(either[1], mark)) for mark in (".", ""))
    return [small, large] if len(marks) != 1 else [small] if either[1] in marks else [large]


def number_in(question: Question, source: Source, row: Cells, marks: set[str]) -> str:
    if not (said := row.value(source).strip()):
        return ""
    found, scale = readings(said, marks), question.scale
    if len(fitting := [one for one in found if not scale or scale[0] <= float(one) <= scale[1]]) == 1:
        return f"{fitting[0].normalize():f}"
    what = f"{row.name_of(source)} is {quoted([said])}"
    if fitting:
        remedy = f'Give "{question.name}" a scale that only one fits, such as scale = [0, 100].'
        raise row.refusal(f"{what}, which could be {fitting[0]} or {fitting[1]}", remedy)
    fault = "is off the scale" if found else "is not a number"
    raise row.refusal(f"{what}, which {fault}", "Mend it or the scale, or list this value under missing.")
