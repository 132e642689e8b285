"""Finds what calamine does not report about a sheet: its size before it is loaded, hidden rows and errors."""

import posixpath
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from io import BytesIO, StringIO
from typing import Any
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

import xlrd
from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter

from annotation.engine.problems import Problem, in_brief, quoted
from annotation.engine.tables.decoding import ARCHIVE
from annotation.engine.tables.formats import PLAIN, UnknownFormat, as_formatted, as_stored
from annotation.engine.tables.limits import LIMITS, exceeds
from annotation.engine.tables.table import check_limit, refusal

NEARLY_EMPTY = 20  # Cells in a sheet's rectangle for each that is filled.
SPARSE = "cells in a sheet that is nearly empty"

Cell = tuple[int, int]  # Its row and column, from 1.
Surveys = Callable[[str], "Survey"]  # By a sheet's name.


@dataclass(slots=True)
class Survey:
    title: str = ""
    height: int = 0
    width: int = 0
    cells: int = 0
    characters: int = 0
    hidden: list[range] = field(default_factory=list)
    merged: list[int] = field(default_factory=list)  # The first row of each merge across rows.
    valueless: list[Cell] = field(default_factory=list)
    unformatted: tuple[Cell, str, str] | None = None  # In .xls and .ods: a cell, what it shows and what it stores.

    def add(self, row: int, column: int, characters: int = 0, copies: int = 1) -> None:
        """Count a filled cell, or several equal ones of which this is the last."""
        if row > self.height:
            self.height = row
        if column > self.width:
            self.width = column
        self.cells += copies
        self.characters += characters * copies

    def compare(self, cell: Cell, shown: str, number: float) -> None:
        """Remember the first number that shows more than is stored."""
        if not self.unformatted and (len(shown) > len(as_stored(number)) or "%" in shown):
            self.unformatted = (cell, shown, as_stored(number))

    def notes(self, name: str, filled: Sequence[int]) -> Iterator[Problem]:
        """Yield the warnings about this sheet. `filled` has the numbers of the rows that were read, in order."""
        spans = (filled[bisect_left(filled, rows.start) : bisect_left(filled, rows.stop)] for rows in self.hidden)
        if hidden := [str(number) for span in spans for number in span]:
            what = f"hidden or filtered rows are read like the others, and here those are: {in_brief(hidden)}"
            remedy = "To leave rows out, delete them, or copy the visible ones into a new workbook."
            yield Problem(f"{name}, row {hidden[0]}", what, remedy)
        if self.merged:
            what = "cells are merged across rows, and only the first row has their value"
            yield Problem(f"{name}, row {min(self.merged)}", what, "Unmerge them and fill in every row.")
        if cells := list(map(_address, self.valueless)):
            what = (
                f"an error such as #N/A, or a formula with no saved result, stands for the value in {in_brief(cells)}"
            )
            remedy = "Mend or recalculate these cells in a spreadsheet program, and save the file."
            yield Problem(f"{name}, cell {cells[0]}", what, remedy)
        if self.unformatted:
            cell, shown, stored = self.unformatted
            what = f"numbers are read as stored, so this one, shown as {quoted([shown])}, reads as {quoted([stored])}"
            yield Problem(f"{name}, cell {_address(cell)}", what, "To read them as shown, save it as .xlsx.")


def survey_workbook(name: str, data: bytes) -> Surveys:
    """Survey the sheets, and refuse one that is too large.

    Calamine loads all the sheets of an .xls or .ods file at once, so all are checked now. An .xlsx sheet is checked
    when it is asked for.
    """
    if not data.startswith(ARCHIVE):
        sheets = _xls_sheets(data)
    else:
        archive = ZipFile(BytesIO(data))
        check_limit(name, sum(member.file_size for member in archive.infolist()), "unpacked bytes")
        if "content.xml" not in archive.namelist():
            return _xlsx_surveys(name, archive)
        sheets = list(_ods_sheets(archive))
    _check_size(name, sheets)
    return {sheet.title: sheet for sheet in sheets}.__getitem__


def _address(cell: Cell) -> str:
    return f"{get_column_letter(cell[1])}{cell[0]}"


def _check_size(name: str, sheets: Sequence[Survey]) -> None:
    """Refuse a vast sheet. Calamine allocates its whole rectangle, so one far stray cell would end the process."""
    area = sum(sheet.height * sheet.width for sheet in sheets)
    if exceeds(area, SPARSE) and area > NEARLY_EMPTY * sum(sheet.cells for sheet in sheets):
        far = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        what = (
            f"the sheet {quoted([far.title])} reaches column {get_column_letter(far.width)} and row {far.height}, "
            f"which makes more than {LIMITS[SPARSE]:,} cells, nearly all empty"
        )
        remedy = "Delete the stray cells, which may hold only a space, or copy the table into a new workbook."
        raise refusal(name, what, remedy)
    check_limit(name, area, "cells")
    check_limit(name, sum(sheet.characters for sheet in sheets), "characters")


def _elements(archive: ZipFile, part: str, *tags: str) -> Iterator[Element]:
    """Stream the elements with these tags from one XML part. Tags lose their namespace."""
    spelt = next((name for name in archive.namelist() if name.replace("\\", "/").lower() == part.lower()), part)
    with archive.open(spelt) as file:
        for _, element in iterparse(file):
            element.tag = _local(element.tag)
            if element.tag in tags:
                yield element
                element.clear()


@lru_cache(maxsize=1024)
def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _attributes(element: Element) -> dict[str, str]:
    return {_local(name): value for name, value in element.items()}


def _text(element: Element) -> str:
    return "".join(element.itertext())


def _xlsx_surveys(name: str, archive: ZipFile) -> Surveys:
    def links(folder: str, owner: str) -> Iterator[tuple[dict[str, str], str]]:
        for link in _elements(archive, posixpath.join(folder, "_rels", f"{owner}.rels"), "Relationship"):
            yield link.attrib, posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")

    book, lengths = "xl/workbook.xml", []
    with suppress(KeyError):
        book = next((part for link, part in links("", "") if link["Type"].endswith("/officeDocument")), book)
    folder, file = posixpath.split(book)
    parts = {link["Id"]: part for link, part in links(folder, file)}
    ids = {sheet["name"]: sheet["id"] for sheet in map(_attributes, _elements(archive, book, "sheet"))}
    with suppress(KeyError):
        lengths = [len(_text(text)) for text in _elements(archive, posixpath.join(folder, "sharedStrings.xml"), "si")]

    @cache
    def survey(title: str) -> Survey:
        # sheetData comes last, with any cells that are in no row.
        rows = _elements(archive, parts[ids[title]], "row", "sheetData")
        _check_size(name, [sheet := _xlsx_sheet(title, rows, lengths)])
        return sheet

    return survey


def _xlsx_sheet(title: str, rows: Iterator[Element], lengths: list[int]) -> Survey:
    survey, row = Survey(title), 0
    for element in rows:
        row, column = int(element.get("r", row + 1)), 0
        if element.get("hidden") in ("1", "true"):
            survey.hidden.append(range(row, row + 1))
        for cell in element.iter("c"):
            row, column = coordinate_to_tuple(at) if (at := cell.get("r")) else (row, column + 1)
            kind, value = cell.get("t"), cell.findtext("v")
            if value is not None or cell.find("is") is not None:
                survey.add(row, column, lengths[int(value)] if kind == "s" and value else 0)
            # The kind "str" with no value is a formula whose result is the empty text.
            if kind == "e" or (not value and kind not in ("str", "inlineStr") and cell.find("f") is not None):
                survey.valueless.append((row, column))
    return survey


def _ods_sheets(archive: ZipFile) -> Iterator[Survey]:
    """Survey each sheet. A row or a cell can stand for any number of equal ones."""
    survey, rows = Survey(), range(1, 1)
    for element in _elements(archive, "content.xml", "table-row", "table"):
        settings = _attributes(element)
        if element.tag == "table":
            survey.title = settings.get("name", "")
            yield survey
            survey, rows = Survey(), range(1, 1)
            continue
        rows, columns = _following(rows, settings.get("number-rows-repeated")), range(1, 1)
        if settings.get("visibility") in ("collapse", "filter"):
            survey.hidden.append(rows)
        for cell in element:
            columns = _following(columns, _attributes(cell).get("number-columns-repeated"))
            _add_ods_cell(survey, cell, rows, columns)


def _following(earlier: range, repeats: str | None) -> range:
    return range(earlier.stop, earlier.stop + max(1, int(repeats or 1)))


def _add_ods_cell(survey: Survey, element: Element, rows: range, columns: range) -> None:
    cell, shown, first = _attributes(element), "".join(map(_text, element.findall("p"))), (rows.start, columns.start)
    characters = len(_text(element)) + sum(abs(int(_attributes(gap).get("c", 1))) for gap in element.iter("s"))
    if int(cell.get("number-rows-spanned", 1)) > 1:
        survey.merged.append(rows.start)
    if characters or any("value" in name or name == "formula" for name in cell):
        characters += len(cell.get("string-value", "") + cell.get("formula", ""))
        survey.add(rows[-1], columns[-1], characters, (rows.stop - rows.start) * (columns.stop - columns.start))
    # LibreOffice and Excel mark an error as such. Other programs only show its name.
    is_named = shown.startswith("Err:") or shown == "#N/A" or (shown.startswith("#") and shown[-1] in "!?")
    has_no_result = element.find("p") is None and "value-type" not in cell
    if cell.get("value-type") == "error" or ("formula" in cell and (is_named or has_no_result)):
        survey.valueless.append(first)
    elif "value" in cell:
        survey.compare(first, shown[:100], float(cell["value"]))


def _xls_sheets(data: bytes) -> list[Survey]:
    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True, "ignore_workbook_corruption": True}
    try:
        with xlrd.open_workbook(file_contents=data, logfile=StringIO(), **options) as book:
            return [_xls_sheet(book, index) for index in range(book.nsheets)]
    except MemoryError:
        raise
    except Exception as error:  # xlrd meets damage with whatever fails first, assertions included.
        raise ValueError(str(error)) from error


def _xls_sheet(book: Any, index: int) -> Survey:
    sheet = book.sheet_by_index(index)
    survey = Survey(sheet.name)
    survey.hidden = [range(row + 1, row + 2) for row, info in sorted(sheet.rowinfo_map.items()) if info.hidden]
    for row, cells in enumerate(sheet.get_rows(), 1):
        for column, cell in enumerate(cells, 1):
            if cell.ctype not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                survey.add(row, column, len(cell.value) if cell.ctype == xlrd.XL_CELL_TEXT else 0)
            if cell.ctype == xlrd.XL_CELL_ERROR:
                survey.valueless.append((row, column))
            elif cell.ctype == xlrd.XL_CELL_NUMBER and not survey.unformatted:
                with suppress(UnknownFormat, LookupError):
                    code = book.format_map[book.xf_list[cell.xf_index].format_key].format_str
                    if code.lower() not in PLAIN:
                        survey.compare((row, column), as_formatted(cell.value, code), cell.value)
    book.unload_sheet(index)
    return survey
