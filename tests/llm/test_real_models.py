"""Whole studies, taken by real models."""

import pytest
from django.core.management import CommandError

from annotation.llm.backends import make_backend
from annotation.llm.exchange import Request
from annotation.models import ModelCall, Response, Run
from tests.llama import CONTEXT_TOKENS, KEY, NAME
from tests.model_runs import answers, runmodel
from tests.needs import FLAN, hub_model
from tests.studies import load_folder, write_study

pytestmark = [pytest.mark.model, pytest.mark.django_db]
CAPITALS = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo"}
STUDY = """
[[question]]
name = "capital"
kind = "choice"
label = "Which city?"
options = ["Paris", "Rome", "Tokyo"]
gold = { column = "label" }

[[block]]
name = "main"
show = ["text"]

[models]
instructions = false
question = false
max_tokens = 20
parameters = { stop = ["."] }
"""


@pytest.fixture
def study(tmp_path):
    def make(text):
        items = [{"id": land, "text": text.format(land), "label": city} for land, city in CAPITALS.items()]
        return load_folder(write_study(tmp_path / "study", body=STUDY, items=items))

    return make


def test_llama_server_completes_a_study_and_a_rerun_asks_nothing(study, llama):
    loaded = study("What is the capital of {}?")

    result, _ = runmodel(loaded, model=llama.model)

    assert result.endswith("3 answered, 0 failed")
    assert answers("trial__item", "answer") == list(CAPITALS.items())
    for call in ModelCall.objects.all():
        usage = call.reply["usage"]
        assert (call.input_tokens, call.output_tokens) == (usage["prompt_tokens"], usage["completion_tokens"])
        assert (call.served_model, call.note) == (NAME, "")
    assert "Calls made: 0." in runmodel(loaded, model=llama.model)[1]


def test_llama_server_refusing_the_key_stops_the_run(study, llama, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}-mistyped")

    with pytest.raises(CommandError, match="Check OPENAI_API_KEY"):
        runmodel(study("What is the capital of {}?"), model=llama.model)

    assert Run.objects.get().calls == 1 and not Response.objects.exists()


@pytest.mark.parametrize(
    ("text", "outcome", "said"),
    [("Tell a long story.", "truncated", "cut off"), ("cat " * CONTEXT_TOKENS, "failed", "too long")],
    ids=["reply", "prompt"],
)
def test_llama_servers_limits_are_recognised(llama, text, outcome, said):
    [reply] = make_backend(llama.model).complete([Request([{"role": "user", "content": text}], max_tokens=2)])

    assert (reply.outcome, reply.remedy) == (outcome, "")
    assert said in reply.error


def test_flan_takes_a_study_by_rank_classification(study):
    loaded = study("Rome is in Italy, Tokyo is in Japan and Paris is in France. Which city is in {}?")

    result, _ = runmodel(loaded, model=f"hf:{hub_model(FLAN)}")

    assert result.endswith("3 answered, 0 failed")
    stored = Response.objects.values_list("answer", "call__reply")
    assert all(answer == max(CAPITALS.values(), key=reply["scores"].get) for answer, reply in stored)
    assert len({answer for answer, _ in stored}) > 1
