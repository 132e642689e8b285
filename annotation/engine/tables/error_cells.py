"""Finds a spreadsheet's errors that have become text, as they do when a workbook is saved as CSV."""

from collections.abc import Iterator

from annotation.engine.problems import Problem, quoted
from annotation.engine.tables.table import Table
from studytext.wording import counted

ERRORS = frozenset(
    [
        *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"),
        *("#NV", "#WERT!", "#BEZUG!", "#ZAHL!"),  # German
        *("#VALEUR!", "#NOM?", "#NOMBRE!"),  # French
        *("#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¿NOMBRE?", "#¡NUM!"),  # Spanish
        *(f"Err:{code}" for code in range(501, 541)),  # LibreOffice
    ]
)


def error_notes(table: Table) -> Iterator[Problem]:
    """Warn once of each error, at the first row that has it."""
    rows: dict[str, list[int]] = {}
    for index, row in enumerate(table.rows):
        for value in sorted(ERRORS.intersection(row.values())):
            rows.setdefault(value, []).append(index)
    for value, indexes in rows.items():
        column = next(name for name, cell in table.rows[indexes[0]].items() if cell == value)
        where = f"{counted(len(indexes), 'row')}, starting here in {quoted([column])}"
        what = f"{quoted([value])} looks like a spreadsheet's error, and was read as text in {where}"
        remedy = "If a formula failed there, mend it and save the file again."
        yield Problem(table.place(indexes[0]), what, remedy, "error_cell", value)
