import re
from datetime import UTC, datetime, timedelta

import pytest

from annotation.core import jobs
from annotation.modelruns.admin.runs import CancelRun, ResumeRun, RunModel
from annotation.models import Job, Run
from annotation.studies.admin.jobs import RetryJobs
from tests.admin.pages import nothing_written, url, words
from tests.support import fake_openai as faults
from tests.support.fake_providers import limit_of, thinking
from tests.support.jobs import drain
from tests.support.model_runs import answers, number_in
from tests.support.studies import BLOCK, QUESTION, load_folder, write_study

PRICES = "\n[models.prices]\nfake = { input = 1000, output = 100000 }\n"
START = {"model": "openai:fake", "concurrency": 2}


@pytest.fixture
def study(owner, tmp_path, fake_openai):
    return load_folder(write_study(tmp_path / "study", items=4, people=3, body=QUESTION + BLOCK + PRICES), user=owner)


def test_the_calls_and_their_cost_are_shown_before_any_is_made(console, study, fake_openai):
    with nothing_written():
        page = words(console.get(RunModel.url(study)))

    assert "Calls 4 Input tokens about" in page
    assert re.search(r"Cost with fake up to \$102\.\d\d if no call is retried.*at most \$16,89\d\.\d\d", page)
    assert fake_openai.requests == []


def test_a_started_run_shows_its_progress_answers_and_cost(console, study):
    assert "Queued" in words(console.post(RunModel.url(study), START, follow=True))

    drain("runmodel")

    run = Run.objects.get()
    page = words(console.get(url("run", run)))
    assert "Answers 4 answered Calls 4" in page
    assert f"Cost ${(run.input_tokens * 1000 + 4 * 100000) / 1e6:.2f}" in page
    assert "openai:fake" in words(console.get(url("study", study)))


def test_a_model_without_a_backend_is_refused_beside_its_field(console, study):
    response = console.post(RunModel.url(study), START | {"model": "gpt"})

    assert "openai:" in response.context["form"].errors["model"][0]
    assert not Run.objects.exists()


def test_a_cancelled_run_makes_no_call_until_it_is_resumed(console, study, fake_openai):
    console.post(RunModel.url(study), START)
    chosen = {"run": Run.objects.get().pk}

    assert "Resume" in words(console.post(CancelRun.url(study), chosen, follow=True))
    drain("runmodel")
    assert fake_openai.requests == []

    console.post(ResumeRun.url(study), chosen | {"concurrency": 2})
    drain("runmodel")
    assert answers("outcome") == [("answered",)] * 4


def test_retrying_asks_for_what_failed_and_nothing_else(console, study, fake_openai):
    fake_openai.reply = lambda body: faults.cut_off() if number_in(body) == 3 else "Yes"
    console.post(RunModel.url(study), START)
    drain("runmodel")
    run = Run.objects.get()
    page = words(console.get(url("run", run)))
    assert "Done, with failures" in page
    assert "3 answered, 1 truncated" in page

    fake_openai.reply, fake_openai.requests = lambda body: "Yes", []
    console.post(ResumeRun.url(study), {"run": run.pk, "concurrency": 2})
    drain("runmodel")

    assert list(map(number_in, fake_openai.requests)) == [3]
    assert "Answers 4 answered" in words(console.get(url("run", run)))


def test_retry_sends_a_raised_limit_for_the_cut_offs_alone(console, owner, tmp_path, fake_openai):
    def load(limit):
        body = f"{QUESTION}{BLOCK}\n[models]\nmax_tokens = {limit}"
        return load_folder(write_study(tmp_path / "study", items=4, body=body), user=owner)

    fake_openai.reply = thinking(lambda body: "Yes", lambda body: 150 * (number_in(body) == 3))
    console.post(RunModel.url(load(100)), START)
    drain("runmodel")
    fake_openai.requests.clear()

    console.post(ResumeRun.url(study := load(200)), {"run": Run.objects.get().pk, "concurrency": 2})
    drain("runmodel")
    console.post(RunModel.url(study), START)
    drain("runmodel")

    assert [(number_in(body), limit_of(body)) for body in fake_openai.requests] == [(3, 200)]
    assert Run.objects.get().settings["max_tokens"] == 200


def test_a_run_that_a_setting_stopped_goes_on_without_it(console, owner, tmp_path, fake_openai):
    def load(models):
        return load_folder(write_study(tmp_path / "study", body=f"{QUESTION}{BLOCK}\n[models]\n{models}"), user=owner)

    fake_openai.reply = lambda body: faults.error(400, param="top_k") if "top_k" in body else "Yes"
    console.post(RunModel.url(load("parameters = { top_k = 3 }")), START)
    drain("runmodel", check=False)
    assert Run.objects.get().state == "failed"

    console.post(ResumeRun.url(load("")), {"run": Run.objects.get().pk, "concurrency": 2})
    drain("runmodel")

    assert (Run.objects.get().state, answers("outcome")) == ("done", [("answered",)] * 4)


def test_a_run_that_the_server_holds_back_says_until_when(console, study):
    console.post(RunModel.url(study), START)
    Run.objects.update(waiting_until=(until := datetime.now(UTC) + timedelta(minutes=5)))

    assert f"waiting until {until:%F %H:%M:%S} UTC" in words(console.get(url("run", Run.objects.get())))
    assert f"Waiting until {until:%F %H:%M:%S} UTC" in words(console.get(url("study", study)))


def test_the_form_names_the_servers_of_this_installation(console, study, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL_LAB", "http://ann:secret@127.0.0.1:1/v1")

    page = words(console.get(RunModel.url(study)))

    assert "lab:NAME" in page and "127.0.0.1" not in page


def test_a_bad_key_stops_the_run_and_is_not_shown(console, study, fake_openai):
    fake_openai.reply = lambda body: faults.bad_key()
    console.post(RunModel.url(study), START)

    drain("runmodel", check=False)

    page = words(console.get(url("run", Run.objects.get())))
    assert "Stopped" in page
    assert "OPENAI_API_KEY" in page
    assert faults.KEY not in page


def test_a_run_cannot_be_cancelled_through_another_study(console, study, owner, tmp_path):
    other = load_folder(write_study(tmp_path / "other"), user=owner)
    console.post(RunModel.url(study), START)

    assert console.post(CancelRun.url(other), {"run": Run.objects.get().pk}).status_code == 404
    assert Run.objects.get().state == "queued"


def test_failed_jobs_are_named_on_the_study_and_can_be_tried_again(console, study):
    jobs.enqueue("unheard-of", study.pk)
    drain("unheard-of", check=False)
    assert "1 background job failed" in words(console.get(url("study", study)))

    console.post(RetryJobs.url(study))

    assert Job.objects.get(kind="unheard-of").state == "queued"


def test_the_study_says_when_no_worker_takes_its_jobs(console, study, clock):
    console.post(RunModel.url(study), START)
    assert "No worker" not in words(console.get(url("study", study)))

    clock.advance(minutes=1)

    assert "No worker" in words(console.get(url("study", study)))
