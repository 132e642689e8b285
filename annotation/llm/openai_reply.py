"""Reads a chat completion: how it ended, what it used, and how likely each option was.

An option's probability is taken where the answer begins, summed over letter cases, and not normalised. An option has
none if it is not among the 20 likeliest tokens, or if its first token also begins another option and the reply did not
take that token. A stored reply keeps the log-probabilities of its last 32 tokens. Reasoning counts as output, also
where a provider reports it only in `total_tokens`.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple

from annotation.llm.exchange import Reply, Request, estimate_tokens
from annotation.llm.reasoning import without_thinking

OPENING = re.compile(r'\{\s*"answer"\s*:\s*"|[\s*"`]*')
TOLERANCE = 0.01  # Of probability that a token shared by several options may leave undivided.
LOWEST = -700  # Below this a log-probability is a server's mark for "not known".
MOST_TOKENS = 10**8  # No true count is larger, and a false one must not overflow a column.
MOST_KEPT_TOKENS = 32  # Each token's rivals take over a kilobyte, and a model that thinks writes thousands.
ENDED = ("stop", "end_turn", "stop_sequence", "eos", "eos_token")
CUT_OFF = ("length", "max_tokens", "model_length")
GIVEN_UP = ("error", "abort", "insufficient_system_resource")
FILTERED = re.compile(r"content_filter|refusal|safety|recitation|prohibited_content|blocklist|spii")


class Token(NamedTuple):
    text: str
    rivals: Mapping[str, float]  # The log-probability of each likely token at this place, its own among them.


def option_probabilities(reply: str, tokens: Sequence[Token], options: Sequence[str]) -> dict[str, float]:
    """Give each option's probability, not normalised. One that the tokens do not show is left out.
    All are left out unless the reply opens with an option.

    A token counts for an option if it begins that one and no other, in any letter case. Where the reply's own token
    begins several, as "Text" begins "Text A" and "Text B", the next token divides its probability.
    """
    written, reply = "".join(token.text for token in tokens), reply.strip()
    lead = match.end() if (match := OPENING.match(reply)) else 0
    if reply not in written or not any(_spells(reply[lead:], option) for option in options):
        return {}
    start, reached = written.rindex(reply) + lead, 1.0
    found, shared = defaultdict[str, float](float), defaultdict[str, float](float)
    for token, end in zip(tokens, accumulate(len(token.text) for token in tokens), strict=True):
        if end <= start:
            continue
        begin = end - len(token.text)
        for rival, weight in token.rivals.items():
            named = _begun(written[start:begin] + rival.removeprefix(written[begin:start]), options)
            if weight > LOWEST and (len(named) == 1 or rival != token.text):
                for option in named:
                    (found if len(named) == 1 else shared)[option] += reached * math.exp(weight)
        if len(_begun(written[start:end], options)) < 2:
            break
        reached *= math.exp(token.rivals[token.text])
    return {option: round(found[option], 6) for option in options if option in found and shared[option] <= TOLERANCE}


def _begun(text: str, options: Sequence[str]) -> list[str]:
    """The options that `text` is the start of, or else the longest that it spells out."""
    text = text.lstrip().casefold()
    begun = [option for option in options if text and option.casefold().startswith(text)]
    return begun or sorted((option for option in options if _spells(text, option)), key=len)[-1:]


def _spells(text: str, option: str) -> bool:
    text, option = text.casefold(), option.casefold()
    return text.startswith(option) and not text[len(option) : len(option) + 1].isalnum()


def read_completion(request: Request, raw: Any) -> Reply | None:
    """Turn a response's JSON into a Reply. None if it is no chat completion."""
    match raw:
        case {"choices": [dict(choice), *_]} if isinstance(choice.get("message"), dict) or choice.get("finish_reason"):
            message = choice["message"] if isinstance(choice.get("message"), dict) else {}
        case _:
            return None
    reason, model = str(choice.get("finish_reason") or ""), raw.get("model")
    reply = _with_usage(request, replace(_said(message, reason), raw=raw))
    if reply.outcome == "replied" and not reason and reply.output_tokens >= request.max_tokens:
        reply = replace(reply, outcome="truncated")
    tokens = list(_tokens(choice))
    if len(tokens) > MOST_KEPT_TOKENS:
        choice["logprobs"] = {"content": choice["logprobs"]["content"][-MOST_KEPT_TOKENS:]}
    if reply.outcome == "replied":
        reply = replace(
            reply, probabilities=option_probabilities(without_thinking(reply.text), tokens, request.options)
        )
    return replace(reply, served_model=model[:200] if isinstance(model, str) else "")


def _said(message: dict[str, Any], finish_reason: str) -> Reply:
    """Read a message's text and outcome. Only a reply that is known to have ended by itself can be an answer."""
    text, reason = _text(message.get("content")), finish_reason.strip().lower()
    if refusal := _text(message.get("refusal")):
        return Reply("refused", refusal, error="The model refused to answer.")
    if FILTERED.match(reason):
        return Reply("refused", text or "", error=f"The provider's content filter stopped the reply: {reason[:80]}.")
    if reason in CUT_OFF:
        return Reply("truncated", text or "")
    if reason in ("tool_calls", "function_call"):
        return Reply("failed", error="The model called a tool instead of answering.")
    if reason and reason not in (*ENDED, *GIVEN_UP):
        error = f'The reply ended for an unknown reason, "{finish_reason[:80]}", so it is not taken as an answer.'
        return Reply("failed", text or "", error=error)
    if text is None or not message or reason in GIVEN_UP:
        return Reply("failed", error="The server gave up on the reply, or sent one with no text.", remedy="retry")
    return Reply("replied", text)


def _text(content: Any) -> str | None:
    """Read a message's content as text. None if it has an unknown shape."""
    if isinstance(content, list):
        parts = [part.get("text") for part in content if isinstance(part, dict) and part.get("type") == "text"]
        return "".join(part for part in parts if isinstance(part, str))
    return "" if content is None else content if isinstance(content, str) else None


def _with_usage(request: Request, reply: Reply) -> Reply:
    """Add token counts, estimated if need be so that a cap holds. Gemini counts thinking only in the total."""
    usage = reply.raw["usage"] if isinstance(reply.raw.get("usage"), dict) else {}
    read, written, total = (_count(usage.get(f"{part}_tokens")) for part in ("prompt", "completion", "total"))
    if read is not None and total is not None:
        written = max(written or 0, total - read)
    guess = request.max_tokens if reply.outcome == "truncated" else estimate_tokens(reply.text)
    return replace(
        reply,
        input_tokens=request.estimated_input_tokens if read is None else read,
        output_tokens=min(guess, request.max_tokens) if written is None else written,
        note="The server did not count the tokens, so they are estimated." if None in (read, written) else "",
    )


def _count(value: Any) -> int | None:
    return int(value) if type(value) in (int, float) and 0 <= value <= MOST_TOKENS else None


def _tokens(choice: dict[str, Any]) -> Iterator[Token]:
    match choice.get("logprobs"):
        case {"content": list(entries)}:
            for entry in entries:
                rivals = entry.get("top_logprobs") if isinstance(entry, dict) else None
                own = _log_probabilities([entry])
                yield Token(next(iter(own), ""), _log_probabilities(rivals if isinstance(rivals, list) else []) | own)


def _log_probabilities(entries: list[Any]) -> dict[str, float]:
    pairs = ((entry.get("token"), entry.get("logprob")) for entry in entries if isinstance(entry, dict))
    return {
        token: min(weight, 0) for token, weight in pairs if isinstance(token, str) and isinstance(weight, int | float)
    }
