"""`validate` refuses an analysis that could never be computed, and nothing else."""

import pytest

from annotation.engine.checks.comparison_rules import check_against_answers
from annotation.engine.problems import Findings
from tests.engine.folders import TWO_ARMS, assigning, compiled, problems, table
from tests.support.studies import BLOCK, HEAD, QUESTION

ITEMS = table("id text label system doc / 1 a Yes x d1 / 2 b No y d1 / 3 c Yes x d2 / 4 d No y d2 / 5 e _ z d3")
EXTRA = "id,text,label,kind\n1,f,Yes,easy\n2,g,No,hard\n"
OTHERS = """
[[question]]
name = "quality"
kind = "likert"
label = "Rate it"
options = [1, 2, 3]
rows = { clear = "Clear", true = "True" }
[[question]]
name = "native"
kind = "choice"
label = "Is English your first language?"
options = ["Yes", "No"]
[[question]]
name = "why"
kind = "text"
label = "Why?"
[[question]]
name = "ready"
kind = "choice"
label = "Ready?"
options = ["Yes", "No"]
[[block]]
name = "closing"
ask = ["native"]
[[block]]
name = "comments"
ask = ["why"]
[[block]]
name = "off"
enabled = false
ask = ["ready"]
"""
DRAWN = '[[block]]\nname = "extra"\nshow = ["text"]\ndraw = { file = "extra.csv", take = 1 }\n'
SYSTEMS, ARMS = 'column = "system", between = ["x", "y"]', 'column = "arm", between = ["on", "off"]'


def study(analysis, assign="people = 1", more=""):
    body = f"{TWO_ARMS}{QUESTION}{BLOCK}{OTHERS}{more}[analysis]\n{analysis}"
    return {"head": assigning(assign), "items": ITEMS, "body": body, "files": {"extra.csv": EXTRA}}


def comparing(settings, analysis="", **options):
    return study(f"{analysis}\ncompare = [{{ {settings} }}]", **options)


@pytest.mark.parametrize(
    ("folder", "said"),
    [
        (comparing('column = "system", between = ["x", "yy"]'), 'between: system is never "yy"'),
        (comparing('column = "gold", between = ["Yes", "Maybe"]'), 'gold is never "Maybe"'),
        (comparing('column = "arm", between = ["on", "of"]'), 'Did you mean "off"?'),
        (comparing('column = "model", between = ["People", "gpt"]'), 'model is never "gpt"'),
        (comparing('column = "native", between = ["Yes", "Non"]'), 'native is never "Non"'),
        (comparing('column = "position", between = ["1", "last"]'), 'position is never "last"'),
        (comparing('column = "block", between = ["main", "closing"]'), 'block is never "closing"'),
        (comparing('column = "system", between = ["x", "z"]'), 'can have system "z"'),
        (comparing(SYSTEMS, assign='where = { system = "x" }'), 'can have system "y"'),
        (comparing('column = "ready", between = ["Yes", "No"]'), 'no block that is switched on asks "ready"'),
        (comparing(f'{SYSTEMS}, question = "native", answer = "Yes"'), 'no analysed block asks "native"'),
        (comparing(f'{SYSTEMS}, question = "quality.claer"'), 'Did you mean "quality.clear"?'),
        (comparing(f'{SYSTEMS}, answer = "Maybe"'), '"Maybe" is not the name of any option'),
        (comparing(SYSTEMS, 'blocks = ["closing"]'), "no accuracy to compare"),
        (comparing(f'{SYSTEMS}, question = "native", answer = "No"', 'blocks = ["main", "closing"]'), "one value"),
        (comparing(f'{ARMS}, paired_on = "participant"'), 'paired_on: no participant has both "on" and "off"'),
        (comparing(f'{SYSTEMS}, paired_on = "item"'), "no item has both"),
        (comparing(f'{SYSTEMS}, paired_on = "participant"', assign='cells = ["system"]'), "no participant has both"),
        (comparing('column = "native", between = ["Yes", "No"], paired_on = "participant"'), "no participant has"),
        (study('by = ["quality"]'), 'Name one of "quality.clear", "quality.true"'),
        (study('split = ["quality"]'), "has several answers on each screen"),
        (study('by = ["knid"]', more=DRAWN), 'Did you mean "kind"?'),
        (study('blocks = ["extra"]\nby = ["system"]', more=DRAWN), '"system" is not the name of any column'),
        (study('blocks = ["off"]'), "every analysed block is switched off"),
        (study('blocks = ["comments"]\nsplit = ["native"]'), "it repeats the main result"),
        (study('group.able = { blocks = ["closing"], min_correct = 1 }'), "no question in its blocks has a right"),
        (study('units = ["dco"]'), 'analysis, units: "dco" is not the name of any column of the items'),
        (study('exclude.fast = { faster_than = 5, within = ["arm"] }'), "Remove within"),
        (study('exclude.fast = { faster_than = "mean - sd", within = ["amr"] }'), 'Did you mean "arm"?'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_can_never_be_computed_is_refused(folder, said):
    found = problems(**folder)

    assert all(problem.startswith("study.toml, analysis") and said in problem for problem in found)


@pytest.mark.parametrize(
    "folder",
    [
        comparing('column = "System", between = ["X", "y"], paired_on = "doc"'),
        comparing('column = "system", between = ["x", "z"], question = "quality.true", paired_on = "participant"'),
        comparing(f'{ARMS}, paired_on = "item"'),
        comparing('column = "native", between = ["Yes", "No"], paired_on = "item"'),
        comparing('column = "quality.clear", between = ["1", "3"], paired_on = "participant"'),
        comparing('column = "model", between = ["People", "openai:m"], paired_on = "item"'),
        comparing('column = "kind", between = ["easy", "hard"]', more=DRAWN),
        comparing(
            f'{SYSTEMS}, question = "native", answer = "No"',
            'blocks = ["main", "closing"]',
            assign='cells = ["system"]',
        ),
        study('blocks = ["main", "off"]\nby = ["ready"]\nsplit = ["ready", "quality.true"]'),
        study('units = ["Doc"]\nexclude.fast = { faster_than = "mean - sd", within = ["arm", "cell", "system"] }'),
        study('units = []\ngroup.slow = { faster_than = "mean - sd", within = [] }'),
    ],
)
def test_what_can_be_computed_loads(folder):
    assert compiled(**folder).plan.slots


def test_a_comparison_is_checked_against_answers_that_exist_already():
    plan = '[analysis]\ncompare = [{ column = "text", between = ["a", "b"], paired_on = "participant" }]'
    design, findings = compiled(head=HEAD, items=ITEMS, body=QUESTION + BLOCK + plan).design, Findings()
    place = {"block": "main", "question": "answer", "gold": "Yes"}

    check_against_answers(design, [place | {"participant": n, "item": n, "item.text": n} for n in "ab"], findings)

    assert [problem.what for problem in findings.errors] == [
        'no participant has both "a" and "b", so there are no pairs'
    ]
