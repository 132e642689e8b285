"""Imports of files as people really save them."""

import json
from io import StringIO

import pytest
from django.core.management import call_command

from analysis.report.assembly import Report
from annotation.engine.problems import DesignError
from annotation.importing.importer import import_batches
from annotation.results.export.upgrading import load_any_export
from tests.support.exports import read
from tests.support.reports import table

MAPPING = 'worker = "rater"\nid = "doc"\nitem = { doc = "doc" }\n[[question]]\nname = "q"\n'
HEADER = "rater,doc,said\n"


@pytest.fixture
def run(tmp_path):
    def run(*texts, question="", answer='"said"', top="", **options):
        files = [tmp_path / f"week{number}" / "batch.csv" for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(text if isinstance(text, bytes) else text.encode())
        (mapping := tmp_path / "mapping.toml").write_text(f"{top}\n{MAPPING}answer = {answer}\n{question}", "utf-8")
        run.warnings = "\n".join(map(str, import_batches(files, mapping, tmp_path / "out", **options).warnings))
        run.rows = read(tmp_path / "out")
        return [row["answer"] for row in run.rows]

    return run


def test_ticked_boxes_are_counted_one_by_one(run, tmp_path):
    run(HEADER + "ann,d1,tone|length\nbo,d1,length\ncy,d1,Length|tone\n")

    results = Report(load_any_export(tmp_path / "out")).as_json()
    assert sorted(table(results, "choices", "option", "chosen", "n")) == [("length", 3, 3), ("tone", 2, 3)]
    assert "read as ticked boxes" in run.warnings


@pytest.mark.parametrize("cell", ["Long, dull|Rude", "Rude;Long, dull", "Rude, Long, dull", "['Rude', 'Long, dull']"])
def test_ticked_boxes_come_apart_however_they_are_joined(run, cell):
    question = 'many = true\noptions = ["Long, dull", "Rude"]\ngold = "said"'
    assert run(f'{HEADER}ann,d1,"{cell}"\nbo,d2,\n', question=question) == ['["Long, dull", "Rude"]', ""]
    assert (run.rows[0]["correct"], run.warnings) == ("1", "")


def test_each_ticked_box_is_mapped_once(run):
    answer = '{ column = "said", map = { 1 = "2", 2 = "3" } }'
    assert run(HEADER + 'ann,d1,"1,2"\nbo,d1,1.0\n', answer=answer, question="many = true") == ['["2", "3"]', '["2"]']


def test_a_column_for_each_box_can_have_several_ticks(run):
    answer = '{ ticked = { Tone = "a", Length = "b" } }'
    assert run("rater,doc,a,b\nann,d1,1.0,true\n", answer=answer, question="many = true") == ['["Tone", "Length"]']


def test_an_answer_that_may_be_one_option_is_not_split(run):
    assert run(HEADER + "ann,d1,a|b\n", question="many = false") == ["a|b"]
    assert run(HEADER + "ann,d1,a|b\n", question='options = ["a|b", "c"]') == ["a|b"]
    assert run(HEADER + 'ann,d1,"a,b"\nbo,d1,a\ncy,d1,b\n')[0] == "a,b"
    assert "many = true" in run.warnings


def test_files_of_one_name_are_told_apart(run):
    run(HEADER + "ann,d1,a\n", "rater,doc,says\nbo,d1,a\n")
    assert 'week1/batch.csv: unlike another file it has no "said"' in run.warnings.replace("\\", "/")


def test_a_file_that_is_given_twice_counts_once(run):
    assert run(*[HEADER + "ann,d1,a\n"] * 2) == ["a"]
    assert "was read once" in run.warnings


def test_qualtrics_headers_and_a_row_of_totals_are_no_raters(run):
    top = "rater,doc,said\nYour id,Document,How good?\n" + ",".join(['"{""ImportId"":""QID1""}"'] * 3)
    assert run(top + "\nann,1,4\nTotal,,4\n") == ["4"]
    assert "Qualtrics" in run.warnings and 'line 5: "Total" looks like a row of totals' in run.warnings


def test_a_file_from_pandas_joins_one_with_plain_numbers(run):
    files = HEADER + "7,12,4\n", HEADER + "7.0,12.0,4.000000\n8.0,12.0,-9.0\n"

    assert run(*files, top='missing = ["-9"]', question='kind = "likert"\nscale = [1, 5]') == ["4", "4", ""]
    assert [(row["worker"], row["item"]) for row in run.rows] == [*[("w-0001", "12")] * 2, ("w-0002", "12")]
    assert {row["item.doc"] for row in run.rows} == {"12"}


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (HEADER + 'ann,1200,a\nbo,"1,200",a\n', 'doc has both "1,200" and "1200"'),
        (HEADER + "007,d1,a\n7,d2,a\n", "rater has both"),
        (HEADER + "Ann,d1,a\nann,d2,a\n", "rater has both"),
        (HEADER + "#N/A,d1,a\n", 'rater is "#N/A"'),
        (HEADER + "#NV,d1,a\n", 'rater is "#NV"'),
        ("rater,doc,said,Assignment Status\nann,d1,a,Rejected\n", "is not read as AssignmentStatus"),
    ],
)
def test_what_may_have_been_meant_otherwise_is_pointed_out(run, text, warning):
    run(text)
    assert warning in run.warnings


def test_a_spreadsheets_error_is_named_unless_it_is_listed_as_missing(run):
    text = HEADER + "ann,d1,#N/A\nbo,d1,#REF!\n"

    assert run(text, top='missing = ["#n/a"]', question='kind = "text"') == ["", "#REF!"]
    assert '"#REF!" looks like' in run.warnings and "#N/A" not in run.warnings


def test_the_mapping_or_the_command_gives_the_encoding_and_the_header(run, tmp_path):
    data = "ann,1,zły\nbo,2,miły\n".encode("cp1250")
    with pytest.raises(DesignError, match=r'(?s)no column "rater".*Windows-1252.*seems to be no header'):
        run(data)

    options = ["--mapping", tmp_path / "mapping.toml", "--encoding", "cp1250", "--header", "rater,doc,said"]
    call_command("import", tmp_path / "week0" / "batch.csv", "--out", tmp_path / "out", *options, stderr=StringIO())

    assert [row["answer"] for row in read(tmp_path / "out")] == ["zły", "miły"]
    assert run(data, top='encoding = "cp1250"\nheader = ["rater", "doc", "said"]') == ["zły", "miły"]


def test_contact_details_are_masked_unless_identifiers_are_asked_for(run):
    text = HEADER + "ann,d1,Write to ann@example.org\n"
    assert run(text, question='kind = "text"') == ["Write to [email removed]"]
    assert run(text, question='kind = "text"', identifiers=True) == ["Write to ann@example.org"]


def test_free_text_is_masked_even_if_its_mapping_lists_options(run):
    question = 'kind = "text"\noptions = ["None"]'
    assert run(HEADER + "ann,d1,Write to ann@example.org\n", question=question) == ["Write to [email removed]"]


def test_a_kind_that_cannot_be_imported_is_refused_with_those_that_can(run):
    with pytest.raises(DesignError, match=r"It should be 'choice', 'likert', .* or 'spans'"):
        run(HEADER + "ann,d1,Fine\n", question='kind = "feedback"')


def test_the_codebook_gives_each_questions_level(run, tmp_path):
    run(HEADER + "ann,d1,2\n", question='kind = "likert"\nscale = [1, 3]')
    about = json.loads((tmp_path / "out" / "datapackage.json").read_bytes())["studyapp"]
    assert [question["level"] for question in about["questions"]] == ["ordinal"]
