"""Whole runs against each provider's profile."""

import json
import re
import time
from datetime import timedelta
from itertools import pairwise

import pytest
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone

from annotation.llm import dispatch
from annotation.llm.openai_server import PROVIDERS
from annotation.modelruns import gateway, runs
from annotation.models import ModelCall, Run
from annotation.results.export import export_study
from tests.support import fake_providers as providers
from tests.support.exports import read
from tests.support.fake_openai import KEY, Completion, FakeOpenAI, error
from tests.support.model_runs import answers, number_in, runmodel
from tests.support.reports import results_of, table
from tests.support.studies import BLOCK, QUESTION, load_folder, write_study


def yes(body):
    return "Yes"


@pytest.fixture
def study(db, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "FIRST_WAIT_SECONDS", 0.001)

    def make(models="", **options):
        return load_folder(write_study(tmp_path / "study", body=f"{QUESTION}{BLOCK}\n[models]\n{models}", **options))

    return make


@pytest.fixture
def provider(fake_openai, monkeypatch):
    def choose(name, reply=yes, **options):
        monkeypatch.setenv("OPENAI_PROVIDER", name)
        fake_openai.reply = providers.PROFILES[name](reply, **options)
        return fake_openai

    return choose


def with_one_flagged(count):
    texts = {n: f"Sentence {n}." + f" It is {providers.FLAGGED}." * (n == 1) for n in range(1, count + 1)}
    return [{"id": str(n), "text": text, "label": "Yes"} for n, text in texts.items()]


def notes():
    return " ".join(runs.notes(Run.objects.latest("pk")))


@pytest.mark.parametrize("name", PROVIDERS)
def test_every_provider_answers_a_whole_study_and_a_rerun_is_free(study, provider, name):
    server, loaded = provider(name, lambda body: "Yes" if number_in(body) % 2 else "No"), study(items=6)

    assert runmodel(loaded)[0].endswith("6 answered, 0 failed")

    assert answers("correct") == [(True,)] * 6
    assert ("Calls made: 0." in runmodel(loaded)[1]) and len(server.requests) <= 9


@pytest.mark.parametrize(
    ("models", "shaped"),
    [
        ("", True),
        ("json_schema = false", False),
        ("question = false", False),
        ("max_tokens = 5", False),
        ('parameters = { stop = ["."] }', False),
    ],
)
def test_a_schema_is_asked_for_only_where_we_add_the_question_and_json_fits(study, provider, models, shaped):
    server = provider("vllm")

    runmodel(study(models, items=1))

    schema = server.requests[0].get("response_format", {}).get("json_schema", {}).get("schema")
    assert (schema and schema["properties"]) == (
        {"answer": {"type": "string", "enum": ["Yes", "No"]}} if shaped else None
    )
    assert answers("answer") == [("Yes",)]


def test_a_grammar_of_the_studys_own_gets_no_schema_beside_it(study, fake_openai):
    runmodel(study("parameters = { grammar = 'root ::= \"Yes\"' }", items=1))

    assert "response_format" not in fake_openai.requests[0]
    assert notes() == "The server does not confirm that it applied grammar."


def test_a_server_that_rejects_our_additions_without_naming_them_is_asked_without(study, fake_openai):
    fake_openai.reply = lambda body: error(422, "Invalid body.") if "response_format" in body else "Yes"

    assert runmodel(study(items=10))[0].endswith("10 answered, 0 failed")
    assert len(fake_openai.requests) == 12 and "does not apply a JSON schema" in notes()


def test_one_rejected_item_does_not_cost_the_others_their_schema(study, provider):
    provider("vllm", lambda body: error(400, "Odd.") if number_in(body) == 1 else "Yes")

    assert runmodel(study())[0].endswith("3 answered, 1 failed")
    assert all("response_format" in call.request for call in ModelCall.objects.filter(outcome="replied"))


def test_an_error_that_quotes_the_whole_request_drops_no_setting_that_was_taken_before(study, fake_openai):
    fake_openai.reply = lambda body: error(400, f"Bad input: {sorted(body)}") if number_in(body) == 2 else "Yes"

    assert runmodel(study("json_schema = false"), "--concurrency", 1)[0].endswith("3 answered, 1 failed")
    assert [body["temperature"] for body in fake_openai.requests] == [0] * 4


def test_each_options_probability_is_exported(study, fake_openai, tmp_path):
    tokens = ({'{"answer": "': 1}, {"Yes": 0.7, "No": 0.2, "yes": 0.05, "Not": 0.01}, {'"}': 1})
    fake_openai.reply = lambda body: Completion('{"answer": "Yes"}', tokens=tokens if body["logprobs"] else ())
    runmodel(loaded := study(items=1))

    export_study(loaded, tmp_path / "out", raw=True)

    assert json.loads(read(tmp_path / "out", "responses.csv")[0]["probabilities"]) == {"Yes": 0.75, "No": 0.2}


def test_thinking_that_is_only_in_the_total_is_counted(study, provider):
    provider("gemini", tokens=200)

    runmodel(study(items=3))

    assert Run.objects.get().output_tokens == 3 * (200 + len('{"answer": "Yes"}') // 4 + 1)


@pytest.mark.parametrize("name", ["gemini", "openrouter"])
def test_a_filtered_item_is_its_own_refusal_and_the_run_goes_on(study, provider, name):
    provider(name)

    assert runmodel(study(items=with_one_flagged(5)))[0].endswith("4 answered, 1 refused, 0 failed")
    assert answers("trial__item", "answer")[0] == ("1", "")


def test_an_unknown_finish_reason_is_no_answer_and_is_not_cached(study, fake_openai):
    loaded, fake_openai.reply = study(items=1), lambda body: Completion("Yes", "OTHER")
    assert runmodel(loaded)[0].endswith("0 answered, 1 failed") and len(fake_openai.requests) == 1

    fake_openai.reply = yes

    assert runmodel(loaded)[0].endswith("1 answered, 0 failed")


def test_a_wait_in_the_body_is_honoured_and_uses_up_no_try(study, fake_openai):
    items, wait = dispatch.TRIES + 2, 0.03
    unanswered, seen = list(range(1, items + 1)), []

    def only_the_last(body):
        is_turned_away = number_in(body) != unanswered[-1]
        seen.append((time.monotonic(), is_turned_away))
        if is_turned_away:
            return providers.gemini_quota(wait)
        unanswered.pop()
        return "Yes"

    fake_openai.reply = only_the_last

    assert runmodel(study(items=items), "--concurrency", 1)[0].endswith(f"{items} answered, 0 failed")
    assert [number_in(body) for body in fake_openai.requests].count(1) == items
    assert min(then - at for (at, was_turned_away), (then, _) in pairwise(seen) if was_turned_away) >= wait


def test_a_stopped_run_gets_no_verdict_and_one_that_answered_nothing_is_not_credited(study, fake_openai):
    compare = '[analysis]\ncompare = [{ column = "label", between = ["Yes", "No"] }]'
    loaded = study(compare, items=40)
    with pytest.raises(CommandError, match="cap on calls"):
        runmodel(loaded, "--max-calls", 30)
    fake_openai.reply = lambda body: "Hm."
    runmodel(loaded, model="openai:mumbler")

    found = results_of(loaded)

    assert table(found, "model-comparisons", "series", "conclusion")[0] == ("openai:fake", "no test is possible")
    assert "openai:fake" in found["methods"] and "mumbler" not in found["methods"]


def test_the_days_quota_stops_the_run(study, fake_openai):
    fake_openai.reply = lambda body: providers.gemini_quota(30, "Day")

    with pytest.raises(CommandError, match="quota for the day"):
        runmodel(study())

    assert len(fake_openai.requests) == 1


def test_a_server_that_only_ever_says_wait_stops_the_run(study, fake_openai, monkeypatch):
    monkeypatch.setattr(dispatch, "LONGEST_WAIT_SECONDS", 0.1)
    fake_openai.reply = lambda body: providers.gemini_quota(0.04)

    with pytest.raises(CommandError, match="let no call through"):
        runmodel(study(items=100))


def test_the_run_records_how_long_it_is_waiting(study, fake_openai, monkeypatch):
    monkeypatch.setattr(gateway, "NOTABLE_WAIT_SECONDS", 0.01)
    recorded, asked_at, waits = [], [], iter([providers.gemini_quota(2)])
    fake_openai.reply = lambda body: asked_at.append(timezone.now()) or next(waits, "Yes")

    def watch(execute, sql, params, many, context):
        result = execute(sql, params, many, context)
        if sql.startswith("UPDATE") and 'SET "waiting_until"' in sql:
            recorded.append(Run.objects.get().waiting_until)
        return result

    with connection.execute_wrapper(watch):
        runmodel(study(items=1))

    until, afterwards = recorded
    assert asked_at[0] + timedelta(seconds=1.9) <= until <= asked_at[1] + timedelta(seconds=0.1)
    assert afterwards is None


def test_openai_is_asked_to_store_nothing(study, provider):
    server = provider("openai")

    runmodel(study(items=1))

    assert {body["store"] for body in server.requests} == {False} and "may store" not in notes()


def test_openrouter_is_asked_to_be_strict_and_to_store_nothing(study, provider):
    server = provider("openrouter", lacks=["logprobs"])

    runmodel(study('parameters = { provider = { order = ["one"] }, seed = 1 }', items=1))

    assert server.requests[-1]["provider"] == {"require_parameters": True, "data_collection": "deny", "order": ["one"]}
    assert answers("outcome") == [("answered",)] and notes() == ""


@pytest.mark.parametrize("options", [{"lacks": ["seed"]}, {"stores": True}])
def test_openrouter_with_no_fitting_provider_stops_the_run(study, provider, options):
    provider("openrouter", **options)

    with pytest.raises(CommandError, match="No provider of this model takes all the study's settings and stores no"):
        runmodel(study("parameters = { seed = 1 }"))


def test_storage_that_the_study_allows_is_noted(study, provider):
    provider("openrouter", stores=True)

    runmodel(study('parameters = { provider = { data_collection = "allow" } }', items=1))

    assert notes().startswith("OpenRouter may store the prompts")


def test_what_anthropic_ignores_and_that_it_may_store_are_noted(study, provider):
    provider("anthropic")

    _, said = runmodel(study("temperature = 1.5\nparameters = { seed = 3 }", items=1))

    assert re.findall("Note: (.*?)[.:]", said) == [
        "Anthropic ignores seed",
        "Anthropic lowers the temperature to 1",
        "Anthropic may store the prompts",
        "The server does not apply a JSON schema, so replies were read as text",
    ]


def test_ollama_is_held_to_a_limit_that_the_study_gives_under_the_newer_name(study, provider):
    provider("ollama", tokens=500)

    assert runmodel(study("parameters = { max_completion_tokens = 100 }", items=1))[0].endswith("1 truncated, 0 failed")


def test_named_servers_each_get_their_own_key_and_no_secret_is_stored(study, fake_openai, monkeypatch, tmp_path):
    loaded, key = study(items=2), "lab-secret-0123456789"
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    with FakeOpenAI(lambda body: "No") as lab, FakeOpenAI(lambda body: error(401)) as keyless:
        for name, value in {"BASE_URL_LAB": lab.url, "API_KEY_LAB": key, "BASE_URL_MY_BOX": keyless.url}.items():
            monkeypatch.setenv(f"OPENAI_{name}", value)
        runmodel(loaded, model="openai:same")
        runmodel(loaded, model="Lab:same")
        with pytest.raises(CommandError, match="Check OPENAI_API_KEY_MY_BOX"):
            runmodel(loaded, model="my_box:same")

    assert answers("trial__assignment__run__model", "answer")[::2] == [("lab:same", "No"), ("openai:same", "Yes")]
    assert lab.headers[0]["Authorization"] == f"Bearer {key}" and "OpenAI-Organization" not in lab.headers[0]
    assert KEY not in str(keyless.headers[0])
    stored = repr([list(table.objects.values()) for table in (Run, ModelCall)])
    assert key not in stored and lab.url not in stored


def test_an_unknown_server_is_refused_with_those_that_there_are(study, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL_LAB", "http://127.0.0.1:1/v1")

    with pytest.raises(CommandError, match="The other servers here are lab:NAME"):
        runmodel(study(), model="lap:small")
