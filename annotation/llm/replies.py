"""Finds the option that a model's reply names. Where that is in doubt the reply is undecided: None.

Every pattern here is bounded or made of literals, so the time taken is linear in the reply's length.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

THINKING = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>", re.I)
MARKUP = re.compile(r"</?(?:answer|label|b|i|em|strong|p)>|\\(?:boxed|text|textbf)\b|```\w*(?=\n)|\\(?=[()\[\]])", re.I)
DECORATION = re.compile(r"""[*`"“”„«»「」『』\[\]{}$]|(?<!\w)['_]{1,3}|['_]{1,3}(?!\w)""")
PREFIX = re.compile(
    r"(?:^|(?<=[.!?] ))(?:(?:so|thus|therefore|hence),? )?(?:(?:the|my) )?(?:(?:final|correct|best) )?"
    r"(?:answer|label|response|rating|choice|verdict|réponse|respuesta|antwort|ответ|答案|回答)"
    r"(?: is\b ?:?| ?[:=]| ?-(?= ))\s?",
    re.I | re.M,
)
# What may follow a label that wins by standing first.
PAUSE = re.compile(r" ?(?:[,.!;:。、।؛،—–\n)]|-(?![\w])|$)")
CLAUSE_END = re.compile(r"[,.!?;:。、—–\n]| - |\bbut\b|\bbecause\b", re.I)
NEGATION = re.compile(
    r"\b(?:not|never|neither|nor|cannot|unable|impossible|hardly|unsure|unclear|uncertain|whether|if|maybe|perhaps"
    r"|than|no|pas|nicht|kein|не)\b|n't\b|\bnon[- ]$|[不没非未]是?$|不知|是否|无法",
    re.I,
)
DENIAL = re.compile(r" (?:is|would be|seems) (?:not|wrong|incorrect|worse)\b| isn't\b|では(?:ない|ありません)", re.I)
LIST_JOIN = re.compile(r"[ ,]{0,3}(?:(?:and|or|to)\b|[-–/&|\n])?[ ,]{0,3}", re.I)
# Labels that are also everyday words: "no idea", "a cat", "I think". These are the words that may follow the label.
EVERYDAY = {"no", "a", "i", "other", "one"}
NEXT_WORD = re.compile(
    r" (?!(?:because|since|as|and|or|but|is|seems|was|has|it|they|here|the|this|that|there)\b)[^\W_]", re.I
)
SCALE = re.compile(
    r"(?<=\d) ?(?:/|out of|of) ?\d{1,3}\b(?!\.\d)|\b(?:on a )?scale (?:of|from) -?\d{1,3} ?(?:to|-|–) ?\d{1,3}\b"
    r"|\bon a \d{1,3}(?:-point| ?(?:to|-|–) ?\d{1,3}) scale\b",
    re.I,
)
NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Scripts with no gaps between words.
IS_UNSPACED = re.compile(f"[{UNSPACED}]")
LOOK_BACK = 60


@dataclass(frozen=True)
class Mention:
    value: str
    start: int
    end: int


def without_thinking(text: str) -> str:
    """Drops the reasoning that some models write between tags, whose opening tag may have been in the prompt."""
    tags = list(THINKING.finditer(text))
    if not tags:
        return text
    return text[tags[-1].end() :].strip() if tags[-1][1] else ""


def read_label(text: str, labels: Iterable[str]) -> str | None:
    chosen = read_choice(text, {label: label for label in labels}, many=False)
    return chosen[0] if chosen else None


def read_choice(text: str, options: Mapping[str, str], many: bool) -> tuple[str, ...] | None:
    """The values that `text` names, by value or by label, in the order of `options`."""
    text = without_thinking(text).strip()
    if exact := _exactly(text, options):
        return exact
    names = _names(options)
    text = _plain(_unwrapped(text))
    if any(NUMBER.fullmatch(name) for name in names) and not any(SCALE.search(name) for name in names):
        text = _without_scale(text, names)
    chosen = _read(text, names, many)
    return tuple(value for value in options if value in chosen) or None


def _exactly(text: str, options: Mapping[str, str]) -> tuple[str, ...]:
    """Tells apart options that differ only in case or punctuation."""
    found = [value for value, label in options.items() if label == text] or [v for v in options if v == text]
    return tuple(found) if text and len(found) == 1 else ()


def _unwrapped(text: str) -> str:
    """The answer in a JSON object, without the explanation beside it."""
    try:
        data = json.loads(text.removeprefix("```json").strip("`"))
    except (ValueError, RecursionError):
        return text
    answers = [data[key] for key in data if PREFIX.fullmatch(f"{key}:")] if isinstance(data, dict) else []
    return str(answers[0]) if len(answers) == 1 else text


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).translate({0x2018: "'", 0x2019: "'", 0x2212: "-", 0x200B: None})
    text = DECORATION.sub("", MARKUP.sub(" ", text))
    lines = (re.sub(r"^(?:(?:[-•>]|#{1,6}) )+", "", " ".join(line.split())) for line in text.splitlines())
    return re.sub(r"(?<![\w)])(?<![\w)] )–(?=\d)", "-", "\n".join(filter(None, lines)))


def _fold(text: str) -> str:
    """Lower case of the same length, so that positions hold."""
    return text.replace("İ", "i").lower().replace("ς", "σ").replace("ı", "i")


def _names(options: Mapping[str, str]) -> dict[str, str]:
    """Each way of naming an option. A name that two options share names neither, and labels come before values."""
    names: dict[str, str] = {}
    labels = [(label, value) for value, label in options.items()]
    parts = [(part, value) for label, value in labels for part in _variants(_plain(label))]
    for pairs in (parts, [(value, value) for value in options], labels):
        owners: dict[str, set[str]] = {}
        for name, value in pairs:
            owners.setdefault(_fold(_plain(name)).replace("\n", " ").rstrip(".!。"), set()).add(value)
        names |= {name: values.pop() if len(values) == 1 else "" for name, values in owners.items() if name}
    return names


def _variants(label: str) -> Sequence[str]:
    """A point such as "5 - Very good" is also named by either half, "+2" by "2", and "not_toxic" by "not toxic"."""
    if label.startswith("+") and NUMBER.fullmatch(label):
        return [label[1:]]
    match = re.fullmatch(r"([-+]?\d{1,3})(?: ?[-–—:=.)] | ?= ?| \()(\D.*?)\)?", label)
    return [match[1], match[1].lstrip("+"), match[2]] if match else [label.replace("_", " ")]


def _without_scale(text: str, names: Mapping[str, str]) -> str:
    """Drops the 5 of "4 out of 5", but only if 5 is this scale's top: "3/4" may be a wavering, and "4/10" is no 4."""
    top = max(float(name) for name in names if NUMBER.fullmatch(name))
    return SCALE.sub(lambda scale: "" if float(re.findall(r"\d+", scale[0])[-1]) == top else "?", text)


def _read(text: str, names: Mapping[str, str], many: bool) -> set[str]:
    mentions = _mentions(text, names)
    if many:
        start = max((prefix.end() for prefix in PREFIX.finditer(text)), default=0)
        return _several(text, [mention for mention in mentions if mention.start >= start], start)
    starts = {0, *(prefix.end() for prefix in PREFIX.finditer(text))}
    leading = {
        mention.value
        for mention, following in zip(mentions, [*mentions[1:], None], strict=False)
        if mention.start in starts and _leads(text, mention, following)
    }
    chosen = leading or _affirmed(text, mentions)
    return chosen if len(chosen) == 1 else set()


def _mentions(text: str, names: Mapping[str, str]) -> list[Mention]:
    """Whole words only. Of labels that overlap, the longest counts."""
    folded, found = _fold(text), []
    for name, value in names.items():
        for match in re.finditer(re.escape(name).replace(r"\ ", r"\s"), folded):
            if _whole(folded, *match.span()) and not _everyday(text, name, match.end()):
                found.append(Mention(value, *match.span()))
    kept: list[Mention] = []
    for mention in sorted(found, key=lambda mention: (mention.start, -mention.end)):
        if not kept or mention.end > kept[-1].end:
            kept.append(mention)
    return kept


def _whole(text: str, start: int, end: int) -> bool:
    before, after = text[max(start - 2, 0) : start][::-1], text[end : end + 2]
    if text[start].isdigit() and before[:1] == "-":
        return False
    if end - start == 1 and IS_UNSPACED.match(text[start]):  # One character is part of too many words.
        return not IS_UNSPACED.match(before) and not IS_UNSPACED.match(after.removeprefix("的"))
    return not _joins(text[start], before) and not _joins(text[end - 1], after)


def _joins(edge: str, beyond: str) -> bool:
    """Whether the two characters beyond a label's edge carry its word or number on, as in "no-one" and "3.5"."""
    if not beyond or IS_UNSPACED.match(edge) or IS_UNSPACED.match(beyond):
        return False
    if edge.isdigit() and (beyond[0] == "%" or (beyond[0] in ".,:" and beyond[1:].isdigit())):
        return True
    return _in_word(beyond[0]) or (beyond[0] in "-'" and beyond[1:].isalnum()) or beyond[0] + edge in ("++", "--")


def _in_word(character: str) -> bool:
    return character == "_" or unicodedata.category(character)[0] in "LMN"


def _everyday(text: str, name: str, end: int) -> bool:
    """A capital A in mid-sentence is no article."""
    if name == "a" and text[end - 1] == "A" and re.search(r"[\w,] $", text[max(end - 3, 0) : end - 1]):
        return False
    paired = text.endswith((" or ", " and ", "/"), 0, end - len(name))
    return name in EVERYDAY and not paired and bool(NEXT_WORD.match(text, end))


def _leads(text: str, mention: Mention, following: Mention | None) -> bool:
    """A pause must follow, and not merely as part of a list such as "Yes, no, or maybe"."""
    if not PAUSE.match(text, mention.end):
        return False
    if following is None or following.value == mention.value:
        return True
    joined = LIST_JOIN.fullmatch(text, mention.end, following.start)
    return not (joined and PAUSE.match(text, following.end))


def _affirmed(text: str, mentions: list[Mention]) -> set[str]:
    """Nothing is inferred from a denial, and an option that is both named and denied is in doubt."""
    denied = {mention.value for mention in mentions if _denied(text, mention)}
    named = {mention.value for mention in mentions if not _denied(text, mention)}
    asked = any(text.startswith(("?", " ?"), mention.end) for mention in mentions)
    return set() if asked or named & denied or "" in named else named


def _denied(text: str, mention: Mention) -> bool:
    clause = CLAUSE_END.split(text[max(mention.start - LOOK_BACK, 0) : mention.start])[-1]
    return bool(NEGATION.search(clause) or DENIAL.match(text, mention.end))


def _several(text: str, mentions: list[Mention], start: int) -> set[str]:
    """A list at the start is the answer, whatever the explanation after it mentions."""
    listed, end = [], start
    for mention in mentions:
        if not re.fullmatch(r"[\s,;、&/]{0,4}(?:and )?(?:\d{1,2}[.)] )?", text[end : mention.start], re.I):
            break
        listed.append(mention.value)
        end = mention.end
    verdicts = re.search(r"[:=-] ?(?:no|false)\b", text[start:], re.I)
    if listed and not verdicts and re.match(r"[.。\n]|$|,? because\b", text[end : end + 10]):
        return set() if "" in listed else set(listed)
    wavers = any(re.fullmatch(",? or ", text[first.end : second.start], re.I) for first, second in pairwise(mentions))
    return set() if wavers or verdicts or re.search(r"\bexcept\b", text, re.I) else _affirmed(text, mentions)
