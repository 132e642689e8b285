import os
import signal
import threading
import time
from collections import Counter

import pytest
from django.core.management import CommandError

from annotation.llm import dispatch
from annotation.modelruns import model_walk
from annotation.models import Assignment, Job, ModelCall, Run
from annotation.results.export import export_study
from tests.support.fake_openai import KEY, bad_key, cut_off, drop, error, no_quota, rate_limit, stall
from tests.support.fake_providers import openai as reasoning_model
from tests.support.model_runs import answers, number_in, runmodel
from tests.support.processes import free_port
from tests.support.studies import BLOCK, QUESTION, load_folder, write_study


@pytest.fixture
def study(db, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "FIRST_WAIT_SECONDS", 0.001)
    return lambda name="study", **options: load_folder(write_study(tmp_path / name, **options))


def test_failures_are_never_answers_and_a_rerun_asks_for_them_alone(study, fake_openai, monkeypatch):
    monkeypatch.setenv("OPENAI_TIMEOUT_SECONDS", "1")
    monkeypatch.setattr(dispatch, "TRIES", 2)
    faults = [rate_limit(0), stall(1.5), cut_off("No"), error(500, "Down."), drop()]
    fake_openai.reply = lambda body: "Yes" if (n := number_in(body)) % 5 else faults[n // 5 % 5]
    loaded = study(items=100)

    result, said = runmodel(loaded)

    assert result.endswith("80 answered, 4 truncated, 16 failed") and "Failed or cut off: 20" in said
    unanswered = {(answer, correct) for outcome, answer, correct in answers("outcome", "answer", "correct")[80:]}
    assert unanswered == {("", None)}
    fake_openai.requests.clear()
    fake_openai.reply = lambda body: "No"

    assert runmodel(loaded)[0].endswith("100 answered, 0 failed")
    assert sorted(map(number_in, fake_openai.requests)) == list(range(5, 101, 5))
    assert Counter(answers("answer")) == {("Yes",): 80, ("No",): 20}
    assert Run.objects.get().failed == 0


def test_studies_share_the_cache_but_models_do_not(study, fake_openai, tmp_path):
    first, second = study("one"), study("two", items=5)

    for loaded in (first, first, second):
        runmodel(loaded)
    assert len(fake_openai.requests) == 5
    assert export_study(second, tmp_path / "out")["model_calls.jsonl"] == 5

    runmodel(first, model="openai:other")
    assert len(fake_openai.requests) == 9


def test_equal_requests_in_flight_are_sent_once(study, fake_openai):
    runmodel(study(items=[{"id": str(n), "text": "The same.", "label": "Yes"} for n in range(10)]))

    assert (len(fake_openai.requests), len(answers("answer"))) == (1, 10)


def test_so_many_calls_are_made_at_once_and_no_more(study, fake_openai):
    together = threading.Barrier(5, timeout=30)
    fake_openai.reply = lambda body: "Yes" if number_in(body) == 1 or together.wait() >= 0 else ""

    runmodel(study(items=21), "--concurrency", 5)

    assert (fake_openai.peak, len(fake_openai.requests)) == (5, 21)


def test_a_slow_database_leaves_few_paid_replies_unstored(study, fake_openai, monkeypatch):
    unstored, submit = [], model_walk.submit

    def slow_submit(*arguments, **options):
        time.sleep(0.02)
        unstored.append(len(fake_openai.requests) - ModelCall.objects.count())
        return submit(*arguments, **options)

    monkeypatch.setattr(model_walk, "submit", slow_submit)
    loaded = study(items=60)
    runmodel(loaded, "--concurrency", 2, "--max-calls", 60)

    assert len(unstored) == ModelCall.objects.count() == 60
    assert max(unstored) <= 4


def test_nothing_is_sent_until_retry_after_has_passed(study, fake_openai):
    times = []

    def reply(body):
        times.append(time.monotonic())
        return rate_limit(1) if len(times) == 1 else "Yes"

    fake_openai.reply = reply

    assert runmodel(study())[0].endswith("4 answered, 0 failed")
    assert min(times[1:]) - times[0] >= 1


@pytest.mark.parametrize("fault", [bad_key, no_quota, lambda: rate_limit(7200)])
def test_a_fault_of_the_account_stops_the_run_at_once_and_the_key_is_kept_nowhere(
    study, fake_openai, fault, tmp_path, caplog
):
    loaded, fake_openai.reply = study(items=50), lambda body: fault()

    with pytest.raises(CommandError) as stopped:
        runmodel(loaded)

    assert len(fake_openai.requests) == 1 and not Assignment.objects.exists()
    assert Job.objects.get(kind="runmodel", state="failed").error == str(stopped.value)
    export_study(loaded, tmp_path / "out")
    exported = [path.read_text() for path in (tmp_path / "out").iterdir() if path.is_file()]
    assert KEY not in repr([str(stopped.value), caplog.text, list(ModelCall.objects.values()), exported])


def test_a_quota_that_runs_out_keeps_every_reply_and_the_run_resumes(study, fake_openai):
    loaded = study(items=60)
    fake_openai.reply = lambda body: "Yes" if number_in(body) <= 20 else no_quota()
    with pytest.raises(CommandError):
        runmodel(loaded, "--concurrency", 4)
    assert answers("outcome") == [("answered",)] * 20 and len(fake_openai.requests) <= 24

    fake_openai.requests.clear()
    fake_openai.reply = lambda body: "Yes"

    assert runmodel(loaded)[0].endswith("60 answered, 0 failed")
    assert len(fake_openai.requests) == 40


def test_ctrl_c_keeps_the_calls_in_flight_and_the_run_resumes(study, fake_openai):
    def reply(body):
        if len(fake_openai.requests) == 3:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.5)
        return "Yes"

    loaded, fake_openai.reply = study(items=12), reply
    with pytest.raises(KeyboardInterrupt):
        runmodel(loaded, "--concurrency", 1)
    assert ModelCall.objects.count() == len(fake_openai.requests) < 12

    assert runmodel(loaded)[0].endswith("12 answered, 0 failed")
    assert len(fake_openai.requests) == 12


def test_a_server_that_cannot_be_reached_stops_the_run(study, fake_openai, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{free_port()}/v1")

    with pytest.raises(CommandError, match="OPENAI_BASE_URL"):
        runmodel(study(items=3))

    assert not Assignment.objects.exists()


def test_a_server_that_fails_everything_is_not_asked_everything(study, fake_openai):
    fake_openai.reply = lambda body: error(400, "Unknown template.")

    with pytest.raises(CommandError, match="in a row failed"):
        runmodel(study(items=300))

    assert len(fake_openai.requests) < 100


def test_the_cap_on_calls_covers_retries_and_earlier_starts(study, fake_openai):
    loaded = study(items=20)
    fake_openai.reply = lambda body: error(500, "Down.") if len(fake_openai.requests) == 1 else "Yes"

    for cap in (7, 7, 9):
        with pytest.raises(CommandError, match="cap on calls"):
            runmodel(loaded, "--max-calls", cap)
        assert (len(fake_openai.requests), len(answers("answer"))) == (cap, cap - 1)

    assert runmodel(loaded, "--max-calls", 21)[0].endswith("20 answered, 0 failed")


def test_the_cap_on_tokens_is_never_passed(study, fake_openai):
    fake_openai.reply = lambda body: "Yes, " + "word " * 10

    with pytest.raises(CommandError, match="cap on tokens"):
        runmodel(study(items=100, body=f"{QUESTION}{BLOCK}\n[models]\nmax_tokens = 20"), "--max-total-tokens", 1000)

    run = Run.objects.get()
    assert 850 < run.input_tokens + run.output_tokens <= 1000


def test_a_reasoning_model_is_adapted_to_once_and_that_is_said(study, fake_openai):
    fake_openai.reply = reasoning_model(lambda body: "Yes")

    result, said = runmodel(study(items=20))

    assert result.endswith("20 answered, 0 failed") and "temperature" in said
    assert len(fake_openai.requests) == 23
    assert not any("temperature" in call.request for call in ModelCall.objects.filter(outcome="replied"))
