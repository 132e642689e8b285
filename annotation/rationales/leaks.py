"""Spots feedback that gives the answer away. It raises a flag, and a judge has the last word.

For the answer `Greta`, it flags "It was Greta's bakery" and not "the bookkeeper". Any one part of an answer is enough,
and accents do not count. A surname alone is flagged only where it is given as the answer. A number or a label is not
flagged in "Step 3", "3.5", "Q3-No" or "There is no control group". It misses paraphrases, and its phrases are English.
"""

import re
import unicodedata

from annotation.rationales.examples import Example
from annotation.rationales.quotes import UNSPACED

# JavaScript's \w is ASCII alone, and the browser's warning must agree with the server's flag.
LETTERS = "0-9A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u1fff\uac00-\ud7af"
START, END = f"(?<![{LETTERS}])", f"(?![{LETTERS}])"
WORD = re.compile(f"[{LETTERS}{UNSPACED}]+")
NOT_A_STEP = r"(?<!step )(?<!steps )(?<!question )(?<![0-9][.,])"

QUOTE = "[\"'“”‘’*]{0,2}"
ANSWER = (
    r"(?:answer|verdict|conclusion|label|response)"
    r"(?: (?:to|for|of) (?:the|this|that|your) (?:\w+ )?(?:question|one|item|example)| here| in this case)?"
)
IS = r"(?:is|was|being|(?:should|must|would|will|(?:has|needs|ought) to) (?:be|have been))"
HEDGE = r"(?:(?:actually|really|clearly|probably|definitely|obviously|therefore|simply|just|in fact|an?|the) ){0,2}"
LEAD_INS = (
    rf"{ANSWER}(?: {IS}:? |: ?| ?= ?| - ){HEDGE}",
    rf"(?:{ANSWER}|(?:change|switch|flip|correct|set|update) (?:it|this|that)) (?:from {QUOTE}\w+{QUOTE} )?(?:in)?to ",
    rf"(?:it|this|that) (?:should|must|ought to|has to|needs to) (?:be|have been) {HEDGE}",
    r"(?:should|must|to|and|so|just|please) (?:have )?(?:say|said|answer(?:ed)?|concluded?|output) (?:with )?",
)
# Only before part of a name, since "it is no" is seldom an answer.
POINTING = rf"(?:it (?:is|was)|it['’]s|(?:should|must) (?:be|have been)) {HEDGE}"
TITLE = r"(?:(?:mr|mrs|ms|dr|sir|lady|lord|professor)\.? )?"
SMALL_WORDS = {"the", "and", "for", "from", "with", "his", "her", "its", "their", "van", "von", "der", "del", "mrs"}
ACCENTED = re.compile("[\u00c0-\u1eff]")
# Letters that do not come apart into a plain one and an accent.
PLAINLY = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "ß": "ss", "æ": "ae", "œ": "oe"}
# "No" before a noun, as in "the answer is no longer clear", is not the label.
CLAUSE_END = r"(?= ?(?:$|[\n.,;:!?)(–—]|- )| (?:because|since|as|and|but|not|instead|rather|here|given|based|so|who)\b)"


def find_leak(text: str, example: Example) -> str | None:
    """The words that give the answer away, if any do."""
    text = re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFC", text))
    matches = (re.search(pattern, _without_accents(text), re.I) for pattern in leak_patterns(example))
    return next((text[found.start() : found.end()].strip() for found in matches if found), None)


def leak_patterns(example: Example) -> list[str]:
    """Regular expressions for a text without its accents, with letter case ignored. JavaScript reads them alike."""
    if example.options:
        return [
            *_stating(example.gold.shown, LEAD_INS),
            rf"(?:^|\n) ?(?:(?:say|answer) )?{QUOTE}{example.gold.shown}{QUOTE}[.!]? ?(?:$|\n)",
        ]
    parts = [_words(part) for alternative in example.gold.alternatives for part in alternative]
    patterns = list(dict.fromkeys(filter(None, map(_span_pattern, parts))))
    if pieces := [_spelling(word) for words in parts if len(words) > 1 for word in words if _is_telling(word, example)]:
        patterns += _stating(f"{TITLE}(?:{'|'.join(pieces)})(?: (?:{'|'.join(pieces)}))*", (*LEAD_INS, POINTING))
    return patterns


def _without_accents(text: str) -> str:
    """Remove accents, keeping the text's length so that positions hold."""
    return ACCENTED.sub(lambda letter: unicodedata.normalize("NFD", letter[0])[0], text)


def _words(text: str) -> list[str]:
    words = WORD.findall(_without_accents(unicodedata.normalize("NFC", text)))
    return words[1:] if len(words) > 1 and words[0].lower() in ("a", "an", "the") else words


def _spelling(word: str) -> str:
    return "".join(f"(?:{letter}|{PLAINLY[letter]})" if letter in PLAINLY else letter for letter in word.lower())


def _is_telling(word: str, example: Example) -> bool:
    """Whether one word of a longer answer would name it. A word of the question tells nothing."""
    return len(word) > 2 and word.lower() not in {*SMALL_WORDS, *map(str.lower, _words(example.question))}


def _span_pattern(words: list[str]) -> str:
    body = f"[^{LETTERS}]{{0,3}}".join(map(_spelling, words))
    if not body or re.search(f"[{UNSPACED}]", "".join(words)):
        return body
    return f"{NOT_A_STEP if body[0].isdigit() else ''}{START}{body}{END}{'(?![.,][0-9])' if body[-1].isdigit() else ''}"


def _stating(answer: str, lead_ins: tuple[str, ...]) -> list[str]:
    said = f"{QUOTE}{answer}{QUOTE}"
    return [
        rf"{START}(?:{'|'.join(lead_ins)}){said}{CLAUSE_END}",
        rf"(?<![{LETTERS}-]){said} (?:is|would be) the (?:\w+ )?answer",
    ]
