"""Whatever a model or a person writes, the parsers give a result or a refusal, and never a crash."""

from random import Random

import pytest

from annotation.engine.problems import DesignError
from annotation.llm.replies import read_choice
from annotation.rationales import critique, leaks, quotes, scoring
from annotation.rationales.diff import word_diff
from annotation.rationales.examples import LABELS, Example, Gold
from annotation.rationales.templates import RationaleTemplates
from studytext.placeholders import fill

PIECES = [
    *" \n\t\r\"'“”«*_`#-1²٣{}[]()<>:,;|.…✓→=\\/İß\u0301\u2028",
    *("**", "```", "- ", "1. ", "9" * 30, "Step ", "Step 1: ", "Q1: ", "Q1-Yes: ", "Yes", "No", "not ", "or ", "A: "),
    *(
        "Answer: ",
        "{a}",
        "[1]",
        "<think>",
        "</think>",
        "The cat sat",
        "->",
        "Error Location: ",
        "Issue: ",
        "Edit made: ",
    ),
]
PASSAGE = "The cat sat on the mat. Ann said yes."
SPAN, LABEL = (
    Example("1", PASSAGE, "Who?", Gold.typed("The cat")),
    Example("2", PASSAGE, "So?", Gold.typed("no"), LABELS),
)
FORMATS = RationaleTemplates().formats
RANDOM = Random(0)
TEXTS = ["".join(RANDOM.choices(PIECES, k=RANDOM.randint(0, 25))) for _ in range(500)]


@pytest.mark.parametrize("name", FORMATS)
def test_any_rationale_has_distinct_locations_and_leaves_its_passage_whole(name):
    for text in TEXTS:
        rationale = FORMATS[name].parse(text)

        assert len(set(rationale.locations)) == len(rationale.locations), text
        assert "".join(stretch.text for stretch in quotes.highlight(PASSAGE, rationale)) == PASSAGE, text


def test_marking_quotes_changes_no_text():
    assert ["".join(piece.text for piece in quotes.pieces(text, PASSAGE)) for text in TEXTS] == TEXTS


@pytest.mark.parametrize("options", [("Yes", "No"), tuple("12345"), ("A", "B")])
@pytest.mark.parametrize("many", [False, True])
def test_any_reply_is_read_as_offered_options_or_as_none(options, many):
    for text in TEXTS:
        chosen = read_choice(text, dict(zip(options, options, strict=True)), many) or ()

        assert set(chosen) <= set(options) and (many or len(chosen) <= 1), text


def test_any_critique_names_only_steps_that_exist():
    rationale = FORMATS["procedural"].parse("1. One.\n2. Two.")
    for text in TEXTS:
        read = critique.read_critique(f"Error Location: {text}\nIssue: other\nDescription: d\nSuggestion: s", rationale)

        assert set(read.location if read else ()) <= {"Step 1", "Step 2", critique.MISSING, critique.NO_ERROR}


@pytest.mark.parametrize("example", [SPAN, LABEL])
def test_any_answer_is_scored_and_a_leak_is_found_only_in_words_that_are_there(example):
    for text in TEXTS:
        assert 0 <= (scoring.score(text, example).f1 or 0) <= 1, text
        assert not leaks.find_leak(text, example) or any(word in text.lower() for word in ("cat", "no")), text


def test_a_text_compared_with_itself_has_no_change():
    assert {change.kind for text in TEXTS for change in word_diff(text, text)} == {"same"}


def test_a_value_in_a_template_stays_text():
    assert [fill("<{a}>", {"a": text}) for text in TEXTS] == [f"<{text}>" for text in TEXTS]


@pytest.mark.parametrize("file", ["formats/mine.txt", "prompts/answer.txt"])
def test_a_format_or_prompt_file_is_used_or_refused_by_name(file):
    for text in TEXTS[:200]:
        try:
            templates = RationaleTemplates({file: f"{text} {{question}} {{rationale}}".encode()})
        except DesignError as error:
            assert str(error).startswith(file), text
        else:
            used = templates.formats["mine"].instruction if "mine" in file else templates.prompts["answer"].system
            assert used.endswith("{question} {rationale}"), text
