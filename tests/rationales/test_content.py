"""The passages, rationales and worked examples that ship."""

from collections import Counter

import pytest

from annotation.rationales.critique import ISSUES
from annotation.rationales.examples import Example, Gold
from annotation.rationales.leaks import find_leak
from annotation.rationales.prompting import shipped_exemplars
from annotation.rationales.quotes import find_quotes
from annotation.rationales.reading import read_examples, read_given
from annotation.rationales.scoring import score
from annotation.rationales.templates import BUILT_IN, RationaleTemplates
from tests.support.needs import ROOT

EXAMPLES = ROOT / "studyapp" / "examples"
FORMATS = RationaleTemplates().formats
QUOTING = ("markup_mask", "annotated_report", "procedural")


def shipped(folder="rationale-repair"):
    questions, rationales = (EXAMPLES / folder / name for name in ("questions.csv", "rationales.csv"))
    examples = {example.id: example for example in read_examples(questions.name, questions.read_bytes()).examples}
    given = read_given(rationales.name, rationales.read_bytes(), examples.values(), BUILT_IN)
    return [(examples[one.example], one) for one in given if one.format in BUILT_IN]


def check(name, text, passage):
    rationale = FORMATS[name].parse(text)
    quotes = find_quotes(rationale, passage)

    assert rationale.parsed and not rationale.preamble and not rationale.closing, text
    assert len(rationale.steps) <= {"markup_mask": 2, "decision_tree": 10}.get(name, 5), text
    assert name == "markup_mask" or all(step.body for step in rationale.steps), text
    assert bool(quotes) == (name in QUOTING), text
    assert [quote.text for quote in quotes if quote.invented] == []
    if name == "decision_tree":
        check_one_path(rationale)


def check_one_path(rationale):
    (node,), depth = rationale.tree, 0
    while node:
        (taken,) = [branch for branch in node.branches if branch.taken]
        node, depth = taken.child, depth + 1
    assert depth * 2 == len(rationale.steps)


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("kind", ["spans", "labels"])
def test_every_exemplar_parses_and_quotes_its_passage(kind, name):
    assert len(shipped_exemplars(kind)) >= 9
    for exemplar in shipped_exemplars(kind):
        check(name, exemplar.rationales[name], exemplar.example.passage)


def test_the_label_pool_favours_no_label():
    assert Counter(one.example.gold.shown for one in shipped_exemplars("labels")) == {"yes": 3, "no": 3, "maybe": 3}


def test_every_rationale_of_the_examples_parses_and_quotes_its_passage():
    assert len(shipped()) == 60
    for example, given in shipped():
        check(given.format, given.rationale, example.passage)


def test_the_examples_fill_the_three_pools():
    wrong = Counter()
    for example, given in shipped():
        wrong[example.id] += {True: 0, False: 1}[score(given.answer, example).correct]

    assert Counter(wrong.values()) == {5: 5, 0: 5, 3: 1, 1: 1}


def test_the_two_studies_share_their_rationales():
    assert shipped("rationale-perception") == shipped("rationale-repair")


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_worked_example_points_at_real_steps_and_only_its_poor_suggestion_leaks(name):
    worked = FORMATS[name].worked
    example = Example("1", worked.passage, worked.question, Gold.typed(worked.reference))

    check(name, worked.rationale, worked.passage)
    assert set(worked.feedback.location) <= set(FORMATS[name].parse(worked.rationale).locations)
    assert set(worked.feedback.issue) <= set(ISSUES)
    assert find_leak(str(worked.feedback), example) is None
    assert find_leak(worked.poor_suggestion, example) == "Greta"
