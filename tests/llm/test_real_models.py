"""Whole studies, taken by real models."""

import json

import pytest
from django.core.management import CommandError

from annotation.llm.backends import make_backend
from annotation.llm.exchange import Request
from annotation.models import ModelCall, Response, Run
from tests.support import rich
from tests.support.llama import CONTEXT_TOKENS, KEY, NAME
from tests.support.model_runs import answers, runmodel
from tests.support.needs import FLAN, GPT2, hub_model
from tests.support.studies import load_folder, write_study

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
        assert call.served_model == NAME
    assert "Calls made: 0." in runmodel(loaded, model=llama.model)[1]


def test_llama_server_keeps_to_the_schema_and_gives_each_options_probability(tmp_path, llama):
    items = [{"id": "1", "text": "What is the capital of Italy?", "label": "Rome"}]

    runmodel(load_folder(write_study(tmp_path, body=STUDY.partition("[models]")[0], items=items)), model=llama.model)

    call = ModelCall.objects.get()
    chosen, chances = json.loads(call.text)["answer"], json.loads(call.probabilities)
    assert answers("answer") == [(chosen,)] and call.note == ""
    assert max(chances, key=chances.get) == chosen and 0 < sum(chances.values()) <= 1


def test_llama_server_refusing_the_key_stops_the_run(study, llama, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}-mistyped")

    with pytest.raises(CommandError, match="Check OPENAI_API_KEY"):
        runmodel(study("What is the capital of {}?"), model=llama.model)

    assert Run.objects.get().calls == 1 and not Response.objects.exists()


def test_llama_server_without_vision_stops_the_run(launch_rich, llama):
    body, files = rich.CHOICE + rich.block("photo"), {"a.png": rich.image()}
    live = launch_rich([{"photo": "a.png"}], body, 'display = { photo = "image" }', files)

    with pytest.raises(CommandError, match="this model does not take them"):
        runmodel(live.study, model=llama.model)


def test_llama_server_takes_the_schema_of_each_kind(launch_rich, llama):
    three = 'columns = ["s0", "s1", "s2"]'
    body = rich.question("rank", f"{three}\nties = true", "order") + rich.question("best_worst", three, "ends")
    body += rich.question("number", "step = 1", "count") + rich.question("text", 'start = "text"', "edit")
    body += rich.question("spans", rich.SPANS) + rich.block("text", "s0", "s1", "s2") + "[models]\nmax_tokens = 100"

    runmodel(launch_rich([rich.texts(3)[0] | {"text": "A cat."}], body).study, model=llama.model)

    bodies = ModelCall.objects.values_list("request", flat=True)
    assert len(bodies) == 5 and all("response_format" in body for body in bodies)
    assert "failed" not in Response.objects.values_list("outcome", flat=True)


@pytest.mark.parametrize(
    ("text", "outcome", "said"),
    [("Tell a long story.", "truncated", ""), ("cat " * CONTEXT_TOKENS, "failed", "too long")],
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


PAIRS = [
    {"id": "1", "good": "The cat sat on the mat.", "bad": "The cat mat the on sat."},
    {"id": "2", "good": "Colourless ideas furiously sleep green.", "bad": "It is a nice day."},
    {"id": "3", "good": "The same.", "bad": "The same."},
]
MINIMAL_PAIRS = """
[[question]]
name = "answer"
kind = "pick"
label = "Which is better?"
columns = ["good", "bad"]
gold = "good"

[[block]]
name = "main"
show = ["good", "bad"]

[models]
pick = "likelihood"
"""


@pytest.fixture
def pairs(tmp_path):
    return load_folder(write_study(tmp_path / "study", body=MINIMAL_PAIRS, items=PAIRS, people=2))


def sentence_scores(*sentences):
    """Through the loss that transformers itself computes."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer, network = AutoTokenizer.from_pretrained(GPT2), AutoModelForCausalLM.from_pretrained(GPT2)
    rows = {text: tokenizer.encode(f"<|endoftext|>{text}", return_tensors="pt") for text in sentences}
    return {text: -network(row, labels=row).loss.item() * (row.shape[1] - 1) for text, row in rows.items()}


def test_by_likelihood_the_likelier_text_is_picked_on_either_side_with_one_call(pairs):
    runmodel(pairs, model=f"hf:{hub_model(GPT2)}")

    expected = [("1", "good", "answered"), ("2", "bad", "answered"), ("3", "", "undecided")]
    assert answers("trial__item", "answer", "outcome") == sorted(expected * 2)
    assert ModelCall.objects.count() == 3
    scores = ModelCall.objects.get(text=PAIRS[0]["good"]).reply["scores"]
    assert scores == pytest.approx(sentence_scores(PAIRS[0]["good"], PAIRS[0]["bad"]), abs=0.001)


@pytest.mark.parametrize(("model", "cause"), [(f"hf:{FLAN}", "encoder-decoder"), ("openai:fake", "does not give")])
def test_a_model_that_gives_no_likelihood_is_refused(pairs, fake_openai, model, cause):
    hub_model(FLAN)

    with pytest.raises(CommandError, match=f'{cause}.*pick = "ask"'):
        runmodel(pairs, model=model)

    assert not Response.objects.exists()
