"""Spots feedback that gives the answer away. It raises a flag, and a judge has the last word."""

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
ANSWER = r"(?:answer|verdict|conclusion|label|response)(?: to the (?:main |original )?question| here)?"
IS = r"(?:is|was|being|(?:should|must|would|will|(?:has|needs|ought) to) (?:be|have been))"
HEDGE = r"(?:(?:actually|really|clearly|probably|definitely|therefore|simply|just|an?) ){0,2}"
LEAD_INS = (
    rf"{ANSWER}(?: {IS}:? |: ?| ?= ?){HEDGE}",
    rf"{ANSWER} (?:from \w+ )?to ",
    rf"(?:it|this|that) (?:should|must|ought to) (?:be|have been) {HEDGE}",
    r"(?:should|must|to|and|so|just|please) (?:have )?(?:say|said|answer(?:ed)?|concluded?|output) (?:with )?",
)
# "No" before a noun, as in "the answer is no longer clear", is not the label.
CLAUSE_END = r"(?= ?(?:$|[\n.,;:!?)(–—]|- )| (?:because|since|as|and|but|not|instead|rather|here|given|based|so)\b)"


def find_leak(text: str, example: Example) -> str | None:
    """The words that give the answer away, if any do."""
    text = re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFC", text))
    matches = (re.search(pattern, text, re.I) for pattern in leak_patterns(example))
    return next((found[0].strip() for found in matches if found), None)


def leak_patterns(example: Example) -> list[str]:
    """Regular expressions that mean the same in Python and in JavaScript, with letter case ignored."""
    if example.options:
        return _label_patterns(example.gold.shown)
    parts = (part for alternative in example.gold.alternatives for part in alternative)
    return list(dict.fromkeys(filter(None, map(_span_pattern, parts))))


def _span_pattern(part: str) -> str:
    words = WORD.findall(unicodedata.normalize("NFC", part))
    if len(words) > 1 and words[0].lower() in ("a", "an", "the"):
        words = words[1:]
    body = f"[^{LETTERS}]{{0,3}}".join(words)
    if not body or re.search(f"[{UNSPACED}]", body):
        return body
    return f"{NOT_A_STEP if body[0].isdigit() else ''}{START}{body}{END}{'(?![.,][0-9])' if body[-1].isdigit() else ''}"


def _label_patterns(label: str) -> list[str]:
    said = f"{QUOTE}{label}{QUOTE}"
    return [
        rf"{START}(?:{'|'.join(LEAD_INS)}){said}{CLAUSE_END}",
        rf"(?<![{LETTERS}-]){said} (?:is|would be) the (?:\w+ )?answer",
        rf"(?:^|\n) ?(?:(?:say|answer) )?{said}[.!]? ?(?:$|\n)",
    ]
