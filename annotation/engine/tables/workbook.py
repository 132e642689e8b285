"""Reads XLSX, XLS and ODS. Calamine gives the values, and a survey of the sheet gives what calamine leaves out.

It reads the first visible sheet that has rows, and passes over a short cover sheet of one column. Dates read as
`2024-03-01`, and booleans as `TRUE`. These give a warning: other sheets are ignored, hidden or filtered rows are kept,
cells merged across rows have their value in the first row only, and an error such as `#N/A` or a formula with no saved
result is blank. A workbook that is damaged or has a password is refused.
"""

import zlib
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from io import BytesIO
from zipfile import BadZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from annotation.engine.problems import Problem, quoted
from annotation.engine.tables.decoding import ARCHIVE, OLD_OFFICE, check_storable, with_lf
from annotation.engine.tables.formats import Shown, as_stored, formatted_cells
from annotation.engine.tables.grid import filled_rows, from_grid
from annotation.engine.tables.header import Row
from annotation.engine.tables.survey import Surveys, survey_workbook
from annotation.engine.tables.table import Saved, Table, refusal

COVER_ROWS = 10
RESAVE = "Open it in a spreadsheet program and save it as .xlsx, with no password."
DAMAGE = (BadZipFile, zlib.error, SyntaxError, EOFError, RuntimeError, ValueError, LookupError, OSError)


def read_workbook(name: str, data: bytes, saved: Saved) -> Table:
    if not data.startswith((ARCHIVE, OLD_OFFICE)):
        raise refusal(name, "this is not a workbook", f"If it is text, give it the suffix .csv or .tsv. {RESAVE}")
    try:
        surveys = survey_workbook(name, data)
        with CalamineWorkbook.from_filelike(BytesIO(data)) as book:
            rows, notes = _read_book(name, data, book, surveys)
    except (CalamineError, *DAMAGE) as error:
        what = f"the file is damaged, has a password or is not a workbook ({error})"
        raise refusal(name, what, RESAVE) from error
    return from_grid(name, "row", rows, notes, saved.header)


def _read_book(name: str, data: bytes, book: CalamineWorkbook, surveys: Surveys) -> tuple[list[Row], list[Problem]]:
    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = (sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible)
    filled = (book.get_sheet_by_name(title) for title in visible if surveys(title).cells)
    sheet = _choose_sheet(sheet for sheet in filled if sheet.height > 1)
    if sheet is None:
        return [], []
    survey, notes = surveys(sheet.name), []
    survey.merged += [top + 1 for (top, _), (bottom, _) in sheet.merged_cell_ranges or () if bottom > top]
    shown, format_notes = formatted_cells(name, data, sheet.name) if data.startswith(ARCHIVE) else ({}, [])
    rows = filled_rows(name, _rows(name, sheet, shown))
    if others := [other.name for other in worksheets if other.name != sheet.name]:
        what = f'the sheet "{sheet.name}" was read, and not {quoted(others)}'
        notes.append(Problem(name, what, "To use another sheet, save it as a file of its own."))
    return rows, [*notes, *survey.notes(name, [number for number, _ in rows]), *format_notes]


def _choose_sheet(sheets: Iterator[CalamineSheet]) -> CalamineSheet | None:
    """Take the first sheet, unless it is a cover: a few lines in one column, before a longer and wider sheet."""
    first = next(sheets, None)
    if first is None or first.width > 1 or first.height > COVER_ROWS:
        return first
    return next((sheet for sheet in sheets if sheet.width > 1 and sheet.height > first.height), first)


def _rows(name: str, sheet: CalamineSheet, shown: Shown) -> Iterator[Row]:
    """Yield the rows that hold a value, as text."""
    margin = [""] * (sheet.start or (0, 0))[1]
    for number, values in enumerate(sheet.iter_rows(), 1):
        if values.count("") < len(values):
            cells = [*margin, *map(_as_text, values)]
            if shown:
                cells = [shown.get((number, column), text) for column, text in enumerate(cells, 1)]
            check_storable(f"{name}, row {number}", "".join(cells))
            yield number, cells


def _as_text(value: object) -> str:
    match value:
        case str():
            return with_lf(value)
        case bool():
            return str(value).upper()
        case float():
            return as_stored(value)
        case datetime():
            return value.date().isoformat() if value.time() == time() else value.isoformat()
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)
