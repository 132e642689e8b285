"""Reads which option a model's reply gives. Where that is in doubt the reply is undecided: None.

An option that is merely mentioned is no answer. It has to be stated, in one of three ways:

1. As a conclusion, such as "The answer is B" or the field "answer" of a JSON object. This wins.
2. On its own, at the reply's start or as its last sentence. A list's marker is not on its own.
3. In a reply that names no other option: at the end of its one short sentence, or after words such as "It is".

Statements that conflict are undecided, and so is one that is hedged, denied or taken back. Reasoning is never read.
"""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from annotation.llm.mentions import MARK, marked
from annotation.llm.reasoning import without_thinking
from annotation.llm.reply_wordings import (
    ANSWER_FIELD,
    CONCLUSIONS,
    CONDITION,
    DENIAL,
    DESCRIPTION,
    FINAL,
    HEDGE,
    LATER_VERDICT,
    LIST,
    LIST_MARKER,
    PREAMBLE,
    SECOND_THOUGHTS,
    SHORT_SENTENCE,
    STANDING,
    SYMBOL,
    THEREFORE,
    TURN,
)

Match = re.Match[str]
LOOK_BACK = 200


def read_label(text: str, labels: Iterable[str]) -> str | None:
    chosen = read_choice(text, {label: label for label in labels}, many=False)
    return chosen[0] if chosen else None


def read_choice(text: str, options: Mapping[str, str], many: bool) -> tuple[str, ...] | None:
    """The values that `text` gives, by value or by label, in the order of `options`."""
    answers = [_values(answer, options, many) for answer in _answers_in(without_thinking(text).strip(), options)]
    chosen = set().union(*answers) if all(answers) else set()
    return tuple(value for value in options if value in chosen) if len(chosen) == 1 or (many and chosen) else None


def _answers_in(text: str, options: Mapping[str, str]) -> list[str]:
    """A JSON object's answers, without the explanation beside them. Any other text as it is."""
    try:
        data: Any = json.loads(text.removeprefix("```json").strip("`"), parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        return [text]
    if not isinstance(data, dict):
        return [text]
    named = [data[key] for key in data if ANSWER_FIELD.fullmatch(key)]
    if not named and len(data) == 1:  # A field of any other name may hold an explanation, so it must be a bare label.
        named = [value for value in data.values() if str(value).casefold() in map(str.casefold, options.values())]
    answers = [part for answer in named for part in (answer if isinstance(answer, list) else [answer])]
    return [str(answer) if isinstance(answer, str | bool) else "" for answer in answers]


def _values(text: str, options: Mapping[str, str], many: bool) -> set[str]:
    # An exact match tells apart options that differ only in case or punctuation.
    exact = [value for value, label in options.items() if label == text] or [v for v in options if v == text]
    if text and len(exact) == 1:
        return set(exact)
    text, values = marked(text, options)
    marks = _listed(text) if many else _stated(text, values)
    return {values[mark] for mark in marks} if marks <= set(values) else set()


def _stated(text: str, values: Mapping[str, str]) -> set[str]:
    text = _without_list_markers(PREAMBLE.sub("", text))
    standing = [found for found in STANDING.finditer(text) if _stands_alone(found, values)]
    conclusions = sorted((f for one in CONCLUSIONS for f in one.finditer(text) if _is_meant(f)), key=lambda f: f.end())
    if conclusions:
        finals = [found for found in conclusions if FINAL.search(found[0])]
        since = finals[-1].start() if finals else conclusions[0].start()
        statements = [found for found in (*conclusions, *standing) if found.end() > since]
        opening = [found for found in standing[:1] if not found.start() and not _overrules(conclusions[-1], found)]
        return _unless_taken_back(text, statements + opening)
    if any(found.start() == 0 or _is_last(found) for found in standing):
        return _unless_taken_back(text, standing)
    short = SHORT_SENTENCE.fullmatch(text)
    only = short if short and not SYMBOL.fullmatch(values.get(short[1], "")) else DESCRIPTION.search(text)
    return set(re.findall(MARK, text)) if only and _is_meant(only) and _unless_taken_back(text, [only]) else set()


def _overrules(conclusion: Match, opening: Match) -> bool:
    """Whether the model changes its mind: it says so, and ends there.

    Otherwise it may be describing the item's own answer, or answering a question of its own making.
    """
    between, rest = conclusion.string[opening.end() : conclusion.end()], conclusion.string[conclusion.end() :]
    return "?" not in between and bool(FINAL.search(conclusion[0]) or (TURN.search(between) and len(rest) <= 2))


def _without_list_markers(text: str) -> str:
    """Replace a list's markers by bullets, since its entries choose no option. It takes two different markers."""
    markers = {found[1] for found in LIST_MARKER.finditer(text)}
    return LIST_MARKER.sub("• ", text) if len(markers) > 1 else text


def _stands_alone(found: Match, values: Mapping[str, str]) -> bool:
    """Whether a mention counts. As a heading ("B. Fits") or subject ("A, though, ...") it must be the only one."""
    value, text = values.get(found[1], ""), found.string
    after = text[found.end() : found.end() + 12]
    is_heading = re.match(r"[:)]\s\S", after) or (len(value) == 1 and re.match(r"\. \S", after))
    if is_heading and (value == "1" or re.match(r"\) [a-z]", after)):
        return False
    is_subject = SYMBOL.fullmatch(value) and re.match(r", (?!because|since|as |it |not )| \(", after)
    return not (is_heading or is_subject) or not re.search(f"(?!{found[1]}){MARK}", text)


def _is_last(found: Match) -> bool:
    """Whether a mention ends the reply. Not after a question or a colon, where it may answer something else."""
    text = found.string
    return len(text) - found.end() <= 2 and not text[: found.start()].rstrip().endswith(("?", ":"))


def _is_meant(found: Match, group: int = 1) -> bool:
    """Whether nothing before a mention in its sentence hedges it, and nothing in its clause denies it."""
    before = found.string[max(found.start(group) - LOOK_BACK, 0) : found.start(group)]
    sentence = re.split(r"[.!?。](?: |$)|\n", before.rstrip())[-1]
    clause = re.split(rf"[,;—]| - |\b(?:but|{THEREFORE})\b", sentence, flags=re.I)[-1]
    return not (CONDITION.search(sentence) or HEDGE.search(sentence.rpartition(" but ")[2]) or DENIAL.search(clause))


def _unless_taken_back(text: str, statements: list[Match]) -> set[str]:
    """The options stated, and any that the reply goes on to favour."""
    end = max(found.end() for found in statements)
    later = {found[2] for found in LATER_VERDICT.finditer(text, end) if not found[1] and _is_meant(found, 2)}
    return set() if SECOND_THOUGHTS.search(text, end) else later | {found[1] for found in statements}


def _listed(text: str) -> set[str]:
    """Read several options from a list at the start or after a cue, whatever the explanation after it mentions."""
    lists = [found for found in LIST.finditer(text) if _is_meant(found)]
    lists = [found for found in lists if found.start(1)] or lists
    chosen = {frozenset(re.findall(MARK, found[1])) for found in lists}
    is_unfinished = lists and re.match(rf"\W{{0,2}}(?:\d{{1,2}}[.)] )?{MARK} ?[:(–-]", text[lists[-1].end() :])
    return set(*chosen) if len(chosen) == 1 and not is_unfinished and _unless_taken_back(text, lists) else set()
