"""Number formats. A spreadsheet stores a typed `50%` as 0.5, and only the cell's format says what was written.

In XLSX, a number reads as its format shows it in English, with its rounding: `50%`, `007`, `1.10`, `$1,200.00`.
Fractions, exponents and conditional formats read as the stored number, with a warning. In XLS and ODS no format is
applied, and a warning says so.
"""

import re
import warnings
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal, localcontext
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook

from annotation.engine.problems import Problem, quoted

STYLES = "xl/styles.xml"
USES_A_FORMAT = re.compile(rb"""xf\s[^<>]*numFmtId=["'](?!0["']|49["'])""")
PLAIN = ("general", "@")
TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|[0#?,.]*[0#?][0#?,.]*|.', re.IGNORECASE | re.DOTALL)
DIGITS = re.compile(r"(?P<whole>[#?0,]*?)(?<!,)(?:\.(?P<fraction>0*[#?]*))?")
SECTION = re.compile(r'(?:^|;)((?:"[^"]*"|\\.|[^;])*)')
HAS_DIGITS = re.compile(r"[,.]*[0#?]")
CONDITION = re.compile(r"\[[<>=]")
COLOUR = re.compile(r"\[[A-Za-z]+\d*\]")
CURRENCY = re.compile(r"\[\$([^-\]]*)[^\]]*\]")
AS_TEXT = "Check these cells, and store them as text to fix how they read."

Shown = dict[tuple[int, int], str]  # By row and column, from 1.


class UnknownFormat(ValueError):
    pass


def formatted_cells(name: str, data: bytes, sheet: str) -> tuple[Shown, list[Problem]]:
    """Write out each number in an .xlsx sheet that has a format of its own. Calamine does not report formats."""
    shown, unknown = Shown(), dict[str, str]()
    try:
        for cell in _formatted_numbers(data, sheet):
            try:
                shown[cell.row, cell.column] = as_formatted(cell.value, cell.number_format)
            except UnknownFormat:
                unknown.setdefault(cell.number_format, f"{name}, cell {cell.coordinate}")
    except (ValueError, TypeError, LookupError, SyntaxError) as error:
        return {}, [Problem(name, f"its number formats cannot be read ({error}), so numbers read as stored", AS_TEXT)]
    what = "the number format {} is not applied, so such cells read as the stored number"
    return shown, [Problem(place, what.format(quoted([code])), AS_TEXT) for code, place in unknown.items()]


def _formatted_numbers(data: bytes, sheet: str) -> Iterator[Any]:
    with ZipFile(BytesIO(data)) as archive:
        if STYLES not in archive.namelist() or not USES_A_FORMAT.search(archive.read(STYLES)):
            return
    with warnings.catch_warnings(action="ignore"):  # They are about parts that it would lose on saving.
        cells = load_workbook(BytesIO(data), read_only=True, data_only=True)[sheet]
        cells.reset_dimensions()  # Some programs state a wrong size.
        for row in cells.iter_rows():
            yield from (c for c in row if type(c.value) in (int, float) and c.number_format.lower() not in PLAIN)


def as_stored(number: float) -> str:
    """Write a number with a spreadsheet's 15 digits, which hide the binary rounding in 0.1 + 0.2."""
    return format(Decimal(f"{number:.15g}"), "f")


def as_formatted(number: float, code: str) -> str:
    """Write a number as an English spreadsheet does: decimals, thousands, percent, and any sign or unit beside it."""
    tokens = _section(number, code)
    size = abs(Decimal(f"{number:.15g}")).scaleb(2 * tokens.count("%"))
    if CONDITION.search(code) or not size.is_finite() or sum(map(bool, map(HAS_DIGITS.match, tokens))) > 1:
        raise UnknownFormat
    text = "".join(_shown(token, size) for token in tokens).strip()
    # Some formats mark a negative number only by its colour, which text cannot keep.
    is_marked = tokens != _section(1, code) and any(mark in text for mark in "-−(")
    return f"-{text}" if number < 0 and not is_marked else text


def _section(number: float, code: str) -> list[str]:
    """Split the part of a format that applies. There can be one for positive numbers, negative ones and zero."""
    sections, chosen = SECTION.findall(code), 1 if number < 0 else 2 if number == 0 else 0
    return TOKEN.findall(sections[chosen if chosen < len(sections) else 0])


def _shown(token: str, size: Decimal) -> str:
    if token.lower() in PLAIN:
        return f"{size:f}"
    if token[0] in '"\\':
        return token[1:-1] if token[0] == '"' else token[1:]
    if token[0] in "_*" or COLOUR.fullmatch(token):
        return ""
    if currency := CURRENCY.fullmatch(token):
        return currency[1]
    if token != "." and (digits := DIGITS.fullmatch(token)):
        return _digits(size, digits["whole"], digits["fraction"] or "")
    if len(token) > 1 or token.isalpha():
        raise UnknownFormat
    return token


def _digits(size: Decimal, whole: str, fraction: str) -> str:
    with localcontext(rounding=ROUND_HALF_UP):
        before, _, after = format(size, f"{',' * (',' in whole)}.{len(fraction)}f").partition(".")
    before = before.lstrip("0").zfill(whole.count("0"))
    after = after.rstrip("0").ljust(fraction.count("0"), "0")
    return f"{before}.{after}" if after else before
