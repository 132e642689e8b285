"""Scoring and generating with a transformers model, in tokens. Importing this imports torch."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.utils import cached_file

from annotation.llm.exchange import Unavailable

Tokens = list[int]
TOKENS_AT_ONCE = 2048  # Bounds memory: a causal model gives a score for its whole vocabulary at every position.
WRITERS = ("CausalLM", "LMHeadModel", "ConditionalGeneration", "MTModel")
IGNORED = -100  # How transformers marks padding in labels.


class LocalModel:
    def __init__(self, name: str) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.set_tqdm_hook(_transient_bar)
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.architectures and not config.architectures[0].endswith(WRITERS):
            raise Unavailable(f"{name} is a {config.architectures[0]}. Choose a causal or encoder-decoder model.")
        self.causal = not config.is_encoder_decoder
        self.revision = _revision(name)
        self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        self.model = _load(name, self.causal)
        ends = self.model.generation_config.eos_token_id
        self.ends = sorted({*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id} - {None})
        self.pad = self.tokenizer.pad_token_id or 0  # Any token will do: padding is masked.

    def before_each_layer(self, check: Callable[[], None]) -> None:
        for layer in self.model.modules():
            layer.register_forward_pre_hook(lambda *_: check())

    def context_tokens(self, wanted: int | None) -> int:
        """Give the longest context. T5 has no last position, only a published length, so that can be raised."""
        if positions := getattr(self.model.config.get_text_config(), "max_position_embeddings", None):
            return min(positions, wanted or positions)
        return wanted or self.tokenizer.model_max_length

    @torch.inference_mode()
    def score(self, pairs: Sequence[tuple[Tokens, Tokens]]) -> list[float]:
        """For each prompt and continuation, the sum of the continuation's log-probabilities."""
        score = self._score_causal if self.causal else self._score_encoder_decoder
        scores: dict[int, float] = {}
        for batch in _batches([len(prompt) + len(option) for prompt, option in pairs]):
            scores.update(zip(batch, score([pairs[index] for index in batch]), strict=True))
        return [scores[index] for index in range(len(pairs))]

    def _score_causal(self, pairs: list[tuple[Tokens, Tokens]]) -> list[float]:
        # An option's last token is predicted and never read, so options of one token share a single row.
        rows, places = _distinct([prompt + option[:-1] for prompt, option in pairs])
        logits = self.model(**self._padded(rows), use_cache=False).logits
        return [
            _log_probability(logits[place, len(prompt) - 1 :], option)
            for place, (prompt, option) in zip(places, pairs, strict=True)
        ]

    def _score_encoder_decoder(self, pairs: list[tuple[Tokens, Tokens]]) -> list[float]:
        rows, places = _distinct([prompt for prompt, _ in pairs])
        inputs, options = self._padded(rows), [option for _, option in pairs]
        encoded = self.model.get_encoder()(**inputs).last_hidden_state
        logits = self.model(
            encoder_outputs=(encoded[places],),
            attention_mask=inputs["attention_mask"][places],
            labels=self._rectangle(options, IGNORED),
        ).logits
        return [_log_probability(row, option) for row, option in zip(logits, options, strict=True)]

    @torch.inference_mode()
    def generate(self, prompts: Sequence[Tokens], seed: int, **settings: Any) -> list[Tokens]:
        """What follows each prompt, up to and including its end token, if it reached one."""
        written: dict[int, Tokens] = {}
        for batch in _batches([len(prompt) for prompt in prompts]):
            inputs = self._padded([prompts[index] for index in batch], left=self.causal)
            torch.manual_seed(seed)
            rows = self.model.generate(**inputs, **settings, eos_token_id=self.ends, pad_token_id=self.pad)
            start = inputs["input_ids"].shape[1] if self.causal else 1
            written.update(zip(batch, map(self._until_end, rows[:, start:].tolist()), strict=True))
        return [written[index] for index in range(len(prompts))]

    def _until_end(self, tokens: Tokens) -> Tokens:
        return tokens[: next((index + 1 for index, token in enumerate(tokens) if token in self.ends), None)]

    def _padded(self, rows: list[Tokens], left: bool = False) -> dict[str, Any]:
        return {
            "input_ids": self._rectangle(rows, self.pad, left),
            "attention_mask": self._rectangle([[1] * len(row) for row in rows], 0, left),
        }

    def _rectangle(self, rows: list[Tokens], filler: int, left: bool = False) -> Any:
        width = max(map(len, rows))
        filled = [[filler] * (width - len(row)) + row if left else row + [filler] * (width - len(row)) for row in rows]
        return torch.tensor(filled, device=self.model.device)


def _transient_bar(bar: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Make a progress bar that shows only in a terminal, and goes once the weights are loaded."""
    return bar(*args, **{**options, "disable": None, "leave": False})


def _revision(name: str) -> str:
    """Find a hub model's commit, which names its folder in Hugging Face's cache."""
    return "" if Path(name).is_dir() else Path(cached_file(name, "config.json", local_files_only=True)).parent.name


def _load(name: str, causal: bool) -> Any:
    # On a CPU, half precision is slow, and makes a score depend on the rest of its batch.
    device, dtype = ("cuda", "auto") if torch.cuda.is_available() else ("cpu", "float32")
    kind = AutoModelForCausalLM if causal else AutoModelForSeq2SeqLM
    model, report = kind.from_pretrained(name, dtype=dtype, trust_remote_code=False, output_loading_info=True)
    if report["missing_keys"]:
        raise Unavailable(f"{name} lacks some of its weights, so its answers would be random. Choose a whole model.")
    return model.to(device).eval()


def _log_probability(logits: Any, tokens: Tokens) -> float:
    return logits[: len(tokens)].float().log_softmax(-1)[range(len(tokens)), tokens].sum().item()


def _distinct(rows: list[Tokens]) -> tuple[list[Tokens], list[int]]:
    """The rows without repeats, and where each of the given rows is among them."""
    places: dict[tuple[int, ...], int] = {}
    found = [places.setdefault(tuple(row), len(places)) for row in rows]
    return [list(row) for row in places], found


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Indices, with like lengths together so that little is spent on padding."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > TOKENS_AT_ONCE:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
