"""What a page holds, how answers to it are scored, and the steps around it."""

from decimal import Decimal

import pytest

from annotation.engine.flow.answers import InvalidAnswers, read_answers
from annotation.engine.flow.route import start
from annotation.engine.planning.plan import Screen
from annotation.engine.summary import cost_of
from tests.engine.folders import PICK, PICK_BLOCK, TWO_ARMS, compiled, problems, table, triples
from tests.support.studies import BLOCK, HEAD, QUESTION, rows

ROW = {"id": "1", "text": "Shown", "label": "Yes", "other": "No", "a": "First", "b": "Second"}
YES_NO = 'options = ["Yes", "No"]\n'
COLOURS = 'options = ["Red", "Green", "Blue, dark"]\n'


def question(kind, settings=""):
    return f'[[question]]\nname = "q"\nkind = "{kind}"\nlabel = "Well?"\n{settings}\n'


def answers(body, sent, turn=0, **cells):
    design = compiled(body=body, items=[ROW | cells]).design
    return read_answers(design, Screen("main", "1", turn), ROW | cells, sent)


def answer(kind, settings, *values, block="", **cells):
    [only] = answers(question(kind, settings) + BLOCK + block, {"q": values}, **cells)
    return only


@pytest.mark.parametrize(
    ("gold", "label", "given", "expected"),
    [
        ('{ column = "label" }', " YES ", "Yes", ("Yes", True, True)),
        ('{ column = "label" }', "Yes", "No", ("Yes", False, False)),
        ('{ column = "label" }', "", "No", ("", None, False)),
        ('{ column = "label" }', "Yes; No", "No", ('["Yes", "No"]', True, True)),
        ('{ column = "label", map = { 0 = "Yes", 1 = "No" } }', "1", "No", ("No", True, True)),
        ('{ column = "label", map = { Neutral = "no" } }', "neutral ", "No", ("No", True, True)),
        ('{ column = "label", map = { "-" = "" } }', "-", "No", ("", None, False)),
        ('"No"', "Yes", "No", ("No", True, True)),
    ],
)
def test_choice_is_scored_against_its_key(gold, label, given, expected):
    found = answer("choice", f"{YES_NO}gold = {gold}", given, label=label)
    assert (found.gold, found.correct, found.earns_bonus) == expected


def test_score_and_pay_can_follow_different_keys():
    keys = YES_NO + 'gold = { column = "label" }\nkeys.surface = { column = "other" }\n'
    surface = answer("choice", keys, "No", block='score = "surface"')
    paid = answer("choice", keys + 'keys.pay = ["Yes", "No"]', "No")
    assert (surface.correct, surface.earns_bonus) == (True, False)
    assert (paid.correct, paid.earns_bonus) == (False, True)


def test_check_earns_no_bonus():
    found = answer("choice", YES_NO + 'gold = "Yes"', "Yes", block='check = "attention"')
    assert (found.correct, found.earns_bonus) == (True, False)


@pytest.mark.parametrize(
    "label", ["Red; Blue, dark", "red|blue, dark", '["Red", "Blue, dark"]', "['Red', 'Blue, dark']"]
)
def test_choosing_many_needs_exactly_the_keys_set(label):
    settings = COLOURS + 'many = true\ngold = { column = "label" }'
    right = answer("choice", settings, "Blue, dark", "Red", "Red", label=label)
    assert (right.answer, right.correct) == ('["Red", "Blue, dark"]', True)
    assert answer("choice", settings, "Red", label=label).correct is False
    assert answer("choice", settings, "Red", "Green", "Blue, dark", label=label).correct is False


@pytest.mark.parametrize(
    ("settings", "given", "value"),
    [
        ('options = ["Bad", "Fair", "Good"]', "Good", 3),
        ('options = ["Bad", "Fair", "Good"]\nvalues = [-1, 0, 1]', "Bad", -1),
        ("options = [0, 5, 10]", "0", 0),
        ('options = ["-1", "0", "+1"]', "-1", -1),
        ('options = ["−1", "0", "+1"]', "−1", -1),
        ('options = ["-+1", "0"]', "0", 2),
        ('options = ["1", "99999999999"]', "99999999999", 2),
    ],
)
def test_rating_has_the_number_of_its_option(settings, given, value):
    found = answer("likert", settings, given)
    assert (found.answer, found.value, found.is_rating) == (given, value, True)


def test_rating_too_large_to_store_is_refused():
    assert "values" in problems(body=question("likert", YES_NO + "values = [1, 99999999999]") + BLOCK)[0]


def test_grid_stores_an_answer_for_each_row():
    grid = question("likert", 'options = [1, 2]\nrows = { clear = "Clear", true = "True" }') + BLOCK
    found = answers(grid, {"q.clear": ["2"], "q.true": ["1"]})
    assert [(a.question, a.value) for a in found] == [("q.clear", 2), ("q.true", 1)]


@pytest.mark.parametrize(("turn", "left", "right"), [(0, "a", "b"), (1, "b", "a")])
def test_pick_and_its_ratings_are_stored_by_column_whichever_the_side(turn, left, right):
    body = PICK + 'gold = "a"\n' + question("likert", 'options = [1, 2]\neach = "better"') + PICK_BLOCK
    pick, *ratings = answers(body, {"better": ["A"], "q.A": ["2"], "q.B": ["1"]}, turn)
    assert (pick.answer, pick.side, pick.correct) == (left, "A", left == "a")
    assert {rating.question: rating.value for rating in ratings} == {f"q.{left}": 2, f"q.{right}": 1}
    page = compiled(body=body, items=[ROW]).script.page(Screen("main", "1", turn), ROW)
    assert [(s.caption, s.text) for s in page.stimuli] == [("", "Shown"), ("Text A", ROW[left]), ("Text B", ROW[right])]


def test_tie_has_no_side():
    [found] = answers(PICK + 'tie = "Same"\n' + PICK_BLOCK, {"better": ["Same"]})
    assert (found.answer, found.side) == ("Same", "")


def test_text_is_kept_as_typed_and_scored_without_case():
    assert answer("text", "", " a {b}\r\n<c>\x00").answer == " a {b}\n<c>\ufffd"
    assert answer("text", 'gold = "New York"', " new  york").correct is True


def test_skipped_question_is_blank_and_neither_right_nor_wrong():
    found = answer("likert", YES_NO + 'optional = true\ngold = "Yes"')
    assert (found.answer, found.value, found.correct, found.earns_bonus) == ("", None, None, False)


@pytest.mark.parametrize(
    ("kind", "settings", "values", "message"),
    [
        ("choice", YES_NO, [], "choose"),
        ("choice", YES_NO, ["Yes", "No"], "choose"),
        ("choice", YES_NO + "optional = true", ["Maybe"], "choose"),
        ("text", "", [" \n"], "write an answer"),
        ("text", "min_length = 3", ["ab  "], "at least 3"),
        ("text", "max_length = 3", ["abcd"], "to 3 characters"),
    ],
)
def test_unusable_answer_is_sent_back(kind, settings, values, message):
    with pytest.raises(InvalidAnswers) as refused:
        answer(kind, settings, *values)
    assert message in refused.value.errors["q"]


def test_page_holds_only_shown_and_disclosed_columns():
    row = {"id": "secret-id", "text": "Shown", "label": "secret-key", "note": "secret-note"}
    body = question("text", 'gold = { column = "label" }') + BLOCK
    hidden, disclosed = (
        compiled(body=body + more, items=[row]).script.page(Screen("main"), row) for more in ("", 'disclose = "label"')
    )
    assert "secret" not in repr(hidden)
    assert [(s.text, s.disclosed) for s in disclosed.stimuli] == [("Shown", False), ("secret-key", True)]
    assert hidden.stimulus_hash != disclosed.stimulus_hash


def test_steps_follow_the_arm_and_put_the_screener_before_the_instructions():
    body = (
        TWO_ARMS.replace('"on"', '"on"\ninstructions = "on.md"')
        + question("choice", YES_NO + 'gold = "Yes"')
        + QUESTION
        + '[[block]]\nname = "screener"\ncheck = "screener"\nask = "q"\n'
        + '[[block]]\nname = "quiz"\ncheck = "comprehension"\nask = "q"\n'
        + BLOCK
        + 'reveal = ["on"]\ninstructions = "main.md"'
    )
    study = compiled(body=body, items=2, files=dict.fromkeys(["instructions.md", "on.md", "main.md"], "Read."))
    found = {
        slot.cell.arm: " ".join(
            step.instructions if step.kind == "instructions" else f"{step.kind}{step.screen}.{step.try_number}"
            for step in start(study.script, slot.cell.arm, slot.screens).steps
        )
        for slot in study.plan.slots
    }
    assert found == {
        "on": "screen0.1 on.md screen1.1 screen1.2 main.md screen2.1 reveal2.1 screen3.1 reveal3.1",
        "off": "screen0.1 instructions.md screen1.1 screen1.2 main.md screen2.1 screen3.1",
    }


def test_texts_take_pay_and_time_from_the_study_file():
    files = {"debrief.md": "{base} {per_correct} {screen_out} {minutes} {time_limit} {other}"}
    script = compiled(files=files, head=HEAD.replace("{ base", '{ currency = "gbp", base')).script
    assert script.debrief == "£0.50 £0.10 £0.15 3 10 {other}"
    assert script.consent_hash != compiled().script.consent_hash


def test_block_with_nothing_shown_is_a_survey():
    study = compiled(items=triples(1), body=PICK + question("text") + PICK_BLOCK + '[[block]]\nname = "end"\nask = "q"')
    pages = [study.script.page(screen, triples(1)[0]) for screen in study.plan.slots[0].screens]
    assert [(page.kind, [field.name for field in page.fields]) for page in pages] == [
        ("trial", ["better"]),
        ("survey", ["q"]),
    ]


def test_cost_counts_a_bonus_only_where_there_is_a_key():
    cost = cost_of(compiled(items=[*rows(3), *table("id text label / 4 Unscored _")], people=2, each=2))
    assert (cost.least, cost.most, cost.hourly_least, cost.hourly_most) == tuple(map(Decimal, ("2", "2.6", "10", "13")))
