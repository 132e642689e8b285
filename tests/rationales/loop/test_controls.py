"""Revisions with no feedback, and studies of two data sets."""

import pytest

from annotation.engine.compiler import compile_folder
from annotation.rationales.loop import controls
from annotation.rationales.models import Generation
from tests.rationales.loop.studies import command, edit, generate, give_feedback, questions, scripted, sent
from tests.support import fake_openai as faults
from tests.support.fake_openai import prompt
from tests.support.jobs import drain
from tests.support.reports import results_of, table
from tests.support.studies import load_folder, write_table


def asked_without_feedback(model):
    return sent(model, "control")


@pytest.fixture
def controlled(study, folder):
    return load_folder(edit(folder, "# control = true", "control = true"))


def test_switching_it_on_makes_no_new_version(study, controlled):
    assert (controlled.versions.count(), controlled.current_id) == (1, study.current_id)


def test_each_criticised_rationale_is_revised_once_without_the_critics_words(controlled, model):
    give_feedback(controlled, description="A giraffe is missing.")

    drain("revise", "control")
    command("revise", controlled.slug)

    assert len(asked_without_feedback(model)) == 5 and not controls.waiting(controlled.pk).exists()
    assert any("giraffe" in prompt(body) for body in model.requests)
    assert not any("giraffe" in prompt(body) for body in asked_without_feedback(model))
    command("close", controlled.slug)
    assert table(results_of(controlled), "repairs-control", "pairs", "a_mean", "b_mean")[-1] == (5, 1, 0)


def test_without_the_setting_none_is_paid_for(study, model):
    give_feedback(study, screens=2)

    drain("revise", "control")

    assert asked_without_feedback(model) == [] and Generation.objects.filter(step="revised_answer").count() == 2


def test_a_failed_control_is_no_answer_and_is_asked_again(controlled, model):
    give_feedback(controlled, screens=2)
    drain("revise")
    model.reply = lambda body: faults.bad_key()
    drain("control", check=False)
    assert controls.waiting(controlled.pk).count() == 2
    model.reply = scripted

    assert "4 calls" in command("revise", controlled.slug, "--dry-run")[0]
    assert command("revise", controlled.slug)[0].endswith("Waiting: 0\n")
    assert Generation.objects.filter(step="control_answer", outcome="answered").count() == 2


def test_a_second_file_is_a_data_set_with_its_own_kind_of_answer(db, folder, model):
    write_table(folder / "spans.csv", [row | {"answer": f"Keeper {n}"} for n, row in enumerate(questions(5), 1)])
    edit(folder, "[rationales]\n", '[rationales]\ndatasets = { Trials = "repair.csv", Keepers = "spans.csv" }\n')
    assert "6 from Trials and 5 from Keepers" in "".join(compile_folder(folder).material.outlook())

    study, said = generate(load_folder(folder))

    assert "Trials:\nFormat Answered No answer Accuracy" in said and "Keepers:\nFormat Answered No answer EM F1" in said
    assert table(results_of(study), "initial-scores", "Trials.n", "Keepers.n", "Keepers.accuracy")[0] == (6, 5, 0)
