import json

import pytest
from django.conf import settings
from django.core.management import CommandError

from annotation.core import jobs
from annotation.engine.flow.answers import InvalidAnswers
from annotation.models import Job, ModelCall, Response, Study
from annotation.rationales.loop import judging
from annotation.rationales.models import Coding, Feedback, Generation
from tests.rationales.loop.studies import (
    ALL_EXAMPLES,
    WORKER,
    command,
    edit,
    generate,
    give_feedback,
    scripted,
    sent,
    step_of,
    write_folder,
)
from tests.support import fake_openai as faults
from tests.support.fake_openai import prompt
from tests.support.jobs import drain
from tests.support.model_runs import runmodel
from tests.support.reports import results_of, table
from tests.support.studies import load_folder

AWKWARD = "{1; 2} {name} {passage} {{ x }} } %s a <b> c"


@ALL_EXAMPLES
def test_each_critique_is_revised_and_answered_again_without_the_participant_waiting(study, model, exported):
    assert give_feedback(study, description="It leaps.", suggestion=AWKWARD).state == "completed"
    assert (model.requests, Job.objects.filter(kind="revise", state="queued").count()) == ([], 5)

    drain("revise")

    revisions, answers = sent(model, "revision"), sent(model, "answer")
    assert len(revisions) == len(answers) == 5 and {body["model"] for body in model.requests} == {"fake"}
    assert all(f"Description: It leaps.\nSuggestion: {AWKWARD}\n" in prompt(body) for body in revisions)
    assert all("zebra" in prompt(body) for body in revisions) and all("triumph" in prompt(body) for body in answers)
    assert not any(
        word in json.dumps(answers) for word in ("zebra", "It leaps", "a <b> c", "Error Location", "it failed")
    )
    rows = {row["generation"]: row for row in exported(study, "generations.csv")}
    for critique in exported(study, "feedback.csv"):
        revised, again = (row for row in rows.values() if row["feedback"] == critique["feedback"])
        assert (revised["parent"], again["parent"]) == (critique["generation"], revised["generation"])
        assert (revised["quotes"], revised["invented_rate"], critique["suggestion"]) == ("2", "0.5", AWKWARD)
        assert (again["step"], again["correct"], again["model"]) == ("revised_answer", "1", "openai:fake")
        assert ModelCall.objects.get(pk=revised["call"]).text == revised["text"]
    assert len(rows) == 76


def test_a_pasted_platform_id_reaches_no_model_and_no_export(study, model, exported):
    give_feedback(study, description=f"My id is {WORKER.upper()}.", suggestion=f"pay{WORKER}please")
    drain("revise")
    command("judge", study.slug, "--model", "openai:judge")

    assert "My id is [id removed]." in prompt(sent(model, "revision")[0]) and len(sent(model, "judge")) == 5
    tables = [exported(study, name) for name in ("feedback.csv", "generations.csv", "responses.csv")]
    assert WORKER not in json.dumps([model.requests, tables]).lower()


def test_every_call_that_holds_feedback_is_linked_to_it_even_a_try_that_failed(study, model):
    person, before = give_feedback(study, screens=1, description="marmalade"), ModelCall.objects.count()
    tries = iter([faults.error(500), faults.error(500), "1. More marmalade."])
    model.reply = lambda body: next(tries, None) or scripted(body)
    drain("revise")
    command("judge", study.slug, "--model", "openai:judge")
    assert ModelCall.objects.count() == before + 5

    ModelCall.objects.filter(critiques__trial__assignment=person).delete()
    person.trials.all().delete()

    assert ModelCall.objects.count() == before and not Coding.objects.exists()
    assert "marmalade" not in repr([list(table.objects.values()) for table in (ModelCall, Generation, Feedback, Job)])


@pytest.mark.parametrize("step", ["revision", "answer"])
def test_a_failed_revision_is_not_a_wrong_answer_and_can_be_tried_again(study, model, step):
    give_feedback(study, screens=1)
    model.reply = lambda body: faults.error(500) if step_of(body) == step else scripted(body)
    drain("revise", check=False)
    revisions = Generation.objects.exclude(feedback=None).order_by("pk")
    assert (revisions.last().outcome, revisions.last().correct) == ("failed", None)
    model.reply, model.requests = scripted, []

    assert jobs.retry_failed(study.pk) == 1
    drain("revise")

    assert list(revisions.values_list("outcome", "correct")) == [("answered", None), ("answered", True)]
    assert len(model.requests) == 1 + (step == "revision")


def test_a_cut_off_revision_is_answered_from_if_the_study_says_so(db, tmp_path, model):
    folder = write_folder(tmp_path / "repair", 1, extra="most_exemplars = 0\nuse_cut_off = true")
    give_feedback(generate(load_folder(edit(folder, '"all"', "1")))[0])
    model.reply = lambda body: faults.cut_off("1. It was") if step_of(body) == "revision" else faults.bad_key()
    drain("revise", check=False)
    model.reply = scripted

    assert command("revise", "repair")[0] == "Revised: 1. Waiting: 0\n"
    assert len(sent(model, "revision")) == Generation.objects.filter(step="revised_answer").count() == 1


def test_a_job_that_is_repeated_asks_nothing_more(study, model):
    give_feedback(study, screens=1)
    drain("revise")
    Job.objects.filter(kind="revise").update(state="queued")

    drain("revise")

    assert len(model.requests) == 2 and Generation.objects.exclude(feedback=None).count() == 2


def test_finding_no_error_needs_no_words_and_is_not_revised(study, model, exported):
    with pytest.raises(InvalidAnswers, match="not both"):
        give_feedback(study, location=["a step is missing", "no error found"])
    with pytest.raises(InvalidAnswers, match="suggestion"):
        give_feedback(study, suggestion=" ")

    give_feedback(study, location="no error found", issue=[], description="", suggestion="")

    assert {row["no_error"] for row in exported(study, "feedback.csv")} == {"1"}
    assert not Job.objects.filter(kind="revise").exists()


def test_a_leak_is_flagged_and_only_a_person_overrules_the_flag(study, model, exported):
    give_feedback(study, screens=1, suggestion="The answer should be yes.")
    give_feedback(study, screens=1, suggestion="There is no control group.")
    drain("revise")
    command("judge", study.slug, "--model", "openai:judge")

    def labels():
        names = ("leaked", "leaked_model", "edit_made", "edit_made_second", "edit_made_model")
        return [tuple(row[name] for name in names) for row in exported(study, "feedback.csv")]

    assert labels() == [("1", "1", "", "", "1"), ("0", "1", "", "", "1")]
    judging.label(first := Feedback.objects.order_by("pk")[0], "olga", edit_made=False, leaked=False)
    judging.label(first, "theo", edit_made=True, leaked=True)
    assert labels()[0] == ("0", "1", "0", "1", "1")


def test_a_model_judge_is_blind_to_the_answers_and_resumes(study, model):
    with pytest.raises(CommandError, match="no revision to judge"):
        command("judge", study.slug, "--model", "openai:judge")
    give_feedback(study)
    model.reply = lambda body: "Yes, indubitably." if step_of(body) == "answer" else scripted(body)
    drain("revise")

    for _ in range(2):
        out, _ = command("judge", study.slug, "--model", "openai:judge")

    assert out == "Model-labelled by openai:judge: 5 of 5, 5 with the edit made\n"
    assert len(sent(model, "judge")) == 5 and "indubitably" not in json.dumps(sent(model, "judge"))


def test_rationales_from_a_table_wait_until_a_model_is_named(db, tmp_path, model):
    command("new", folder := tmp_path / "own", "--from", "rationale-repair")
    give_feedback(study := load_folder(folder))
    drain("revise")
    with pytest.raises(CommandError, match=r"name a model under \[rationales\]"):
        command("revise", "own")
    model.reply = lambda body: "Somebody"

    study = load_folder(edit(folder, "[rationales]", '[rationales]\nmodel = "openai:mender"'))

    assert command("revise", "own")[0] == "Revised: 5. Waiting: 0\n"
    assert study.version.number == 1 and {body["model"] for body in model.requests} == {"mender"}


def test_a_model_is_the_critic_of_the_same_rationales_and_their_author_revises(study, model, exported):
    give_feedback(study)
    drain("revise")
    assert runmodel(study, "--dry-run")[0].startswith("20 calls")
    model.requests.clear()

    runmodel(study, model="openai:critic")

    rows = exported(study, "feedback.csv")
    people, critic = ([row for row in rows if row["kind"] == kind] for kind in ("human", "model"))
    assert sorted(row["generation"] for row in critic) == sorted(row["generation"] for row in people)
    assert {(row["model"], row["issue"], row["suggestion"]) for row in critic} == {
        ("openai:critic", '["incorrect inference"]', "Read on.")
    }
    assert [body["model"] for body in sent(model, "critic") + sent(model, "revision")] == ["critic"] * 5 + ["fake"] * 5
    assert Generation.objects.filter(step="revised_answer", feedback__trial__assignment__kind="model").count() == 5
    assert set(Response.objects.values_list("outcome", flat=True)) == {"answered"}


def test_a_critics_unreadable_reply_is_no_critique(study, model):
    model.reply = lambda body: "I would rather not." if step_of(body) == "critic" else scripted(body)

    runmodel(study)

    assert not Feedback.objects.exists()
    assert set(Response.objects.filter(question__startswith="feedback.").values_list("outcome")) == {("undecided",)}
    overall = table(results_of(study), "repairs", "format", "final", "final_n")[-1]
    assert overall == ("All formats", 0, 5)


def test_a_critic_is_not_told_an_answer_that_people_are_not_shown(study, folder, model):
    runmodel(load_folder(edit(folder, 'disclose = ["answer"]', "")))

    assert [("Reference answer: (not shown)" in prompt(body)) for body in sent(model, "critic")] == [True] * 5


def test_a_simulation_runs_the_whole_loop_with_no_model_and_says_so(db, model, exported):
    study = load_folder(settings.EXAMPLES / "rationale-repair")

    copy = Study.objects.get(slug=command("simulate", study.slug, "--participants", 5)[0].strip())
    drain("revise")

    critiques = [row for row in exported(copy, "feedback.csv") if row["no_error"] == "0"]
    revised = [row for row in exported(copy, "generations.csv") if row["feedback"]]
    assert len(revised) == 2 * len(critiques) > 30 and {(row["source"], row["model"]) for row in revised} == {
        ("simulated", "")
    }
    assert {(row["kind"], row["edit_made"], bool(row["edit_made_simulated"])) for row in critiques} == {
        ("simulated", "", True)
    }
    assert (model.requests, exported(study, "feedback.csv")) == ([], [])
