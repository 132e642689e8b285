"""What a revision changed, word by word."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from annotation.rationales.quotes import UNSPACED

# A word or a mark, with the spaces after it.
TOKEN = re.compile(rf"(?:[^\W{UNSPACED}]+|\S)\s*|\s+")
MOST_EXACT = 2000  # Past this many words, difflib's shortcut for common words keeps the time down.


@dataclass(frozen=True)
class Change:
    kind: Literal["same", "removed", "added"]
    text: str


def word_diff(before: str, after: str) -> list[Change]:
    """Compare two texts by words, ignoring spacing. What is the same or added makes up `after` exactly."""
    old, new = TOKEN.findall(before), TOKEN.findall(after)
    matcher = SequenceMatcher(None, list(map(str.strip, old)), list(map(str.strip, new)), len(new) > MOST_EXACT)
    changes = []
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        removed, added = "".join(old[start:end]), "".join(new[new_start:new_end])
        changes += [Change("same", added)] if tag == "equal" else [Change("removed", removed), Change("added", added)]
    return [change for change in changes if change.text]
