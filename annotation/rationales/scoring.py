"""Reads a model's answer from its reply, and scores it against the reference."""

import re
from dataclasses import dataclass

from analysis.spans import span_scores
from annotation.llm.replies import read_label, without_thinking
from annotation.rationales.examples import Example
from annotation.rationales.lines import Line, lines_of
from annotation.rationales.lists import NUMBERED

LEAD_IN = re.compile(r"(?:^|(?<=[.,] ))(?:the )?(?:final |correct )?answers?(?: ?:| is\b:?| are\b:?) ?", re.I)
CONJUNCTION = re.compile(r";|,? and |, | & ")
STRAIGHT = str.maketrans("“”‘’–", "\"\"''-")


@dataclass(frozen=True)
class Scored:
    """A blank answer is undecided, which is neither right nor wrong."""

    answer: str = ""
    correct: bool | None = None
    f1: float | None = None


def score(reply: str, example: Example) -> Scored:
    if example.options:
        label = read_label(reply, example.options)
        return Scored(label, (label,) in example.gold.alternatives) if label else Scored()
    if not (answer := read_spans(reply)):
        return Scored()
    spans = [span for span in answer.split(";") if span.strip()]
    if any(span_scores(*pair)[0] for pair in _readings(answer, spans, example)):
        return Scored(answer, True, 1.0)
    return Scored(answer, False, max(span_scores(spans, parts)[1] for parts in example.gold.alternatives))


def read_spans(reply: str) -> str:
    """The answer without its lead-in or explanation, with semicolons between its parts."""
    lines = lines_of(without_thinking(reply))
    for index, line in enumerate(lines):
        if found := LEAD_IN.search(line.text):
            lines = [Line(line.text[found.end() :]), *lines[index + 1 :]]
            break
    lines = [line for line in lines if line.text and not line.text.endswith(":")]
    answer = "; ".join(_listed(lines)) or (lines[0].text if lines else "")
    return answer if any(map(str.isalnum, answer)) else ""


def _listed(lines: list[Line]) -> list[str]:
    parts = []
    for line in lines:
        number = NUMBERED.match(line.text) if len(lines) > 1 else None
        if not (line.bulleted or (number and line.text[number.end() :])):
            break
        parts.append(line.text[number.end() :] if number else line.text)
    return parts


def _readings(answer: str, spans: list[str], example: Example) -> list[tuple[list[str], list[str]]]:
    """Ways to cut a reply into spans, against each alternative. "Ann and Bo" may be one span or two."""
    return [
        ([span.translate(STRAIGHT) for span in reading], [part.translate(STRAIGHT) for part in parts])
        for reading in (spans, [answer], CONJUNCTION.split(answer))
        for parts in example.gold.alternatives
        if len(reading) == len(parts)
    ]
