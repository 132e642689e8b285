"""The kinds of question that compare, mark or read an item's columns, from the page to the report."""

import json

import pytest

from annotation.authoring.simulation import simulate
from annotation.engine.compiler import compile_folder
from annotation.modelruns.rereading import reread
from annotation.models import Assignment, Response
from annotation.privacy.withdrawal import withdraw
from annotation.results import flags
from annotation.results.export import export_study
from annotation.studies.answer_audit import misfiled
from annotation.studies.loading import load
from annotation.studies.rehearsal import make_rehearsal
from tests.admin.pages import url, words
from tests.participation.views.visitor import start
from tests.privacy.traces import tables_with
from tests.support import exports, reports, rich
from tests.support.model_runs import runmodel

WORKER, MT = (
    "A5F3C9A17BE204",
    "The train drives off today twenty minutes later from track five, says help@rail.example.",
)
ROW = rich.texts(3)[0] | {"text": "One wrong word", "mt": MT, "right": "Paris", "other": "Rome"}
THREE = 'columns = ["s0", "s1", "s2"]\n'
QUESTIONS = [
    rich.question("rank", THREE + "ties = true", "order"),
    rich.question("best_worst", THREE, "ends"),
    rich.question("slider", "", "score"),
    rich.question("spans", rich.SPANS + rich.CATEGORIES, "errors"),
    rich.question("text", 'start = "mt"', "edit"),
    rich.question("choice", 'options = { columns = ["right", "other"] }\ngold = "right"', "capital"),
]
BODY = "".join(QUESTIONS) + rich.block("text", "s0", "s1", "s2", settings="reveal = true")
SENT = {"order.A": 1, "order.B": 1, "order.C": 3, "ends.best": "B", "ends.worst": "C", "score": "37,5", "edit": MT}
SENT |= {"errors": '[{"start": 4, "end": 9, "option": "Minor", "category": "Style"}]', "capital": "Paris"}
REPLIES = {
    "ranks": {"ranks": {"Text A": 2, "Text B": 1, "Text C": 3}},
    "best": {"best": "Text A", "worst": "Text C"},
    "spans": {"spans": [{"quote": "wrong", "occurrence": 1, "option": "Major", "category": "Fact"}]},
    "text": {"text": "The train leaves."},
}


@pytest.fixture
def live(launch_rich):
    return launch_rich([ROW], BODY, head="assign = { people = 3 }")


def exported(study, folder, *columns, name="responses.csv"):
    export_study(study, folder / "export")
    return [tuple(row[column] for column in columns) for row in exports.read(folder / "export", name)]


def test_a_persons_answers_reach_the_export_and_the_admin_and_can_be_withdrawn(live, admin_client, tmp_path):
    page = start(live, WORKER)
    a, b, c = (f"s{text[-1]}" for text in page.stimuli[1:])
    refused = page.send(**SENT | {"score": "101", "edit": "Half done"})
    assert refused.texts["edit"] == "Half done" and refused.hidden["errors"] == SENT["errors"]
    assert refused.checked["order.C"] == ["3"] and refused.checked["ends.best"] == ["B"]

    reveal = refused.send(**SENT | {"edit": f"{MT} {WORKER}"})

    assert "Your answer: Paris" in reveal.text and "right" not in reveal.text
    rows = exported(
        live.study, tmp_path, "question", "system", "answer", "value", "edit_distance", "gold", "option_column"
    )
    assert sorted(row[:4] for row in rows[:3]) == sorted(
        [("order", a, "1", "1"), ("order", b, "1", "1"), ("order", c, "3", "3")]
    )
    assert [row[:3] for row in rows[3:5]] == [("ends.best", "", b), ("ends.worst", "", c)]
    assert (rows[5][2:4], rows[6][3]) == (("37.5", "37.5"), "0.1")
    assert rows[7][2:5] == (f"{MT} [id removed]", "", "15")
    assert (rows[8][2], *rows[8][5:]) == ("Paris", "Paris", "right")
    columns = ("item", "question", "start", "end", "text", "option", "category", "value")
    assert exported(live.study, tmp_path, *columns, name="spans.csv") == [
        ("1", "errors", "4", "9", "wrong", "Minor", "Style", "0.1")
    ]
    shown = words(admin_client.get(url("assignment", Assignment.objects.get())))
    assert all(
        said in shown for said in (f"3. Text C ({c})", f"Text B ({b})", "“wrong”: Minor, Style", "Paris (right)")
    )
    assert WORKER not in shown and misfiled(live.study) == {}

    withdraw(Assignment.objects.get())
    assert "response" not in tables_with("wrong") and exported(live.study, tmp_path, "text", name="spans.csv") == []


def test_a_model_is_held_to_each_kinds_schema(live, fake_openai, tmp_path):
    def reply(body):
        [name, *_] = fields = body["response_format"]["json_schema"]["schema"]["properties"]
        return json.dumps(REPLIES.get(name) or {"answer": "Paris" if "enum" in fields["answer"] else 80.5})

    fake_openai.reply = reply
    start(live).send(**SENT)
    runmodel(live.study)

    theirs = Response.objects.filter(trial__assignment__kind="model")
    assert set(theirs.values_list("outcome", flat=True)) == {"answered"} and theirs.count() == 3 * 7
    assert not reread(live.study).total()
    results = reports.results_of(live.study)
    assert ("openai:fake", 5) in reports.table(results, "spans-errors", "series", "mean")
    assert reports.table(results, "model-agreement", "question", "cohen_kappa").count(("errors (words)", 1)) == 1


def test_a_model_that_gives_no_ranking_has_a_blank_row_for_each_text(live, fake_openai, tmp_path):
    fake_openai.reply = lambda body: "I would rather not say."
    runmodel(live.study)

    rows = exported(live.study, tmp_path, "question", "system", "answer", "value", "outcome")

    assert rows[:3] == [("order", f"s{n}", "", "", "undecided") for n in range(3)]
    assert "rankings" not in reports.results_of(live.study)["sections"]


def test_a_simulation_fills_every_section(live):
    simulate(copy := make_rehearsal(live.study), 3)

    results = reports.results_of(copy)

    assert {"accuracy", "rankings", "spans", "editing", "ratings"} <= set(results["sections"])
    assert dict(reports.table(results, "agreement", "question", "level")) == {
        **dict.fromkeys(["order (texts)", "ends (texts)"], "ordinal"),
        **dict.fromkeys(["score", "errors", "edit"], "interval"),
        **dict.fromkeys(["errors (words)", "capital"], "nominal"),
    }


def test_texts_that_nobody_changed_are_no_duplicates(live):
    for person in ("ann", "bo"):
        start(live, person).send(**SENT)

    assert "duplicate" not in {flag.signal for flag in flags.find(live.study)}


def test_corrections_to_labels_weights_and_texts_apply_to_earlier_answers(live, tmp_path):
    start(live).send(**SENT).send()
    body = BODY.replace("Style", "Styles").replace("0.1", "0.5")
    row = ROW | {"right": "Paris.", "mt": MT.replace("five", "four")}

    loaded = load(
        compile_folder(rich.write(tmp_path / "study", [row], body, head="assign = { people = 3 }")),
        keep_completions=True,
    )

    assert loaded.kept == 1
    assert exported(live.study, tmp_path, "category", "value", name="spans.csv") == [("Styles", "0.5")]
    rows = exported(live.study, tmp_path, "value", "edit_distance", "correct")
    assert (rows[6][0], rows[7][1], rows[8][2]) == ("0.5", "0", "1")
    assert reports.table(reports.results_of(live.study), "editing", "ter") == [(0,)]


def test_another_scale_makes_another_question_even_in_a_minor_edit(live, tmp_path):
    start(live).send(**SENT).send()
    body = BODY.replace(QUESTIONS[2], rich.question("slider", "scale = [0, 50]", "score"))

    loaded = load(
        compile_folder(rich.write(tmp_path / "study", [ROW], body, head="assign = { people = 3 }")),
        keep_completions=True,
    )

    assert any("“score” became a different question" in change for change in loaded.changes)


def test_a_survey_is_taken_by_people_and_models_and_compared_by_arm(launch_rich, fake_openai):
    body = '[[arm]]\nname = "a"\n[[arm]]\nname = "b"\n' + rich.question("number") + rich.block()
    body += '[analysis]\ncompare = [{ column = "arm", between = ["a", "b"], question = "q" }]'
    live = launch_rich([], body, head="assign = { people = 2 }")
    for number in range(4):
        page = start(live, f"p{number}")
        assert page.kind == "survey"
        page.send(q=number + 10 * (Assignment.objects.latest("pk").arm == "a"))
    fake_openai.reply = lambda body: "7"
    runmodel(live.study)

    results = reports.results_of(live.study)

    assert reports.table(results, "comparisons", "difference")[0][0] == pytest.approx(10, abs=1)
    assert ("openai:fake", 7) in reports.table(results, "ratings-q", "series", "mean")
