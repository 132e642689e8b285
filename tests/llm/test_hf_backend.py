import re
import subprocess
import sys
from functools import cache

import pytest

from annotation.llm.backends import make_backend
from annotation.llm.exchange import Request, Unavailable
from annotation.llm.replies import read_label
from tests.support.needs import FLAN, GPT2, ROOT, SMOL, hub_model, packages

model = pytest.mark.model
SYSTEM = {"role": "system", "content": "Be brief."}
QUESTIONS = {
    "Is ice cold?": ["Yes", "No"],
    "A dog runs along the beach after a red ball. Is it true that an animal is outside?": [
        "Yes",
        "No",
        "Not at all sure",
    ],
    "The capital of France is": ["New York City", "Paris"],
}

LEAVE_MIDWAY = """
import sys, threading
from annotation.llm.backends import make_backend
from annotation.llm.exchange import Request

backend, begun = make_backend(sys.argv[1]), threading.Event()
messages = [{"role": "user", "content": "cat " * 200}]
backend.complete([Request(messages, max_tokens=1)])
backend._model.before_each_layer(begun.set)
threading.Thread(target=backend.complete, args=[[Request(messages, max_tokens=500)] * 8], daemon=True).start()
assert begun.wait(60)
"""


@cache
def backend(name):
    return make_backend(f"hf:{hub_model(name)}")


def request(text, *before, **settings):
    return Request([*before, {"role": "user", "content": text}], **{"max_tokens": 8, **settings})


def ask(name, text, *before, **settings):
    return backend(name).complete([request(text, *before, **settings)])[0]


def direct_scores(name):
    """One pass for each option, with no padding, through the loss that transformers itself computes."""
    import torch
    from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    network = (AutoModelForSeq2SeqLM if name == FLAN else AutoModelForCausalLM).from_pretrained(name, dtype="float32")

    def score(text, option):
        if name == SMOL:
            text = tokenizer.apply_chat_template(request(text).messages, tokenize=False, add_generation_prompt=True)
        read, said = tokenizer.encode(text), tokenizer.encode(f" {option}" if name == GPT2 else option)
        inputs, labels = (read, said) if name == FLAN else (read + said, [-100] * len(read) + said)
        with torch.no_grad():
            return -network(torch.tensor([inputs]), labels=torch.tensor([labels])).loss.item() * len(said)

    return [{option: score(text, option) for option in options} for text, options in QUESTIONS.items()]


@model
@pytest.mark.parametrize("name", [FLAN, GPT2, SMOL])
def test_batched_scores_equal_a_direct_computation(name):
    replies = backend(name).complete([request(text, options=options) for text, options in QUESTIONS.items()])

    for reply, scores in zip(replies, direct_scores(name), strict=True):
        assert reply.raw["scores"] == pytest.approx(scores, abs=1e-3)
        assert (reply.outcome, reply.text) == ("replied", max(scores, key=scores.get))
        assert re.fullmatch(f"{name}@[0-9a-f]{{40}}", reply.served_model)


@model
def test_scores_do_not_depend_on_how_a_batch_is_split(monkeypatch):
    requests = [request(text, options=options) for text, options in QUESTIONS.items()]
    together = backend(FLAN).complete(requests)
    monkeypatch.setattr("annotation.llm.hf_model.TOKENS_AT_ONCE", 30)

    for split, whole in zip(backend(FLAN).complete(requests), together, strict=True):
        assert split.raw["scores"] == pytest.approx(whole.raw["scores"], abs=1e-3)


@model
def test_an_option_is_not_beaten_just_because_it_starts_with_another():
    assert ask(GPT2, "Los Angeles\nLos Angeles\nI live in", options=["Los", "Los Angeles"]).text == "Los Angeles"


@model
@pytest.mark.parametrize("name", [FLAN, GPT2])
def test_a_mixed_batch_gives_what_each_request_gives_alone(name):
    requests = [*map(request, QUESTIONS), request("Is ice cold?", options=["Yes", "No"]), request("Hi", max_tokens=1)]

    together = backend(name).complete(requests)

    alone = [backend(name).complete([one])[0] for one in requests]
    assert [(r.outcome, r.text, r.output_tokens) for r in together] == [
        (r.outcome, r.text, r.output_tokens) for r in alone
    ]
    assert together[-1].outcome == "truncated"


@model
def test_a_chat_model_gets_its_template_and_ends_its_turn():
    reply = ask(SMOL, "What is the capital of France?", SYSTEM, max_tokens=20)

    assert (reply.outcome, read_label(reply.text, ["Paris", "Rome"]), reply.note) == ("replied", "Paris", "")
    assert reply.sent["prompt"].startswith("<|im_start|>system\nBe brief.<|im_end|>")


@model
def test_a_template_that_refuses_a_system_prompt_gets_it_in_the_first_message(monkeypatch):
    ask(GPT2, "Hi", max_tokens=1)
    from annotation.llm.hf_prompts import Prompter

    tokenizer = backend(GPT2)._model.tokenizer
    template = "{{ raise_exception('No') if messages[0].role == 'system' else messages[0].content }}"
    monkeypatch.setattr(tokenizer, "chat_template", template)

    prompt = Prompter(tokenizer, causal=True).prompt(request("Hi", SYSTEM).messages)

    assert prompt.text == "Be brief.\n\nHi"
    assert "first message" in prompt.notes[0]


@model
def test_without_a_template_the_system_prompt_is_left_out_and_noted():
    reply = ask(FLAN, "Is ice cold?", SYSTEM, options=["Yes", "No"], parameters={"reasoning_effort": "low"})

    assert reply.sent["prompt"] == "Is ice cold?"
    assert "without the system prompt" in reply.note
    assert "reasoning_effort" in reply.note


@model
@pytest.mark.parametrize(("name", "control"), [(SMOL, "<|im_end|>"), (GPT2, "<|endoftext|>"), (FLAN, "</s>")])
def test_a_control_token_in_the_text_stays_text(name, control):
    assert control in ask(name, f"a {control} b", max_tokens=1).sent["prompt"]
    prompter = backend(name)._prompter

    plain, spelt = (prompter.prompt(request(text).messages).tokens for text in ("a b", f"a {control} b"))

    token = prompter.tokenizer.convert_tokens_to_ids(control)
    assert spelt.count(token) == plain.count(token)


@model
def test_samples_differ_and_each_can_be_repeated():
    first, second, again = backend(GPT2).complete([request("Once", temperature=1, sample=n) for n in (1, 2, 1)])

    assert first.text == again.text == ask(GPT2, "Once", temperature=1).text != second.text


@model
@pytest.mark.parametrize("name", [FLAN, GPT2])
def test_a_prompt_that_is_too_long_fails_alone(name):
    long, short = backend(name).complete([request(text, options=["Yes", "No"]) for text in ("cat " * 1100, "cat")])

    assert (long.outcome, long.remedy, short.outcome) == ("failed", "", "replied")
    assert "too long" in long.error


@model
def test_t5_can_be_allowed_a_longer_prompt(monkeypatch):
    assert "STUDYAPP_HF_CONTEXT_TOKENS" in ask(FLAN, "cat " * 520).error
    monkeypatch.setenv("STUDYAPP_HF_CONTEXT_TOKENS", "600")

    [reply] = make_backend(f"hf:{FLAN}").complete([request("cat " * 520, options=["Yes", "No"])])

    assert (reply.outcome, reply.input_tokens) == ("replied", 521)


@model
def test_a_model_is_loaded_once_for_all_the_runs_of_a_process():
    first, second = (make_backend(f"hf:{hub_model(FLAN)}") for _ in range(2))

    for one in (first, second):
        one.complete([request("Is ice cold?", options=["Yes", "No"])])

    assert first._model is second._model


@model
def test_a_folder_that_is_saved_again_is_loaded_again(tmp_path):
    ask(GPT2, "Hi", max_tokens=1)
    from transformers import GPT2Config, GPT2LMHeadModel, set_seed

    def scores(seed):
        set_seed(seed)
        GPT2LMHeadModel(GPT2Config(n_layer=1, n_head=1, n_embd=8)).save_pretrained(tmp_path)
        [reply] = make_backend(f"hf:{tmp_path}").complete([request("Is ice cold?", options=["Yes", "No"])])
        assert reply.served_model == str(tmp_path)
        return reply.raw["scores"]

    backend(GPT2)._model.tokenizer.save_pretrained(tmp_path)

    assert scores(1) != scores(2)


@model
def test_options_outside_the_vocabulary_give_no_answer():
    reply = ask(FLAN, "冰是冷的吗", options=["是", "否"])

    assert (reply.outcome, reply.text) == ("failed", "")
    assert "vocabulary" in reply.note


@model
@pytest.mark.parametrize(
    ("config", "said"),
    [("{", "could not be loaded"), ('{"model_type": "bert", "architectures": ["BertForMaskedLM"]}', "causal")],
)
def test_a_folder_with_no_usable_model_stops_the_run(tmp_path, config, said):
    packages("torch", "transformers")
    empty = make_backend(f"hf:{tmp_path}")
    (tmp_path / "config.json").write_text(config)
    changed = make_backend(f"hf:{tmp_path}")

    [reply] = changed.complete([request("Hi")])

    assert (reply.outcome, reply.remedy) == ("failed", "stop")
    assert said in reply.error
    assert changed.identity != empty.identity


@model
def test_a_process_can_end_in_the_middle_of_a_batch():
    command = [sys.executable, "-c", LEAVE_MIDWAY, f"hf:{hub_model(GPT2)}"]

    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)

    assert done.returncode == 0, done.stderr


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)

    with pytest.raises(Unavailable, match=r'pip install "\.\[hf\]"'):
        make_backend(f"hf:{FLAN}")
