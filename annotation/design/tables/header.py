"""Finds the header among a file's first rows, below any title."""

import re
from collections import Counter
from collections.abc import Sequence

SAMPLE = 50
NOT_A_NAME = re.compile(r"[\d\W]+|.*\s.*[.!]|.{81,}", re.DOTALL)

Row = tuple[int, list[str]]  # Its line or row number, and its cells.


def is_filled(cells: list[str]) -> bool:
    return bool("".join(cells).strip())


def find_header(sample: Sequence[Row]) -> int:
    """The header's index among rows that are not empty. In doubt it is the first, which loses nothing."""
    width = usual_width(sample)
    for index, (number, cells) in enumerate(sample[:-1]):
        apart = any(sample[at + 1][0] - sample[at][0] > 1 for at in range(index, min(index + 4, len(sample) - 1)))
        if width == 1 and not index and is_titled_column(cells, sample[1][1], sample[1][0] - number):
            return 1
        if width == 1 or not is_title(cells, width, apart):
            return index if are_names(cells) else 0
    return 0


def usual_width(sample: Sequence[Row]) -> int:
    widths = Counter(extent(cells) for _, cells in sample[len(sample) // 2 :])
    return max(widths, key=lambda width: (widths[width], width), default=1)


def extent(cells: list[str]) -> int:
    """How far a row reaches, without its trailing empty cells."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def is_title(cells: list[str], width: int, apart: bool) -> bool:
    """`apart` says that an empty row follows soon."""
    if extent(cells) >= width:
        return apart and is_prose(cells) and len(cells[0].split()) > 1
    alone = sum(bool(cell.strip()) for cell in cells) == 1
    return alone or apart or is_prose(cells) or cells[0].startswith("#")


def is_titled_column(first: list[str], second: list[str], distance: int) -> bool:
    return distance > 1 and len(first[0].split()) > 2 and second[0].strip().isidentifier()


def is_prose(cells: list[str]) -> bool:
    """Whether a space follows every separator, as it does in a sentence."""
    return len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])


def are_names(cells: list[str]) -> bool:
    names = [cell.strip() for cell in cells if cell.strip()]
    spaced = any(cell.startswith(" ") for cell in cells[1:2])
    return len(names) > 1 and not spaced and not any(map(NOT_A_NAME.fullmatch, names))
