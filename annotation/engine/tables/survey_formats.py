"""Surveys the sheets of an .xlsx, .ods or .xls file, in memory that does not grow with their rectangles."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from io import BytesIO, StringIO
from typing import Any
from xml.parsers import expat
from zipfile import ZipFile

from annotation.engine.tables.decoding import ARCHIVE
from annotation.engine.tables.formats import PLAIN, UnknownFormat, as_formatted, as_stored
from annotation.engine.tables.survey import Survey, check_sheets
from annotation.engine.tables.table import check_limit

Surveys = Callable[[str], Survey]  # By a sheet's name.
Attributes = dict[str, str]


def survey_workbook(name: str, data: bytes) -> Surveys:
    """Refuses a sheet that is too large, before calamine would load it: in .xlsx when asked for, and else at once."""
    if not data.startswith(ARCHIVE):
        sheets = _xls_sheets(data)
    else:
        archive = ZipFile(BytesIO(data))
        check_limit(name, sum(member.file_size for member in archive.infolist()), "unpacked bytes")
        if "content.xml" not in archive.namelist():
            return _xlsx_surveys(name, archive)
        (book := _OdsBook()).scan(archive, "content.xml")
        sheets = book.sheets
    check_sheets(name, sheets)
    return {sheet.title: sheet for sheet in sheets}.__getitem__


@lru_cache(maxsize=1024)
def _local(tag: str) -> str:
    return tag.rpartition(":")[2]


class _Scanner:
    """Hears the tags and text of one XML part, as they stream past."""

    def start(self, tag: str, attributes: Attributes) -> None: ...

    def end(self, tag: str) -> None: ...

    def text(self, text: str) -> None: ...

    def scan(self, archive: ZipFile, part: str) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self.start, self.end
        parser.CharacterDataHandler = self.text
        spelt = next((name for name in archive.namelist() if name.replace("\\", "/").lower() == part.lower()), part)
        with archive.open(spelt) as file:
            while chunk := file.read(1 << 20):
                parser.Parse(chunk)
        parser.Parse(b"", True)


class _Tags(_Scanner):
    def __init__(self, archive: ZipFile, part: str, wanted: str) -> None:
        self.wanted, self.found = wanted, list[Attributes]()
        self.scan(archive, part)

    def start(self, tag: str, attributes: Attributes) -> None:
        if _local(tag) == self.wanted:
            self.found.append({_local(name): value for name, value in attributes.items()})


def _xlsx_surveys(name: str, archive: ZipFile) -> Surveys:
    def targets(folder: str, owner: str) -> Iterator[tuple[Attributes, str]]:
        for link in _Tags(archive, posixpath.join(folder, "_rels", f"{owner}.rels"), "Relationship").found:
            yield link, posixpath.normpath(posixpath.join(folder, link["Target"])).lstrip("/")

    book = "xl/workbook.xml"
    with suppress(KeyError):
        book = next((part for link, part in targets("", "") if link["Type"].endswith("/officeDocument")), book)
    parts = {link["Id"]: part for link, part in targets(*posixpath.split(book))}
    sheets = {sheet["name"]: sheet["id"] for sheet in _Tags(archive, book, "sheet").found}
    strings = _SharedStrings()
    with suppress(KeyError):
        strings.scan(archive, posixpath.join(posixpath.dirname(book), "sharedStrings.xml"))

    @cache
    def survey(title: str) -> Survey:
        (sheet := _XlsxSheet(Survey(title), strings.lengths)).scan(archive, parts[sheets[title]])
        check_sheets(name, [sheet.survey])
        return sheet.survey

    return survey


class _SharedStrings(_Scanner):
    def __init__(self) -> None:
        self.lengths: list[int] = []

    def start(self, tag: str, attributes: Attributes) -> None:
        if _local(tag) == "si":
            self.lengths.append(0)

    def text(self, text: str) -> None:
        if self.lengths:
            self.lengths[-1] += len(text)


class _XlsxSheet(_Scanner):
    def __init__(self, survey: Survey, lengths: list[int]) -> None:
        self.survey, self.lengths = survey, lengths
        self.row = self.column = 0
        self.kind = self.inside = self.value = ""
        self.is_filled = self.has_formula = False

    def start(self, tag: str, attributes: Attributes) -> None:
        self.inside = tag = _local(tag)
        if tag == "c":
            self.row, self.column = _cell(at) if (at := attributes.get("r")) else (self.row, self.column + 1)
            self.kind, self.value, self.is_filled, self.has_formula = attributes.get("t", ""), "", False, False
        elif tag in ("v", "is"):
            self.is_filled = True
        elif tag == "f":
            self.has_formula = True
        elif tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
            if attributes.get("hidden") in ("1", "true"):
                self.survey.hidden.append(range(self.row, self.row + 1))
        elif tag == "mergeCell":
            rows = [_cell(corner)[0] for corner in attributes["ref"].split(":")]
            self.survey.merged += rows[:1] * (rows[-1] > rows[0])

    def text(self, text: str) -> None:
        if self.inside == "v":
            self.value += text

    def end(self, tag: str) -> None:
        self.inside = ""
        if _local(tag) != "c":
            return
        if self.is_filled:
            characters = self.lengths[int(self.value)] if self.kind == "s" and self.value else 0
            self.survey.add(self.row, self.column, characters)
        # The kind "str" with no value is a formula whose result is the empty text.
        if self.kind == "e" or (self.has_formula and not self.value and self.kind not in ("str", "inlineStr")):
            self.survey.valueless.append((self.row, self.column))


def _cell(address: str) -> tuple[int, int]:
    letters = address.rstrip("0123456789")
    return int(address[len(letters) :]), _column(letters)


@lru_cache(maxsize=16_384)
def _column(letters: str) -> int:
    return sum(26**power * (ord(letter) - ord("@")) for power, letter in enumerate(reversed(letters[:9].upper())))


class _OdsBook(_Scanner):
    """A row or a cell can stand for any number of equal ones."""

    def __init__(self) -> None:
        self.sheets: list[Survey] = []
        self.rows = self.columns = range(0)
        self.cell: Attributes = {}
        self.shown: str | None = None  # None until the cell has a paragraph.
        self.characters = 0
        self.around: list[str] = []

    def start(self, tag: str, attributes: Attributes) -> None:
        self.around.append(tag)
        if tag in ("table:table-cell", "table:covered-table-cell"):
            self.columns = _next(self.columns, attributes.get("table:number-columns-repeated"))
            self.cell, self.shown, self.characters = attributes, None, 0
        elif tag == "text:p":
            self.shown = self.shown or ""
        elif tag == "text:s":
            self.characters += abs(int(attributes.get("text:c", 1)))
        elif tag == "table:table-row":
            self.rows, self.columns = _next(self.rows, attributes.get("table:number-rows-repeated")), range(1, 1)
            if attributes.get("table:visibility") in ("collapse", "filter"):
                self.sheets[-1].hidden.append(self.rows)
        elif tag == "table:table" and self.around.count(tag) == 1:
            self.sheets.append(Survey(attributes.get("table:name", "")))
            self.rows = range(1, 1)

    def text(self, text: str) -> None:
        self.characters += len(text)
        if self.around[-2:] == ["table:table-cell", "text:p"]:
            self.shown = text[:100]

    def end(self, tag: str) -> None:
        self.around.pop()
        if tag not in ("table:table-cell", "table:covered-table-cell"):
            return
        cell, sheet, first = self.cell, self.sheets[-1], (self.rows.start, self.columns.start)
        if int(cell.get("table:number-rows-spanned", 1)) > 1:
            sheet.merged.append(self.rows.start)
        if self.characters or any(name.startswith("office:") or name == "table:formula" for name in cell):
            characters = self.characters + len(cell.get("office:string-value", "") + cell.get("table:formula", ""))
            copies = (self.rows.stop - self.rows.start) * (self.columns.stop - self.columns.start)
            sheet.add(self.rows.stop - 1, self.columns.stop - 1, characters, copies)
        if _is_ods_error(cell, self.shown):
            sheet.valueless.append(first)
        elif "office:value" in cell:
            sheet.compare(first, self.shown or "", as_stored(float(cell["office:value"])))


def _next(earlier: range, repeats: str | None) -> range:
    return range(earlier.stop, earlier.stop + max(1, int(repeats or 1)))


def _is_ods_error(cell: Attributes, shown: str | None) -> bool:
    """LibreOffice and Excel mark an error in their own ways. Other programs only show its name."""
    if "error" in (cell.get("calcext:value-type"), cell.get("office:value-type")):
        return True
    if "table:formula" not in cell or shown is None:
        return "table:formula" in cell and "office:value-type" not in cell
    return shown.startswith("Err:") or (shown.startswith("#") and (shown[-1] in "!?" or shown == "#N/A"))


def _xls_sheets(data: bytes) -> list[Survey]:
    import xlrd

    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True, "ignore_workbook_corruption": True}
    try:
        with xlrd.open_workbook(file_contents=data, logfile=StringIO(), **options) as book:
            return [_xls_sheet(book, index) for index in range(book.nsheets)]
    except MemoryError:
        raise
    except Exception as error:  # xlrd meets damage with whatever fails first, assertions included.
        raise ValueError(str(error)) from error


def _xls_sheet(book: Any, index: int) -> Survey:
    import xlrd

    sheet = book.sheet_by_index(index)
    survey = Survey(sheet.name)
    survey.hidden = [range(row + 1, row + 2) for row, info in sorted(sheet.rowinfo_map.items()) if info.hidden]
    survey.merged = [top + 1 for top, below, _, _ in sheet.merged_cells if below > top + 1]
    for row in range(sheet.nrows):
        for column, kind in enumerate(sheet.row_types(row)):
            if kind in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                continue
            value, cell = sheet.cell_value(row, column), (row + 1, column + 1)
            survey.add(*cell, len(value) if kind == xlrd.XL_CELL_TEXT else 0)
            if kind == xlrd.XL_CELL_ERROR:
                survey.valueless.append(cell)
            elif kind == xlrd.XL_CELL_NUMBER and not survey.unformatted:
                with suppress(UnknownFormat, LookupError):
                    code = book.format_map[book.xf_list[sheet.cell_xf_index(row, column)].format_key].format_str
                    if code.lower() not in PLAIN:
                        survey.compare(cell, as_formatted(value, code), as_stored(value))
    book.unload_sheet(index)
    return survey
