"""Cells that hold lists and objects: conversations, paragraphs and fields."""

import json
import re

import pytest

from annotation.engine.compiler import compile_folder
from annotation.engine.problems import DesignError
from annotation.participation.views.pages import StudyPages
from tests.support import rich
from tests.support.studies import write_study

KETTLE = {"id": "a", "data": {"text": "Good kettle", "label": "Secret", "tags": ["new", "red"]}}
SHAREGPT = [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "**Hello**"}]
OPENAI = [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}, {"role": "assistant", "content": "**Hello**"}]


def showing(folder, rows, *shown, items="", asking=rich.CHOICE, settings=""):
    return compile_folder(rich.write(folder, rows, asking + rich.block(*shown, settings=settings), items))


def page_of(study):
    screen = study.plan.slots[0].screens[0]
    return study.script.page(screen, study.row_of(screen.item))


def html_of(study):
    return StudyPages(study.script, rehearsal=False).step(page_of(study), "/here", "")


@pytest.mark.parametrize("talk", [OPENAI, SHAREGPT, {"conversations": SHAREGPT}, json.dumps(OPENAI), repr(SHAREGPT)])
def test_a_conversation_in_any_layout_has_turns_of_markdown(tmp_path, talk):
    study = showing(tmp_path, [{"talk": talk}], "talk")

    assert re.findall(r'data-(?:display|role)="(\w+)"', html_of(study)) == ["chat", "user", "assistant"]
    assert "<strong>Hello</strong>" in html_of(study) and study.warnings == ()
    assert page_of(study).stimuli[0].text == "User: Hi\n\nAssistant: **Hello**"


def test_a_turn_shows_its_tool_calls_as_code_and_hides_its_model(tmp_path):
    call = {"function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
    talk = [{"role": "assistant", "content": None, "tool_calls": [call], "model": "secret-model"}]
    talk.append({"role": "tool", "content": "*3* degrees"})

    html = html_of(showing(tmp_path, [{"talk": talk}], "talk"))

    assert "<code>weather({&quot;city" in html and "<code>*3* degrees" in html and "secret-model" not in html


def test_a_path_shows_one_field_and_nothing_else(tmp_path):
    settings = 'captions = { data.text = "Review" }'
    study = showing(
        tmp_path, [KETTLE], "data.text", "data.tags.1", items='display.data.text = "markdown"', settings=settings
    )

    assert [(one.text, one.caption, one.display) for one in page_of(study).stimuli] == [
        ("Good kettle", "Review", "markdown"),
        ("red", "", "text"),
    ]
    assert "Secret" not in html_of(study) and "data.label" not in study.items["1"].columns


def test_a_path_can_be_a_key_or_fill_a_template(tmp_path):
    asking = rich.question("choice", 'options = ["Secret", "Open"]\ngold = { column = "data.label" }')
    study = showing(
        tmp_path, [KETTLE | {"form": "Review: {data.text}"}], "form", items='fill = ["form"]', asking=asking
    )

    assert page_of(study).stimuli[0].text == "Review: Good kettle"
    assert study.items["1"].columns["data.label"] == "Secret"


def test_a_misspelt_path_gets_one_message_with_the_right_one(tmp_path):
    with pytest.raises(DesignError) as refused:
        showing(tmp_path, [KETTLE], "data.txt")

    assert [problem.remedy for problem in refused.value.problems] == ['Did you mean "data.text"?']


def test_no_list_or_object_is_shown_as_json_by_default(tmp_path):
    study = showing(tmp_path, [KETTLE | {"steps": ["One", "Two"]}, {"data": "Plain", "steps": []}], "steps", "data")

    assert [one.text for one in page_of(study).stimuli] == [
        "One\n\nTwo",
        "text: Good kettle\n\nlabel: Secret\n\ntags: new\n\ntags: red",
    ]
    assert '"data" has several fields, and people see them all' in str(study.warnings[0])
    assert '"data.text"' in study.warnings[0].remedy


def test_compared_columns_get_the_same_default(tmp_path):
    rows, pick = [{"s0": SHAREGPT, "s1": "Plain"}], rich.question("pick", 'columns = ["s0", "s1"]')

    assert {one.display for one in page_of(showing(tmp_path, rows, "s0", "s1", asking=pick)).stimuli} == {"paragraphs"}


def test_json_is_exact_where_it_is_a_text_or_is_asked_for(tmp_path):
    rows = [{"reply": '{"a": 1}', "list": ["x"]}]

    study = showing(tmp_path, rows, "reply", "list", items='display = { list = "text" }')

    assert [one.text for one in page_of(study).stimuli] == ['{"a": 1}', '["x"]']
    assert [warning.what for warning in study.warnings] == ['"reply" looks like JSON, but is shown exactly as written']


@pytest.mark.parametrize(("display", "said"), [("markdown", "would see as JSON"), ("chat", "it is no conversation")])
def test_a_display_that_would_show_an_object_badly_is_refused(tmp_path, display, said):
    with pytest.raises(DesignError, match=said):
        showing(tmp_path, [KETTLE], "data", items=f'display = {{ data = "{display}" }}')


@pytest.mark.parametrize(
    ("cell", "display"),
    [("## Title", "markdown"), ("Use:\n```sh\nls\n```", "markdown"), ("clip1.wav", "audio"), ("a/B.JPG", "image")],
)
def test_a_text_column_that_looks_like_something_else_is_warned_of(tmp_path, cell, display):
    [warning] = compile_folder(write_study(tmp_path, items=[{"id": 1, "text": cell, "label": "Yes"}])).warnings

    assert f'display = {{ "text" = "{display}" }}' in warning.remedy


def test_squads_articles_become_questions_only_if_a_question_is_shown(tmp_path):
    asked = [{"id": f"q{n}", "question": f"Who {n}?", "answers": [{"text": "Ada", "answer_start": 0}]} for n in (1, 2)]
    rows = [{"title": "Mill", "paragraphs": [{"context": "Ada built it.", "qas": asked}]}]
    scored = rich.question("text", 'gold = { column = "answers" }')

    study = showing(tmp_path / "a", rows, "context", "question", items='id = "id"', asking=scored)

    assert list(study.items) == ["q1", "q2"] and [one.text for one in page_of(study).stimuli] == [
        "Ada built it.",
        "Who 1?",
    ]
    assert study.design.question[0].right_answers(study.design.question[0].gold, study.row_of("q1")) == ("Ada",)
    assert len(showing(tmp_path / "b", rows, "title").items) == 1
