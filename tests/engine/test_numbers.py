"""Numbers as spreadsheets and pandas write them are the same numbers."""

import pytest

from analysis.data.conditions import respelt
from annotation.engine.questions import Question
from annotation.engine.questions.keys import Key, UnknownAnswer
from studytext.matching import fold_value
from tests.engine.folders import assigning, compiled, table
from tests.support.studies import BLOCK, HEAD, QUESTION

JOINED = HEAD.replace('id = "id"', 'id = "id", join = { file = "more.csv", id = "name", on = "set" }')


def gold(cell, options, kind="choice", **key):
    question = Question.model_validate({"name": "q", "kind": kind, "label": "?", "options": options})
    return question.right_answers(Key.model_validate({"column": "c", **key}), {"c": cell})


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        *((text, "1") for text in ("1.0", "1,00", "1.000000", "1.000000000000000000e+00", "１", " 1 ")),
        *((text, "100000") for text in ("1e+05", "1.00E+05", "100\xa0000", "100'000", "100,000.00")),
        ("-2.0", "-2"),
        *((text, text) for text in ("1.10", "007", "1.000", "1,200", "1e5", "1.5", "v1.0", "1.0.0")),
    ],
)
def test_a_whole_number_has_one_form_and_what_may_be_something_else_stays(written, plain):
    assert fold_value(written) == plain


def test_a_key_finds_its_option_and_its_map_by_number():
    assert gold("1.0", ("Yes", "No"), map={"1": "Yes", "0": "No"}) == ("Yes",)
    assert gold("0", ("Yes", "No"), map={"1.0": "Yes", "0.0": "No"}) == ("No",)
    assert gold("2.0", ("Bad", "OK", "Good"), "likert") == ("OK",)
    assert gold("0,50", ("0.25", "0.5")) == ("0.5",)
    assert gold("1.0|3.0", ("1", "2", "3")) == ("1", "3")


def test_options_that_are_equal_as_numbers_stay_apart():
    assert [gold(cell, ("1", "1.0"), map={"1": "1"}) for cell in ("1", "1.0")] == [("1",), ("1.0",)]
    for cell, options in (("1.00", ("1", "1.0")), ("1.000", ("1", "1000"))):
        with pytest.raises(UnknownAnswer):
            gold(cell, options)


def test_a_typed_number_is_right_although_pandas_wrote_the_key():
    question = Question.model_validate({"name": "q", "kind": "text", "label": "?"})
    assert [question.is_right(["42.0"], [typed]) for typed in ("42", "420", "42.5")] == [True, False, False]


@pytest.mark.parametrize(
    ("partners", "keys"), [("1 a / 2 b", ["x/a", "y/b"]), ("1 a / 1.0 exact / 2 b", ["x/exact", "y/b"])]
)
def test_a_join_goes_by_number_where_no_row_is_spelt_alike(partners, keys):
    items, more = table("id set text label / x 1.0 t Yes / y 2.0 u No"), table(f"set name / {partners}")
    assert list(compiled(head=JOINED, items=items, files={"more.csv": more}).items) == keys


def test_where_and_cells_go_by_number():
    items = table("id set text label / a 1 t Yes / b 1.0 u No / c 2.0 v Yes / d 3.0 w No")
    plan = compiled(items=items, head=assigning('cells = "set", where = { set = [1, 2] }')).plan
    assert [cell.items for cell in plan.cells] == [("a", "b"), ("c",)]


def test_a_draw_that_must_differ_sees_through_the_spelling():
    draw = '[[block]]\nname = "more"\nshow = "text"\ndraw = { take = 1, file = "more.csv", differ = "set" }\n'
    files = {"more.csv": table("set text label / 1.0 same Yes / 2.0 other No")}
    made = compiled(items=table("id set text label / a 1 t Yes"), people=9, body=QUESTION + BLOCK + draw, files=files)
    assert {made.items[slot.screens[1].item].columns["text"] for slot in made.plan.slots} == {"other"}


def test_a_report_has_one_group_for_both_spellings():
    assert respelt(["1.0", "1", "2.0"]) == {"1": "1", "1.0": "1", "2.0": "2.0"}
