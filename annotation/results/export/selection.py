"""Reads some of a table's rows, as a page or as a download, cell for cell as the export writes them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from typing import Any, NamedTuple

from analysis.data.scales import as_written
from annotation.models import Item, Study
from annotation.results.export.attempts import STUDY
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
    """Read a page of rows, and where the next page starts, if there is one."""
    with snapshot_of(study, for_viewer=for_viewer) as snapshot:
        snapshot.first_group, header = place.group, table.header(snapshot)
        page = islice(table.read(snapshot), place.skip, place.skip + limit + 1)
        rows = [{column.name: _value(column, cell) for column, cell in zip(header, row, strict=True)} for row in page]
    if len(rows) <= limit:
        return rows, None
    groups = [str(row.get(table.grouped_by, "")) for row in rows]
    group = groups.pop()
    before = len(list(takewhile(group.__eq__, reversed(groups))))
    return rows[:limit], Place(group, before + (place.skip if group == place.group else 0))


def _value(column: Column, cell: Value) -> Any:
    if cell is None or cell == "":
        return None
    return as_written(float(cell)) if column.type in ("integer", "number") else str(cell)


def narrowed(table: Table, by: Sequence[str], keys: Collection[tuple[Value, ...]]) -> Table:
    """Keep only the rows whose values in the columns `by` are among `keys`. None and "" count as equal."""
    places = [[column.name for column in table.columns].index(name) for name in by]
    wanted = {tuple(map(_plain, key)) for key in keys}

    def rows(snapshot: Snapshot) -> Iterator[Sequence[Value]]:
        return (row for row in table.read(snapshot) if tuple(_plain(row[place]) for place in places) in wanted)

    return replace(table, rows=rows, lines=None)


def _plain(value: Value) -> str:
    return "" if value is None else str(value)


def _items(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    items = Item.objects.filter(version__study=snapshot.study).order_by("pk")
    for number, key, source, row in items.values_list("version__number", "key", "source", "columns").iterator():
        yield snapshot.study.slug, number, key, source, *(row.get(name, "") for name in snapshot.item_columns)


# An export has the items in its frozen folder and beside each answer, so only their list offers this table.
ITEMS = Table(
    "items.csv",
    "One row for each item of each version.",
    [
        STUDY,
        Column("version", "integer", "The version of the study that has the item."),
        Column("item", "string", "The item's id, as text."),
        Column("source", "string", "The file that a block draws it from. Blank for the main items."),
    ],
    _items,
    lambda snapshot: (Column(f"item.{name}", "string", "As written.") for name in snapshot.item_columns),
)
