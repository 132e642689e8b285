"""A model's text as lines, without the Markdown around its words.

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
