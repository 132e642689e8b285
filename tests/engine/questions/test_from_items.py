"""Questions that read their item: options that differ by item, texts to edit or mark, and a study with no items."""

from collections import Counter

import pytest

from annotation.engine.compiler import compile_folder
from annotation.engine.problems import DesignError
from tests.engine.questions.asking import Asking
from tests.support import rich

ROW = {"text": "Capital of France?", "a": "Rome", "b": "Paris", "c": "Oslo", "d": ""}
OPTIONS = {"columns": list("abcd")}
OWN = 'options = { columns = ["a", "b", "c", "d"] }\n'


def test_options_are_rotated_and_stored_by_column_with_their_place():
    asking = Asking("choice", ROW, rotation=4, options=OPTIONS, gold="b")
    answer = asking.answer("Paris")

    assert [option.value for option in asking.fields[0].options] == ["Paris", "Oslo", "Rome"]
    assert (answer.answer, answer.side, answer.correct) == ("b", "A", True)
    assert asking.refusal("b")


def test_the_order_can_be_fixed():
    asking = Asking("choice", ROW, rotation=1, options=OPTIONS | {"balanced": False})

    assert [option.value for option in asking.fields[0].options] == ["Rome", "Paris", "Oslo"]


@pytest.mark.parametrize(("key", "mapping"), [("b", {}), ("B", {}), (" paris", {}), ("1", {"1": "b"})])
def test_a_key_names_the_column_the_text_or_the_letter(key, mapping):
    renamed = {"first": "Rome", "second": "Paris", "key": key}
    by_letter = Asking("choice", renamed, options={"columns": ["first", "second"]}, gold={"column": "key"})
    asking = Asking("choice", ROW | {"key": key}, options=OPTIONS, gold={"column": "key", "map": mapping})

    assert (asking.answer("Paris").correct, asking.answer("Rome").correct) == (True, False)
    assert mapping or by_letter.answer("Paris").correct


def test_each_option_takes_each_place_equally_often_even_beside_a_pick(tmp_path):
    rows = [ROW | {"x": "X", "y": "Y"}, ROW | {"d": "Bern", "x": "XX", "y": "YY"}]
    body = (
        rich.question("choice", OWN) + rich.question("pick", 'columns = ["x", "y"]', "p") + rich.block("text", "x", "y")
    )
    study = compile_folder(rich.write(tmp_path, rows, body, head="assign = { people = 12 }"))
    pages = [(s.item, study.script.page(s, study.row_of(s.item))) for slot in study.plan.slots for s in slot.screens]

    firsts = Counter((item, page.fields[0].options[0].value) for item, page in pages)
    assert sorted(firsts.values()) == [3, 3, 3, 3, 4, 4, 4]
    assert set(Counter(page.stimuli[1].text for _, page in pages).values()) == {6}


def test_an_edit_starts_from_its_column_and_keeps_what_was_typed():
    asking = Asking("text", {"mt": "\nIt <b>goes</b>"}, start="mt")

    assert ">\n\nIt &lt;b&gt;goes&lt;/b&gt;</textarea>" in asking.html({})
    assert ">\nIt went</textarea>" in asking.html("It went")
    assert asking.question.exported("\nIt <i>goes</i>😀", "", asking.row, ()) == [{"edit_distance": 3}]


def test_a_models_edit_must_be_json_so_that_a_remark_is_no_change():
    asking = Asking("text", {"mt": "It go"}, start="mt")

    assert asking.reply('Sure! {"text": "It goes"} I hope that helps.') == ["It goes"]
    assert asking.reply("Sure! It goes") is None


@pytest.mark.parametrize(
    ("kind", "settings", "changes", "said"),
    [
        ("choice", OWN, {"c": "Paris"}, 'in 1 row, starting here: "Paris" is offered twice'),
        ("choice", OWN, {"a": "", "c": " "}, "fewer than two options"),
        (
            "choice",
            OWN + 'gold = { column = "key" }',
            {"key": "d"},
            '"key" holds "d", which question "q" does not offer',
        ),
        ("choice", OWN + 'gold = { column = "key" }', {"key": 1}, "in the map of gold send it to one of"),
        ("choice", 'options = { columns = ["a", "texts"] }', {}, 'options, columns: there is no column "texts"'),
        ("choice", OWN, {"a": ["x"]}, '"a" holds lists or objects, which people would see as JSON'),
        ("text", 'start = "a"\nmax_length = 3', {}, "could not be sent unchanged"),
        ("text", 'start = "a"\ngold = { column = "a" }', {}, '"a" is an answer key'),
        ("spans", 'column = "a"', {}, '"a" is not shown'),
        ("spans", 'column = "text"', {"text": ["One", "Two"]}, "marks count the characters as written"),
        ("spans", 'column = "text"\nvalues = [1]', {}, "needs one entry for each of the 2 options"),
        ("spans", 'column = "text"\ncategory_values = { Styl = [1, 2] }\ncategories = ["Style"]', {}, 'mean "Style"'),
    ],
)
def test_a_question_that_its_items_do_not_fit_is_refused(tmp_path, kind, settings, changes, said):
    with pytest.raises(DesignError) as refused:
        compile_folder(rich.write(tmp_path, [ROW | changes], rich.question(kind, settings) + rich.block("text")))

    assert any(said in str(problem) for problem in refused.value.problems)


def test_a_survey_needs_no_items_and_is_analysed_whole(tmp_path):
    body = '[[arm]]\nname = "a"\n[[arm]]\nname = "b"\n' + rich.CHOICE + rich.block()
    study = compile_folder(rich.write(tmp_path, [], body, head="assign = { people = 3 }"))

    assert (len(study.plan.slots), study.items, study.warnings) == (6, {}, ())
    assert study.design.analysis.blocks == study.design.models.blocks == ("main",)


def test_a_study_that_shows_a_column_still_needs_items(tmp_path):
    with pytest.raises(DesignError, match="items: this setting is missing"):
        compile_folder(rich.write(tmp_path, [], rich.CHOICE + rich.block("text")))
