"""Finds a spreadsheet's errors that have become text, as they do when a workbook is saved as CSV."""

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
REMEDY = "If a formula failed there, mend it and save the file again."


def describe_error(value: str) -> str:
    return f"{quoted([value])} looks like a spreadsheet's error, and was read as text"


def error_notes(table: Table) -> list[Problem]:
    """One warning for each kind of error, at the first row that has it."""
    rows: dict[str, list[int]] = {}
    for index, row in enumerate(table.rows):
        for value in sorted(ERRORS.intersection(row.values())):
            rows.setdefault(value, []).append(index)
    return [_note(table, value, indexes) for value, indexes in rows.items()]


def _note(table: Table, value: str, indexes: list[int]) -> Problem:
    column = next(name for name, cell in table.rows[indexes[0]].items() if cell == value)
    what = f"{describe_error(value)} in {counted(len(indexes), 'row')}, starting here in {quoted([column])}"
    return Problem(table.place(indexes[0]), what, REMEDY)
