"""Limits on rationales and revisions, and what the pages say of a run that did not go well."""

import re

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.test import Client

from annotation.models import Job, Run
from annotation.rationales.loop import judging, revising
from annotation.rationales.models import Feedback, Generation
from annotation.recruiting.recruitments import launch_link
from tests.admin.pages import url, words
from tests.rationales.loop.studies import (
    command,
    edit,
    format_of,
    generate,
    give_feedback,
    number_of,
    scripted,
    sent,
    step_of,
    write_folder,
)
from tests.support import fake_openai as faults
from tests.support.fake_providers import limit_of, thinking
from tests.support.jobs import drain
from tests.support.studies import load_folder
from tests.support.sweeps import sweep

AGAIN = {"concurrency": 8}


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "repair", extra="rationale_tokens = 100\nanswer_tokens = 20")


@pytest.fixture
def olga(loaded):
    loaded.owners.add(user := User.objects.create_user("olga", is_staff=True))
    (client := Client()).force_login(user)
    return client


def at(study, action):
    return f"/admin/annotation/study/{study.pk}/{action}/"


def long_in(step, example=None, name=None):
    """Such replies need 150 tokens."""

    def is_long(body):
        return step_of(body) == step and example in (None, number_of(body)) and (not name or format_of(body) == name)

    return thinking(scripted, lambda body: 150 * is_long(body))


def test_a_thinking_model_gets_room_unless_the_study_sets_a_limit(db, tmp_path, model):
    model.reply = thinking(scripted, 1500)

    _, out = generate(load_folder(write_folder(tmp_path / "open")))

    assert out.endswith("5 rationales, 1 place\n") and len(model.requests) == 67


def test_a_generation_whose_rationales_are_all_cut_off_stops_early(db, tmp_path, model):
    model.reply = long_in("rationale")

    with pytest.raises(CommandError, match=r"Set a higher rationale_tokens under \[rationales\]"):
        generate(load_folder(write_folder(tmp_path / "many", 50, extra="most_exemplars = 0\nrationale_tokens = 100")))

    assert len(model.requests) < 100


def test_raising_rationale_tokens_pays_only_for_the_cut_offs_and_keeps_the_run(loaded, folder, model):
    model.reply = long_in("rationale", 2)
    study, out = generate(loaded)
    assert "procedural 5 1 33.3 5/5" in out
    spent = Run.objects.get().output_tokens
    before, model.requests = sent(model, "rationale"), []

    study, _ = generate(load_folder(edit(folder, "= 100", "= 5000")))

    assert sorted(map(step_of, model.requests)) == ["answer"] * 5 + ["rationale"] * 5
    assert all(body | {"max_tokens": 100} in before for body in sent(model, "rationale"))
    run = Run.objects.get()
    assert (study.version.number, run.calls, run.failed, run.settings["rationale_tokens"]) == (1, 71, 0, 5000)
    assert run.output_tokens > spent


def test_retry_sends_the_raised_limit(loaded, folder, model, olga):
    model.reply = long_in("rationale", 2, "procedural")
    generate(loaded)
    load_folder(edit(edit(folder, "= 100", "= 200"), "Help a model", "Help our model"))
    model.requests.clear()

    olga.post(at(loaded, "resume-run"), AGAIN | {"run": Run.objects.get().pk})
    drain()

    assert [(step_of(body), limit_of(body)) for body in model.requests] == [("rationale", 200), ("answer", 20)]


def test_a_cut_off_rationale_that_was_used_is_written_again_under_a_higher_limit(loaded, folder, model):
    edit(folder, "= 100", "= 100\nuse_cut_off = true")
    model.reply = lambda b: faults.cut_off(scripted(b)) if limit_of(b) == 100 and number_of(b) == 2 else scripted(b)
    generate(load_folder(folder))
    model.requests.clear()

    generate(load_folder(edit(folder, "= 100", "= 200")))

    assert list(map(number_of, sent(model, "rationale"))) == [2] * 5
    assert (
        set(Generation.objects.values_list("outcome", flat=True)) == {"answered"} and Generation.objects.count() == 66
    )


def test_a_limit_too_low_for_the_rationales_has_them_written_again(loaded, folder, model):
    model.reply = thinking(scripted, lambda body: 50 * (step_of(body) == "rationale" and number_of(body) == 2))
    generate(loaded)
    model.requests.clear()

    study = load_folder(edit(folder, "= 100", "= 40"))

    assert study.version.state == "loaded"
    generate(study)
    assert list(map(number_of, model.requests)) == [2] * 5


@pytest.mark.parametrize("change", sweep("model", "temperature"))
def test_a_replaced_generation_stays_on_record_and_out_of_the_methods(study, folder, model, olga, tmp_path, change):
    first = Run.objects.get()
    if change == "temperature":
        study = load_folder(edit(folder, "= 100", "= 100\ntemperature = 1"))
    generate(study, model="openai:other")

    assert Run.objects.get(pk=first.pk).output_tokens == first.output_tokens > 0
    assert "Replaced" in words(olga.get(url("run", first)))
    command("report", study.slug, "--out", tmp_path / "report")
    results = (tmp_path / "report/results.json").read_text()
    assert "openai:other" in results and "openai:fake" not in results


@pytest.mark.parametrize(("step", "setting"), [("revision", "rationale_tokens"), ("answer", "answer_tokens")])
def test_a_cut_off_revision_waits_for_a_higher_limit(study, folder, model, olga, step, setting):
    model.reply = long_in(step)
    give_feedback(study, screens=2)
    drain("revise")
    page = words(olga.get(at(study, "change")))
    assert "2 waiting" in page and f"Set a higher {setting} under [rationales]" in page and "max_tokens" not in page
    model.requests.clear()
    revising.ask_for_all(study.pk)
    drain("revise")
    assert model.requests == []

    study = load_folder(edit(edit(folder, "tokens = 20", "tokens = 200"), "= 100", "= 200"))
    olga.post(at(study, "revise"))
    drain("revise")

    assert study.version.number == 1 and len(sent(model, "answer")) == 2
    assert len(sent(model, "revision")) == 2 * (step == "revision")
    assert "0 waiting" in words(olga.get(at(study, "change")))
    assert Run.objects.get(purpose="revise").outcomes == {"answered": 2}


def test_a_run_of_revisions_is_done_once_its_cause_is_mended(study, model, olga):
    give_feedback(study, screens=2)
    model.reply = lambda body: faults.bad_key()
    drain("revise", check=False)
    run = Run.objects.get(purpose="revise")
    assert run.failed == 2 and "2 background jobs failed" in words(olga.get(at(study, "change")))
    model.reply = scripted

    command("revise", study.slug)

    assert f"Run {run.pk} Done Purpose" in re.sub(
        " The server .*? Purpose", " Purpose", words(olga.get(url("run", run)))
    )
    assert not Job.objects.filter(state="failed").exists()


def test_a_generation_that_an_empty_pool_stopped_is_done_once_the_range_is_wider(loaded, folder, model):
    with pytest.raises(CommandError, match="pool is empty"):
        generate(loaded, "--limit", 3)

    load_folder(edit(folder, 'wrong = "all"', "wrong = 3"))

    assert (Run.objects.get().state, Run.objects.get().job.error) == ("done", "")


def test_a_launch_says_that_the_generation_is_incomplete_and_a_later_retry_is_refused(loaded, model, olga):
    model.reply = lambda b: faults.error(400, "No.") if (step_of(b), number_of(b)) == ("answer", 2) else scripted(b)
    study, _ = generate(loaded)
    warning = "The generation is not complete: 5 answers for 1 example"

    assert warning in words(olga.get(at(study, "launch") + "?on=link"))
    assert warning in command("launch", study.slug, "--on", "link")[1]

    run = Run.objects.get()
    page = words(olga.post(at(study, "resume-run"), AGAIN | {"run": run.pk}, follow=True))
    assert "This run cannot go on" in page and "frozen" in page and "Retry what failed" not in page
    assert (Run.objects.get().state, Run.objects.get().failed) == ("done", 5)


def test_running_a_model_says_that_it_freezes_the_rationales_until_they_are(study, olga):
    assert "freezes this study's rationales" in words(olga.get(at(study, "runmodel")))
    assert "freezes this study's rationales" in command("runmodel", study.slug, "--model", "openai:a", "--dry-run")[1]

    launch_link(study)

    assert "freezes" not in words(olga.get(at(study, "runmodel")))


def test_no_page_of_a_study_without_rationales_advises_a_flag(loaded, olga):
    for action in ("change", "runmodel", "launch", "simulate", "preview", "model-judge", "generate", "edit"):
        text = re.sub(
            r"<(script|style).*?</\1>|<[^>]*>", " ", olga.get(at(loaded, action), follow=True).text, flags=re.S
        )
        assert not re.findall(r" --[a-z]+", text), action


def test_a_judge_whose_replies_are_all_unreadable_is_not_shown_as_done_or_credited(study, model, olga, tmp_path):
    give_feedback(study)
    drain("revise")
    model.reply = lambda body: "It depends."

    _, said = command("judge", study.slug, "--model", "openai:mumbler")

    page = words(olga.get(url("run", Run.objects.get(purpose="judge"))))
    assert "No answers" in page and "Answers 5 undecided" in page and "no verdict that could be read: 5" in said
    command("report", study.slug, "--out", tmp_path / "report")
    assert "mumbler" not in (tmp_path / "report/results.json").read_text()


def test_no_page_shows_a_new_answer_until_a_person_has_judged_its_revision(study, model, olga):
    model.reply = lambda body: "Yes, indubitably." if step_of(body) == "answer" else scripted(body)
    give_feedback(study, screens=1)
    drain("revise")
    command("judge", study.slug, "--model", "openai:judge")
    critique, answer = Feedback.objects.get(), Generation.objects.get(step="revised_answer")
    lists = ["feedback/", "feedback/?repaired=1", "generation/?step=revised_answer"]
    pages = [url("feedback", critique), url("generation", answer), *(f"/admin/annotation/{one}" for one in lists)]
    filtered = "/admin/annotation/generation/?step=revised_answer&correct=1"

    def shown():
        return [">Right<" in olga.get(page).text for page in pages], "indubitably" in olga.get(pages[1]).text

    assert shown() == ([False] * 5, False) and olga.get(filtered).context["cl"].result_count == 0
    judging.label(critique, "olga", edit_made=True, leaked=False)
    assert shown() == ([True] * 5, True) and olga.get(filtered).context["cl"].result_count == 1
