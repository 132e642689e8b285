"""Answers are counted together only when they are to the same question."""

import pytest

from annotation.engine.compiler import compile_folder
from annotation.engine.questions.choice import Choice
from annotation.results import exclusions
from annotation.studies.edits.comparing import match_options
from annotation.studies.loading import load
from tests.studies.edits.live import saying
from tests.support.reports import table
from tests.support.throwaway_display import shouting  # noqa: F401

SURVEY = """[[question]]
name = "native"
kind = "choice"
label = "{label}"
options = {options}

[[block]]
name = "closing"
ask = ["native"]

[analysis]
exclude.learner = {{ question = "native", answers = ["{wanted}"] }}
"""


def test_an_option_respelt_as_a_minor_edit_is_one_option(live):
    study = live(options=["Postive", "Negative"], question="")
    study.take()

    loaded = study.edit(True, options=["Positive", "Negative"])
    study.fill()

    results = study.results()
    assert table(results, "agreement", "question", "krippendorff_alpha") == [("answer", 1)]
    assert table(results, "choices", "option", "chosen") == [("Positive", 4), ("Negative", 4)]
    assert table(results, "edits", "version", "finished", "text") == [(2, 1, loaded.changes[0])]
    spellings = {("Positive", "Postive"), ("Positive", ""), ("Negative", "")}
    assert set(study.exported("answer", "original_answer")) == spellings


def test_respellings_follow_one_another_through_ticked_options(live):
    study = live(options=["Postive", "Negative"], question='many = true\ngold = ["Postive"]', people=1)
    study.take(saying("Postive"))

    study.edit(True, options=["Positiv", "Negative"], question='many = true\ngold = ["Positiv"]')
    loaded = study.edit(True, options=["Negative", "Positive"], question='many = true\ngold = ["Positive"]')

    assert set(study.exported("answer", "gold", "correct")) == {('["Positive"]', '["Positive"]', "1")}
    assert not any("key" in change for change in loaded.changes)


@pytest.mark.parametrize("edit", [{"options": ["Heavy", "Light"]}, {"label": "Is it dead?"}], ids=["options", "label"])
def test_answers_to_a_replaced_question_are_not_pooled_and_every_count_agrees(live, edit):
    study = live(question="", each=2)
    study.fill()

    study.edit(**edit)

    assert sum(short for (short,) in table(study.results(), "cells", "short")) == 4
    assert (study.tally.needed, study.open_slots) == (4, 4)
    study.fill()
    apart = [("answer", 8, 1), ("answer (version 1)", 8, 1)]
    assert table(study.results(), "agreement", "question", "n", "krippendorff_alpha") == apart


@pytest.mark.usefixtures("shouting")
@pytest.mark.parametrize(("display", "kept", "reopened"), [("shouted", 0, 1), ("text", 1, 0)])
def test_another_display_asks_another_question_and_naming_the_default_does_not(live, display, kept, reopened):
    study = live()
    study.take()
    file = study.write(instructions="Take care.") / "study.toml"
    file.write_text(file.read_text().replace("items = {", f'items = {{ display.text = "{display}",'))

    loaded = load(compile_folder(file.parent))

    assert (loaded.kept, loaded.reopened) == (kept, reopened)


def test_other_options_are_not_pooled_even_as_a_minor_edit(live):
    study = live(question="")
    study.take()

    loaded = study.edit(True, options=["Heavy", "Light"])

    assert "became a different question" in loaded.changes[0]
    assert set(study.exported("question", "same_question")) == {("answer", "answer (version 1)")}


def test_undoing_an_edit_counts_the_earlier_work_again(live):
    study = live(question="")
    study.fill()
    study.edit(options=["Heavy", "Light"])
    study.take()

    loaded = study.edit(options=["Yes", "No"])

    assert (loaded.kept, study.open_slots, study.tally.needed) == (2, 0, 0)
    assert set(study.exported("version", "same_question")) == {("1", "answer"), ("2", "answer (version 2)")}


@pytest.mark.parametrize(
    ("edit", "minor", "excluded"),
    [
        ({"label": "Is English your first language?", "options": ["Yes", "No"], "wanted": "Yes"}, False, ["learner"]),
        ({"label": "Native?", "options": ["Yes, I am", "No, I am not"], "wanted": "Yes, I am"}, True, ["learner"]),
        ({"label": "Your language?", "options": ["English", "Other"], "wanted": "English"}, False, []),
    ],
    ids=["reworded", "respelt", "replaced"],
)
def test_a_rule_judges_only_those_who_could_have_met_it(live, edit, minor, excluded):
    study = live(more=SURVEY.format(label="Native?", options=["Yes", "No"], wanted="Yes"))
    study.take(saying("Yes"))
    study.take(saying("No"))

    study.edit(minor, more=SURVEY.format(**edit))

    assert list(exclusions.exclusion_reasons(study.study).values()) == excluded
    assert list(filter(None, study.data().participants["exclusion_reason"])) == excluded


@pytest.mark.parametrize(
    ("before", "after", "respelt"),
    [
        (["Postive", "Negtive"], ["Negative", "Positive"], {"Postive": "Positive", "Negtive": "Negative"}),
        (["yes", "no"], ["No", "Yes"], {"yes": "Yes", "no": "No"}),
        (["Bad", "Neutral", "Good"], ["Bad", "Neither", "Good"], {"Neutral": "Neither"}),
        (["1", "2", "3"], ["1 - Poor", "2", "3 - Good"], {"1": "1 - Poor", "3": "3 - Good"}),
        (["Yes", "No"], ["Yes", "No", "Unsure"], {}),
        (["Yes", "No"], ["False", "True"], None),
        (["A", "B"], ["C", "D"], None),
        (["Level 1", "Level 2"], ["Level 3", "Level 4"], None),
    ],
)
def test_options_are_matched_only_where_it_is_clear_which_is_which(before, after, respelt):
    old, new = (Choice(name="q", kind="choice", label="Which?", options=options) for options in (before, after))

    assert match_options(old, new) == respelt
