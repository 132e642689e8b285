"""Reads the replies that are asked for as a JSON object or as a number. Where that is in doubt, it gives None."""

import json
import re
from contextlib import suppress
from typing import Any

from annotation.llm.exchange import storable
from annotation.llm.reasoning import without_thinking
from annotation.llm.replies import read_choice

DECODER = json.JSONDecoder(strict=False)  # Models put bare line breaks in strings.
OBJECT = re.compile(r'\{\s*"')
NUMBER = re.compile(r"(?<![\w.,])[-−]?\d+(?:[.,]\d+)*")
MOST_TRIED = 50


def field_in(reply: str, name: str) -> Any:
    """Find a field of the JSON object in a reply, which may be fenced or follow an explanation.

    Objects that disagree about it, such as a draft and its correction, give None.
    """
    text, found, end = without_thinking(reply), [], 0
    for _ in range(MOST_TRIED):
        if not (opening := OBJECT.search(text, end)):
            break
        end = opening.end()
        with suppress(ValueError, RecursionError):
            data, end = DECODER.raw_decode(text, opening.start())
            found += [value for key, value in data.items() if key.casefold() == name]
    return storable(found[0]) if found and found.count(found[0]) == len(found) else None


def number_in(reply: str) -> str | None:
    """Find the number that a reply gives as its answer, by the rules for an option. One that it mentions is none."""
    if type(answer := field_in(reply, "answer")) in (int, float):
        return f"{answer:.6f}" if abs(answer) < 1e15 else None
    numbers = list(dict.fromkeys(NUMBER.findall(without_thinking(reply))))
    chosen = read_choice(reply, {number: number for number in numbers}, False) if 0 < len(numbers) <= 100 else None
    return chosen[0] if chosen else None
