"""Each option's probability, from the likeliest tokens at the place where a reply begins its answer."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

OPENING = re.compile(r'\{\s*"answer"\s*:\s*"|[\s*"`]*')
TOLERANCE = 0.01  # Of probability that a token shared by several options may leave undivided.
LOWEST = -700  # Below this a log-probability is a server's mark for "not known".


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
