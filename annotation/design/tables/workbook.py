"""XLSX, XLS and ODS."""

import re
import zlib
from datetime import datetime, time, timedelta
from decimal import Decimal
from io import BytesIO
from typing import TYPE_CHECKING
from zipfile import BadZipFile, ZipFile

from annotation.design.problems import Problem, quoted
from annotation.design.tables.grid import filled_rows, from_grid
from annotation.design.tables.header import Row
from annotation.design.tables.table import LIMITS, Table, check_limit, refusal
from annotation.design.tables.text import ARCHIVE, OLD_OFFICE, check_storable, with_lf

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

# A cell that has content: one that is only formatted closes its own tag.
CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>/]*+>""")
RESAVE = "Open it in a spreadsheet program and save it as .xlsx, with no password."


def read_workbook(name: str, data: bytes) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    if not data.startswith((ARCHIVE, OLD_OFFICE)):
        raise refusal(name, "this is not a workbook", f"If it is text, give it the suffix .csv or .tsv. {RESAVE}")
    try:
        if data.startswith(ARCHIVE):
            check_archive(name, data)
        with CalamineWorkbook.from_filelike(BytesIO(data)) as book:
            return read_first_sheet(name, book)
    except (CalamineError, BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        what = f"the file is damaged, has a password or is not a workbook ({error})"
        raise refusal(name, what, RESAVE) from error


def check_archive(name: str, data: bytes) -> None:
    with ZipFile(BytesIO(data)) as archive:
        check_limit(name, sum(member.file_size for member in archive.infolist()), "unpacked bytes")
        for member in archive.infolist():
            check_area(name, archive.read(member))


def check_area(name: str, xml: bytes) -> None:
    """Calamine allocates a sheet's whole rectangle, so one stray cell in a far corner would end the process."""
    columns, height = set(), 0
    for cell in CELL.finditer(xml):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
    last = max((column.decode().upper() for column in columns), key=lambda text: (len(text), text), default="")
    width = sum(26**power * (ord(letter) - ord("@")) for power, letter in enumerate(reversed(last)))
    if width * height > LIMITS["cells"]:
        what = f"a sheet reaches column {last} and row {height}, which is more than {LIMITS['cells']:,} cells"
        raise refusal(name, what, "Delete the stray cells, or copy the table into a new workbook.")


def read_first_sheet(name: str, book: "CalamineWorkbook") -> Table:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    for title in (sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible):
        sheet = book.get_sheet_by_name(title)
        if len(rows := sheet_rows(name, sheet)) > 1:
            others = [other.name for other in worksheets if other.name != title]
            return from_grid(name, "row", rows, sheet_notes(name, sheet, others))
    return from_grid(name, "row", [])


def sheet_rows(name: str, sheet: "CalamineSheet") -> list[Row]:
    values = sheet.to_python(skip_empty_area=False)
    rows = filled_rows(name, enumerate(([as_seen(value) for value in row] for row in values), 1))
    for number, cells in rows:
        check_storable(f"{name}, row {number}", "".join(cells))
    return rows


def sheet_notes(name: str, sheet: "CalamineSheet", others: list[str]) -> list[Problem]:
    notes = []
    if others:
        what = f'the sheet "{sheet.name}" was read, and not {quoted(others)}'
        notes.append(Problem(name, what, "To use another sheet, move it to the front."))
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
