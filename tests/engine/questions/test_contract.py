"""What every kind of question promises. A new kind needs only a line in SETTINGS, if it has required settings."""

import json
from html import escape
from typing import get_args

import pytest
from django.conf import settings

from annotation.authoring.simulated_participants import Actor
from annotation.engine.flow.answers import InvalidAnswers, read_answers
from annotation.engine.flow.page import asked_on
from annotation.engine.planning.plan import Screen
from annotation.engine.questions import KINDS, Question, every_setting
from annotation.engine.questions.base import Level
from annotation.engine.spec.schema import Design
from annotation.participation.views.screens import inputs_of, render_inputs
from tests.support.throwaway_kinds import ADDED, added_kinds  # noqa: F401

LABEL, MARK = "Is 1 < 2 & <b>so</b>?", "typed <i>by</i> someone"
ROW = {"hidden_a": "First", "hidden_b": "Second", "steps": '["Step 1", "Step 2"]', "hidden_c": "Third one"}
ROW |= {"answer": "42"}
THREE = ["hidden_a", "hidden_b", "hidden_c"]
SCREEN = Screen("main", "1", 1)
SETTINGS = {
    "choice": [
        {"options": ["Yes", "No"]},
        {"options": ["Red", "Green", "Blue"], "many": True},
        {"options": {"columns": THREE}},
    ],
    "likert": [{"options": ["Bad", "Fair", "Good"], "rows": {"clear": "Clear", "true": "True"}}],
    "text": [{}, {"min_length": 70, "max_length": 80}, {"start": "hidden_a"}],
    "slider": [{"scale": [-1, 1], "anchors": ["Cold", "Warm"]}],
    "number": [{"scale": [1, 9], "step": 2}],
    "rank": [{"columns": THREE}, {"columns": THREE, "ties": True}],
    "best_worst": [{"columns": THREE}],
    "spans": [{"column": "hidden_c", "values": [1, 5], "categories": ["Fact", "Style"]}],
    "pick": [{"columns": ["hidden_a", "hidden_b"], "tie": "The same"}],
}
FORMS = [kind for kind in KINDS | ADDED if kind != "chat"]  # A chat has pages of its own: see tests/chats.
CASES = [pytest.param({"kind": kind, **own}, id=kind) for kind in FORMS for own in SETTINGS.get(kind, [{}])]


def design_with(question):
    study = {"format": 1, "title": "A study", "minutes": 1, "items": {"file": "items.csv"}}
    return Design.model_validate(study | {"question": [question], "block": [{"name": "main"}]})


@pytest.fixture(params=CASES)
def design(request, added_kinds):  # noqa: F811
    return design_with({"name": "q", "label": LABEL} | request.param)


def fields_of(design):
    return tuple(asked.field for asked in asked_on(design, SCREEN, ROW))


def simulated(design):
    return [Actor.draw(0, number).answers(design, SCREEN, ROW) for number in range(30)]


def test_its_settings_are_described_and_survive_being_stored(design):
    [question] = design.question

    assert type(question) is KINDS[question.kind]
    assert type(question).__doc__ and all(field.description for field in type(question).model_fields.values())
    assert list(question.check()) == []
    assert Design.model_validate_json(design.model_dump_json()).question == (question,)


def test_each_setting_of_another_kind_is_refused(design):
    entry = design.question[0].model_dump(exclude_defaults=True)
    others = [setting for setting in every_setting() if setting not in KINDS[entry["kind"]].model_fields]

    faults = list(Question.model_validate(entry | dict.fromkeys(others)).check())

    assert {fault.setting for fault in faults} == set(others) != set()
    assert {fault.what for fault in faults} == {f"a {entry['kind']} question has no such setting"}


def test_its_traits_agree(design):
    [question] = design.question

    assert question.level in (*get_args(Level), None)
    assert question.is_rating == (question.ends is not None)
    assert question.compares_texts == bool(question.compares)
    assert question.holds_free_text == any(asked.question.holds_free_text for asked in asked_on(design, SCREEN))


def test_its_form_names_each_field_escapes_every_text_and_hides_the_columns(design):
    fields = fields_of(design)
    sent, errors = {field.name: [MARK] for field in fields}, {field.name: f"Wrong {field.name}!" for field in fields}

    html = render_inputs(inputs_of(fields, design.words, sent, errors), design.words)

    assert all(f'name="{field.name}' in html and errors[field.name] in html for field in fields)
    assert escape(LABEL) in html and "<b>" not in html and "<i>" not in html
    assert "hidden_" not in html + repr(fields)
    assert hash(fields) == hash(fields_of(design))


def test_simulated_answers_follow_the_seed_and_are_stored_as_json_with_a_cell(design):
    assert simulated(design) == simulated(design)
    for sent in simulated(design):
        for asked, answer in zip(asked_on(design, SCREEN, ROW), read_answers(design, SCREEN, ROW, sent), strict=True):
            question = asked.question
            assert answer.answer and answer.answer == question.cell(json.loads(json.dumps(answer.data)))
            assert question.is_right(*[question.answers_in(answer.answer)] * 2)
            assert question.in_words(asked, answer.answer) and question.respelt(answer.answer, {}) == answer.answer
            assert (answer.value is not None) == (question.is_rating or question.level == "spans")
            assert not question.is_rating or question.ends[0] <= answer.value <= question.ends[1]


def test_a_blank_is_refused_unless_it_is_excused(design):
    names = [field.name for field in fields_of(design)]
    with pytest.raises(InvalidAnswers) as refused:
        read_answers(design, SCREEN, ROW, dict.fromkeys(names, (" ",)))
    excused = read_answers(design, SCREEN, ROW, {}, excused=names)

    assert list(refused.value.errors) == names and all(refused.value.errors.values())
    assert {(one.data, one.answer, one.value, one.correct) for one in excused} == {(None, "", None, None)}


@pytest.mark.parametrize("values", [[MARK], [MARK * 4], [MARK, "x"], ["nan"], ["1e999"], ["[" * 9999], ["a\x00"]])
def test_only_a_kind_that_says_so_stores_what_was_typed(design, values):
    names = [field.name for field in fields_of(design)]
    for place, asked in enumerate(asked_on(design, SCREEN, ROW)):
        try:
            answer = read_answers(design, SCREEN, ROW, {asked.field.name: values}, excused=names)[place]
        except InvalidAnswers:
            continue
        assert asked.question.holds_free_text and "\\u0000" not in json.dumps(answer.data)


def test_a_model_is_told_the_question_and_its_reply_is_read(design):
    fields = fields_of(design)
    sent = {field.name: field.kind_class.any_answer(field) for field in fields}

    assert all(answer.answer for answer in read_answers(design, SCREEN, ROW, sent))
    assert LABEL in fields[0].kind_class.prompt(fields[0])
    for field in (field for field in fields if not field.group):
        [value], kind = sent[field.name], field.kind_class
        said = next((option.label for option in field.options if option.value == value), value)
        [(name, part)] = (kind.reply_schema(field) or {"properties": {"": {}}})["properties"].items()
        if name not in ("", "answer"):  # Such a kind takes only JSON.
            said = json.dumps({name: said if part["type"] == "string" else json.loads(said)})
        assert all(option.label in kind.prompt(field) for option in field.options)
        assert list(kind.read_reply(field, said)) == [value]
        assert not kind.read_reply(field, "")


def test_its_styles_scripts_and_phrases_exist(design):
    kind = type(design.question[0])

    assert all((settings.ASSETS / "static" / name).is_file() for name in kind.assets)
    assert any(name.startswith(kind.phrases) for name in design.words)


def test_a_question_that_was_stored_with_every_kinds_settings_opens():
    stored = {"name": "q", "kind": "text", "label": "Why?", "help": "", "optional": False, "gold": None, "keys": {}}
    stored |= {"options": [], "hints": [], "many": False, "values": [], "off_scale": None, "rows": {}, "each": None}
    stored |= {"min_length": 5, "max_length": 20000, "columns": [], "caption": None, "tie": None}

    assert (
        design_with(stored).question
        == design_with({"name": "q", "kind": "text", "label": "Why?", "min_length": 5}).question
    )
