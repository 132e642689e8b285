"""Reads a row that marks one span of a text, or says that there is none to mark."""

import re

from annotation.engine.problems import quoted
from annotation.importing.cells import Cells
from annotation.importing.mapping import Question
from studytext.matching import whole

MARK = re.compile(r"<v>(.*?)(?:</v>|$)", re.DOTALL | re.IGNORECASE)  # As WMT writes it. Some lack the closing tag.
TAG = re.compile(r"</?v>", re.IGNORECASE)


def place_of(question: Question, row: Cells, text: str) -> dict[str, int | str | None]:
    """Give a mark's start, end and text. One with no words in `text` is an omission."""
    start, end = _tagged(question, row, text) if question.marked else _counted(question, row, text)
    return {"start": start, "end": end, "text": text[start:end]} if end else {"start": None, "end": None, "text": ""}


def _tagged(question: Question, row: Cells, text: str) -> tuple[int, int]:
    tagged = row.value(question.marked) if question.marked else ""
    if not (found := MARK.search(tagged)) or not (words := TAG.sub("", found[1])):
        return 0, 0
    if not text.startswith(words, start := len(TAG.sub("", tagged[: found.start()]))):
        what = f'{quoted([words])} is marked, but is not at that place in the item\'s "{question.column}"'
        raise row.refusal(what, "Give that value the same column, with remove = '</?v>'.")
    return start, start + len(words)


def _counted(question: Question, row: Cells, text: str) -> tuple[int, int]:
    ends = [whole(row.value(source)) for source in question.offsets]
    if not any(ends):
        return 0, 0
    if not (all(end.isdecimal() and len(end) < 10 for end in ends) and int(ends[0]) < int(ends[1]) <= len(text)):
        what = f"a mark goes from {quoted(ends[:1])} to {quoted(ends[1:])}, in a text of {len(text):,} characters"
        raise row.refusal(what, "Count the characters before its start, and those up to its end.")
    return int(ends[0]), int(ends[1])
