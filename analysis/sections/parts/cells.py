"""A table's values as people read them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from analysis.sections.parts import Column, Table
from analysis.sections.parts.names import readable
from analysis.stats.estimates import Estimate, reason_of

DIGITS = {"count": 0, "number": 2, "percent": 1, "points": 1, "seconds": 1}
NOT_DEFINED = "not defined"
LONGEST_DATUM = 200  # Characters of a data file's cell on the page, which cuts it off well before that.


@dataclass(frozen=True)
class Shown:
    text: str
    interval: str = ""
    note: int = 0  # The number of the note that says why something is not defined.
    missing: bool = False
    marks: str = ""


def number(value: float, kind: str = "number", digits: int | None = None, unit: bool = True) -> str:
    if not math.isfinite(value):
        return NOT_DEFINED
    if kind == "p":
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    scaled, places = value * (100 if kind in ("percent", "points") else 1), DIGITS.get(kind, 2)
    text = f"{scaled:{'+' if kind == 'points' else '-'}z,.{places if digits is None else digits}f}".replace("-", "−")
    return text + ({"percent": "%", "seconds": " s"}.get(kind, "") if unit else "")


def p_in_words(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def interval(estimate: Estimate, kind: str = "number", digits: int | None = None) -> str:
    low, high = (number(limit, kind, digits, unit=False) for limit in (estimate.low, estimate.high))
    return "" if estimate.reason else f"[{low}, {high}]"


def why_missing(value: Any) -> str:
    """Say why a value or its interval is not defined. Blank if both are."""
    if isinstance(value, Estimate):
        return value.reason
    return (reason_of(value) or "it has no limit") if isinstance(value, float) and not math.isfinite(value) else ""


def shown_rows(table: Table, most: int | None = None) -> tuple[list[list[Shown]], list[str]]:
    """The rows, and the notes that their cells point to."""
    notes: dict[str, int] = {}
    columns, longest = table.shown, LONGEST_DATUM if table.data_file else None
    rows = [
        [_marked(_shown(row.get(one.key), one, notes, longest), one, row) for one in columns]
        for row in table.rows[:most]
    ]
    return rows, list(notes)


def plain(value: Any) -> Any:
    """Turn a NumPy scalar into Python's own type."""
    return value.item() if type(value).__module__ == "numpy" else value


def _marked(cell: Shown, column: Column, row: Mapping[str, Any]) -> Shown:
    return replace(cell, marks=row.get(column.marks) or "") if column.marks else cell


def _shown(value: Any, column: Column, notes: dict[str, int], longest: int | None) -> Shown:
    value = plain(value)
    point = value.value if isinstance(value, Estimate) else value
    if isinstance(point, bool):
        return Shown("yes" if point else "no")
    if not isinstance(point, Real):
        text = "" if value is None else str(value)[:longest]
        return Shown(text if longest or column.kind == "prose" else readable(text))
    missing, reason = not math.isfinite(point), why_missing(value)
    lacking = f"{'Not' if missing else 'Interval not'} defined: {reason}."
    note = notes.setdefault(lacking, len(notes) + 1) if reason else 0
    kind = "count" if isinstance(point, int) and not column.is_numeric else column.kind
    limits = interval(value, kind, column.digits) if isinstance(value, Estimate) else ""
    return Shown(number(float(point), kind, column.digits), limits, note, missing)
