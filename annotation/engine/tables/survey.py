"""What a sheet holds that calamine, which reads its values, does not tell: its true size, hidden rows and errors."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

from annotation.engine.problems import Problem, quoted
from annotation.engine.tables.limits import LIMITS, exceeds
from annotation.engine.tables.table import check_limit, refusal

NEARLY_EMPTY = 20  # Cells in a sheet's rectangle for each that is filled.
SPARSE = "cells in a sheet that is nearly empty"
MOST_NAMED = 10

Cell = tuple[int, int]  # Its row and column, from 1.


@dataclass(slots=True)
class Survey:
    title: str
    height: int = 0
    width: int = 0
    cells: int = 0
    characters: int = 0
    hidden: list[range] = field(default_factory=list)
    merged: list[int] = field(default_factory=list)  # The first row of each merge across rows.
    valueless: list[Cell] = field(default_factory=list)
    unformatted: tuple[Cell, str, str] | None = None  # The first number that shows as more than is stored, both ways.

    def add(self, row: int, column: int, characters: int = 0, copies: int = 1) -> None:
        """Count a filled cell, or several equal ones of which this is the last."""
        if row > self.height:
            self.height = row
        if column > self.width:
            self.width = column
        self.cells += copies
        self.characters += characters * copies

    def compare(self, cell: Cell, shown: str, stored: str) -> None:
        if not self.unformatted and (len(shown) > len(stored) or "%" in shown):
            self.unformatted = (cell, shown, stored)

    def notes(self, name: str, filled: Sequence[int]) -> list[Problem]:
        """`filled` has the numbers of the rows that were read, in order."""
        notes = []
        spans = (filled[bisect_left(filled, rows.start) : bisect_left(filled, rows.stop)] for rows in self.hidden)
        if hidden := [str(number) for span in spans for number in span]:
            what = f"hidden or filtered rows are read like the others, and here those are: {_some(hidden)}"
            remedy = "To leave rows out, delete them, or copy the visible ones into a new workbook."
            notes.append(Problem(f"{name}, row {hidden[0]}", what, remedy))
        if self.merged:
            what = "cells are merged across rows, and only the first row has their value"
            notes.append(Problem(f"{name}, row {min(self.merged)}", what, "Unmerge them and fill in every row."))
        if cells := [address(*cell) for cell in self.valueless]:
            what = f"an error such as #N/A, or a formula with no saved result, stands for the value in {_some(cells)}"
            remedy = "Mend or recalculate these cells in a spreadsheet program, and save the file."
            notes.append(Problem(f"{name}, cell {cells[0]}", what, remedy))
        if self.unformatted:
            cell, shown, stored = self.unformatted
            what = f"numbers are read as stored, so this one, shown as {quoted([shown])}, reads as {quoted([stored])}"
            notes.append(Problem(f"{name}, cell {address(*cell)}", what, "To read them as shown, save it as .xlsx."))
        return notes


def check_sheets(name: str, sheets: Sequence[Survey]) -> None:
    """Calamine allocates each sheet's whole rectangle, so one stray cell in a far corner would end the process."""
    area = sum(sheet.height * sheet.width for sheet in sheets)
    if exceeds(area, SPARSE) and area > NEARLY_EMPTY * sum(sheet.cells for sheet in sheets):
        far = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        what = (
            f"the sheet {quoted([far.title])} reaches column {address(0, far.width)[:-1]} and row {far.height}, "
            f"which makes more than {LIMITS[SPARSE]:,} cells, nearly all empty"
        )
        remedy = "Delete the stray cells, which may hold only a space, or copy the table into a new workbook."
        raise refusal(name, what, remedy)
    check_limit(name, area, "cells")
    check_limit(name, sum(sheet.characters for sheet in sheets), "characters")


def address(row: int, column: int) -> str:
    letters = ""
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row}"


def _some(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
