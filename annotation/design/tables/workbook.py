"""XLSX, XLS and ODS."""

import re
import zlib
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from decimal import Decimal
from io import BytesIO
from typing import TYPE_CHECKING
from zipfile import BadZipFile, ZipFile

from annotation.design.problems import Problem, quoted
from annotation.design.tables.decoding import ARCHIVE, OLD_OFFICE, check_storable, with_lf
from annotation.design.tables.formats import Shown, formatted_cells
from annotation.design.tables.grid import filled_rows, from_grid
from annotation.design.tables.header import Row
from annotation.design.tables.limits import LIMITS
from annotation.design.tables.table import Table, check_limit, refusal

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

# A cell that has content: one that is only formatted closes its own tag.
CELL = re.compile(rb"""c(?<=[<:]c)\s[^<>]{0,200}?\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>/]{0,200}+>""")
VALUELESS = [re.compile(rb' t="e"[ >]'), re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")]
COVER_ROWS = 10
RESAVE = "Open it in a spreadsheet program and save it as .xlsx, with no password."


def read_workbook(name: str, data: bytes) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    if not data.startswith((ARCHIVE, OLD_OFFICE)):
        raise refusal(name, "this is not a workbook", f"If it is text, give it the suffix .csv or .tsv. {RESAVE}")
    try:
        notes = check_archive(name, data) if data.startswith(ARCHIVE) else []
        with CalamineWorkbook.from_filelike(BytesIO(data)) as book:
            return read_book(name, data, book, notes)
    except (CalamineError, BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        what = f"the file is damaged, has a password or is not a workbook ({error})"
        raise refusal(name, what, RESAVE) from error


def check_archive(name: str, data: bytes) -> list[Problem]:
    notes = []
    with ZipFile(BytesIO(data)) as archive:
        check_limit(name, sum(member.file_size for member in archive.infolist()), "unpacked bytes")
        for xml in map(archive.read, archive.infolist()):
            check_area(name, xml)
            notes += valueless_notes(name, xml)
    return notes


def valueless_notes(name: str, xml: bytes) -> list[Problem]:
    """Calamine gives these cells as blanks, so only the XML shows them."""
    found = next(filter(None, (pattern.search(xml) for pattern in VALUELESS)), None)
    cell = found and CELL.search(xml, max(0, xml.rfind(b"<c ", 0, found.start())))
    if not cell or b't="str"' in cell[0]:  # A formula whose result is the empty text.
        return []
    what = "on one sheet, this is an error such as #N/A or a formula with no saved result; such cells read as blank"
    place = f"{name}, cell {(cell[1] + cell[2]).decode()}"
    return [Problem(place, what, "Mend or recalculate them in a spreadsheet program, and save the file.")]


def check_area(name: str, xml: bytes) -> None:
    """Calamine allocates a sheet's whole rectangle, so one stray cell in a far corner would end the process."""
    columns, rows = set(), set()
    for cell in CELL.finditer(xml):
        columns.add(cell[1])
        rows.add(cell[2])
    height = max(map(int, rows), default=0)
    last = max((column.decode().upper() for column in columns), key=lambda text: (len(text), text), default="")
    width = sum(26**power * (ord(letter) - ord("@")) for power, letter in enumerate(reversed(last)))
    if width * height > LIMITS["cells"]:
        what = f"a sheet reaches column {last} and row {height}, which is more than {LIMITS['cells']:,} cells"
        raise refusal(name, what, "Delete the stray cells, or copy the table into a new workbook.")


def read_book(name: str, data: bytes, book: "CalamineWorkbook", notes: list[Problem]) -> Table:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = (book.get_sheet_by_name(sheet.name) for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible)
    sheet = choose_sheet(sheet for sheet in visible if sheet.height > 1)
    if sheet is None:
        return from_grid(name, "row", [])
    others = [other.name for other in worksheets if other.name != sheet.name]
    shown, format_notes = formatted_cells(name, data, sheet.name) if data.startswith(ARCHIVE) else ({}, [])
    notes = [*sheet_notes(name, sheet, others), *notes, *format_notes]
    return from_grid(name, "row", sheet_rows(name, sheet, shown), notes)


def choose_sheet(sheets: Iterator["CalamineSheet"]) -> "CalamineSheet | None":
    """The first, unless it is a cover: a few lines in one column, before a longer and wider sheet."""
    first = next(sheets, None)
    if first is None or first.width > 1 or first.height > COVER_ROWS:
        return first
    return next((sheet for sheet in sheets if sheet.width > 1 and sheet.height > first.height), first)


def sheet_rows(name: str, sheet: "CalamineSheet", shown: Shown) -> list[Row]:
    values = sheet.to_python(skip_empty_area=False)
    for (number, column), text in shown.items():
        values[number - 1][column - 1] = text
    rows = filled_rows(name, enumerate(([as_seen(value) for value in row] for row in values), 1))
    for number, cells in rows:
        check_storable(f"{name}, row {number}", "".join(cells))
    return rows


def sheet_notes(name: str, sheet: "CalamineSheet", others: list[str]) -> list[Problem]:
    notes = []
    if others:
        what = f'the sheet "{sheet.name}" was read, and not {quoted(others)}'
        notes.append(Problem(name, what, "To use another sheet, save it as a file of its own."))
    if merged := [start[0] + 1 for start, end in sheet.merged_cell_ranges or () if end[0] > start[0]]:
        what = "cells are merged across rows, and only the first row has their value"
        notes.append(Problem(f"{name}, row {min(merged)}", what, "Unmerge them and fill in every row."))
    return notes


def as_seen(value: object) -> str:
    match value:
        case str():
            return with_lf(value)
        case bool():
            return str(value).upper()
        case float():
            # A spreadsheet shows 15 digits, which hides the binary rounding in 0.1 + 0.2.
            return format(Decimal(f"{value:.15g}"), "f")
        case datetime():
            return value.date().isoformat() if value.time() == time() else value.isoformat()
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)
