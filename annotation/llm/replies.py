"""Reads which option a model's reply gives. Where that is in doubt the reply is undecided: None.

An option that is merely mentioned is no answer. It has to be stated, in one of three ways:

1. As a conclusion, such as "The answer is B" or the field "answer" of a JSON object. This wins.
2. On its own, at the reply's start or as its last sentence. A list's marker is not on its own.
3. In a reply that names no other option: at the end of its one short sentence, or after words such as "It is".

Statements that conflict are undecided, and so is one that is hedged, denied or taken back. Reasoning is never read.

The rule was checked on 230 replies that real models gave, without a schema, to prompts made from the examples' items. A
model compared each reply with what was recorded. None was recorded as an answer that it did not give, and 32 were
undecided: 19 of 47 from SmolLM2-135M-Instruct, 4 of 60 from 360M, 3 of 67 from 1.7B, and from SmolLM3-3B 5 of 29
without thinking and 1 of 27 with it. The rule was adjusted after the first 145, so new replies may be undecided more
often.
"""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from annotation.llm.mentions import MARK, marked
from annotation.llm.reasoning import without_thinking

Match = re.Match[str]
LOOK_BACK = 200

# The words with which a reply states, hedges or takes back an option. They match a text from `mentions.marked`.
NOUN = (
    r"(?:answer|label|rating|score|grade|choice|option|verdict|conclusion|decision|winner|(?<!the )response"
    r"|réponse|respuesta|antwort|ответ|答案|回答)"
)
BEST = (
    r"(?:(?:final|correct|right|best|better|overall|preferred|most (?:appropriate|accurate|suitable|likely))[ _]){0,2}"
)
IS = (
    r"(?: here| overall| to (?:the|this|your) question| ?\([^()\n]{1,30}\))?"
    r"(?: (?:is|(?:would|should|must) be)\b ?:?| ?[:=]| -(?= )|(?=\n))\s?"
)
FILLER = r"(?:(?:therefore|thus|clearly|definitely|actually|simply|an?|option|answer|choice):? ){0,2}\(?"
THEREFORE = r"(?:so|thus|therefore|hence|overall)"
WHAT = r"(?:it|this|(?:the|this) (?:response|text|answer|summary|reply))"
SENTENCE_START = r"(?:^|(?<=[.!?。] )|(?<=。))"
CUE = (
    rf"(?:(?:\b(?:the|my|our) |(?:{SENTENCE_START}|(?<=, ))(?:{THEREFORE} )?){BEST}{NOUN}{IS}"
    rf"|{SENTENCE_START}overall:\s"
    rf"|\bI(?: would| will|'d|'ll)? (?:(?:choose|pick|select|prefer|say|answer|go with|take that back):?"
    rf"|(?:give|rate|score) {WHAT}(?: as| a (?:rating|score) of)?:?)\s)"
)
STOP = r"\)? ?(?:[.!。।\n]|\Z)"
# A pause or a reason must follow, but not a condition, or another option as in "Yes, no, or maybe".
ALONE = (
    rf"(?=\)?(?: ?(?:[,.!;:。、।؛،—–\n(]|-(?!\w)|\Z)|(?<=\)) | (?:because|since|as|overall|over|for its|stars)\b))"
    rf"(?!\W{{0,3}}(?:(?:only |but only )?if|unless|or)\b|[-–/&|, ]{{0,3}}(?:and |to )?(?!\1){MARK})"
)
CONCLUSIONS = [
    re.compile(pattern, re.I | re.M)
    for pattern in (
        rf"{CUE}{FILLER}({MARK}){ALONE}",
        rf"\b{THEREFORE},? ({MARK})(?={STOP})",
        rf"(?<![\w)])({MARK})\)? (?:is|would be) (?:clearly )?"
        rf"(?:(?:the|my) {BEST}{NOUN}|(?:the )?(?:best|better|correct)|(?:a|the) better \w+)"
        rf"(?: overall| here| than {MARK})?(?={STOP}|,? (?:because|since|as|overall)\b)",
    )
]
# Such a sentence may only describe a text, so it counts in a reply that names no other option.
DESCRIPTION = re.compile(
    rf"{SENTENCE_START}(?:{WHAT}|{THEREFORE},? the [^.\n]{{1,80}}) (?:is|deserves) {FILLER}({MARK}){ALONE}", re.I | re.M
)
# Another option at the end of a later sentence may be a change of mind, unless it is only compared with.
LATER_VERDICT = re.compile(
    rf"(\b(?:same \w+ as|compared (?:to|with)|over|unlike|like|in|of|from|and) )?({MARK})(?={STOP})"
)
STANDING = re.compile(
    rf"{SENTENCE_START}(?:option |an? )?\(?({MARK})"
    rf"(?:{ALONE}|(?=,? (?:it|they) (?:is|are|does|do)(?: not|n't)?{STOP}))",
    re.I | re.M,
)
LIST_MARKER = re.compile(rf"(?:^|(?<=[.;] ))(?:option )?\(?({MARK}|\d{{1,2}})(?:[.):]| [-–]) (?=[^\n])", re.I | re.M)
FINAL = re.compile(r"\bfinal|take that back", re.I)
TURN = re.compile(rf"\b(?:but|however|wait|actually|{THEREFORE})\b|{NOUN}:", re.I)
PREAMBLE = re.compile(
    r"\A(?:(?:well|sure|okay|absolutely|(?:based on|according to) [^,.\n]{1,60})[,!.]\s|I (?:think|believe) )", re.I
)
CONDITION = re.compile(r"\b(?:if|unless|suppose|assuming)\b", re.I)
HEDGE = re.compile(
    r"\b(?:whether|maybe|perhaps|possibly|might|could|may|some|unsure|unclear|uncertain"
    r"|at first|initially|tempt\w+|thought|said|says|claims?|example|format)\b|不知|是否|无法",
    re.I,
)
DENIAL = re.compile(
    r"\b(?:not|never|neither|nor|cannot|unable|impossible|hardly|far from|doubt|than|no|wrong|incorrect|worse|worst"
    r"|least|less|except|rule out|pas|nicht|kein|не)\b|n't\b|\bnon[- ]$|[不没非未]是?$",
    re.I,
)
SECOND_THOUGHTS = re.compile(
    r"\b(?:wait|hmm+|oops|(?:take|scratch) that|on second thoughts?|on reflection|correction|I was wrong|my mistake"
    r"|I meant?|reconsider\w*|let me (?:re\w+|think|check|see))\b|(?:^|[.!,—] ?|but )actually\b",
    re.I | re.M,
)
SHORT_SENTENCE = re.compile(
    r"(?:I |it's |(?:it|they|both|(?:the|this|that)(?: \w+){0,3}) (?:is|are|seems?) (?:an? )?|[\w ]{1,40}: )?"
    rf"\(?({MARK})\)?(?: with (?:it|this|that)|的|です)?[.!。]?",
    re.I,
)
SYMBOL = re.compile(r"[A-Za-z]|[-+\d.]+")  # A letter or a number, which a sentence may use for something else.
LIST = re.compile(
    rf"(?:\A|{CUE})((?:(?:\d{{1,2}}[.)] )?{MARK}(?:[\s,;、&]{{1,3}}(?:and )?(?=(?:\d{{1,2}}[.)] )?{MARK}))?){{1,200}})"
    rf"(?={STOP}|,? because\b)",
    re.I | re.M,
)
ANSWER_FIELD = re.compile(rf"{BEST}{NOUN}s?", re.I)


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
