"""The translation edit rate (TER) of a text against its correction, as sacrebleu computes it.

It is the number of words that were inserted, deleted, replaced or shifted, over the words of the edited text. Letter
case is ignored, and each Chinese or Japanese character counts as a word.
"""

from functools import cache, lru_cache
from typing import Any

import regex

UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")


@lru_cache(maxsize=100_000)
def word_edits(start: str, edited: str) -> tuple[int, int]:
    """Count the words inserted, deleted, replaced or shifted, and the words of the edited text, which TER divides by.

    Letter case is ignored. Chinese and Japanese have no spaces, so there each character counts as a word.
    """
    score = _metric(bool(UNSPACED.search(start + edited))).sentence_score(start, [edited])
    return int(score.num_edits), max(1, int(score.ref_length))


@cache
def _metric(by_character: bool) -> Any:
    from sacrebleu.metrics import TER  # It takes long to load, and most reports have no edits.

    return TER(normalized=by_character, asian_support=by_character)
