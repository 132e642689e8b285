import csv
import json
import re
from io import StringIO

import pytest
from django.core.management import call_command

from analysis.report.assembly import Report
from analysis.sections import wins
from annotation.core.errors import Refusal
from annotation.engine.problems import DesignError
from annotation.importing import mapping as grammar
from annotation.importing.importer import import_batches
from annotation.results.export.upgrading import load_any_export
from tests.analysis.frames import rows_of
from tests.docs.mappings import MAPPINGS
from tests.importing.batches import ANN, BO, MAPPING, assignment
from tests.support.exports import read
from tests.support.needs import ROOT
from tests.support.studies import write_table

CHECK = '[[check]]\nname = "attention"\nwhere = { id = "b" }\n'


@pytest.fixture
def run(tmp_path):
    def run(*batches, mapping=MAPPING, **options):
        files = [tmp_path / f"batch{number}.csv" for number in range(len(batches))]
        for file, rows in zip(files, batches, strict=True):
            write_table(file, rows)
        (tmp_path / "mapping.toml").write_text(mapping, encoding="utf-8")
        imported = import_batches(files, tmp_path / "mapping.toml", tmp_path / "out", **options)
        run.warnings, run.summary = imported.warnings, imported.summary
        run.assignments = read(tmp_path / "out", "assignments.csv")
        return load_any_export(tmp_path / "out")

    return run


def cells(frame, *columns):
    return list(frame[list(columns)].itertuples(index=False, name=None))


def test_each_numbered_column_becomes_a_scored_answer(run):
    data = run([assignment(1, ANN, (" yes", "YES")), assignment(2, BO, ("", "No"))])

    assert cells(data.answers, "participant", "item", "item.text", "answer", "correct") == [
        ("w-0001", "a", "=Text a", "Yes", 1),
        ("w-0001", "b", "=Text b", "Yes", 0),
        ("w-0002", "b", "=Text b", "No", 1),
    ]
    assert cells(data.responses.query("outcome == 'skipped'"), "block", "item") == [
        *(("survey", ""), ("main", "a"), ("survey", ""))
    ]
    times = [(row["accepted_at"], row["submitted_at"]) for row in run.assignments]
    assert times[0] == ("2019-10-09T06:01:00.000Z", "2019-12-18T18:00:00.000Z")


def test_no_platform_id_is_written_unless_it_is_asked_for(run, tmp_path):
    batch = [assignment(1, ANN, Answer_comment=f"I am {ANN}"), assignment(2, BO, Answer_comment=ANN.lower())]

    for mapping in (MAPPING, MAPPING.replace('kind = "text"', "")):
        run(batch, mapping=mapping)
        written = "".join(path.read_text("utf-8") for path in (tmp_path / "out").rglob("*.*"))
        assert "MADEUP" not in written.upper() and "I am [id removed]" in written and "'=Text a" in written

    run(batch, identifiers=True)
    assert f"w-0001,mturk,{ANN}" in (tmp_path / "out" / "identifiers.csv").read_text("utf-8")
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "out").glob("*.csv")} == {0o600}


def test_a_worker_is_one_participant_and_only_their_rejected_work_is_excluded(run):
    slow, rejected = {"WorkTimeInSeconds": "1,740"}, {"AssignmentStatus": "Rejected"}

    data = run([assignment(1, ANN), assignment(2, ANN, **rejected), assignment(3, ANN, **slow)])

    assert cells(data.participants, "participant", "total_ms", "exclusion_reason") == [
        *(("w-0001", 900_000, ""), ("w-0001-rejected", 60_000, "rejected"))
    ]
    assert list(data.answers["position"]) == [1, 2, 4, 5]


def test_a_failed_check_can_exclude_its_assignment(run):
    batch = [assignment(1, ANN), assignment(2, BO, ("Yes", "Yes"))]

    assert cells(run(batch, mapping=MAPPING + CHECK).answers, "participant", "item") == [
        ("w-0001", "a"),
        ("w-0002", "a"),
    ]
    assert list(run(batch, mapping=MAPPING + CHECK + "exclude = true").answers["participant"]) == ["w-0001"]


def test_the_files_and_the_report_agree_on_the_rules(run, tmp_path):
    batch = [assignment(1, ANN), assignment(2, BO, WorkTimeInSeconds="5")]

    data = run(batch, mapping=MAPPING + "[analysis]\nexclude.speeder = { faster_than = 10 }")

    with (tmp_path / "out" / "participants.csv").open(encoding="utf-8-sig") as file:
        written = [row["exclusion_reason"] for row in csv.DictReader(file)]
    assert written == list(data.participants["exclusion_reason"]) == ["", "speeder"]


def test_an_assignment_in_two_downloads_counts_once_as_the_later_has_it(run):
    run([assignment(1, ANN, AssignmentStatus="Submitted")], [assignment(1, ANN), assignment(2, BO)])

    assert [row["status"] for row in run.assignments] == ["approved", "approved"]
    assert "1 row repeated" in str(run.warnings[0])


def test_padding_is_no_item_and_an_unreadable_time_is_blank(run):
    data = run([assignment(1, ANN, ("Yes", ""), Input_id2="", Input_text2="", AcceptTime="01/02/2019 10:00")])

    assert list(data.main["item"]) == ["a"] and [row["accepted_at"] for row in run.assignments] == [""]
    assert "01/02/2019" in str(run.warnings[0])


def test_answers_packed_as_json_are_read(run):
    packed = json.dumps([{"sentiment": {"label": "Negative"}}])
    row = {"WorkerId": ANN, "Input.text": "Dull.", "Input.label": "negative", "Answer.taskAnswers": packed}

    data = run([row], mapping=MAPPINGS["Review sentiment"])

    assert cells(data.answers, "item", "answer", "correct") == [("item-1", "Negative", 1)]


def test_a_pick_is_credited_to_the_system_on_that_side(run):
    def choice(worker, left, right, chosen):
        ticks = {f"Answer.{side}.on": str(side == chosen).lower() for side in ("left", "right", "same")}
        return {
            "WorkerId": worker,
            "Input.article_id": "7",
            "Input.left_system": left,
            "Input.right_system": right,
        } | ticks

    batch = [choice("1", "old", "new", "right"), choice("2", "New", "old", "left"), choice("3", "old", "new", "same")]

    rates = rows_of(wins.build(run(batch, mapping=MAPPINGS["Which summary is better?"])), "win-rates")

    assert [(row["text"], row["wins"], row["ties"]) for row in rates] == [("new", 2, 1), ("old", 0, 1)]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"Answer_choice2": "Maybe"}, 'batch0.csv, line 3: Answer.choice2 gives "Maybe", which is not an option'),
        ({"WorkerId": ""}, "line 3: WorkerId is blank"),
        ({"AssignmentStatus": "Aproved"}, 'Did you mean "approved"'),
        ({"WorkTimeInSeconds": "1:30"}, "Write whole seconds"),
        ({"Input_label1": "No"}, 'the item "a" has the right answers "Yes", "No"'),
        ({"AssignmentId": "3MADEUPTASK1"}, "another worker has the same AssignmentId"),
    ],
)
def test_a_bad_row_is_refused_by_its_line_and_nothing_is_written(run, tmp_path, changes, words):
    with pytest.raises(DesignError, match=words):
        run([assignment(1, ANN), assignment(2, BO, **changes)])

    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("mapping", "words"),
    [
        ("", "mapping.toml, question: this setting is missing"),
        ('title = ""\n' + MAPPING, 'title: "" cannot be used here. Write a title'),
        ("id = id", "mapping.toml, line 1: not valid TOML"),
        (MAPPING.replace("options", "optoins"), 'question "answer", optoins: .* Did you mean "options"'),
        (MAPPING.replace("Answer.choice", "Answer.chioce"), 'Did you mean "Answer.choice{n}"'),
        (MAPPING.replace("Input.text{n}", "WorkerId"), "identifies a person"),
        (MAPPING.replace('"Answer.comment"', '{ column = "Answer.comment", pattern = "(" }'), "not a regular"),
        (MAPPING.replace('options = ["Yes", "No"]', 'kind = "likert"'), "a rating needs its scale"),
        (MAPPING + CHECK.replace('"b"', '"z"'), "no item matches it"),
        (MAPPING + '[analysis]\nby = ["txet"]', 'mapping.toml, analysis: .* Did you mean "text"'),
    ],
)
def test_a_mistake_in_the_mapping_is_named(run, mapping, words):
    with pytest.raises(DesignError, match=words):
        run([assignment(1, ANN)], mapping=mapping)


def test_a_later_batch_that_lacks_a_mapped_column_is_warned_of(run):
    other = {name: cell for name, cell in assignment(2, BO).items() if not name.startswith("Answer.choice")}

    run([assignment(1, ANN)], [other])

    assert any("batch1.csv" in str(warning) and "Answer.choice1" in str(warning) for warning in run.warnings)


def test_the_researchers_own_files_are_not_overwritten(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "responses.csv").write_text("mine")

    with pytest.raises(Refusal, match="would overwrite"):
        run([assignment(1, ANN)])


def test_the_commands_go_from_a_batch_to_a_report(tmp_path):
    write_table(tmp_path / "batch.csv", [assignment(1, ANN), assignment(2, BO, ("No", "No"))])
    (tmp_path / "m.toml").write_text(MAPPING)
    output = {"stdout": StringIO(), "stderr": StringIO()}

    call_command("import", tmp_path / "batch.csv", mapping=tmp_path / "m.toml", out=tmp_path / "old", **output)
    call_command("report", tmp_path / "old", out=tmp_path / "report", **output)

    assert "Imported 2 assignments by 2 workers: 4 answers" in output["stderr"].getvalue()
    with (tmp_path / "report" / "labels.csv").open(encoding="utf-8-sig") as file:
        assert [(row["item"], row["label"]) for row in csv.DictReader(file)] == [("a", ""), ("b", "No")]


@pytest.mark.parametrize("section", [grammar.Mapping, grammar.Question, grammar.Source, grammar.Check])
def test_the_docs_name_every_setting(section):
    page = (ROOT / "docs" / "reference" / "mapping.md").read_text(encoding="utf-8")

    assert [name for name in section.model_fields if f"`{name}`" not in page and f"[{name}]" not in page] == []


def test_an_items_values_are_named_in_any_letter_case(run):
    data = run(
        [assignment(1, ANN)],
        mapping=(MAPPING + CHECK).replace('id = "id"', 'id = "ID"').replace('id = "b"', 'Id = "b"'),
    )

    assert cells(data.responses, "block", "item") == [("main", "a"), ("attention", "b"), ("survey", "")]


PLAIN = 'worker = "rater"\nid = "doc"\nitem = { doc = "doc" }\n[[question]]\nname = "q"\nanswer = "answer"\n'


def plain(*answers, gold=""):
    return [{"rater": f"r{n}", "doc": "d", "answer": answer, "gold": gold} for n, answer in enumerate(answers)]


def test_a_plain_table_is_not_said_to_come_from_mturk(run, tmp_path):
    data = run(plain("4", "5"), mapping=PLAIN + 'kind = "likert"\nscale = [1, 5]')

    report = Report(data).as_json()

    assert report["methods"].startswith("The data were imported from a table of answers, with 2 rows by 2 raters. Each")
    assert not re.search("turk|worker|assignment|time", f"{report['methods']} {data.title} {run.summary}", re.I)
    assert set(data.participants["recruiter"]) == {""} and data.about["imported"]["platform"] is None
    described = re.findall(r'"description": "(.*)"', (tmp_path / "out" / "datapackage.json").read_text("utf-8"))
    assert described and not [
        text for text in described if re.search(r"MTurk|Mechanical|worker|assignments?\b(?!\.csv)", text)
    ]


def test_batch_results_are_said_to_come_from_mturk(run):
    data = run([assignment(1, ANN), assignment(2, ANN)])

    assert data.about["imported"]["methods"] == (
        "The data were imported from Amazon Mechanical Turk, with 2 assignments by 1 worker. "
        "A participant's time is the median over their assignments."
    )
    assert data.title == "Imported from MTurk" and set(data.participants["recruiter"]) == {"mturk"}


@pytest.mark.parametrize(
    ("settings", "answers", "values"),
    [
        ('options = ["Bad", "Good", "Not applicable"]', ("Good", "Not applicable"), ["2", ""]),
        ('scale = [1, 5]\noff_scale = ["Broken"]', ("5", "broken"), ["5", ""]),
        ('options = ["Bad", "Good", "Odd"]\noff_scale = ["Odd"]\nvalues = [-1, 0.5]', ("Good", "Odd"), ["0.5", ""]),
    ],
)
def test_a_rating_off_the_scale_is_listed_with_no_value(run, tmp_path, settings, answers, values):
    run(plain(*answers, ""), mapping=f'{PLAIN}kind = "likert"\n{settings}')

    assert [row["value"] for row in read(tmp_path / "out", "ratings.csv")] == values


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('kind = "likert"\nscale = [1, 3]\nvalues = [1, 2]', "2 values for 3 options"),
        ('kind = "likert"\nscale = [1, 2]\noff_scale = ["2"]', "fewer than two options"),
        ("values = [1, 2]", "a choice has no values"),
    ],
)
def test_a_scale_that_cannot_be_numbered_is_refused(run, settings, words):
    with pytest.raises(DesignError, match=words):
        run(plain("1"), mapping=PLAIN + settings)


@pytest.mark.parametrize("settings", ['kind = "text"', "", 'options = ["Ada", "Ada Quill", "Bo"]'])
@pytest.mark.parametrize("gold", ["Ada|Ada Quill", "Ada; Ada Quill", '["Ada", "Ada Quill"]'])
def test_any_of_several_right_answers_is_right(run, settings, gold):
    data = run(plain("Ada", "ada quill", "Bo", gold=gold), mapping=f'{PLAIN}gold = "gold"\n{settings}')

    assert list(data.answers["correct"]) == [1, 1, 0] and set(data.answers["gold"]) == {'["Ada", "Ada Quill"]'}


def test_a_right_answer_that_is_itself_an_option_is_not_split(run):
    data = run(plain("cat", "cat|dog", gold="cat|dog"), mapping=f'{PLAIN}gold = "gold"')

    assert list(data.answers["correct"]) == [0, 1]


def test_each_of_several_right_answers_goes_through_the_map(run):
    gold = 'options = ["A", "B", "C"]\ngold = { column = "gold", map = { 1 = "A", 2 = "B" } }'

    assert list(run(plain("B", "C", gold="[1, 2]"), mapping=PLAIN + gold).answers["correct"]) == [1, 0]


def test_a_comparison_of_a_value_that_no_row_has_is_refused(run):
    compare = '[analysis]\ncompare = [{ column = "id", between = ["a", "z"] }]\n'

    with pytest.raises(DesignError, match='id is never "z"'):
        run([assignment(1, ANN)], mapping=MAPPING + compare)
