"""Compares text as people and spreadsheets write it: in any letter case, and with numbers in any spelling.

A whole number is the same however it is written: `1`, `1.0`, `1,00` and `1e+00`, or `12 000` and `12000`. That holds in
joins, `where`, `cells`, draws, a report's groups, typed answers and an import's ids. Against a question's options or a
`map`, decimals match too, so `0,50` finds `0.5`, though an exact spelling comes first. `007` is not `7` and `1.10` is
not `1.1`, since they may be ids. `1,200` and `1.200` are not `1200`, since they may mean 1.2.
"""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

# 1.0 and 1,00, and C's 1.000000, but not 1.000, which is a thousand in many countries. R writes 100000 as 1e+05.
POINT_ZERO = re.compile(r"(-?\d+)(?:[.,]0{1,2}|\.0{4,})")
# Likewise 1,000 may be one, but 1 000, 1,000,000 and 1,000.00 can be read in only one way.
GROUPED = re.compile(r"(-?[1-9]\d{0,2}(?:(?:[\s'’]\d{3})+|(?:,\d{3}){2,}|,\d{3}(?=\.)))(?:[.,]0{1,2})?")
EXPONENT = re.compile(r"-?\d(?:[.,]\d{1,20})?[eE]\+[01]\d")


def fold(text: str) -> str:
    """The form in which `Yes`, `yes` and ` YES ` are equal."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def is_among(text: str, known: Iterable[str]) -> bool:
    return fold(text) in map(fold, known)


def whole(text: str) -> str:
    """A whole number in plain digits, however a spreadsheet or pandas wrote it. Other text is only stripped."""
    text = text.strip()
    if text.isdecimal():
        return unicodedata.normalize("NFKC", text)  # Digits that were typed at full width.
    if found := POINT_ZERO.fullmatch(text) or GROUPED.fullmatch(text):
        return re.sub(r"[^-\d]", "", found[1])
    if EXPONENT.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == int(number):
        return str(int(number))
    return text


def fold_value(text: str) -> str:
    """The form in which values are equal: as `fold`, and `1.0` is `1`. But `1.10` and `007` may be ids, and stay."""
    return whole(fold(text))


def same_value(text: str, known: Iterable[str]) -> str | None:
    """The known label that a cell means: the one spelt like it, or else the only one that is the same number."""
    labels, folded, number = list(known), fold(text), read_number(text)
    if (spelt := next((label for label in labels if fold(label) == folded), None)) is not None or number is None:
        return spelt
    equal = {fold(label): label for label in labels if read_number(label) == number}
    return equal.popitem()[1] if len(equal) == 1 else None


def read_number(text: str) -> Decimal | None:
    """Read a number with a decimal point or comma. None if it is no number, or could be two, as 1,000 could."""
    plain = whole(text).replace("−", "-")
    is_number = re.fullmatch(r"[-+]?(?![1-9]\d{0,2}[.,]\d{3}$)(0|[1-9]\d*)?([.,]\d+)?(?<=\d)([eE][-+]\d\d)?", plain)
    return Decimal(plain.replace(",", ".")) if is_number else None
