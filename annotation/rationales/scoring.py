"""Reads a model's answer from its reply, and scores it against the reference.

A span answer is right if Quoref's metric gives an exact match with any alternative, and its F1 is the best among them.
Before that, a lead-in such as "The answer is" and any later explanation are dropped, and curly quotation marks are
straightened. Where the reference has several parts, "Ann and Bo" may count as two spans. A reply with no answer, or
with answers that conflict, is undecided.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from analysis.stats.spans import span_scores
from annotation.llm.reasoning import without_thinking
from annotation.llm.replies import read_label
from annotation.rationales.examples import Example
from annotation.rationales.parsing.lines import Line, joined, lines_of
from annotation.rationales.parsing.lists import NUMBERED

LEAD_IN = re.compile(r"(?:^|(?<=[.,] ))(?:the )?(?:final |correct )?answers?(?: ?:| is\b:?| are\b:?) ?", re.I)
# Narrow, because an answer may be any words, such as the title "Wait Until Dark".
TAKEN_BACK = re.compile(r"(?:[.!?] |\n)(?:no,? |but )?(?:wait|actually|on second thought|correction)[,:]", re.I)
MUSING = re.compile(r"(?:okay|ok|alright|hmm+|first),? (?:so|let|I|the user|we)\b|let(?: me|'s) (?:think|see)\b", re.I)
CONJUNCTION = re.compile(r";|,? and |, | & ")
STRAIGHT = str.maketrans("“”‘’–", "\"\"''-")


@dataclass(frozen=True)
class Scored:
    """A model's answer and its score. A blank answer is undecided, which is neither right nor wrong."""

    answer: str = ""
    correct: bool | None = None
    f1: float | None = None


def score(reply: str, example: Example) -> Scored:
    if example.options:
        label = read_label(reply, example.options)
        return Scored(label, (label,) in example.gold.alternatives) if label else Scored()
    if not (answer := read_spans(reply)):
        return Scored()
    exact, f1 = max(span_scores(*pair) for pair in _readings(answer, example))
    return Scored(answer, bool(exact), f1)


def read_spans(reply: str) -> str:
    """The answer without its lead-in or explanation, with semicolons between its parts. Blank if it is in doubt."""
    lines = lines_of(without_thinking(reply))
    leads = [(index, found) for index, line in enumerate(lines) for found in LEAD_IN.finditer(line.text)]
    leads = [lead for lead in leads if "final" in lead[1][0].lower()][-1:] or leads
    stated = [[Line(lines[index].text[found.end() :]), *lines[index + 1 :]] for index, found in leads]
    rest = joined((stated or [lines])[-1])
    answers = {answer.casefold().rstrip("."): answer for answer in map(_first_answer, stated or [lines])}
    is_in_doubt = len(answers) > 1 or TAKEN_BACK.search(rest) or (not leads and MUSING.match(rest))
    return "" if is_in_doubt else answers.popitem()[1]


def _first_answer(lines: list[Line]) -> str:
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


def _readings(answer: str, example: Example) -> Iterator[tuple[list[str], list[str]]]:
    """Ways to cut a reply into spans, against each alternative. "Ann and Bo" may be one span or two."""
    answer = answer.translate(STRAIGHT)
    for parts in example.gold.alternatives:
        wanted = [part.translate(STRAIGHT) for part in parts]
        cuts = [answer.split(";"), *([CONJUNCTION.split(answer)] if len(parts) > 1 else [])]
        cuts += [[answer]] if any(";" in part for part in parts) else []
        yield from (([span for span in cut if span.strip()], wanted) for cut in cuts)
