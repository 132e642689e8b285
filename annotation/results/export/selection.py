"""Some of a table's rows as a download, cell for cell as the export writes them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from annotation.models import Item, Study
from annotation.results.export.attempts import STUDY
from annotation.results.export.exporting import stream_table
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.table import Column, Table, Value


def stream_selection(
    study: Study, table: Table, by: Sequence[str], keys: Collection[tuple[Value, ...]], for_viewer: bool
) -> Iterator[bytes]:
    """The rows whose values in the columns `by` are among `keys`. A blank is a blank, whether it is None or ""."""
    places = [[column.name for column in table.columns].index(name) for name in by]
    wanted = {tuple(map(_plain, key)) for key in keys}

    def rows(snapshot: Snapshot) -> Iterator[Sequence[Value]]:
        return (row for row in table.rows(snapshot) if tuple(_plain(row[place]) for place in places) in wanted)

    return stream_table(study, replace(table, rows=rows), for_viewer=for_viewer)


def _plain(value: Value) -> Value:
    return "" if value is None else value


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
