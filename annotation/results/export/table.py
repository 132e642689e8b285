"""What an exported table is, and how it is written as CSV."""

import codecs
import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import IO, Any

from django.db.models import Func, TextField

from analysis.data.escaping import escape
from analysis.data.scales import as_written
from annotation.models import Study
from annotation.results.export.snapshot import Snapshot

Value = str | float | None  # None is a blank cell, and a bool is 1 or 0.
MOST_REMEMBERED, LONGEST_REMEMBERED = 5_000, 1_000  # Values, and characters of one.
BATCH = 50


class Fields(dict[Value, str]):
    """Values as RFC 4180 fields. Most recur from row to row, so each is escaped and quoted once, and remembered."""

    def __init__(self, raw: bool) -> None:
        self.raw = raw

    def line(self, values: Iterable[Value]) -> str:
        return ",".join(map(self.__getitem__, values)) + "\r\n"

    def joined(self, values: Iterable[Value]) -> str:
        return ",".join(map(self.__getitem__, values))

    def text(self, value: str) -> str:
        text = value if self.raw or value[:1].isalnum() else escape(value)
        return (
            '"' + text.replace('"', '""') + '"' if "," in text or '"' in text or "\n" in text or "\r" in text else text
        )

    def __missing__(self, value: Value) -> str:
        field = self.text(value) if isinstance(value, str) else "" if value is None else str(as_written(value))
        if len(field) <= LONGEST_REMEMBERED:
            if len(self) > MOST_REMEMBERED:
                self.clear()
            self[value] = field
        return field


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # A Table Schema type.
    description: str


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    columns: Sequence[Column]
    rows: Callable[[Snapshot], Iterable[Sequence[Value]]] = lambda snapshot: ()
    design_columns: Callable[[Snapshot], Iterable[Column]] = lambda snapshot: ()  # They never depend on the answers.
    grouped_by: str = ""  # A column whose equal values come together. `rows` must then start at `snapshot.first_group`.
    sources: Sequence[Callable[[Study], list[Any]]] = ()  # Summaries that change whenever its rows could.
    lines: Callable[[Snapshot, Fields], Iterable[str]] | None = None  # In place of `rows`: a huge table writes its own.

    def header(self, snapshot: Snapshot) -> list[Column]:
        return [*self.columns, *self.design_columns(snapshot)]

    def read(self, snapshot: Snapshot) -> Iterable[Sequence[Value]]:
        """Give its rows. From `lines`, every cell is text."""
        return csv.reader(self.lines(snapshot, Fields(raw=True))) if self.lines else self.rows(snapshot)


def as_time(moment: datetime | None) -> str | None:
    """Write a time as ISO 8601. It must be in UTC, as the database gives it."""
    return f"{moment.isoformat('T', 'milliseconds')[:23]}Z" if moment else None


class AsTime(Func):
    """Has the database write what `as_time` gives. In Python, such conversions took a quarter of a large export."""

    template = """to_char(%(expressions)s AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')"""
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        template = "replace(substr(%(expressions)s || '.000', 1, 23), ' ', 'T') || 'Z'"
        return self.as_sql(compiler, connection, template=template)


class AsBit(Func):
    """1 or 0 for a boolean."""

    template = "CAST(%(expressions)s AS integer)"
    output_field = TextField()  # The one kind of field that Django passes on untouched.


def batched(rows: Iterable[Any], size: int) -> Iterator[list[Any]]:
    pending = iter(rows)
    while batch := list(islice(pending, size)):
        yield batch


def write_csv(table: Table, snapshot: Snapshot, file: IO[bytes], raw: bool) -> int:
    """Write a table, and return the number of rows below the header."""
    fields, count = Fields(raw), 0
    file.write(b"" if raw else codecs.BOM_UTF8)  # Without it, Excel takes the file for a legacy encoding.
    file.write(fields.line([column.name for column in table.header(snapshot)]).encode())
    lines = table.lines(snapshot, fields) if table.lines else map(fields.line, table.rows(snapshot))
    for batch in batched(lines, BATCH):
        file.write("".join(batch).encode())
        count += len(batch)
    return count
