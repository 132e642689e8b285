"""Answers, leaks, quotes, diffs and a model's critiques."""

import re

import pytest

from annotation.rationales.critique import MISSING, NO_ERROR, Critique, read_critique, read_judgement
from annotation.rationales.diff import word_diff
from annotation.rationales.examples import LABELS, Example, Gold
from annotation.rationales.leaks import find_leak
from annotation.rationales.parsing.steps import WHOLE
from annotation.rationales.quotes import count_quotes, find_quotes, highlight, pieces
from annotation.rationales.reading import read_examples
from annotation.rationales.scoring import Scored, score
from annotation.rationales.templates import RationaleTemplates
from tests.support.needs import public_data

FORMATS = RationaleTemplates().formats
PASSAGE = "Rosa opened the bakery in 1988. She didn’t like it, so she sold it to her well-paid bookkeeper. P < 0.05."
TREE = FORMATS["decision_tree"].parse("Q1: A?\n Yes (taken): B\n No: C\nQ2: D?\n Yes: E\n No (taken): F")
PLAN = FORMATS["procedural"].parse("1. A\n2. B\n3. C")


def asking(answer):
    return Example("1", PASSAGE, "Who?", Gold.typed(answer), LABELS if answer in LABELS else ())


@pytest.mark.parametrize(
    ("reply", "gold", "correct", "f1"),
    [
        ("**Answer:** the Heron.", "Heron", True, 1),
        ("The answer is Ann Lee\n\nShe ran.", "Ann Lee", True, 1),
        ("Bo and Ann", "Ann; Bo", True, 1),
        ("- Ann\n- Bo", "Ann; Bo", True, 1),
        ("Marks and Sons", "Marks and Sons", True, 1),
        ("Lee", "Ann Lee | Lee", True, 1),
        ("O’Neil", "O'Neil", True, 1),
        ("Ann", "Ann; Bo", False, 0.5),
        ("Ann; Bo; Cy", "Ann; Bo", False, 0.67),
        ("Ann, Bo", "Ann; Bo; Cy", False, 0.67),
        ("Ann", "Ann Lee", False, 0.67),
        ("Ann; Lee", "Ann Lee", False, 0.33),
        ("The answer is Bo.\nFinal answer: Ann", "Ann", True, 1),
        ("Wait Until Dark", "Wait Until Dark", True, 1),
        ("Maybe.", "maybe", True, None),
        ("No, it does not.", "yes", False, None),
    ],
)
def test_an_answer_is_scored(reply, gold, correct, f1):
    scored = score(reply, asking(gold))

    assert (scored.correct, scored.f1) == (correct, f1)


@pytest.mark.parametrize(
    ("reply", "gold"),
    [
        *[(reply, "Ann") for reply in ("", "...", "<think>Ann", "Answer: Ann\nAnswer: Bo", "Ann. Wait, it was Bo.")],
        ("Okay, let me see who ran.\nIt may be Ann.", "Ann"),
        ("No idea", "no"),
    ],
)
def test_a_reply_with_no_answer_is_neither_right_nor_wrong(reply, gold):
    assert score(reply, asking(gold)) == Scored("", None, None)


@pytest.mark.parametrize(
    ("text", "gold"),
    [
        ("It was GRETA's bakery.", "Greta"),
        ("Look at jean paul.", "Jean-Paul"),
        ("Heron is the boat.", "the Heron"),
        ("Add Bo.", "Ann; Bo"),
        ("There were 3.", "3"),
        ("It is Zoe\u0308.", "Zoë"),
        ("答案是北京市", "北京"),
        ("The answer should be 'no'.", "no"),
        ("The correct answer is yes because it worked", "yes"),
        ("Change the answer to maybe", "maybe"),
        ("It should say no, since p is large", "no"),
        ("Yes is the right answer", "yes"),
        ("The correct answer is Okafor", "Chidi Okafor"),
        ("It was Mr. Okafor who signed.", "Chidi Okafor"),
        ("The answer is Jose Alvarez", "José Álvarez"),
        ("Look at José Álvarez", "Jose Alvarez"),
        ("It is Soren Strauss", "Søren Strauß"),
        ("The answer to this question is no", "no"),
        ("change it to no", "no"),
        ("Switch it from 'yes' to 'no'.", "no"),
    ],
)
def test_feedback_that_states_the_answer_is_flagged(text, gold):
    assert find_leak(text, asking(gold))


@pytest.mark.parametrize(
    ("text", "gold"),
    [
        ("The annotation is wrong.", "Ann"),
        ("Step 3 is wrong, and so is 3.5.", "3"),
        ("There is no control group.", "no"),
        ("Q3-Yes is the wrong branch. Take the Yes branch at Q2.", "yes"),
        ("The answer is no longer supported.", "no"),
        ("Maybe add the sample size.", "maybe"),
        ("The answer is yes, which is wrong.", "no"),
        ("Anything.", "(?)"),
        ("Add a new step. It is new information.", "New York"),
        ("The answer is Ada Okafor, which is wrong.", "Chidi Okafor"),
        ("Change it to no longer quote the title.", "no"),
    ],
)
def test_ordinary_feedback_is_not_flagged(text, gold):
    assert find_leak(text, asking(gold)) is None


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("she DIDN'T like it", ["She didn’t like it"]),
        ("her well paid bookkeeper", ["her well-paid bookkeeper"]),
        ("she [Rosa] sold it [the bakery] to her", ["she sold it to her"]),
        ("so [Rosa] sold it", ["so", "sold it"]),
        ("Rosa opened ... sold it", ["Rosa opened", "sold it"]),
        ("sold it ... Rosa opened", []),
        ("opened the bakery in 1989", []),
        ("osa opened the bake", []),
        ("P > 0.05", []),
        ("Rosa [and] bookkeeper", []),
    ],
)
def test_a_quote_is_found_by_its_words(quote, found):
    (only,) = find_quotes(FORMATS["markup_mask"].parse(f'1. "{quote}"'), PASSAGE)

    assert [PASSAGE[start:end] for start, end in only.spans] == found
    assert only.invented == (not found)


def test_only_claims_about_the_passage_count_as_quotes():
    plan = (
        '1. Extract-relevant-sentences: "Rosa opened the bakery" "Rosa burnt it down"\n'
        '2. Disambiguate-question-entity("some owner"): "the second owner" is unclear, so "maybe".'
    )

    assert count_quotes(FORMATS["procedural"].parse(plan), PASSAGE, "Who was the second owner?") == (2, 1)


def test_the_question_cannot_pass_for_a_quote_where_the_format_calls_for_one():
    rationale = FORMATS["markup_mask"].parse('1. "Was the bakery sold?"')

    assert count_quotes(rationale, PASSAGE, "Was the bakery sold?") == (1, 1)


@pytest.mark.parametrize("name", ["quoref/quoref_test_subset.json", "pubmedqa/pqal_test500.json"])
def test_a_real_sentence_copied_whole_is_never_called_invented(name):
    examples = read_examples("data.json", public_data(name).read_bytes()).examples
    for passage in list(dict.fromkeys(example.passage for example in examples))[:110]:
        for sentence in re.split(r"(?<=\.)\s+|\n+", passage):
            rationale = FORMATS["annotated_report"].parse(f'1. Quote: "{sentence}"\n   Inference: It is so.')
            assert rationale.parsed and count_quotes(rationale, passage)[1] == 0, sentence


def test_overlapping_quotes_are_highlighted_with_each_of_their_steps():
    rationale = FORMATS["markup_mask"].parse('1. "Rosa opened the"\n2. "the bakery"')

    marked = [(stretch.text, stretch.steps) for stretch in highlight(PASSAGE, rationale) if stretch.steps]

    assert marked == [("Rosa opened ", ("Step 1",)), ("the", ("Step 1", "Step 2")), (" bakery", ("Step 2",))]


def test_a_step_is_cut_into_quotes_markup_and_text():
    cut = pieces('See "she [Rosa] sold it" and "she wept"', PASSAGE)

    assert [piece.kind for piece in cut] == ["text", "quote", "markup", "quote", "text", "invented"]


def test_a_diff_is_by_words_and_ignores_spacing():
    changes = word_diff("It was  Anton, the nephew.", "It was Antonia, the nephew.\nTrue.")

    assert [(change.kind, change.text.strip()) for change in changes] == [
        ("same", "It was"),
        ("removed", "Anton"),
        ("added", "Antonia"),
        ("same", ", the nephew."),
        ("added", "True."),
    ]


@pytest.mark.parametrize(
    "reply",
    [
        "Error Location: Step 2\nIssue: incorrect inference\nDescription: It guesses.\nSuggestion: Read on.",
        "OK\n1. **Location:** 2\n2. **Type:** Bad inference\n**Description:**\nIt guesses.\n**Suggestion:** Read on.",
        '```json\n{"location": [2], "issue": "inference", "description": "It guesses.", "suggestion": "Read on."}\n```',
    ],
)
def test_a_models_critique_is_read(reply):
    assert read_critique(reply, PLAN) == Critique(("Step 2",), ("incorrect inference",), "It guesses.", "Read on.")


@pytest.mark.parametrize(
    ("written", "rationale", "location"),
    [
        ("Steps 1-3", PLAN, ("Step 1", "Step 2", "Step 3")),
        ("Step 1, a step is missing", PLAN, ("Step 1", MISSING)),
        ("No error found.", PLAN, (NO_ERROR,)),
        ("Q2-No", TREE, ("Q2-No",)),
        ("Q1", TREE, ("Q1-Yes", "Q1-No")),
        ("the end", FORMATS["procedural"].parse("Prose."), (WHOLE,)),
        ("Step 9", PLAN, None),
    ],
)
def test_a_critics_location_must_be_in_the_rationale(written, rationale, location):
    critique = read_critique(f"Error Location: {written}\nDescription: Wrong.", rationale)

    assert (critique and critique.location) == location


@pytest.mark.parametrize(
    ("reply", "labels"),
    [
        ("Edit made: yes\nLeak: no", (True, False)),
        ("**Edit made:** No. Leak: Yes", (False, True)),
        ('{"edit_made": true}', (True, None)),
        ("Edit made: yes or no\nLeak: yes or no", (None, None)),
        ("Hard to say.", (None, None)),
    ],
)
def test_a_judges_missing_label_stays_missing(reply, labels):
    assert read_judgement(reply) == tuple(labels)
