"""A table read in pages. Each has the rows and columns of the file, as a raw export writes them."""

from collections.abc import Sequence
from itertools import islice, takewhile
from typing import Any, NamedTuple

from analysis.data.scales import as_written
from annotation.models import Study
from annotation.results.export.snapshot import Snapshot, snapshot_of
from annotation.results.export.table import Column, Table, Value

Row = dict[str, Any]


class Place(NamedTuple):
    """A row, by its group and how many rows of that group come before it.

    New rows go at the end of their group, so a reader who follows places gets none twice and misses no older one.
    """

    group: str = ""
    skip: int = 0


def read_page(study: Study, table: Table, place: Place, limit: int, for_viewer: bool) -> tuple[list[Row], Place | None]:
    """Also returns where the next page starts, if there is one."""
    with snapshot_of(study, for_viewer=for_viewer) as snapshot:
        rows = _read(snapshot, table, place, limit + 1)
    if len(rows) <= limit:
        return rows, None
    groups = [str(row.get(table.grouped_by, "")) for row in rows]
    group = groups.pop()
    before = len(list(takewhile(group.__eq__, reversed(groups))))
    return rows[:limit], Place(group, before + (place.skip if group == place.group else 0))


def _read(snapshot: Snapshot, table: Table, place: Place, count: int) -> list[Row]:
    snapshot.first_group, header = place.group, table.header(snapshot)
    return [_typed(header, row) for row in islice(table.rows(snapshot), place.skip, place.skip + count)]


def _typed(header: list[Column], row: Sequence[Value]) -> Row:
    return {column.name: _value(column, cell) for column, cell in zip(header, row, strict=True)}


def _value(column: Column, cell: Value) -> Any:
    if cell is None or cell == "":
        return None
    return as_written(float(cell)) if column.type in ("integer", "number") else str(cell)
