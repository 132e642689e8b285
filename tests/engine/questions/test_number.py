import re

import pytest

from tests.engine.questions.asking import Asking

HALVES = Asking("slider", scale=[0, 100], step=0.5)


@pytest.mark.parametrize(
    ("typed", "cell"),
    [
        ("37.5", "37.5"),
        ("37,5", "37.5"),
        (" 50.0 ", "50"),
        ("0", "0"),
        ("-0", "0"),
        ("007", "7"),
        ("７", "7"),
        ("1.500", "1.5"),
    ],
)
def test_a_number_is_read_as_people_type_it(typed, cell):
    answer = HALVES.answer(typed)

    assert (answer.answer, answer.value, answer.is_rating) == (cell, float(cell), True)


@pytest.mark.parametrize("typed", ["", "101", "-1", "ten", "nan", "inf", "1e999", "5 6", "9" * 500])
def test_what_is_not_on_the_scale_is_refused(typed):
    assert HALVES.refusal(typed) == "Please give a number from 0 to 100."


def test_steps_are_counted_exactly_from_the_lowest_answer():
    tenths = Asking("number", scale=[0.1, 0.7], step=0.1)

    assert [tenths.answer(typed).value for typed in ("0.3", "0.7")] == [0.3, 0.7]
    assert tenths.refusal("0.35") == "Please give the number in steps of 0.1."
    assert "steps of 2" in Asking("number", scale=[1, 9], step=2).refusal("4")


def test_a_number_that_could_be_two_is_refused_unless_the_scale_decides():
    assert "Please give a number" in Asking("number").refusal("1,250")
    assert Asking("number", step=1).answer("1,250").value == 1250


def test_an_untouched_slider_sends_nothing_and_a_wrong_number_stays_in_its_box():
    assert re.findall(r'<input type="(\w+)"[^>]* name="q" value="(.*?)"', HALVES.html({})) == [("text", "")]
    assert 'value="about 40"' in HALVES.html("about 40")


def test_anchors_are_spread_over_the_scale_for_people_and_models():
    asking = Asking("slider", step=1, anchors=["None", "Some", "Most", "All"])

    assert "0: None\n33: Some\n67: Most\n100: All" in asking.question.prompt(asking.fields[0])
    assert "67</span> <bdi>Most" in asking.html({})


@pytest.mark.parametrize(
    ("gold", "typed", "right"), [("80 to 100", "80", True), ("80 to 100", "79.5", False), (5, "5.0", True)]
)
def test_a_key_is_a_number_or_a_range(gold, typed, right):
    assert Asking("slider", gold=gold).answer(typed).correct is right


@pytest.mark.parametrize(
    ("reply", "cell"),
    [
        ('{"answer": 72.5}', "72.5"),
        ('Let me see.\n```json\n{"answer": 60}\n```', "60"),
        ("85", "85"),
        ("85/100", "85"),
        ("Score: 85. It has 2 small errors.", "85"),
        ("<think>Perhaps 10.</think>40", "40"),
        ("On a scale from 0 to 100, it is hard to say.", None),
        ("Either 40 or 60.", None),
        ("150", None),
        ('{"answer": true}', None),
    ],
)
def test_a_models_number_is_one_that_it_states(reply, cell):
    assert HALVES.reply(reply) == (cell and [cell])


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"scale": [5, 5]}, "scale: its first number is not below"),
        ({"scale": [0, 10], "step": 3}, "step: the highest answer is not a whole number of steps"),
        ({"anchors": ["Only"]}, "anchors: needs a label for each end"),
        ({"gold": "200"}, 'gold: "200" is not an answer'),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, said):
    assert said in Asking("slider", **settings).faults()[0]
