"""Finds the header among a file's first rows, below any title.

A title or comments above the header are skipped, with a warning. Above a single column, that needs a one-word header,
and an empty row or `#` comments.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

SAMPLE = 50
NOT_A_NAME = re.compile(r"[\d\W]+|.*\s.*[.!]|.{81,}", re.DOTALL)
NUMBER = re.compile(r"[-+(]?[$£€]?\d[\d.,' ]*(?:[eE][-+]?\d+)?[%$£€)]?")
USUAL_NAMES = ("id", "text", "sentence", "label", "item", "prompt")

Row = tuple[int, list[str]]  # Its line or row number, and its cells.


def is_filled(cells: list[str]) -> bool:
    return bool("".join(cells).strip())


def find_header(sample: Sequence[Row]) -> int:
    """Find the header's index among rows that are not empty. In doubt it is the first, so that no row is lost."""
    width = usual_width(sample)
    for index, (_, cells) in enumerate(sample[:-1]):
        if extent(cells) >= width and not (is_sentence(cells) and follows_gap(sample, index + 1)):
            titled = follows_gap(sample, index) or all(is_title(above) for _, above in sample[:index])
            if titled and are_names(cells):
                return index
            break
    return find_lone_header(sample) if all(extent(cells) == 1 for _, cells in sample) else 0


def find_lone_header(sample: Sequence[Row]) -> int:
    """Find the header of a single column: one word, below comments or below a title and an empty row."""
    for index, (_, cells) in enumerate(sample[:5]):
        if cells[0].strip().isidentifier():
            commented = all(above[0].startswith("#") for _, above in sample[:index])
            apart = follows_gap(sample, index) and not follows_gap(sample, index + 1)
            return index if commented or apart else 0
    return 0


def follows_gap(sample: Sequence[Row], index: int) -> bool:
    return 0 < index < len(sample) and sample[index][0] - sample[index - 1][0] > 1


def usual_width(sample: Sequence[Row]) -> int:
    """Count the cells that most of the later rows have. A row that holds a separator counts as at least 2."""
    widths = Counter(max(2, extent(cells)) if len(cells) > 1 else 1 for _, cells in sample[len(sample) // 2 :])
    return max(widths, key=lambda width: (widths[width], width), default=1)


def extent(cells: list[str]) -> int:
    """Count a row's cells, without the empty ones at its end."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def is_title(cells: list[str]) -> bool:
    return sum(bool(cell.strip()) for cell in cells) == 1 or is_prose(cells) or cells[0].startswith("#")


def is_sentence(cells: list[str]) -> bool:
    return is_prose(cells) and len(cells[0].split()) > 1


def is_prose(cells: list[str]) -> bool:
    """Tell whether a space follows every separator, as it does in a sentence."""
    return len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])


def are_names(cells: list[str]) -> bool:
    names = [cell.strip() for cell in cells if cell.strip()]
    spaced = any(cell.startswith(" ") for cell in cells[1:2])
    return len(names) > 1 and not spaced and not any(map(NOT_A_NAME.fullmatch, names))


def is_data(cells: list[str], below: Sequence[Row]) -> bool:
    """Tell whether a supposed header looks like the rows below it in some column, and unlike them in none."""
    others = [row for _, row in below if row != cells]
    votes = {_is_like(cell.strip(), _column(others, at)) for at, cell in enumerate(cells) if cell.strip()}
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 6]
    # pandas numbers its columns from 0, and people name theirs after years or waves.
    is_numbered = cells == ["0"] or (len(numbers) > 1 and all(b - a == 1 for a, b in pairwise(numbers)))
    return True in votes and False not in votes and not is_numbered


def _column(rows: list[list[str]], at: int) -> list[str]:
    return [row[at].strip() for row in rows if at < len(row) and row[at].strip()]


def _is_like(top: str, column: list[str]) -> bool | None:
    """Tell whether a column's top cell looks like its other cells. Return None if there is no sign either way."""
    kinds = Counter(map(_kind, column))
    usual = next((kind for kind in kinds if kinds[kind] * 2 > len(column)), "")
    if usual and _kind(top) == usual:
        return True
    if usual == "number" or (usual and len(top.split()) == 1) or top.casefold() in USUAL_NAMES:
        return False
    return top in column or None


def _kind(cell: str) -> str:
    words = len(cell.split(maxsplit=5))
    if NUMBER.fullmatch(cell):
        return "number"
    return "sentence" if words > 3 or (words > 1 and cell[-1] in ".!?") or cell[-1] in "。！？" else ""
