"""What the page shows of a table that is too wide for it, or that has no result at all. The files have all of it."""

from dataclasses import replace
from numbers import Real
from typing import Any

from analysis.sections.parts import Column, Table
from analysis.sections.parts.cells import plain, shown_rows
from analysis.stats.estimates import Estimate, is_defined, reason_of

WIDEST = 170  # Characters, which is about one and a half pages.
WIDEST_TEXT, PROSE, GAP = 22, 30, 3
ROWS_MEASURED = 30
FEWEST_KEPT = 3


def fitted(table: Table) -> Table:
    """Hide columns until the table fits: first a long run of counts, such as a scale's points, and then the last."""
    widths = _widths(table)
    hidden = _longest_run_of_counts(table) if sum(widths.values()) > WIDEST else set()
    kept = [key for key in widths if key not in hidden]
    while len(kept) > FEWEST_KEPT and sum(map(widths.__getitem__, kept)) > WIDEST:
        kept.pop()
    return replace(table, columns=[replace(column, is_shown=column.key in kept) for column in table.columns])


def why_no_result(table: Table) -> str:
    """Give the reason if each of a table's results is not defined. Counts are no results."""
    if table.data_file:
        return ""
    keys = [column.key for column in table.shown if column.is_numeric and column.kind != "count"]
    values = (_value(row.get(key)) for row in table.rows for key in keys)
    reasons: dict[str, None] = {}
    for value in (value for value in values if isinstance(value, Real)):
        if is_defined(float(value)):
            return ""
        reasons[reason_of(value)] = None  # type: ignore[arg-type]
    return next(iter(reasons), "")


def _value(cell: Any) -> Any:
    return cell.value if isinstance(cell, Estimate) else plain(cell)


def _widths(table: Table) -> dict[str, int]:
    rows, _ = shown_rows(table, ROWS_MEASURED)

    def width(place: int, column: Column) -> int:
        longest = max((len(row[place].text) + len(row[place].interval) for row in rows), default=0)
        cells = PROSE if column.kind == "prose" else longest if column.is_numeric else min(longest, WIDEST_TEXT)
        return GAP + max([cells, *(min(len(word), WIDEST_TEXT) for word in column.label.split())])

    return {column.key: width(place, column) for place, column in enumerate(table.shown)}


def _longest_run_of_counts(table: Table) -> set[str]:
    runs: list[list[str]] = [[]]
    for column in table.shown:
        if column.kind == "count" and column.key != "n":
            runs[-1].append(column.key)
        else:
            runs.append([])
    longest = max(runs, key=len)
    return set(longest) if len(longest) > 2 * FEWEST_KEPT else set()
