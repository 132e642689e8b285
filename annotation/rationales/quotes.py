"""Finds a rationale's quotes in the passage. Letter case, spacing and punctuation may differ, and words may not.

`[markup]` may add words or replace up to six, and `...` may skip any number. Any other quote is invented. An
operation's argument and a bare "yes", "no" or "maybe" are not counted. Text without quotation marks, and words quoted
from the question, are counted only where the format calls for a quote.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Literal

from annotation.rationales.examples import LABELS
from annotation.rationales.parsing.lines import Span, quoted_spans
from annotation.rationales.parsing.steps import WHOLE, Rationale

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Scripts that put no space between words.
TOKEN = re.compile(rf"[{UNSPACED}<>=≤≥]|(?:[^\W{UNSPACED}]|[\u0300-\u036f])+")
MARKUP = re.compile(r"\[[^\[\]]*\]")
ELLIPSIS = re.compile(r"\[(?:\.\.\.|…)\]|\. ?\. ?\.|…")
MOST_REPLACED = 6  # How many of the passage's words one [markup] may stand for.

Kind = Literal["text", "quote", "invented", "markup"]


@dataclass(frozen=True)
class Quote:
    text: str
    step: str
    spans: tuple[Span, ...]  # In the passage.

    @property
    def invented(self) -> bool:
        return not self.spans


@dataclass(frozen=True)
class Piece:
    text: str
    kind: Kind


@dataclass(frozen=True)
class Stretch:
    text: str
    steps: tuple[str, ...]


class Source:
    """A passage, as a string of its folded words in which a run of them can be searched for."""

    def __init__(self, text: str) -> None:
        self.tokens = [found.span() for found in TOKEN.finditer(text)]
        words = [_folded(text[start:end]) for start, end in self.tokens]
        self.key = f" {' '.join(words)} "
        self.offsets = list(accumulate((len(word) + 1 for word in words), initial=0))

    def locate(self, quote: str) -> tuple[Span, ...]:
        for reading in ([quote], [MARKUP.sub(" ", quote)]):
            if runs := self._in_order(reading):
                return self._spans(runs)
        parts = ELLIPSIS.split(quote)
        whole_parts = self._in_order([MARKUP.sub(" ", part) for part in parts])
        return self._spans(whole_parts or self._around_markup(parts))

    def _around_markup(self, parts: list[str]) -> list[Span]:
        """Locate a quote in which markup replaces words. The fragments on its two sides must lie close together."""
        fragments = [(index, words) for index, part in enumerate(parts) for words in MARKUP.split(part) if _key(words)]
        runs = self._in_order([words for _, words in fragments])
        for (part, _), (next_part, _), run, next_run in zip(fragments, fragments[1:], runs, runs[1:], strict=False):
            if part == next_part and next_run[0] - run[1] > MOST_REPLACED:
                return []
        return runs

    def _in_order(self, fragments: list[str]) -> list[Span]:
        """Each fragment's first word and the one past its last, drawn as close to the next fragment as it can be."""
        keys, end, runs = list(filter(None, map(_key, fragments))), 0, []
        for key in keys:
            if (start := self.key.find(key, end)) < 0:
                return []
            end = start + len(key) - 1
        for key in reversed(keys):
            end = self.key.rfind(key, 0, end + 1)
            runs.append((bisect_left(self.offsets, end), bisect_left(self.offsets, end + len(key) - 1)))
        return runs[::-1]

    def _spans(self, runs: list[Span]) -> tuple[Span, ...]:
        return tuple((self.tokens[first][0], self.tokens[last - 1][1]) for first, last in runs)


_source = lru_cache(maxsize=64)(Source)


def _folded(word: str) -> str:
    return unicodedata.normalize("NFC", word).casefold()


def _key(text: str) -> str:
    words = TOKEN.findall(text)
    return f" {' '.join(map(_folded, words))} " if words else ""


def _claims(text: str, passage: str, question: str, cites: bool) -> Iterator[tuple[Span, tuple[Span, ...]]]:
    """The stretches of a text that claim to be the passage's words, each with its places in the passage."""
    for start, end in quoted_spans(text) or ([(0, len(text))] if cites else []):
        words = text[start:end]
        is_argument = re.fullmatch(r"\w\(", text[max(start - 2, 0) : start])
        if is_argument or _key(MARKUP.sub(" ", words)).strip() in ("", *LABELS):
            continue
        spans = _source(passage).locate(words)
        if spans or cites or not _source(question).locate(words):
            yield (start, end), spans


def _texts(rationale: Rationale) -> list[tuple[str, str, bool]]:
    outside = [rationale.preamble, rationale.closing] if rationale.parsed else [rationale.text]
    texts = [(WHOLE, line, False) for text in outside for line in text.splitlines()]
    heads = set()  # A tree's two branches share their question.
    for step in rationale.steps:
        if not (rationale.tree and step.head in heads):
            texts.append((step.id, step.head, step.cites))
        heads.add(step.head)
        texts += [(step.id, line, False) for line in step.body.splitlines()]
    return texts


def find_quotes(rationale: Rationale, passage: str, question: str = "") -> list[Quote]:
    """List a rationale's quotes, but not an operation's argument, a bare label, or an echo of the question."""
    return [
        Quote(text[start:end], step, spans)
        for step, text, cites in _texts(rationale)
        for (start, end), spans in _claims(text, passage, question, cites)
    ]


def count_quotes(rationale: Rationale, passage: str, question: str = "") -> tuple[int, int]:
    """How many quotes there are, and how many of them are invented."""
    quotes = find_quotes(rationale, passage, question)
    return len(quotes), sum(quote.invented for quote in quotes)


def highlight(passage: str, rationale: Rationale) -> list[Stretch]:
    """The whole passage, cut wherever a quote starts or ends."""
    marked = [(span, quote.step) for quote in find_quotes(rationale, passage) for span in quote.spans]
    cuts = sorted({0, len(passage), *(cut for span, _ in marked for cut in span)})
    return [
        Stretch(passage[start:end], tuple(dict.fromkeys(step for span, step in marked if span[0] <= start < span[1])))
        for start, end in pairwise(cuts)
    ]


def pieces(text: str, passage: str, question: str = "", cites: bool = False) -> list[Piece]:
    """The whole of a step's head or body, cut into its quotes, their markup and the rest."""
    found, done = [], 0
    for (start, end), spans in _claims(text, passage, question, cites):
        found += [Piece(text[done:start], "text"), *_with_markup(text[start:end], "quote" if spans else "invented")]
        done = end
    return [piece for piece in [*found, Piece(text[done:], "text")] if piece.text]


def _with_markup(quote: str, kind: Kind) -> list[Piece]:
    parts = re.split(f"({MARKUP.pattern})", quote)
    return [Piece(part, "markup" if index % 2 else kind) for index, part in enumerate(parts)]
