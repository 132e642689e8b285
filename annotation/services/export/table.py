"""What an exported table is, and how it is written as CSV."""

import codecs
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import IO

from analysis.escaping import escape
from annotation.services.export.snapshot import Snapshot

Value = str | int | None  # None is a blank cell, and a bool is 1 or 0.
NEEDS_QUOTES = re.compile(r'[",\r\n]')
REMEMBERED_BYTES = 4_000_000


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
    identifying: bool = False  # Whether it holds platform ids, when those are asked for.
    grouped_by: str = ""  # A column whose equal values come together. `rows` must then start at `snapshot.first_group`.

    def header(self, snapshot: Snapshot) -> list[Column]:
        return [*self.columns, *self.design_columns(snapshot)]


def as_time(moment: datetime | None) -> str | None:
    """`moment` is in UTC, as the database gives it."""
    return f"{moment.isoformat('T', 'milliseconds')[:23]}Z" if moment else None


def write_csv(table: Table, snapshot: Snapshot, file: IO[bytes], raw: bool) -> int:
    """Returns the number of rows below the header."""
    cell, count = _Cells(raw).__getitem__, 0
    file.write(b"" if raw else codecs.BOM_UTF8)  # Without it, Excel takes the file for a legacy encoding.
    file.write(b",".join(cell(column.name) for column in table.header(snapshot)) + b"\r\n")
    for row in table.rows(snapshot):
        file.write(b",".join(map(cell, row)) + b"\r\n")
        count += 1
    return count


class _Cells(dict[Value, bytes]):
    """Values as RFC 4180 fields. Most recur from row to row, so each is escaped and quoted once, and remembered."""

    def __init__(self, raw: bool) -> None:
        self.raw, self.size = raw, 0

    def __missing__(self, value: Value) -> bytes:
        if isinstance(value, str):
            text = value if self.raw else escape(value)
            field = ('"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text).encode()
        else:
            field = b"" if value is None else b"%d" % value
        if self.size > REMEMBERED_BYTES:
            self.clear()
            self.size = 0
        self[value] = field
        self.size += 2 * len(field) + 150
        return field
