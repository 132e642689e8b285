import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.engine.problems import DesignError
from annotation.engine.tables.limits import LIMITS
from tests.engine.tables.reading import AS_WRITTEN, GRID, grid_of, read, refusal
from tests.support.needs import public_data


def saved(grid, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(grid)
    return out.getvalue()


def hundred_rows(separator, opens, closes):
    grid = [["id", "a", "b"], *([str(n), f"left {n}", f"right {n}"] for n in range(1, 101))]
    grid[9][opens] = '"' + grid[9][opens]
    grid[39][closes] += '"'
    return grid, "".join(separator.join(row) + "\n" for row in grid)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.CSV", ";"), ("a.csv", "|"), ("a.txt", "\t")])
def test_every_encoding_and_separator_gives_the_same_table(encoding, name, separator):
    table = read(saved(GRID, delimiter=separator).encode(encoding), name)
    assert (grid_of(table), len(table.notes)) == (GRID, encoding == "cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["£5 €6", "∀x∃y(P→Q)", "coding: cp1252 é", "x\u200b\u200by", "你好", "a\u2028b\x0cc"])
def test_unusual_unicode_is_not_taken_for_another_encoding(text, encoding):
    assert read(f"id,text\n1,{text}\n".encode(encoding)).rows == [{"id": "1", "text": text}]


def test_semicolons_win_over_more_commas():
    table = read("id;text\n1;a, b, c, d\n2;e,f,g,h\n")
    assert grid_of(table) == [["id", "text"], ["1", "a, b, c, d"], ["2", "e,f,g,h"]]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt"])
@pytest.mark.parametrize(
    "lines",
    [["Yes, he did", "No, she did not"], ["One; two.", "Three, four, five.", "Six"], ["1,5", "2,5"], ["cat", "dog"]],
)
def test_one_column_keeps_its_commas(name, lines):
    assert read("\n".join(["text", *lines]), name).rows == [{"text": line} for line in lines]


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", "id,text\n"), ("a.csv", "id,text\n,\n"), ("a.tsv", "\n"), ("a.csv", ""), ("a.json", "[]")],
)
def test_no_rows_is_never_a_success(name, text):
    assert "no rows" in refusal(text, name)


@pytest.mark.parametrize(("opens", "closes"), [(1, 1), (1, 2), (2, 1), (0, 2), (2, 2)])
def test_stray_quotes_in_a_tsv_are_text(opens, closes):
    grid, text = hundred_rows("\t", opens, closes)
    table = read(text, "a.tsv")
    assert grid_of(table) == grid
    assert "line 10" in table.notes[0].place


def test_stray_quotes_are_text_when_a_row_is_short_or_there_is_one_column():
    grid, text = hundred_rows("\t", 1, 1)
    assert len(read(text.replace("\tright 20\n", "\n"), "a.tsv").rows) == 100
    column = [row[1:2] for row in grid]
    assert grid_of(read("\n".join(row[0] for row in column), "a.tsv")) == column


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("cell", ['"Hi"', 'a "b" c', "a\tb", "a\nb", "a\n\nb\nc", '"a\n\tb"', '"', "a\n"])
@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_spreadsheets_tsv_loses_its_quoting(quoting, cell, at):
    row = ["x", "y", "z"]
    row[at] = cell
    grid = [["a", "b", "c"], *[row] * 4]
    assert grid_of(read(saved(grid, delimiter="\t", quoting=quoting), "a.tsv")) == grid


def test_needless_quotes_in_a_tsv_are_text_with_a_warning():
    table = read('id\ttext\n1\t"Stop."\n2\t"Go, now."\n', "a.tsv")
    assert [row["text"] for row in table.rows] == ['"Stop."', '"Go, now."']
    assert "kept" in table.notes[0].what


def test_excels_quotes_around_commas_in_a_tsv_are_removed_with_a_warning():
    table = read('id\ttext\n1\tStop.\n2\t"Go, now."\n', "a.txt")
    assert [row["text"] for row in table.rows] == ["Stop.", "Go, now."]
    assert "removed" in table.notes[0].what


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.json", "a.jsonl"])
def test_cells_stay_as_written(name):
    rows = [{"id": text, "text": text} for text in AS_WRITTEN]
    grid = [["id", "text"], *([text, text] for text in AS_WRITTEN)]
    files = {
        "a.csv": saved(grid),
        "a.tsv": saved(grid, delimiter="\t"),
        "a.json": json.dumps(rows),
        "a.jsonl": "\n".join(map(json.dumps, rows)),
    }
    assert read(files[name], name).rows == rows


@pytest.mark.parametrize(
    ("text", "line", "warnings"),
    [
        ("sep=;\r\nid;text\r\n1;a\r\n", 3, 0),
        ("id,text\r1,a\r", 2, 0),
        ("\n,\nid,text\n\n , \n1,a\n,\n", 6, 0),
        (" id ,text ,,\n1,a,,\n", 2, 0),
        (",,id,text\n,,1,a\n", 2, 0),
        ('id, text\n1, "a"\n', 2, 0),
        ("```csv\nid,text\n1,a\n```\n", 3, 0),
        (",id,text\n0,1,a\n", 2, 1),
        ("Items\nid,text\n1,a\n", 3, 1),
        ("Items;\n;\nid;text\n1;a\n", 4, 1),
        ("Pilot items, March\n\nid,text\n1,a\n", 4, 1),
        ("Pilot items, March\nid;text\n1;a\n", 3, 1),
        ("# Source: pilot\n# Saved: today\nid\ttext\n1\ta\n", 4, 1),
    ],
)
def test_untidy_files_read_like_a_clean_one(text, line, warnings):
    table = read(text)
    assert table.rows == [{"id": "1", "text": "a"}]
    assert (table.place(0), len(table.notes)) == (f"items.csv, line {line}", warnings)


@pytest.mark.parametrize("title", ["Pilot items\n\n", "# Source: pilot\n# Saved: today\n"])
def test_a_title_above_one_column_is_skipped(title):
    table = read(f"{title}text\nOne, two.\nThree.\n")
    assert grid_of(table) == [["text"], ["One, two."], ["Three."]]
    assert "title" in table.notes[0].what


def test_places_count_the_lines_inside_cells():
    table = read('id,text\r\n1,"a\r\nb\rc"\r\n2,d\r\n')
    assert (table.rows[0]["text"], table.place(1)) == ("a\nb\nc", "items.csv, line 5")


def test_a_very_long_cell_is_whole():
    assert read(f'id,text\n1,"{"word, " * 100_000}"\n').rows[0]["text"] == "word, " * 100_000


@pytest.mark.parametrize(
    ("text", "rows", "warning"),
    [
        ("id,text\n1,a\n2\n3,c\n", 3, "line 3: 1 row(s)"),
        ("id,text\n1,a\nid,text\n", 2, "line 3: this row repeats"),
        ('id,text\n1,"a\n2,b"\n', 1, "line 2: a double quote joins lines 2 to 3"),
    ],
)
def test_doubtful_rows_are_kept_with_a_warning(text, rows, warning):
    table = read(text)
    assert len(table.rows) == rows
    assert warning in str(table.notes[0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,Text,text\n1,a,b\n", 'line 1: two columns have the same name: "Text", "text"'),
        ("id,,text\n1,a,b\n", "line 1: column 2 has no name"),
        ("id,text,\n1,a,b\n", "line 1: column 3 has no name"),
        ("id,text\n1,a\n2,b, c\n", "line 3: this row has 3 cells, but the header has 2"),
        ("id,text\nq,a,b\nr,c,d\n", "line 2: this row has 3 cells"),
        ('id,text\n1,a\n2,"b\n3,c\n', "line 3: a cell opens with a double quote"),
        ('id,text\n1,"a\n2,"b"\n', "line 2: a cell opens with a double quote"),
        (hundred_rows(",", 1, 1)[1], "line 10: a double quote joins lines 10 to 40"),
        ("id,text\n1,a\0b\n", "line 2: the text holds a NUL"),
        (b"PK\x03\x04rest", "a workbook or an archive"),
        (b"id,text\n1,\x81\x8d\x90\n", "not text in UTF-8"),
    ],
)
def test_refusals_name_the_place_and_cause(text, message):
    assert message in refusal(text)


def test_an_unknown_suffix_is_refused():
    assert "cannot be read" in refusal("a\nb\n", "items.parquet")


@pytest.mark.parametrize(("unit", "most"), [("bytes", 10), ("rows", 2), ("cells", 5)])
@pytest.mark.parametrize(("name", "text"), [("a.csv", "a,b\n" + "1,2\n" * 3), ("a.jsonl", '{"a":1,"b":2}\n' * 3)])
def test_limits(monkeypatch, unit, most, name, text):
    monkeypatch.setitem(LIMITS, unit, most)
    assert f"more than {most} {unit}" in refusal(text, name)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.lists(st.text('ab ,;|"\t\né', max_size=6), min_size=2, max_size=2), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_is_never_misread_in_silence(cells, separator):
    grid = [["id", "left", "right"], *([str(n), *row] for n, row in enumerate(cells))]
    try:
        table = read(saved(grid, delimiter=separator))
    except DesignError as error:
        assert "joins lines" in str(error)
    else:
        assert grid_of(table) == grid or table.notes


def test_verse_with_commas_is_one_cell():
    grid = [["id", "text"], ["1", "one,\ntwo,\nthree, four\nfive,\nsix"]]
    table = read(saved(grid))
    assert (grid_of(table), table.notes) == (grid, ())


@pytest.mark.parametrize(("name", "count"), [("glue_rte_dev.tsv", 277), ("glue_mnli_a.tsv", 48)])
def test_glue_equals_a_split_on_tabs(name, count):
    data = public_data(f"nli/{name}").read_bytes()
    table = read(data, name)
    assert grid_of(table) == [line.split("\t") for line in data.decode().rstrip("\n").split("\n")]
    assert (len(table.rows), table.notes) == (count, ())
