import random

import pytest

from annotation.rationales.critique import read_critique, read_judgement
from annotation.rationales.diff import word_diff
from annotation.rationales.examples import Example, Gold
from annotation.rationales.leaks import find_leak
from annotation.rationales.parsing.steps import WHOLE
from annotation.rationales.quotes import highlight, pieces
from annotation.rationales.scoring import score
from annotation.rationales.templates import BUILT_IN, RationaleTemplates

FORMATS = RationaleTemplates().formats


def steps(name, text):
    return [(step.id, step.head, step.body) for step in FORMATS[name].parse(text).steps]


def outline(nodes):
    """Each branch's id, starred if it is taken, with its subtree."""
    return {b.id + "*" * b.taken: outline([b.child] if b.child else []) for node in nodes for b in node.branches}


@pytest.mark.parametrize(
    "text",
    [
        '1. "She [Ann] ran."\n2. "Bo sat."',
        'Relevant sentences:\n- "She [Ann] ran."\n- "Bo sat."',
        '"She [Ann] ran." "Bo sat."',
        '<think>1. "Hm."</think>\nStep 1: "She [Ann] ran."\r\nStep 2: "Bo sat."',
        '1. "She [Ann] ran." 2. "Bo sat."',
    ],
)
def test_quotes_as_models_write_them(text):
    assert steps("markup_mask", text) == [("Step 1", '"She [Ann] ran."', ""), ("Step 2", '"Bo sat."', "")]


@pytest.mark.parametrize(
    "text",
    [
        '1. Quote: "Ann ran"\n   Inference: She is fit.\n2. Quote: "Bo: sat"\n   Inference: He is not.',
        '1. **Quote:** "Ann ran"\n   - **Inference:** She is fit.\n\n2. **Quote:** "Bo: sat"\n   - He is not.',
        '- "Ann ran" -> She is fit.\n- "Bo: sat" - He is not.',
        'Quote: "Ann ran" Annotation: She is fit.\nQuote: "Bo: sat"\nConclusion: He is not.',
    ],
)
def test_notes_as_models_write_them(text):
    assert steps("annotated_report", text) == [
        ("Step 1", '"Ann ran"', "She is fit."),
        ("Step 2", '"Bo: sat"', "He is not."),
    ]


@pytest.mark.parametrize(
    "text",
    [
        '1. Extract-relevant-sentences\n   Result: "Ann ran."\n2. Locate-entity(Who ran?)\n   Result: Ann.',
        'Plan:\nStep 1: Extract-relevant-sentences: "Ann ran."\nStep 2: Locate-entity(Who ran?): Ann.',
        '```\nExtract-relevant-sentences -> "Ann ran."\n`Locate-entity(Who ran?)` => Ann.\n```',
    ],
)
def test_plans_as_models_write_them(text):
    assert steps("procedural", text) == [
        ("Step 1", "Extract-relevant-sentences", '"Ann ran."'),
        ("Step 2", "Locate-entity(Who ran?)", "Ann."),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Q1: Who ran?\nA1: Ann.\nQ2: How far?\nA2: 2.5 km.",
        "1. Who ran? Ann.\n2. How far? 2.5 km.",
        "### Subquestion 1: Who ran?\n**Answer:** Ann.\n\n### Subquestion 2: How far?\n**Answer:** 2.5 km.",
        "Who ran?\n- Ann.\nHow far?\n- 2.5 km.",
        "Q1: Who ran? A1: Ann. Q2: How far? A2: 2.5 km.",
    ],
)
def test_subquestions_as_models_write_them(text):
    assert steps("subquestions", text) == [("Q1", "Who ran?", "Ann."), ("Q2", "How far?", "2.5 km.")]


@pytest.mark.parametrize(
    "text",
    [
        "Q1: Did Ann run?\n  Yes (taken): Go to Q2.\n  No: Stop.\nQ2: Far?\n  Yes: Tired.\n  No (taken): Fresh.",
        "Q1: Did Ann run?\n├─ Yes ✓\n│   Q2: Far?\n│   ├─ Yes: Tired.\n│   └─ No ✓: Fresh.\n└─ No: Stop.",
        "1. Did Ann run? Yes (taken): go to Q2. No: Stop.\n2. Far? Yes (not taken): Tired. No: Fresh.",
        "1. Did Ann run?\nAnswer: Yes\n- If no, stop.\n2. Far?\nAnswer: No\n- If yes, tired.",
    ],
)
def test_trees_as_models_write_them(text):
    tree = FORMATS["decision_tree"].parse(text).tree

    assert outline(tree) == {"Q1-Yes*": {"Q2-Yes": {}, "Q2-No*": {}}, "Q1-No": {}}


def test_a_tree_that_loops_is_still_a_tree():
    text = "Q1: A?\n Yes (taken): Go to Q2.\n No: Go to Q2.\nQ2: B?\n Yes (taken): Go to Q1.\n No: Go to Q2."

    assert outline(FORMATS["decision_tree"].parse(text).tree) == {"Q1-Yes*": {"Q2-Yes*": {}, "Q2-No": {}}, "Q1-No": {}}


def test_steps_keep_the_models_numbers_unless_they_repeat():
    assert FORMATS["subquestions"].parse("Q2: A?\nQ4: B?").locations == ("Q2", "Q4")
    assert FORMATS["subquestions"].parse("Q1: A?\nQ1: B?").locations == ("Q1", "Q2")


def test_remarks_around_the_steps_are_kept():
    rationale = FORMATS["subquestions"].parse("Here they are.\nQ1: Who?\nA1: Ann.\n\nSo it was her.")

    assert (rationale.preamble, rationale.steps[0].body, rationale.closing) == (
        "Here they are.",
        "Ann.",
        "So it was her.",
    )


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_reply_that_does_not_parse_is_kept_as_text(name):
    rationale = FORMATS[name].parse("I think that it was Ann.\nShe ran.")

    assert (rationale.parsed, rationale.locations) == (False, (WHOLE,))
    assert rationale.text == "I think that it was Ann.\nShe ran."


FRAGMENTS = [
    *'\n\n\n\n  \t""“”\'[]()*_`:;.?-→✓✗│{}\0é中²٣İ',
    *["1. ", "2) ", "Q1: ", "Q2", "Q1.1", "Q1-Yes", "A1: ", "Step 3", "Quote: ", "Result: ", "Answer: ", "- ", "..."],
    *["Yes", "No: ", "If yes, ", "(taken)", "Go to Q2.", "Locate-entity(", "Final answer:", "<think>", "</think>"],
    *["\nQ1: Is it?\n", "\n  Yes (taken): ", "\n    Q2: Far?\n    No: "],
    *["Error Location: ", "Description: ", "Edit made: ", "1-3", "Ann", "ran far", "Who ran?", "\n  Yes: ", "\n  No"],
]


def test_no_reply_crashes_a_reader_or_loses_its_text():
    dice, example = random.Random(0), Example("1", "Ann ran far. İ 中 é", "Who ran?", Gold.typed("Ann; Bo"))
    previous, parsed = "", dict.fromkeys(BUILT_IN, 0)
    for _ in range(1500):
        text = "".join(dice.choices(FRAGMENTS, k=dice.randrange(40)))
        for name, form in FORMATS.items():
            rationale = form.parse(text)
            parsed[name] += rationale.parsed
            assert len(set(rationale.locations)) == len(rationale.locations), text
            assert "".join(stretch.text for stretch in highlight(example.passage, rationale)) == example.passage
            read_critique(text, rationale)
        assert "".join(piece.text for piece in pieces(text, example.passage)) == text
        assert "".join(change.text for change in word_diff(previous, text) if change.kind != "removed") == text
        score(text, example), find_leak(text, example), read_judgement(text)
        previous = text
    assert min(parsed.values()) > 50
