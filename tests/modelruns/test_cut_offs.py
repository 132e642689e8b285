"""Replies that reach their limit, in a model's run of a study."""

import re

import pytest
from django.core.management import CommandError

from annotation.llm import dispatch
from annotation.llm.exchange import ROOM_TO_THINK, Reply, Request
from annotation.modelruns import gateway
from annotation.modelruns.call_cache import CallCache
from annotation.models import ModelCall, Run
from tests.support.fake_openai import Completion, error
from tests.support.fake_providers import limit_of, ollama, openai, thinking, vllm
from tests.support.model_runs import answers, number_in, runmodel
from tests.support.studies import BLOCK, QUESTION, load_folder, write_study

ROOMY = 256 + ROOM_TO_THINK


def yes(body):
    return "Yes"


@pytest.fixture
def study(db, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "FIRST_WAIT_SECONDS", 0.001)

    def make(models="", name="study", items=40):
        return load_folder(write_study(tmp_path / name, body=f"{QUESTION}{BLOCK}\n[models]\n{models}", items=items))

    return make


def announced(said):
    return int(re.search(r"at most ([\d,]+) output tokens", said)[1].replace(",", ""))


def test_a_thinking_model_is_cut_off_once_and_then_starts_with_room(study, fake_openai):
    fake_openai.reply = ollama(yes, tokens=1500)

    assert runmodel(study())[0].endswith("40 answered, 0 failed")
    assert list(map(limit_of, fake_openai.requests)) == [256, *[ROOMY] * 40]

    runmodel(study("samples = 2"))

    assert list(map(limit_of, fake_openai.requests[41:])) == [ROOMY] * 40


def test_a_model_that_is_known_to_reason_is_never_cut_off(study, fake_openai):
    fake_openai.reply = openai(yes, tokens=1500)

    runmodel(study())

    assert not ModelCall.objects.filter(outcome="truncated").exists() and len(answers("answer")) == 40


def test_a_limit_that_the_study_set_is_kept_and_a_run_of_cut_offs_stops_early(study, fake_openai):
    fake_openai.reply = ollama(yes, tokens=1500)

    with pytest.raises(CommandError, match=r"all cut off.* 300 tokens. Set a higher max_tokens under \[models\]"):
        runmodel(study("max_tokens = 300", items=194))

    assert set(map(limit_of, fake_openai.requests)) == {300} and 18 <= len(fake_openai.requests) <= 50
    assert Run.objects.get().failed == len(fake_openai.requests)


def test_a_model_that_never_ends_stops_the_run_early_too(study, fake_openai):
    fake_openai.reply = ollama(yes, tokens=10**5)

    with pytest.raises(CommandError, match=f"all cut off.* {ROOMY:,} tokens"):
        runmodel(study(items=194))

    assert len(fake_openai.requests) <= 50


def test_a_run_whose_hardest_items_come_first_does_not_stop(study, fake_openai):
    fake_openai.reply = thinking(yes, lambda body: 999 * (number_in(body) <= 60))

    assert runmodel(study("max_tokens = 300", items=100))[0].endswith("40 answered, 60 truncated, 0 failed")
    assert len(fake_openai.requests) == 100


def test_a_run_that_stopped_on_its_cut_offs_asks_first_for_what_it_has_not_tried(study, fake_openai):
    loaded, fake_openai.reply = study("max_tokens = 300", items=100), thinking(yes, 999)
    for _ in range(2):
        with pytest.raises(CommandError):
            runmodel(loaded, "--concurrency", 1)

    assert len(set(map(number_in, fake_openai.requests))) >= len(fake_openai.requests) - gateway.PROBES > 25


def test_room_is_given_only_within_the_cap_on_tokens(study, fake_openai):
    fake_openai.reply = ollama(yes, tokens=1500)

    with pytest.raises(CommandError, match="cap on tokens"):
        runmodel(study(), "--max-total-tokens", 20_000)

    run = Run.objects.get()
    assert 10_000 < run.input_tokens + run.output_tokens <= 20_000


def test_room_shrinks_to_what_the_servers_context_holds(study, fake_openai):
    fake_openai.reply = vllm(yes, tokens=1500, context=4096)

    assert runmodel(study())[0].endswith("40 answered, 0 failed")
    assert len(fake_openai.requests) < 40 + 20 and limit_of(fake_openai.requests[-1]) == 256 + 2048


def test_a_cut_off_that_the_context_cannot_mend_is_paid_for_once(study, fake_openai):
    fake_openai.reply = vllm(yes, tokens=1500, context=400)

    result, said = runmodel(study(items=1))

    assert result.endswith("1 truncated, 0 failed") and "Give it a larger context" in said
    assert Run.objects.get().output_tokens == 256


def test_a_model_with_a_low_ceiling_on_replies_gets_what_it_allows(study, fake_openai):
    too_large = error(400, "max_tokens is too large: this model supports at most 4096.", param="max_tokens")
    fake_openai.reply = lambda body: too_large if limit_of(body) > 4096 else thinking(yes, 1500)(body)

    assert runmodel(study(items=3))[0].endswith("3 answered, 0 failed")


@pytest.mark.parametrize("setting", ["max_tokens = {}", "parameters = {{ max_tokens = {} }}"])
def test_a_raised_limit_continues_the_run_and_pays_only_for_the_cut_offs(study, fake_openai, setting):
    fake_openai.reply = thinking(yes, lambda body: 500 * (number_in(body) % 5 == 0))
    assert runmodel(study(setting.format(100)))[0].endswith("32 answered, 8 truncated, 0 failed")
    fake_openai.requests.clear()

    result, said = runmodel(study(setting.format(1000)))

    assert result.endswith("40 answered, 0 failed") and "To ask: 8 calls" in said
    assert sorted(map(number_in, fake_openai.requests)) == list(range(5, 41, 5))
    assert (Run.objects.get().calls, Run.objects.get().model_calls.count()) == (48, 48)


@pytest.mark.parametrize(
    ("first", "second"), [("max_tokens = 100", ""), ("", "max_tokens = 100"), ("", "max_tokens = 999")]
)
def test_another_study_reuses_a_finished_reply_under_any_limit_that_it_fits(study, fake_openai, first, second):
    runmodel(study(first, items=3))

    runmodel(study(second, "other", items=3))

    assert len(fake_openai.requests) == 3 and len(answers("answer")) == 6


def test_a_lower_limit_that_a_reply_would_not_fit_is_another_run_and_asks_for_it_again(study, fake_openai):
    fake_openai.reply = thinking(yes, lambda body: 500 * (number_in(body) == 2))
    runmodel(study("max_tokens = 1000", items=3))

    assert runmodel(study("max_tokens = 100", items=3))[0].endswith("2 answered, 1 truncated, 0 failed")
    assert Run.objects.count() == 2 and list(map(number_in, fake_openai.requests[3:])) == [2]


@pytest.mark.parametrize("models", ["", "max_tokens = 300"])
def test_the_worst_server_reaches_the_announced_bound_and_does_not_pass_it(study, fake_openai, models):
    """It fills every limit, and then gives up. The first reply is a cut-off, so that the rest have room."""

    def worst(body):
        reason = "length" if len(fake_openai.requests) == 1 and not models else "error"
        return Completion("", reason, thought=limit_of(body) - 1)

    fake_openai.reply = worst

    _, said = runmodel(study(models, items=5))

    assert announced(said) - ROOM_TO_THINK * (not models) == Run.objects.get().output_tokens


def test_a_reply_that_another_run_stored_first_is_still_on_record(db, fake_openai):
    cache = CallCache("openai:fake", gateway.backend_for("openai:fake"))
    request = Request([{"role": "user", "content": "?"}], 16)

    def store(text):
        arrival = dispatch.Arrival("", request, Reply("replied", text, output_tokens=1), final=True)
        return cache.save([cache.as_call(arrival)])[0].text

    assert (store("Yes"), store("No")) == ("Yes", "Yes")
    assert sorted(ModelCall.objects.values_list("text", flat=True)) == ["No", "Yes"]
