"""Keeps a spreadsheet from running a cell as a formula, in a way that can be undone exactly."""

import re

# Apostrophes that are already there count, or `unescape` could not tell them from ours.
FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")


def escape(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and escape(cell[1:]) == cell else cell
