"""Finds where a reply names its options, and puts one character in the place of each name.

Every pattern here is bounded or made of literals, so the time taken is linear in the reply's length.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence

# From a private-use plane. The first stands for a name that several options share, and the rest for one option each.
SHARED, LAST_MARK = "\U000f0000", "\U000ffffd"
MARK = f"[{SHARED}-{LAST_MARK}]"
MARKUP = re.compile(r"</?(?:answer|label|b|i|em|strong|p)>|\\(?:boxed|text|textbf)\b|```\w*(?=\n)|\\(?=[()\[\]])", re.I)
DECORATION = re.compile(r"""[*`"“”„«»「」『』\[\]{}$]|(?<!\w)['_]{1,3}|['_]{1,3}(?!\w)""")
SCALE = re.compile(
    r"(?<=\d) ?(?:/|out of|of) ?\d{1,3}\b(?!\.\d)|\b(?:on a )?scale (?:of|from) -?\d{1,3} ?(?:to|-|–) ?\d{1,3}\b"
    r"|\bon a \d{1,3}(?:-point| ?(?:to|-|–) ?\d{1,3}) scale\b",
    re.I,
)
NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Scripts with no gaps between words.
IS_UNSPACED = re.compile(f"[{UNSPACED}]")
WHOLE_DECIMAL = re.compile(r"(?<=\d)\.0{1,3}(?![\d.]\d|\d)")
LOWER_WORD = re.compile(r" (?!(?:because|since|as|and|or|but|is|seems|was|has|would|it|they|this|that)\b)[^\W_]", re.I)
EVERYDAY = ("a", "i", "no", "one", "other")  # Labels that are also words, as in "a cat", "I think" and "no idea".


def marked(text: str, options: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The text without its Markdown and with a mark for each name, and the value that each mark stands for.

    Names count only as whole words, and of names that overlap the longest counts.
    """
    marks = {value: chr(ord(SHARED) + number) for number, value in enumerate(options, 1)}
    text, names = _plain(re.sub(MARK, " ", text)), _names(options)
    if any(NUMBER.fullmatch(name) for name in names) and not any(SCALE.search(name) for name in names):
        text = _without_scale(text if any("." in name for name in names) else WHOLE_DECIMAL.sub("", text), names)
    folded = _fold(text)
    found = [
        (match.start(), -match.end(), marks.get(value, SHARED))
        for name, value in names.items()
        for match in re.finditer(re.escape(name).replace(r"\ ", r"\s"), folded)
        if _whole(folded, *match.span()) and not _everyday(text, name, match.end())
    ]
    pieces, done = [], 0
    for start, negated_end, mark in sorted(found):
        if start >= done:
            pieces += [text[done:start], mark]
            done = -negated_end
    return "".join([*pieces, text[done:]]), {mark: value for value, mark in marks.items()}


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).translate({0x2018: "'", 0x2019: "'", 0x2212: "-", 0x200B: None})
    text = DECORATION.sub("", MARKUP.sub(" ", text.replace("</answer>", "\n").replace("<answer>", "\nAnswer: ")))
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
    """List a label's other names: either half of "5 - Very good", "2" for "+2", "not toxic" for "not_toxic"."""
    if label.startswith("+") and NUMBER.fullmatch(label):
        return [label[1:]]
    match = re.fullmatch(r"([-+]?\d{1,3})(?: ?[-–—:=.)] | ?= ?| \()(\D.*?)\)?", label)
    return [match[1], match[1].lstrip("+"), match[2]] if match else [label.replace("_", " ")]


def _without_scale(text: str, names: Mapping[str, str]) -> str:
    """Drops the 5 of "4 out of 5", but only if 5 is this scale's top: "3/4" may be a wavering, and "4/10" is no 4."""
    top = max(float(name) for name in names if NUMBER.fullmatch(name))
    return SCALE.sub(lambda scale: "" if float(re.findall(r"\d+", scale[0])[-1]) == top else "?", text).lstrip(" ,")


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
    """Whether a label is being used as an ordinary word. A capital A in mid-sentence is no article."""
    if name == "a" and text[end - 1] == "A" and re.search(r"[\w,] $", text[max(end - 3, 0) : end - 1]):
        return False
    paired = text.endswith((" or ", " and ", "/"), 0, end - len(name))
    return name in EVERYDAY and not paired and bool(LOWER_WORD.match(text, end))
