"""Local models from Hugging Face: rank classification where there are options, and otherwise generation.

Each option's label is scored by the sum of its tokens' log-probabilities, with no correction for length, and an exact
tie is undecided. An encoder-decoder model scores the label and the end token. A causal model scores the label as the
start of its turn, or after a space if it has no chat template. If one label begins another, all are scored with an
ending. Labels that the vocabulary cannot tell apart fail.

Generation is greedy unless the study sets a temperature, and a sample is seeded by its prompt and number. Of
`parameters`, `seed`, `top_p`, `top_k`, `min_p` and `repetition_penalty` apply. Requests go in batches of up to eight,
one batch at a time. A prompt that is too long fails, and is never cut. Stored replies are not reused for a folder that
has changed, but a model from Hugging Face is known by its name alone.
"""

import atexit
import json
import math
import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annotation.llm.exchange import Reply, Request, Unavailable, storable
from studytext.digests import digest
from studytext.variables import Variable

if TYPE_CHECKING:
    from annotation.llm.hf_model import LocalModel
    from annotation.llm.hf_prompts import Prompt

CONTEXT = Variable(
    "STUDYAPP_HF_CONTEXT_TOKENS",
    "The longest prompt for a local model that can take more than it was trained on, such as Flan-T5 with its 512.",
)
GENERATION_PARAMETERS = ("top_p", "top_k", "min_p", "repetition_penalty")
# torch has one random generator for the whole process, and one model already uses every core.
ONE_AT_A_TIME = threading.Lock()
EXITING = threading.Event()


@dataclass
class Call:
    """A request on its way through a batch."""

    request: Request
    prompt: "Prompt"
    options: list[list[int]]
    settings: dict[str, Any] = field(default_factory=dict)
    reply: Reply | None = None


class HFBackend:
    ranks = True
    takes_media = False
    batch_size = 8
    most_at_once = 1

    def __init__(self, name: str) -> None:
        if not (find_spec("torch") and find_spec("transformers")):
            raise Unavailable(
                "hf: models need the hf extra, which brings torch and transformers. "
                'In a clone of studyapp, run: pip install ".[hf]"'
            )
        self.name = name
        self.source = os.path.expanduser(name)  # noqa: PTH111 (Path would tidy the name, and can raise.)
        self.identity = _identity(Path(self.source))
        self._wanted_context = _wanted_context()
        self._loaded = False

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        from jinja2 import TemplateError

        with ONE_AT_A_TIME:
            try:
                self._load()
                return self._complete(requests)
            except Unavailable as error:
                cause = str(error)
            except (RuntimeError, ValueError, MemoryError, TemplateError) as error:
                cause = f"{self.name} could not run. Check its settings, and that it fits in memory. {_brief(error)}"
        return [Reply("failed", error=cause, remedy="stop") for _ in requests]

    def _load(self) -> None:
        if self._loaded:
            return
        try:
            from annotation.llm.hf_prompts import Prompter

            self._model = _local_model(self.source, self.identity)
        except Unavailable:
            raise
        except Exception as error:  # The hub's client, the tokenizers and the weights' readers share no base class.
            raise Unavailable(
                f"{self.name} could not be loaded. Give a name as Hugging Face spells it, such as google/flan-t5-base, "
                f"or a model's folder. A first use needs the network, and a gated model needs HF_TOKEN. {_brief(error)}"
            ) from error
        self._prompter = Prompter(self._model.tokenizer, self._model.causal)
        self._context = self._model.context_tokens(self._wanted_context)
        self._loaded = True

    def _complete(self, requests: Sequence[Request]) -> list[Reply]:
        calls = [self._prepare(request) for request in requests]
        self._rank([call for call in calls if not call.reply and call.options])
        alike = defaultdict(list)
        for index, call in enumerate(calls):
            if not call.reply:
                # A sampled reply is made alone, or it would depend on its neighbours in the batch.
                alike[index if call.settings["do_sample"] else json.dumps(call.settings)].append(call)
        for group in alike.values():
            self._generate(group)
        return [self._finish(call) for call in calls]

    def _prepare(self, request: Request) -> Call:
        call = Call(request, *self._tokens(request))
        if error := self._obstacle(call):
            call.reply = Reply("failed", error=error)
        elif not call.options:
            room = self._context - len(call.prompt.tokens) if self._model.causal else request.max_tokens
            call.settings = {"max_new_tokens": min(request.max_tokens, room), **self._sampling(call)}
        return call

    def _tokens(self, request: Request) -> tuple["Prompt", list[list[int]]]:
        if request.messages or not request.options:
            prompt = self._prompter.prompt(request.messages)
            return prompt, self._prompter.continuations(prompt, request.options)
        if not self._model.causal:
            raise Unavailable(
                f"{self.name} is an encoder-decoder, so a text alone has no likelihood. "
                'Choose a causal model, such as openai-community/gpt2, or set pick = "ask" under [models].'
            )
        return self._prompter.whole_texts(request.options)

    def _obstacle(self, call: Call) -> str:
        needed = len(call.prompt.tokens) + (max(map(len, call.options), default=1) if self._model.causal else 0)
        if needed > self._context:
            raisable = self._model.context_tokens(needed) >= needed
            remedy = f"Shorten it, or raise {CONTEXT.name}." if raisable else "Shorten it, or choose another model."
            return f"The prompt is too long: it needs {needed} tokens, and the limit is {self._context}. {remedy}"
        if not call.prompt.tokens:
            return "The prompt is empty."
        if not all(call.options) or len(set(map(tuple, call.options))) < len(call.options):
            return "This model's vocabulary cannot tell the options apart. Reword them, or choose another model."
        return ""

    def _sampling(self, call: Call) -> dict[str, Any]:
        request = call.request
        settings: dict[str, Any] = {"num_beams": 1, "do_sample": bool(request.temperature)}
        if request.temperature:
            settings |= {"temperature": float(request.temperature), "top_k": 0, "top_p": 1.0}
        # The prompt is in the seed, so that items do not all get the same random numbers.
        seed = digest([request.sample, request.parameters.get("seed"), call.prompt.tokens])
        settings["seed"] = int(seed[:8], 16) if settings["do_sample"] else 0
        return settings | {name: value for name, value in request.parameters.items() if name in GENERATION_PARAMETERS}

    def _rank(self, calls: list[Call]) -> None:
        scores = iter(self._model.score([(call.prompt.tokens, option) for call in calls for option in call.options]))
        for call in calls:
            call.settings = {"options": list(call.request.options)}
            call.reply = _likeliest(call, [next(scores) for _ in call.options])

    def _generate(self, calls: list[Call]) -> None:
        written = self._model.generate([call.prompt.tokens for call in calls], **calls[0].settings)
        for call, tokens in zip(calls, written, strict=True):
            text = storable(self._model.tokenizer.decode(tokens, skip_special_tokens=True))
            call.reply = Reply("replied", text, raw={"text": text}, output_tokens=len(tokens))
            if tokens[-1] not in self._model.ends:
                call.reply = replace(call.reply, outcome="truncated")

    def _finish(self, call: Call) -> Reply:
        assert call.reply
        unused = sorted(set(call.request.parameters) - set(call.settings))
        notes = [f"These parameters had no effect on a local model: {', '.join(unused)}."] if unused else []
        if call.options and call.request.temperature:
            notes.append("Options were ranked, so the temperature had no effect and every sample is the same.")
        return replace(
            call.reply,
            sent=storable({"model": self.name, "prompt": call.prompt.text, **call.settings}),
            served_model="@".join(filter(None, [self.name, self._model.revision])),
            input_tokens=0 if call.reply.outcome == "failed" else len(call.prompt.tokens),
            note="\n".join([*call.prompt.notes, *notes]),
        )


@lru_cache(maxsize=1)
def _local_model(source: str, identity: str) -> "LocalModel":
    """Load a model, and keep it for the worker's next run. A folder that has changed has another `identity`."""
    from annotation.llm.hf_model import LocalModel

    _local_model.cache_clear()  # Before the load, so that memory need not hold both.
    model = LocalModel(source)
    model.before_each_layer(_stop_if_exiting)
    return model


def _stop_if_exiting() -> None:
    if EXITING.is_set():
        raise Unavailable("The process is ending.")


@atexit.register
def _leave_torch() -> None:
    """Stop the model at exit. Python aborts if it ends while another thread is inside torch, as after Ctrl-C."""
    EXITING.set()
    ONE_AT_A_TIME.acquire(timeout=5)


def _likeliest(call: Call, scores: list[float]) -> Reply:
    raw, top = storable({"scores": dict(zip(call.request.options, scores, strict=True))}), max(scores)
    if any(map(math.isnan, scores)):
        return Reply("failed", raw=raw, error="The model's scores are not numbers. Its weights may be damaged.")
    labels = call.request.options if call.request.messages else ()  # A whole text's probability is as good as 0.
    chances = {label: round(math.exp(score), 6) for label, score in zip(labels, scores, strict=False)}
    reply, best = Reply("replied", raw=raw, probabilities=chances), scores.index(top)
    if scores.count(top) > 1:
        return reply
    return replace(reply, text=call.request.options[best], output_tokens=len(call.options[best]))


def _identity(folder: Path) -> str:
    """Fingerprint a model's folder, so that one which was trained further is not answered from the cache."""
    if not folder.is_dir():
        return "hub"
    files = sorted(
        (file.name, file.stat().st_size, file.stat().st_mtime) for file in folder.glob("*") if file.is_file()
    )
    return f"folder {digest(files)[:16]}"


def _wanted_context() -> int | None:
    setting = CONTEXT.read()
    if setting and not (setting.isdecimal() and len(setting) < 9 and int(setting)):
        raise Unavailable(f'{CONTEXT.name} is "{setting[:40]}". Give a whole number of tokens, such as 2048.')
    return int(setting) if setting else None


def _brief(error: BaseException) -> str:
    return f"({type(error).__name__}: {storable(' '.join(str(error).split()))[:300]})"
