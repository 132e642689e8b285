from datetime import date, datetime, time, timedelta
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest

from annotation.engine.tables.limits import LIMITS
from tests.engine.tables.reading import AS_WRITTEN, GRID, grid_of, read, refusal
from tests.engine.workbooks import (
    SHARED_ROW,
    archive,
    ods,
    ods_row,
    ods_with_stray_cell,
    saved,
    workbook,
    xlsx,
    xlsx_row,
)

LIBREOFFICE = Path(__file__).with_name("libreoffice")  # Small model-written sheets, as LibreOffice 7.4 saved them.


def test_text_cells_stay_as_written():
    grid = [["text"], *([text] for text in AS_WRITTEN if not text.startswith("="))]
    assert grid_of(read(saved(workbook(grid)), "a.XLSX")) == grid


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (7, "7"),
        (0.1 + 0.2, "0.3"),
        (0.00001, "0.00001"),
        (123456789012345, "123456789012345"),
        (True, "TRUE"),
        (date(2024, 3, 1), "2024-03-01"),
        (datetime.fromisoformat("2024-03-01T09:30:00"), "2024-03-01T09:30:00"),
        (time(9, 30), "09:30:00"),
        (timedelta(hours=26, seconds=5), "26:00:05"),
        ("a\r\nb", "a\nb"),
        (None, ""),
    ],
)
def test_values_read_as_a_person_sees_them(value, text):
    assert read(saved(workbook([["id", "value"], [1, value]])), "a.xlsx").rows == [{"id": "1", "value": text}]


@pytest.mark.parametrize("value", ["#N/A", "=1+1"])
def test_an_error_or_a_formula_with_no_result_is_not_blank_in_silence(value):
    table = read(saved(workbook([["id", "value"], [1, value]])), "a.xlsx")
    assert table.notes[0].place == "a.xlsx, cell B2"


def test_a_title_and_margins_are_skipped():
    table = read(saved(workbook([[], [None, "Pilot items"], [], *([None, *row] for row in GRID)])), "a.xlsx")
    assert (grid_of(table), table.place(0)) == (GRID, "a.xlsx, row 5")
    assert "Pilot items" in table.notes[0].what


@pytest.mark.parametrize(
    ("sheets", "chosen"),
    [((GRID, [["a", "b"]] * 9), "S1"), (([], GRID), "S2"), (([["Pilot items"], ["Saved today"]], GRID), "S2")],
)
def test_one_sheet_is_read_and_the_others_are_named(sheets, chosen):
    table = read(saved(workbook(*sheets)), "a.xlsx")
    assert grid_of(table) == GRID
    assert f'"{chosen}" was read, and not' in table.notes[0].what


def test_merged_rows_get_a_warning():
    book = workbook(GRID)
    book["S1"].merge_cells("B2:B3")
    assert read(saved(book), "a.xlsx").notes[0].place == "a.xlsx, row 2"


def test_a_merge_within_a_row_gets_no_warning():
    book = workbook(GRID)
    book["S1"].merge_cells("A3:B3")
    assert read(saved(book), "a.xlsx").notes == ()


def test_a_sheet_that_is_missing_from_its_file_is_damage():
    with ZipFile(BytesIO(saved(workbook(GRID, GRID)))) as whole:
        members = {name: whole.read(name) for name in whole.namelist() if not name.endswith("sheet1.xml")}
    assert "damaged" in refusal(archive(members), "a.xlsx")


def test_an_ods_formula_with_no_result_is_named_although_it_has_a_comment():
    comment = "<office:annotation><text:p>Check</text:p></office:annotation>"
    row = ods_row("1").replace("</table:table-row>", f'<table:table-cell table:formula="of:=1">{comment}')
    table = read(ods(ods_row("id", "value") + row + "</table:table-cell></table:table-row>"), "a.ods")
    assert table.notes[0].place == "a.ods, cell B2"


def test_ods():
    rows = "".join(ods_row(*row) for row in GRID)
    assert grid_of(read(ods(rows), "a.ods")) == GRID


@pytest.mark.parametrize(
    "data",
    [
        b"id,text\n1,a\n",
        b"<html><table>",
        archive({"word/document.xml": "<a/>"}),
        b"PK\x03\x04cut",
        b"\xd0\xcf\x11\xe0",
    ],
    ids=["text", "html", "docx", "cut zip", "cut xls"],
)
def test_something_else_is_refused(data):
    assert "not a workbook" in refusal(data, "a.xlsx")


def test_a_header_alone_is_refused():
    assert "no rows" in refusal(saved(workbook(GRID[:1])), "a.xlsx")


def test_the_unpacked_size_is_limited(monkeypatch):
    monkeypatch.setitem(LIMITS, "unpacked bytes", 20_000)
    assert "unpacked bytes" in refusal(saved(workbook([["text"], ["a" * 30_000]])), "a.xlsx")


def test_a_stray_cell_in_the_far_corner_is_refused():
    book = workbook(GRID)
    book["S1"]["XFD1048576"] = "x"
    assert "column XFD and row 1048576" in refusal(saved(book), "a.xlsx")


@pytest.mark.parametrize(
    ("name", "data", "corner"),
    [
        ("a.ods", ods(ods_with_stray_cell()), "column BI and row 1048000"),
        ("a.ods", ods(*[ods_with_stray_cell(row=100_000)] * 2), "column BI and row 100000"),
        ("a.xlsx", xlsx(xlsx_row("id") + xlsx_row("1") + xlsx_row(" ", at="AF1048576")), "column AF and row 1048576"),
        ("a.xls", (LIBREOFFICE / "stray.xls").read_bytes(), "column IV and row 65536"),
    ],
    ids=["ods", "two sheets", "xlsx", "xls"],
)
def test_a_vast_and_nearly_empty_sheet_is_refused_before_it_is_loaded(name, data, corner):
    assert f"{corner}, which makes more than 10,000,000 cells" in refusal(data, name)


def test_empty_rows_to_the_end_of_a_sheet_cost_nothing():
    rows = "".join(ods_row(*row) for row in GRID) + ods_row(after=1024, rows=1_048_000)
    assert grid_of(read(ods(rows), "a.ods")) == GRID


def test_a_stray_cell_on_a_sheet_that_is_not_read_does_not_matter():
    book = workbook(GRID, GRID)
    book["S2"]["XFD1048576"] = "#N/A"
    assert [note.what for note in read(saved(book), "a.xlsx").notes] == ['the sheet "S1" was read, and not "S2"']


@pytest.mark.parametrize(
    ("name", "data", "limit"),
    [
        ("a.ods", ods(ods_row("a", rows=1_000_000, columns=51)), "50,000,000 cells"),
        ("a.ods", ods(ods_row("a" * 10_000, rows=50_001)), "500,000,000 characters"),
        ("a.xlsx", xlsx(SHARED_ROW * 501, shared="a" * 1_000_000), "500,000,000 characters"),
    ],
    ids=["repeated cells", "repeated text", "shared text"],
)
def test_what_a_small_file_repeats_counts_each_time(name, data, limit):
    assert limit in refusal(data, name)


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_hidden_rows_errors_totals_and_lost_formats_are_named_in_every_format(suffix):
    table = read((LIBREOFFICE / f"untidy.{suffix}").read_bytes(), f"a.{suffix}")

    notes = {note.place.partition(", ")[2]: note.what for note in table.notes}
    assert [row["id"] for row in table.rows] == ["1", "2", "3", "4", "5", "Total"]
    assert notes.pop("row 3").endswith("those are: 3")
    assert notes.pop("cell B4").endswith("the value in B4, B5")  # B6 is a formula that gives the empty text.
    assert notes.pop("row 7").startswith('"Total" looks like a row of totals')
    if suffix != "xlsx":
        assert 'shown as "50%", reads as "0.5"' in notes.pop("cell C2")
    assert not notes


def test_only_hidden_rows_that_hold_something_are_named():
    book = workbook([["id"], *([n] for n in range(20))])
    for number in (*range(3, 15), 40):
        book["S1"].row_dimensions[number].hidden = True
    assert read(saved(book), "a.xlsx").notes[0].what.endswith(": 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14")


def with_format(value, code):
    book = workbook([["cover"], ["a note"]], [[], [None, "id", "value"], [None, 1, value], [None, 2, 0.25]])
    book["S2"]["C3"].number_format = code
    return read(saved(book), "a.xlsx")


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.5, "0%", "50%"),
        (0.07, "0.0%", "7.0%"),
        (7, "000", "007"),
        (0, "0", "0"),
        (1.1, "0.00", "1.10"),
        (2.675, "0.00", "2.68"),
        (-2.5, "0", "-3"),
        (-3, "0;[Red]0", "-3"),
        (-3, '0" (net)"', "-3 (net)"),
        (-3, "+0;-0;0", "-3"),
        (0.5, "0.0##", "0.5"),
        (1234567, "#,##0", "1,234,567"),
        (5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "$5.00"),
        (-5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($5.00)"),
        (5, "#,##0.00\\ [$€-407]", "5.00 €"),
        (0, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$-"),
        (1.5, 'General" kg; net"', "1.5 kg; net"),
        ("1.5", "0.00", "1.5"),
        (True, "0.00", "TRUE"),
        (date(2024, 3, 1), "dd/mm/yyyy", "2024-03-01"),
    ],
)
def test_a_number_reads_as_its_format_shows_it(value, code, text):
    table = with_format(value, code)
    assert table.rows == [{"id": "1", "value": text}, {"id": "2", "value": "0.25"}]
    assert not any("format" in note.what for note in table.notes)


@pytest.mark.parametrize("code", ["# ?/?", "0.00E+00", "000-0000", "#,##0,", "[>1]0.0;0"])
def test_a_format_that_is_not_applied_gives_the_stored_number_and_a_warning(code):
    table = with_format(1.5, code)
    assert table.rows[0]["value"] == "1.5"
    assert table.notes[-1].place == "a.xlsx, cell C3" and code in table.notes[-1].what
