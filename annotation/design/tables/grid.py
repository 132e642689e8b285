"""Turns rows of cells, from a text file or a sheet, into a table."""

from collections.abc import Iterable
from itertools import islice

from annotation.design.problems import Problem, quoted
from annotation.design.tables.header import SAMPLE, Row, extent, find_header, is_filled
from annotation.design.tables.limits import LIMITS
from annotation.design.tables.table import Table, check_distinct, check_limit, refusal


def filled_rows(name: str, rows: Iterable[Row]) -> list[Row]:
    """The rows that are not empty. Reading stops soon after the limit."""
    kept = list(islice((row for row in rows if is_filled(row[1])), LIMITS["rows"] + SAMPLE + 1))
    check_limit(name, len(kept) - SAMPLE, "rows")
    return kept


def from_grid(name: str, unit: str, grid: list[Row], notes: Iterable[Problem] = ()) -> Table:
    top = find_header(grid[:SAMPLE])
    body, where = grid[top + 1 :], f"{name}, {unit}"
    if not body:
        raise refusal(name, "the file has no rows", "Put the column names first, and at least one row below them.")
    header = (grid[top][0], [cell.strip() for cell in grid[top][1]])
    names = header[1][: extent(header[1])]
    check_limit(name, len(body), "rows")
    check_limit(name, len(body) * len(names), "cells")
    check_distinct(f"{where} {header[0]}", filter(None, names))
    notes = [*notes, *title_notes(where, grid[:top], header[0]), *repeat_notes(where, grid[top], body)]
    notes += square_up(where, header, body)
    notes += unnamed_notes(where, (header[0], names), body)
    rows = [dict(zip(names, cells, strict=False)) for _, cells in body]
    if "" in names:
        for row in rows:
            del row[""]
    return Table(name, tuple(filter(None, names)), rows, tuple(notes), unit, [number for number, _ in body])


def title_notes(where: str, title: list[Row], header_number: int) -> list[Problem]:
    if not title:
        return []
    what = f"{quoted(''.join(cells).strip() for _, cells in title)} was skipped as a title above the header"
    return [Problem(f"{where} {title[0][0]}", what, f"Check that the header is at {where} {header_number}.")]


def repeat_notes(where: str, header: Row, body: list[Row]) -> list[Problem]:
    repeats = [number for number, cells in body if cells == header[1]]
    remedy = "Remove it if it came from joining two files."
    return [Problem(f"{where} {number}", "this row repeats the header, and was kept", remedy) for number in repeats[:1]]


def square_up(where: str, header: Row, body: list[Row]) -> list[Problem]:
    """Pads the short rows, and refuses one that reaches past the last name."""
    width, short = extent(header[1]), []
    for number, cells in body:
        if len(cells) < width:
            short.append(number)
            cells += [""] * (width - len(cells))
        elif len(cells) > width and is_filled(cells[width:]):
            raise too_wide(where, header, (number, cells))
    what = f"{len(short):,} row(s), starting here, have fewer cells than the header; the last cells were left blank"
    return [Problem(f"{where} {number}", what, "Check that no row is cut short or split.") for number in short[:1]]


def too_wide(where: str, header: Row, row: Row) -> Exception:
    width, reach = extent(header[1]), extent(row[1])
    if reach <= len(header[1]):
        return unnamed(f"{where} {header[0]}", reach - 1, row[1])
    what = f"this row has {reach} cells, but the header has {width}; the last is {quoted([row[1][reach - 1]])}"
    remedy = "Put double quotes around a cell that holds the separator, name every column, or remove a title."
    return refusal(f"{where} {row[0]}", what, remedy)


def unnamed(place: str, at: int, cells: list[str]) -> Exception:
    what = f"column {at + 1} has no name, but holds {quoted([cells[at]])}"
    return refusal(place, what, "Name the column or delete it. If this is a title and not the header, delete it.")


def unnamed_notes(where: str, header: Row, body: list[Row]) -> list[Problem]:
    """A column may lack a name only if it is empty, or is the row numbers that pandas and R write first."""
    place, notes = f"{where} {header[0]}", []
    for at in (at for at, column in enumerate(header[1]) if not column):
        if at == 0 and all(cells[0].isdecimal() for _, cells in body):
            notes.append(Problem(place, "the unnamed first column, of row numbers, was skipped", "Name it to keep it."))
        elif used := next((cells for _, cells in body if cells[at].strip()), None):
            raise unnamed(place, at, used)
    return notes
