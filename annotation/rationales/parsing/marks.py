"""Where a text's quotation marks open and close."""

import re

Span = tuple[int, int]

DOUBLE = re.compile('["“”„«»「」]')
SINGLE = re.compile(r"(?<![\w'’])['‘](?=[\w\[])|(?<=\S)['’](?!\w)")
OPENERS, CLOSERS = "„«「", "”»」"
BEFORE_OPENING = "([{:—–-"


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
