"""Chooses solved examples for a prompt: the most alike by BM25 that fit, and never the target itself.

The best match comes last, next to the question. A token is taken as 3 bytes, and the item's own passage is never cut.
An exemplar is skipped if it has the item's question, or shares half of its passage.
"""

import logging
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

SHINGLE = 8  # Two passages that share most of their runs of this many words are the same passage.


class Pool:
    """Ranks (question, passage) pairs by likeness to another. A pair is named by its index."""

    def __init__(self, entries: Sequence[tuple[str, str]]) -> None:
        import bm25s

        logging.getLogger("bm25s").setLevel(logging.WARNING)  # Importing it sets DEBUG.
        self.questions = [_words(question) for question, _ in entries]
        self.passages = [_words(passage) for _, passage in entries]
        self.shingles = list(map(_shingles, self.passages))
        self.index = bm25s.BM25()
        documents = [
            [*question, *passage] or [""] for question, passage in zip(self.questions, self.passages, strict=True)
        ]
        self.index.index(documents, show_progress=False)

    def ranked(self, question: str, passage: str) -> list[int]:
        """The best match first, and ties in the pool's order. Leaves out any with this question or this passage."""
        asked, read = _words(question), _words(passage)
        scores, shingles = self.index.get_scores([*asked, *read] or [""]), _shingles(read)
        others = (
            index
            for index in range(len(self.questions))
            if self.questions[index] != asked and not self._has_passage(index, read, shingles)
        )
        return sorted(others, key=lambda index: -scores[index])

    def _has_passage(self, index: int, words: list[str], shingles: set[str]) -> bool:
        if fewest := min(len(shingles), len(self.shingles[index])):
            return len(shingles & self.shingles[index]) * 2 >= fewest
        shorter, longer = sorted((words, self.passages[index]), key=len)
        return f" {' '.join(shorter)} " in f" {' '.join(longer)} "


def fitting(ranked: Iterable[int], tokens: Mapping[int, int], budget: int, most: int | None = None) -> list[int]:
    """Choose ranked exemplars while they fit the budget. The best comes last, nearest to the question."""
    chosen: list[int] = []
    for index in ranked:
        if tokens[index] <= budget and len(chosen) != most:
            chosen.append(index)
            budget -= tokens[index]
    return chosen[::-1]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())


def _shingles(words: list[str]) -> set[str]:
    return {" ".join(words[start : start + SHINGLE]) for start in range(len(words) - SHINGLE + 1)}
