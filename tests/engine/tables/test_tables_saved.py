"""Tables in a legacy encoding, with no header, with Qualtrics' headers or with totals."""

import pytest
from django.core.management import CommandError, call_command

from annotation.engine.compiler import compile_folder
from annotation.engine.problems import DesignError
from annotation.engine.tables import Saved, read_table
from tests.engine.tables.reading import grid_of, read, refusal
from tests.engine.workbooks import saved, workbook
from tests.support.studies import BLOCK, HEAD, QUESTION, write_study

POLISH = "id,text,label\n1,Żółw śpi pod łóżkiem,Yes\n"
SENTENCES = "The kettle boils fast.\nIts lid is loose.\nI would buy it again.\n"
DRAW = '[[block]]\nname = "more"\nshow = ["text"]\ndraw = { take = 1, file = "more.csv"%s }\n'


def study(folder, items, settings="", body=QUESTION + BLOCK, **files):
    write_study(folder, head=HEAD.replace('id = "id"', f'id = "id"{settings}'), body=body)
    for name, content in {"items": items, **files}.items():
        (folder / f"{name}.csv").write_bytes(content)
    return compile_folder(folder)


def texts(compiled):
    return [item.columns["text"] for item in compiled.items.values()]


@pytest.mark.parametrize(
    ("text", "encoding", "misread"), [("łóżko", "windows-1250", "³ó¿ko"), ("purée", "mac-roman", "purŽe")]
)
@pytest.mark.parametrize(("name", "shape"), [("a.csv", "id,text\r\n1,%s\r\n"), ("a.jsonl", '{"text": "%s"}')])
def test_an_assumed_encoding_is_named_with_words_as_read_and_can_be_set(text, encoding, misread, name, shape):
    data = (shape % text).encode(encoding)

    [note] = read(data, name).notes
    table = read_table(name, data, Saved(encoding))

    assert f'read as Windows-1252, which gives "{misread}"' in note.what and "setting encoding" in note.remedy
    assert (table.rows[0]["text"], table.notes) == (text, ())


def test_each_table_of_a_study_has_its_own_encoding(tmp_path):
    join = ', encoding = "cp1250", join = { file = "tones.csv", encoding = "koi8-r" }'
    files = {"tones": "tone\nвежливо\n".encode("koi8-r"), "more": "text,label\n寝る,No\n".encode("shift-jis")}

    made = study(tmp_path, POLISH.encode("cp1250"), join, QUESTION + BLOCK + DRAW % ', encoding = "shift-jis"', **files)

    assert (texts(made), made.items["1/1"].columns["tone"]) == (["Żółw śpi pod łóżkiem", "寝る"], "вежливо")
    assert not made.warnings


def test_naming_the_encoding_changes_nothing_else_about_a_design(tmp_path):
    files = {"items": "id,text,label\n1,café,Yes\n".encode("cp1252"), "more": "text,label\nthé,No\n".encode("cp1252")}
    named = ', encoding = "windows-1252"'

    assumed = study(tmp_path, body=QUESTION + BLOCK + DRAW % "", **files)
    stated = study(tmp_path, settings=named, body=QUESTION + BLOCK + DRAW % named, **files)

    assert (len(assumed.warnings), stated.warnings) == (2, ())
    assert (stated.design_hash, stated.design) == (assumed.design_hash, assumed.design)


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("klingon", 'no encoding "klingon"'), ("hex", 'no encoding "hex"'), ("utf-8", 'line 2: this is not text in "utf')],
)
def test_an_encoding_that_cannot_be_right_is_refused(tmp_path, encoding, message):
    with pytest.raises(DesignError, match=message):
        study(tmp_path, POLISH.encode("cp1250"), f', encoding = "{encoding}"')


def test_a_setting_left_behind_after_saving_as_utf_8_is_pointed_out():
    [note] = read_table("a.csv", "text\nłza\n".encode(), Saved("cp1250")).notes
    assert 'looks like UTF-8, but was read as "cp1250", which gives "Ĺ‚za"' in note.what


def test_a_consent_page_in_a_legacy_encoding_gets_the_warning_too(tmp_path):
    (write_study(tmp_path) / "consent.md").write_bytes("Zgoda na udział".encode("cp1250"))
    assert [(w.place, '"udzia³"' in w.what) for w in compile_folder(tmp_path).warnings] == [("consent.md", True)]


def test_qualtrics_further_header_rows_are_no_items():
    top = [["ResponseId", "Q4"], ["Response ID", "What did you cook today?"]]
    text = "".join(f"{a},{b}\n" for a, b in top) + '"{""ImportId"":""_recordId""}","{""ImportId"":""QID4""}"\n'

    for table in (read(text + "R_1,Soup\n"), read(saved(workbook([*top, ["R_1", "Soup"]])), "a.xlsx")):
        assert table.rows == [{"ResponseId": "R_1", "Q4": "Soup"}]
        assert ["Qualtrics" in note.what for note in table.notes] == [True]
    assert "no rows" in refusal(text)


@pytest.mark.parametrize(
    "text", [SENTENCES, "7,red\n8,blue\n", "q1,yes,red\nq2,no,blue\nq3,yes,green\n", "1\tDogs bark.\n2\tCats purr.\n"]
)
def test_a_first_row_that_looks_like_the_others_is_pointed_out(text):
    assert "there seems to be no header" in read(text).notes[0].what


@pytest.mark.parametrize(
    "text",
    [
        "sentence\n" + SENTENCES,
        "country,2020,2021\nPeru,1,2\nChad,3,4\n",
        "0,1\n5,red\n6,blue\n",
        "Age,What did you like most?\n31,It was quick and easy.\n45,Nothing at all.\n",
        "id,kind\na,kind\nb,rude\n",
    ],
)
def test_a_header_is_not_taken_for_a_row(text):
    assert read(text).notes == ()


def test_a_refusal_says_first_that_there_seems_to_be_no_header():
    with pytest.raises(DesignError, match=r"^a.tsv, line 1: there seems to be no header.*setting header"):
        read("x9\t1\t\tThe dog ran off.\nx9\t0\t*\tDog the off ran.\n", "a.tsv")


def test_a_missing_column_comes_with_the_doubt_about_the_header(tmp_path):
    with pytest.raises(DesignError, match=r'(?s)no column "text".*there seems to be no header'):
        study(tmp_path, SENTENCES.encode())


@pytest.mark.parametrize("separator", ",;\t")
def test_a_header_can_be_given_and_then_every_row_is_kept(separator):
    grid = [["x9", "", "The dog ran off."], ["x9", "*", "Dog the off ran."]]
    given = Saved(header=("source", "mark", "sentence"))
    text = "".join(separator.join(row) + "\n" for row in grid)

    for table in (read_table("a.txt", text.encode(), given), read_table("a.xlsx", saved(workbook(grid)), given)):
        assert (grid_of(table), table.notes) == ([list(given.header), *grid], ())


def test_a_bare_list_keeps_its_first_line_and_its_commas():
    table = read_table("a.txt", b"Yes, it is.\nNo, it is not.\n", Saved(header=("text",)))
    assert table.rows == [{"text": "Yes, it is."}, {"text": "No, it is not."}]


def test_a_header_with_the_wrong_number_of_names_is_refused():
    with pytest.raises(DesignError, match="this row has 3 cells, but the header has 2"):
        read_table("a.csv", b"1,red,x\n2,blue,y\n", Saved(header=("id", "text")))


def test_new_takes_the_encoding_and_the_header_and_writes_them_down(tmp_path):
    (file := tmp_path / "list.txt").write_bytes("Żółw śpi.\nKot też.\n".encode("cp1250"))
    options = ["--items", file, "--encoding", "cp1250", "--header", "text", "--show", "text"]

    call_command("new", tmp_path / "study", "--from", "labelling", *options)

    assert texts(compile_folder(tmp_path / "study")) == ["Żółw śpi.", "Kot też."]


@pytest.mark.parametrize(
    ("last", "is_named"), [("Total,,12", True), (',Grand total:,"1,200.50"', True), ("3,Total recall,4", False)]
)
def test_a_row_of_totals_is_named(last, is_named):
    notes = read(f"id,text,score\n1,a,5\n2,b,7\n{last}\n").notes
    assert [(note.place, "totals" in note.what) for note in notes] == [("items.csv, line 4", True)] * is_named


def test_a_refusal_that_a_row_of_totals_causes_names_it(tmp_path):
    with pytest.raises(DesignError, match=r'(?s)"id" is blank.*"Total" looks like a row of totals'):
        study(tmp_path, b"id,text,label\n1,a,Yes\n,Total,\n")


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#WERT!", "Err:502"])
@pytest.mark.parametrize(
    ("name", "shape"),
    [("a.csv", "id,text\n1,#WOW!\n2,@\n3,@\n"), ("a.jsonl", '\n{"text": "#WOW!"}\n{"text": "@"}\n{"text": "@"}')],
)
def test_an_error_that_was_saved_as_text_is_kept_and_named(error, name, shape):
    table = read(shape.replace("@", error), name)

    [note] = table.notes
    assert [row["text"] for row in table.rows] == ["#WOW!", error, error]
    assert note.place == f"{name}, line 3"
    assert note.what.startswith(f'"{error}"') and note.what.endswith('2 rows, starting here in "text"')


def test_check_with_a_folder_points_to_validate():
    with pytest.raises(CommandError, match="studyapp validate 'my study'"):
        call_command("check", "my study")
