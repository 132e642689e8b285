import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

from annotation.llm.backends import make_backend
from annotation.llm.exchange import Request, Unavailable
from annotation.llm.openai_server import provider_at
from tests.support.fake_openai import (
    KEY,
    Completion,
    Http,
    bad_key,
    cut_off,
    drop,
    error,
    no_quota,
    prompt,
    rate_limit,
    refusal,
    stall,
)
from tests.support.fake_providers import openai as reasoning_model
from tests.support.processes import free_port


def request(text="Does it follow?", **settings):
    return Request([{"role": "user", "content": text}], **{"max_tokens": 16, **settings})


def ask(backend=None, **settings):
    return (backend or make_backend("openai:small")).complete([request(**settings)])[0]


def completion(message, **rest):
    return Http(200, {"choices": [{"message": message, "finish_reason": "stop"}], **rest})


def test_a_reply_records_what_was_sent_and_what_came_back(fake_openai):
    text = "{name} {{ x }} } %s a <b> c 007 null 是"

    reply = ask(text=text, parameters={"seed": 7})

    messages = [{"role": "user", "content": text}]
    assert fake_openai.requests == [reply.sent]
    assert reply.sent == {"model": "small", "messages": messages, "max_tokens": 16, "temperature": 0, "seed": 7}
    assert (reply.outcome, reply.text, reply.served_model) == ("replied", "Yes", "small-served")
    assert (reply.input_tokens, reply.output_tokens) == (reply.raw["usage"]["prompt_tokens"], 1)
    assert fake_openai.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert fake_openai.headers[0]["Content-Type"] == "application/json"


@pytest.mark.parametrize(
    ("fault", "outcome", "remedy", "said"),
    [
        ("", "replied", "", ""),
        (Completion(None), "replied", "", ""),
        (Completion("No", "STOP"), "replied", "", ""),
        (Completion("No", None), "replied", "", ""),
        (Completion("No", None, thought=16), "truncated", "", ""),
        (cut_off("No"), "truncated", "", ""),
        (error(400, "max_tokens or model output limit was reached."), "truncated", "", ""),
        (Completion("No", "content_filter: RECITATION"), "refused", "", "recitation"),
        (Http(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}), "refused", "", "filter"),
        (Completion("No", "MALFORMED_FUNCTION_CALL"), "failed", "", "unknown reason"),
        (error(403, "This model requires moderation. Your input was flagged.", code=403), "refused", "", "filter"),
        (refusal(), "refused", "", "refused"),
        (Completion("No", "content_filter"), "refused", "", "filter"),
        (error(400, code="content_filter", param="prompt"), "refused", "", "filter"),
        (Completion("No", "abort"), "failed", "retry", "gave up"),
        (Completion(None, "tool_calls"), "failed", "", "tool"),
        (bad_key(), "failed", "stop", "OPENAI_API_KEY"),
        (Http(400, [{"error": {"message": "API key not valid."}}]), "failed", "stop", "OPENAI_API_KEY"),
        (error(403), "failed", "stop", "may not use"),
        (error(404, code="model_not_found"), "failed", "stop", "not found"),
        (no_quota(), "failed", "stop", "quota"),
        (error(429, type="insufficient_quota"), "failed", "stop", "quota"),
        (error(429, code="billing_not_active"), "failed", "stop", "quota"),
        (error(429, code="project_spend_limit_exceeded"), "failed", "stop", "quota"),
        (error(429, code="organization_usage_limit_exceeded"), "failed", "stop", "quota"),
        (Http(200, {"error": {"code": 402, "message": "Pay"}}), "failed", "stop", "quota"),
        (rate_limit(), "failed", "slow_down", "rate limit"),
        (error(429, "Request too large for small", code="rate_limit_exceeded"), "failed", "", "too long"),
        (error(400, code="context_length_exceeded", param="messages"), "failed", "", "too long"),
        (error(400, "max_tokens is over the maximum context length", code=400), "failed", "", "too long"),
        (error(400, type="exceed_context_size_error"), "failed", "", "too long"),
        (error(400, "max_tokens is too large", param="max_tokens"), "failed", "stop", "max_tokens"),
        (error(400, code="unsupported_value", param="messages[0].role"), "failed", "stop", "settings"),
        (error(400, "Odd."), "failed", "", "Odd."),
        (error(408), "failed", "retry", "408"),
        (error(500), "failed", "retry", "500"),
        (Http(502, b"<h1>Bad gateway</h1>"), "failed", "retry", "Bad gateway"),
        (error(503, headers={"Retry-After": "1"}), "failed", "slow_down", "503"),
        (drop(), "failed", "retry", "broke"),
        (Http(200, b"<html>"), "failed", "retry", "not a chat completion"),
        (Http(200, b'{"choices": [{"message": {"content": "No'), "failed", "retry", "not a chat completion"),
        (Http(200, b"[" * 100_000), "failed", "retry", "not a chat completion"),
        (Http(200, {}), "failed", "retry", "not a chat completion"),
        (Http(200, {"choices": []}), "failed", "retry", "not a chat completion"),
        (Http(200, {"choices": [None]}), "failed", "retry", "not a chat completion"),
        (completion({"content": 0}), "failed", "retry", "no text"),
    ],
)
def test_each_fault_has_an_outcome_and_a_remedy_after_one_try(fake_openai, fault, outcome, remedy, said):
    fake_openai.reply = lambda body: fault

    reply = ask()

    assert (reply.outcome, reply.remedy) == (outcome, remedy)
    assert said in reply.error
    assert fake_openai.requests == [reply.sent]


def test_a_stalled_call_times_out(fake_openai, monkeypatch):
    monkeypatch.setenv("OPENAI_TIMEOUT_SECONDS", "0.3")
    fake_openai.reply = lambda body: stall()

    reply = ask()

    assert (reply.outcome, reply.remedy) == ("failed", "retry")
    assert "OPENAI_TIMEOUT_SECONDS" in reply.error


def test_a_server_that_is_down_is_named(monkeypatch):
    url = f"http://127.0.0.1:{free_port()}/v1"
    monkeypatch.setenv("OPENAI_BASE_URL", url)

    reply = ask()

    assert (reply.outcome, reply.remedy) == ("failed", "reconnect")
    assert url in reply.error


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "0.5"}, 0.5),
        ({"Retry-After": "600"}, 600),
        ({"retry-after-ms": "250", "Retry-After": "1"}, 0.25),
        ({"retry-after-ms": "soon", "Retry-After": "1"}, 1),
        ({"Retry-After": "Mon, 02 Mar 2026 09:00:30 GMT"}, 30),
        ({"Retry-After": "Mon Mar  2 09:00:30 2026"}, 30),
        ({"Retry-After": "Mon, 02 Mar 2026 08:00:30 GMT", "Date": "Mon, 02 Mar 2026 08:00:00 GMT"}, 30),
        ({"Retry-After": "Mon, 02 Mar 2026 08:00:00 GMT"}, 0),
        ({"Retry-After": "-1"}, 0),
        ({"Retry-After": "nan"}, None),
        ({}, None),
    ],
)
def test_retry_after_in_every_form(fake_openai, clock, headers, seconds):
    fake_openai.reply = lambda body: error(429, headers=headers)

    assert ask().retry_after_seconds == seconds


def test_it_adapts_to_a_reasoning_model_and_remembers(fake_openai):
    fake_openai.reply = reasoning_model(lambda body: "Yes")
    backend = make_backend("openai:thinker")

    replies = [ask(backend) for _ in range(4)]

    assert [reply.remedy for reply in replies] == ["adapt", "adapt", "", ""]
    assert [reply.sent for reply in replies] == fake_openai.requests
    assert set(replies[-1].sent) == {"model", "messages", "max_completion_tokens"}
    assert replies[0].thinks and replies[-1].sent["max_completion_tokens"] == 16
    assert "temperature" in replies[-1].note


def test_calls_refused_at_the_same_time_all_adapt(fake_openai):
    fake_openai.reply, fake_openai.latency = reasoning_model(prompt), 0.05
    backend = make_backend("openai:thinker")

    def persist(text):
        return [ask(backend, text=text) for _ in range(3)]

    with ThreadPoolExecutor(8) as pool:
        tries = list(pool.map(persist, "abcdefgh"))

    assert [replies[-1].text for replies in tries] == list("abcdefgh")
    assert {reply.remedy for replies in tries for reply in replies} == {"adapt", ""}


def test_settings_that_the_study_chose_are_never_dropped_or_changed(fake_openai):
    fake_openai.reply = reasoning_model(lambda body: "Yes")
    backend = make_backend("openai:thinker")
    ask(backend), ask(backend)

    reply = ask(backend, insists_on=["temperature", "max_tokens"])

    assert reply.remedy == "stop"
    assert "temperature" in reply.error
    assert (reply.sent["temperature"], reply.sent["max_completion_tokens"]) == (0, 16)


def test_a_refused_extra_parameter_stops_the_run(fake_openai):
    fake_openai.reply = lambda body: error(400, "Unrecognized request argument supplied: top_k")

    assert ask(parameters={"top_k": 3}).remedy == "stop"


@pytest.mark.parametrize(
    "fault",
    [
        bad_key(),
        f"Your key is {KEY}",
        Http(200, {KEY: [KEY]}),
        Http(500, b"x" * 1990 + KEY.encode()),
        error(401, f"Incorrect API key provided: {KEY[:12]}****ghij."),
    ],
)
def test_an_echoed_key_is_hidden(fake_openai, fault):
    fake_openai.reply = lambda body: fault

    assert KEY[:9] not in json.dumps(asdict(ask()))


def test_credentials_in_the_url_are_used_and_hidden(fake_openai, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", fake_openai.url.replace("//", "//ann:p%40ss@") + "/")
    fake_openai.reply = lambda body: error(401, f"p@ss p%40ss {fake_openai.headers[0]['Authorization']}")
    backend = make_backend("openai:small")

    reply = ask(backend)

    assert fake_openai.headers[0].get_all("Authorization") == ["Basic YW5uOnBAc3M="]
    assert reply.error.endswith("[secret] [secret] Basic [secret]")
    assert backend.identity == fake_openai.url


def test_a_key_that_is_a_plain_word_does_not_spoil_answers(fake_openai, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    fake_openai.reply = prompt

    assert ask(text="none of them").text == "none of them"


def test_whatever_comes_back_can_be_stored(fake_openai):
    content = [{"type": "thinking", "text": "hm"}, {"type": "text", "text": "a\0b\ud800"}]
    usage = {"prompt_tokens": 10**30, "completion_tokens": "many"}
    fake_openai.reply = lambda body: completion({"content": content}, usage=usage, score=float("nan"), model=3)

    reply = ask()

    assert reply.text == "a\ufffdb\ufffd"
    assert b"\\u0000" not in json.dumps(asdict(reply), ensure_ascii=False, allow_nan=False).encode()
    assert (reply.input_tokens, reply.output_tokens) == (request().estimated_input_tokens, 3)
    assert "estimated" in reply.note


def test_a_local_server_needs_no_key(fake_openai, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")

    assert ask().text == "Yes"


@pytest.mark.parametrize(
    ("url", "name", "is_hosted"),
    [
        ("https://api.openai.com/v1", "OpenAI", True),
        ("https://eu.api.openai.com/v1", "OpenAI", True),
        ("https://openrouter.ai/api/v1", "OpenRouter", True),
        ("https://api.anthropic.com/v1", "Anthropic", True),
        ("https://generativelanguage.googleapis.com/v1beta/openai", "Gemini", True),
        ("https://notopenrouter.ai/v1", "The provider", True),
        ("http://host.docker.internal:11434/v1", "Ollama", False),
        ("http://localhost:8080/v1", "The server", False),
    ],
)
def test_a_provider_is_known_by_its_address(url, name, is_hosted):
    assert (provider_at(url).name, bool(provider_at(url).domains)) == (name, is_hosted)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"OPENAI_BASE_URL": "", "OPENAI_API_KEY": " "}, "OPENAI_API_KEY is not set"),
        ({"OPENAI_API_KEY": "sk-hunter2\nmore"}, "OPENAI_API_KEY holds"),
        ({"OPENAI_BASE_URL": "ann:hunter2@localhost:8000"}, "OPENAI_BASE_URL"),
        ({"OPENAI_BASE_URL": "http://localhost:hunter2"}, "OPENAI_BASE_URL"),
        ({"OPENAI_PROVIDER": "acme"}, "OPENAI_PROVIDER"),
        ({"OPENAI_TIMEOUT_SECONDS": "0"}, "OPENAI_TIMEOUT_SECONDS"),
        ({"OPENAI_TIMEOUT_SECONDS": "long"}, "OPENAI_TIMEOUT_SECONDS"),
    ],
)
def test_a_bad_setting_is_named_before_any_call(fake_openai, monkeypatch, settings, named):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)

    with pytest.raises(Unavailable, match=named) as refused:
        make_backend("openai:small")

    assert "hunter2" not in str(refused.value)
