import pytest

from tests.engine.folders import compiled, problems, warnings
from tests.steps.studies import ADVICE, ARMS, KEY, ROWS, block, choice, text
from tests.support.studies import HEAD

TWO = choice("first") + choice("final")
PICK = '[[question]]\nname = "best"\nkind = "pick"\nlabel = "Best?"\ncolumns = ["text", "advice"]\n'
BOTH = 'show = ["text", "advice"]'
FIRST, FINAL = 'ask = ["first"]\n', 'ask = ["final"]\n'
REFUSED = {
    "a least number right that some cannot reach": (
        choice("first")
        + choice("final", 'gold = "Yes"\nwhen = { first = ["Yes"] }')
        + block()
        + '[analysis.exclude.attention]\nblocks = ["main"]\nmin_correct = 1',
        'a condition can skip "final"',
    ),
    "a later answer": (TWO + block(FIRST + 'text = "{answer.final}"', FINAL), "{answer.final} has not been asked yet"),
    "the same page": (choice("first") + choice("final", label="{answer.first}") + block(), "has not been asked yet"),
    "its own answer": (TWO + block(FIRST, FINAL + 'when = { final = "Yes" }'), '"final" has not been asked yet'),
    "a question below": (choice("first", 'when = { final = "No" }') + choice("final") + block(), "above this question"),
    "another arm": (ARMS + TWO + block(FIRST + 'arms = "on"', FINAL + 'text = "{answer.first}"'), 'in the arm "off"'),
    "a misspelt name": (TWO + block(FIRST, FINAL + 'text = "{answer.frist}"'), 'Did you mean "first"?'),
    "a misspelt answer": (TWO + block(FIRST, FINAL + 'when = { first = "Yess" }'), 'Did you mean "Yes"?'),
    "no answers": (TWO + block(FIRST, FINAL + 'when = "first"'), 'Write when = { question = ["Answer"] }'),
    "a text": (text("first") + choice("final") + block(FIRST, FINAL + 'when = { first = "a" }'), "cannot be listed"),
    "an unknown placeholder": (TWO + block(FIRST, FINAL + 'text = "Hi {nobody}"'), "nothing fills {nobody}"),
    "a bare name": (TWO + block(FIRST, FINAL + 'text = "{first}"'), "Write {answer.first}."),
    "a column": (TWO + block(FIRST, FINAL + 'text = "{advice}"'), "List that column in show."),
    "a side": (PICK + text("why", 'when = { best = "text" }') + block(more=BOTH), "Ask this question in a later step."),
    "twice": (TWO + block(FIRST, 'ask = ["first", "final"]'), '"first" is asked twice'),
    "ask beside steps": (TWO + block(FIRST, FINAL, more=FIRST), "asks its questions in them"),
    "an empty step": (TWO + block(FIRST, "", FINAL), "it shows and asks nothing"),
    "an unknown arm": (ARMS + TWO + block(FIRST, FINAL + 'arms = "of"'), 'Did you mean "off"?'),
    "an arm with no step": (ARMS + TWO + block('ask = ["first", "final"]\narms = "on"'), "gets none of its steps"),
    "a key in a step": (choice("first", KEY) + block(FIRST + 'show = ["label"]'), 'is an answer key of "first"'),
    "an unknown column": (TWO + block(FIRST, FINAL + 'show = ["advise"]'), 'Did you mean "advice"?'),
    "a text that comes later": (PICK + TWO + block('ask = ["best"]', 'show = ["advice"]\n' + FINAL), "is not shown"),
    "a check that can be skipped": (
        choice("first")
        + choice("final", KEY + '\nwhen = { first = "No" }')
        + block(more=f'{BOTH}\ncheck = "attention"'),
        "would count as failed",
    ),
}


@pytest.mark.parametrize(("body", "said"), REFUSED.values(), ids=REFUSED)
def test_a_mistake_is_refused_with_its_remedy(body, said):
    assert said in " ".join(problems(body=body, items=ROWS))


@pytest.mark.parametrize("name", ["consent.md", "instructions.md"])
def test_a_page_before_any_answer_cannot_name_one(name):
    assert problems(body=ADVICE, items=ROWS, files={name: "{answer.first}"})[0].startswith(name)


def test_an_answer_about_several_items_cannot_be_read_on_other_items():
    def practising(take):
        practice = f'show = ["text"]\nask = ["first"]\ndraw = {{ file = "more.csv", take = {take} }}'
        main = 'show = ["text"]\nask = ["final"]\nwhen = { first = "Yes" }'
        body = TWO + block(name="practice", more=practice) + block(more=main)
        return {"body": body, "items": ROWS, "files": {"more.csv": [{"text": "One."}, {"text": "Two."}]}}

    assert '"main" shows none of those' in problems(**practising(2))[0]
    assert compiled(**practising(1)).design.has_conditions


def test_braces_in_code_and_maths_are_not_placeholders():
    written = r"`{x}`, $\\frac{a}{b}$, \\text{so}, {\"a\": 1} and { name }"

    assert compiled(body=TWO + block(FIRST, f'{FINAL}text = "{written}"'), items=ROWS).plan.slots


def test_a_study_that_fills_no_answer_keeps_its_braces_with_a_warning():
    assert "nothing fills {x}" in warnings(body=choice("first", label="Is {x} true?") + block(), items=ROWS)[0]


def test_a_survey_needs_no_items():
    head = HEAD.replace('items = { file = "items.csv", id = "id" }', "")

    study = compiled(head=head, body=TWO + block(FIRST, FINAL + 'when = { first = "Yes" }', more=""))

    assert [tuple(screen) for screen in study.plan.slots[0].screens] == [("main", "", 0)]
