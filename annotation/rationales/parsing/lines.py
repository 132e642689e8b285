"""A model's text as lines without their Markdown, and where its quotation marks open and close.

Each line's spaces are collapsed first, so no pattern in the parsers has a run of them to backtrack over.
"""

import re
from dataclasses import dataclass

MARGIN = re.compile(r"(?:[\s│┃├└┣┗─━|>]|[+`\\]?--+>?)*")
BULLET = re.compile(r"(?:[-*+•◦▪‣·–—]|#{1,6}) ")
EMPHASIS = (
    re.compile(r"\*\*([^*]+)\*\*"),
    re.compile(r"(?<![\w*])\*([^*\s][^*]*)\*(?!\w)"),
    re.compile(r"(?<!\w)__?([^_\s][^_]*)__?(?!\w)"),
    re.compile(r"`([^`]+)`"),
)
DECORATION = re.compile(r"```\w*|[-=_*]*")
Span = tuple[int, int]

DOUBLE = re.compile('["“”„«»「」]')
SINGLE = re.compile(r"(?<![\w'’])['‘](?=[\w\[])|(?<=\S)['’](?!\w)")
OPENERS, CLOSERS = "„«「", "”»」"
BEFORE_OPENING = "([{:—–-"


@dataclass(frozen=True)
class Line:
    text: str
    indent: int = 0
    bulleted: bool = False
    after_gap: bool = False


def lines_of(text: str) -> list[Line]:
    lines, gap = [], False
    for raw in text.expandtabs(4).splitlines():
        indent = margin.end() if (margin := MARGIN.match(raw)) else 0
        words = " ".join(raw[indent:].split())
        if DECORATION.fullmatch(words):
            gap = True
            continue
        bullet = BULLET.match(words)
        lines.append(Line(_plain(words[bullet.end() :] if bullet else words), indent, bool(bullet), gap))
        gap = False
    return lines


def _plain(text: str) -> str:
    for emphasis in EMPHASIS:
        text = emphasis.sub(r"\1", text)
    return " ".join(text.split())


def joined(lines: list[Line]) -> str:
    return "\n".join(line.text for line in lines)


def quoted_spans(text: str) -> list[Span]:
    """The outermost quotations, marks included. Single marks count only in a text that has no double ones."""
    spans: list[Span] = []
    start = depth = last_close = 0
    for mark in DOUBLE.finditer(text) if DOUBLE.search(text) else SINGLE.finditer(text):
        if _opens(text, mark.start(), depth):
            start, depth = start if depth else mark.start(), depth + 1
        elif depth:
            depth, last_close = depth - 1, mark.end()
            if not depth:
                spans.append((start, last_close))
    # Where an inner and an outer quotation end together, writers often put one mark for both.
    return [*spans, (start, last_close)] if depth and last_close > start else spans


def _opens(text: str, at: int, depth: int) -> bool:
    mark, before, after = text[at], text[at - 1 : at], text[at + 1 : at + 2]
    if mark in OPENERS + CLOSERS:
        return mark in OPENERS
    if depth:
        return (before.isspace() or before in "([") and after.isalnum()
    return mark in "“‘" or not before or before.isspace() or before in BEFORE_OPENING


def outside_quotes(text: str) -> str:
    """The text with its quotations blanked out, and every position unchanged."""
    parts, done, text = [], 0, text.replace("\0", "\1")
    for start, end in quoted_spans(text):
        parts += [text[done:start], "\0" * (end - start)]
        done = end
    return "".join(parts) + text[done:]
