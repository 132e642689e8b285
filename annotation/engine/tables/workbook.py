"""XLSX, XLS and ODS."""

import zlib
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from io import BytesIO
from typing import TYPE_CHECKING
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile

from annotation.engine.problems import Problem, quoted
from annotation.engine.tables.decoding import ARCHIVE, OLD_OFFICE, check_storable, with_lf
from annotation.engine.tables.formats import Shown, as_stored, formatted_cells
from annotation.engine.tables.grid import filled_rows, from_grid
from annotation.engine.tables.header import Row
from annotation.engine.tables.survey_formats import Surveys, survey_workbook
from annotation.engine.tables.table import Saved, Table, refusal

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

COVER_ROWS = 10
RESAVE = "Open it in a spreadsheet program and save it as .xlsx, with no password."
DAMAGE = (BadZipFile, zlib.error, ExpatError, SyntaxError, EOFError, RuntimeError, ValueError, LookupError, OSError)


def read_workbook(name: str, data: bytes, saved: Saved) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    if not data.startswith((ARCHIVE, OLD_OFFICE)):
        raise refusal(name, "this is not a workbook", f"If it is text, give it the suffix .csv or .tsv. {RESAVE}")
    try:
        surveys = survey_workbook(name, data)
        with CalamineWorkbook.from_filelike(BytesIO(data)) as book:
            rows, notes = read_book(name, data, book, surveys)
    except (CalamineError, *DAMAGE) as error:
        what = f"the file is damaged, has a password or is not a workbook ({error})"
        raise refusal(name, what, RESAVE) from error
    return from_grid(name, "row", rows, notes, saved.header)


def read_book(name: str, data: bytes, book: "CalamineWorkbook", surveys: Surveys) -> tuple[list[Row], list[Problem]]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = (sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible)
    filled = (book.get_sheet_by_name(title) for title in visible if surveys(title).cells)
    sheet = choose_sheet(sheet for sheet in filled if sheet.height > 1)
    if sheet is None:
        return [], []
    shown, format_notes = formatted_cells(name, data, sheet.name) if data.startswith(ARCHIVE) else ({}, [])
    rows, others = sheet_rows(name, sheet, shown), [other.name for other in worksheets if other.name != sheet.name]
    notes = surveys(sheet.name).notes(name, [number for number, _ in rows])
    return rows, [*sheet_notes(name, sheet.name, others), *notes, *format_notes]


def choose_sheet(sheets: Iterator["CalamineSheet"]) -> "CalamineSheet | None":
    """The first, unless it is a cover: a few lines in one column, before a longer and wider sheet."""
    first = next(sheets, None)
    if first is None or first.width > 1 or first.height > COVER_ROWS:
        return first
    return next((sheet for sheet in sheets if sheet.width > 1 and sheet.height > first.height), first)


def sheet_rows(name: str, sheet: "CalamineSheet", shown: Shown) -> list[Row]:
    margin = [""] * (sheet.start or (0, 0))[1]
    values = ((number, row) for number, row in enumerate(sheet.iter_rows(), 1) if row.count("") < len(row))
    rows = filled_rows(name, ((number, [*margin, *map(as_seen, row)]) for number, row in values))
    by_number = dict(rows) if shown else {}
    for (number, column), text in shown.items():
        by_number[number][column - 1] = text
    rows = filled_rows(name, rows) if shown else rows
    for number, cells in rows:
        check_storable(f"{name}, row {number}", "".join(cells))
    return rows


def sheet_notes(name: str, title: str, others: list[str]) -> list[Problem]:
    what = f'the sheet "{title}" was read, and not {quoted(others)}'
    return [Problem(name, what, "To use another sheet, save it as a file of its own.")] if others else []


def as_seen(value: object) -> str:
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
