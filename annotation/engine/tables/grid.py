"""Turns rows of cells, from a text file or a sheet, into a table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from annotation.engine.problems import FEW, DesignError, Problem, quoted
from annotation.engine.tables.header import NUMBER, SAMPLE, Row, extent, find_header, is_data, is_filled
from annotation.engine.tables.limits import LIMITS
from annotation.engine.tables.table import Table, check_columns, check_limit, refusal

TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|average|mean|count|gesamt(summe|ergebnis)?|summe|totale|totaal|total général|suma"
    r"|合计|合計|总计|итого):?",
    re.IGNORECASE,
)
QUALTRICS_LABELS = {("ResponseId", "Response ID"), ("StartDate", "Start Date"), ("RecordedDate", "Recorded Date")}
NAME_THEM = (
    "Put a row of names above it, or name the columns in the setting header or in --header, "
    'as in header = ["id", "text"].'
)


def filled_rows(name: str, rows: Iterable[Row]) -> list[Row]:
    """Collect the rows that are not empty. Reading stops soon after the limit on rows."""
    kept = list(islice((row for row in rows if is_filled(row[1])), LIMITS["rows"] + SAMPLE + 1))
    check_limit(name, len(kept) - SAMPLE, "rows")
    return kept


def from_grid(name: str, unit: str, grid: list[Row], notes: Iterable[Problem] = (), given: Sequence[str] = ()) -> Table:
    """Make a table of these rows. `given` names the columns of a grid that has no header."""
    where, top = f"{name}, {unit}", -1 if given else find_header(grid[:SAMPLE])
    body = grid[top + 1 :]
    if not body:
        raise refusal(name, "the file has no rows", "Put the column names first, and at least one row below them.")
    header = (body[0][0], list(given)) if given else grid[top]
    check_limit(name, extent(header[1]), "columns")
    notes = [*notes, *title_notes(where, grid[: max(top, 0)], header[0]), *drop_qualtrics_rows(where, header, body)]
    doubts = [] if given else no_header_notes(where, header, body)
    try:
        return _table(name, unit, header, body, [*notes, *doubts, *total_notes(where, body)])
    except DesignError as error:
        if doubts and error.problems[0].kind == "column_name":
            raise DesignError(*doubts, *error.problems) from None
        raise


def _table(name: str, unit: str, written: Row, body: list[Row], notes: list[Problem]) -> Table:
    where, header = f"{name}, {unit}", (written[0], [cell.strip() for cell in written[1]])
    names = header[1][: extent(header[1])]
    if not body:
        raise refusal(name, "the file has no rows below Qualtrics' headers", "Export it again once it has responses.")
    check_limit(name, len(body), "rows")
    check_limit(name, len(body) * len(names), "cells")
    check_columns(f"{where} {header[0]}", names)
    notes += repeat_notes(where, written, body)
    notes += pad_rows(where, header, body)
    notes += unnamed_notes(where, (header[0], names), body)
    rows = [dict(zip(names, cells, strict=False)) for _, cells in body]
    if "" in names:
        for row in rows:
            del row[""]
    return Table(name, tuple(filter(None, names)), rows, tuple(notes), unit, [number for number, _ in body])


def no_header_notes(where: str, header: Row, body: list[Row]) -> list[Problem]:
    if not is_data(header[1], body[:SAMPLE]):
        return []
    what = (
        f"there seems to be no header: {quoted(filter(None, header[1]), FEW)} looks like a row, and was read as names"
    )
    return [Problem(f"{where} {header[0]}", what, NAME_THEM)]


def drop_qualtrics_rows(where: str, header: Row, body: list[Row]) -> list[Problem]:
    """Remove the rows that Qualtrics puts below the names: the wording and, except in a workbook, the ImportIds."""
    count = 0
    for at, (_, cells) in enumerate(body[:2]):
        are_ids = all(cell.lstrip().startswith('{"ImportId"') for cell in cells if cell.strip())
        if are_ids or not QUALTRICS_LABELS.isdisjoint(zip(header[1], cells, strict=False)):
            count = at + 1
    dropped, body[:count] = body[:count], []
    what = f"Qualtrics' further header rows were skipped: {count}, starting here"
    return [Problem(f"{where} {number}", what, "Delete them to silence this.") for number, _ in dropped[:1]]


def total_label(cells: Iterable[str]) -> str:
    """Find the label of a row of totals, in which all else is numbers. It is blank for any other row."""
    row = [cell.strip() for cell in cells]
    words = list(islice((cell for cell in row if cell and not NUMBER.fullmatch(cell)), 2))
    return words[0] if len(row) > 1 and len(words) == 1 and TOTAL.fullmatch(words[0]) else ""


def total_notes(where: str, body: list[Row]) -> Iterator[Problem]:
    for number, cells in body[-3:]:
        if label := total_label(cells):
            what = f"{quoted([label])} looks like a row of totals, and was kept"
            yield Problem(f"{where} {number}", what, "Delete it, unless it is a row like the others.", "totals")


def title_notes(where: str, title: list[Row], header_number: int) -> Iterator[Problem]:
    if title:
        what = f"{quoted([''.join(cells).strip() for _, cells in title], FEW)} was skipped as a title above the header"
        yield Problem(f"{where} {title[0][0]}", what, f"Check that the header is at {where} {header_number}.")


def repeat_notes(where: str, header: Row, body: list[Row]) -> list[Problem]:
    repeats = [number for number, cells in body if cells == header[1]]
    what, remedy = "this row repeats the header, and was kept", "Remove it if it came from joining two files."
    return [Problem(f"{where} {number}", what, remedy, "repeated_header") for number in repeats[:1]]


def pad_rows(where: str, header: Row, body: list[Row]) -> list[Problem]:
    """Pad the short rows, and refuse one that reaches past the last name."""
    width, short = extent(header[1]), []
    for number, cells in body:
        if len(cells) < width:
            short.append(number)
            cells += [""] * (width - len(cells))
        elif len(cells) > width and is_filled(cells[width:]):
            raise too_wide(where, header, (number, cells))
    what = f"{len(short):,} row(s), starting here, have fewer cells than the header; the last cells were left blank"
    remedy = "Check that no row is cut short or split."
    return [Problem(f"{where} {number}", what, remedy, "short_rows") for number in short[:1]]


def too_wide(where: str, header: Row, row: Row) -> Exception:
    width, reach = extent(header[1]), extent(row[1])
    if reach <= len(header[1]):
        return unnamed(f"{where} {header[0]}", reach - 1, row[1])
    what = f"this row has {reach} cells, but the header has {width}; the last is {quoted([row[1][reach - 1]])}"
    remedy = "Put double quotes around a cell that holds the separator, name every column, or remove a title."
    return refusal(f"{where} {row[0]}", what, remedy)


def unnamed(place: str, at: int, cells: list[str]) -> Exception:
    what = f"column {at + 1} has no name, but holds {quoted([cells[at]])}"
    remedy = "Name the column or delete it. If this is a title and not the header, delete it."
    return refusal(place, what, remedy, kind="column_name")


def unnamed_notes(where: str, header: Row, body: list[Row]) -> list[Problem]:
    """Refuse a column with no name, unless it is empty or has the row numbers that pandas and R write first."""
    place, notes = f"{where} {header[0]}", []
    for at in (at for at, column in enumerate(header[1]) if not column):
        if at == 0 and all(cells[0].isdecimal() for _, cells in body):
            notes.append(Problem(place, "the unnamed first column, of row numbers, was skipped", "Name it to keep it."))
        elif used := next((cells for _, cells in body if cells[at].strip()), None):
            raise unnamed(place, at, used)
    return notes
