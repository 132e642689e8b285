"""Turns messages and options into a local model's tokens.

A chat template is used if the model has one. If it refuses a system prompt, that goes into the first message. A model
with no template gets the messages joined by blank lines, without the system prompt. Control tokens in an item stay
text.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any
from uuid import uuid4

from jinja2 import TemplateError

from annotation.llm.exchange import Message, storable

SEAM_CHARACTERS = 200


@dataclass(frozen=True)
class Prompt:
    text: str
    tokens: list[int]
    notes: list[str]


class Prompter:
    def __init__(self, tokenizer: Any, causal: bool) -> None:
        self.tokenizer, self.causal = tokenizer, causal
        self.chats = bool(tokenizer.chat_template)
        self._spellings = {id: token.content for id, token in tokenizer.added_tokens_decoder.items() if token.special}
        controls = sorted(self._spellings.values(), key=len, reverse=True)
        self._control = re.compile("|".join(map(re.escape, controls)) or "(?!)")

    def prompt(self, messages: Sequence[Message]) -> Prompt:
        prompt = (self._chat if self.chats else self._bare)(storable(messages))
        unknown = self.tokenizer.unk_token_id
        if unknown in prompt.tokens and unknown not in (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id):
            prompt.notes.append("Some characters are not in this model's vocabulary, so it saw them as unknown.")
        return prompt

    def whole_texts(self, texts: Sequence[str]) -> tuple[Prompt, list[list[int]]]:
        """Tokenise texts to score whole. Each follows the start token, so that its first word is scored too."""
        start = self.tokenizer.bos_token_id if self.tokenizer.bos_token else self.tokenizer.eos_token_id
        return Prompt("", [start], []), [self._literal(text) for text in texts]

    def continuations(self, prompt: Prompt, options: Sequence[str]) -> list[list[int]]:
        """The tokens whose log-probabilities make up each option's score."""
        if not self.causal:
            return [[*self._literal(option), self.tokenizer.eos_token_id] for option in options]
        tokens = [self._continuation(prompt.text[-SEAM_CHARACTERS:], option) for option in options]
        if not any(longer[: len(shorter)] == shorter for shorter, longer in permutations(tokens, 2)):
            return tokens
        # Without an ending, "Agree" would always beat "Agree strongly".
        ending = [self.tokenizer.eos_token_id] if self.chats else self._continuation("end", "\n", gap="")
        return [option + ending for option in tokens]

    def _continuation(self, before: str, option: str, gap: str = " ") -> list[int]:
        """Tokenise an option together with the text before it, on which its tokens depend."""
        option = option if self.chats or before[-1:].isspace() else gap + option
        alone, together = self._literal(before), self._literal(before + option)
        return together[len(alone) :] if together[: len(alone)] == alone else self._literal(option)

    def _bare(self, messages: list[Message]) -> Prompt:
        turns = [message for message in messages if message["role"] != "system"]
        text = "\n\n".join(message["content"] for message in turns)
        notes = ["The model has no chat template, so it was given the bare text without the system prompt."]
        return Prompt(text, self._literal(text, framed=True), notes if len(turns) < len(messages) else [])

    def _chat(self, messages: list[Message]) -> Prompt:
        try:
            return self._templated(messages)
        except TemplateError:
            if len(messages) < 2 or messages[0]["role"] != "system":
                raise
        system, first, *rest = messages
        prompt = self._templated([{**first, "content": f"{system['content']}\n\n{first['content']}"}, *rest])
        prompt.notes.append("The model's chat template takes no system prompt, so it was put in the first message.")
        return prompt

    def _templated(self, messages: list[Message]) -> Prompt:
        """Apply the chat template. A control token that a message spells out stays text, and cannot end the turn."""
        fence = uuid4().hex
        fenced = [{**turn, "content": self._control.sub(rf"{fence}\g<0>{fence}", turn["content"])} for turn in messages]
        pieces = self.tokenizer.apply_chat_template(fenced, tokenize=False, add_generation_prompt=True).split(fence)
        tokens = []
        for index, piece in enumerate(pieces):
            tokens += self._literal(piece) if index % 2 else self._with_controls(piece)
        return Prompt("".join(pieces), tokens, [])

    def _with_controls(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=False, verbose=False)

    def _literal(self, text: str, framed: bool = False) -> list[int]:
        """Tokenise a text with no control tokens. `framed` adds those that the model expects around a text."""
        options = {"split_special_tokens": True, "return_special_tokens_mask": True, "verbose": False}
        encoded = self.tokenizer(text, add_special_tokens=framed, **options)
        pairs = zip(encoded["input_ids"], encoded["special_tokens_mask"], strict=True)
        return [part for token, frames in pairs for part in ([token] if frames else self._spelt(token))]

    def _spelt(self, token: int) -> list[int]:
        """Split a control token into characters. T5 has them as ordinary pieces too, so splitting leaves them whole."""
        if token not in self._spellings or token == self.tokenizer.unk_token_id:
            return [token]
        return self.tokenizer.convert_tokens_to_ids(list(self._spellings[token]))
