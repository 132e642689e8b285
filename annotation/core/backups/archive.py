"""A backup is gzipped JSON Lines: a header, each table's heading and rows, and a last line that counts the rows."""

import gzip
import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Any

from annotation.core.errors import Refusal

FORMAT = 1
MARK = b'{"studyapp_backup":'
INCOMPLETE = "This backup is incomplete or damaged, so nothing was restored from it. Use another."
Row = list[Any]


@dataclass(frozen=True)
class Summary:
    taken_at: datetime
    rows: int


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    last_id: int  # The highest that was ever given out. A deleted row's is not given again.
    rows: Iterable[Row]


def write(file: IO[bytes], taken_at: datetime, migrations: list[tuple[str, str]], tables: Iterable[Table]) -> Summary:
    encode, count = json.JSONEncoder(separators=(",", ":"), default=_as_text).encode, 0
    with gzip.open(file, "wt", compresslevel=3, encoding="ascii", newline="\n") as lines:
        print(encode({"studyapp_backup": FORMAT, "taken_at": taken_at, "migrations": migrations}), file=lines)
        for table in tables:
            print(encode({"table": table.name, "columns": table.columns, "last_id": table.last_id}), file=lines)
            for row in table.rows:
                lines.write(encode(row) + "\n")
                count += 1
        print(encode({"rows": count}), file=lines)
    return Summary(taken_at, count)


def _as_text(value: object) -> str:
    return b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


class Reader:
    """Reads a backup once, from start to end. Only then is it known to be whole."""

    def __init__(self, file: IO[bytes]) -> None:
        self._lines, self._count = _lines(file), 0
        header = next(self._lines)
        if header["studyapp_backup"] != FORMAT:
            raise Refusal("A later release of studyapp made this backup. Upgrade, and restore it again.")
        self.taken_at = datetime.fromisoformat(header["taken_at"])
        self.migrations = [(app, name) for app, name in header["migrations"]]
        self._heading = next(self._lines, None)

    def tables(self) -> Iterator[Table]:
        while isinstance(heading := self._heading, dict) and "table" in heading:
            yield Table(heading["table"], heading["columns"], heading["last_id"], self._rows())
        if self._heading != {"rows": self._count} or next(self._lines, None) is not None:
            raise Refusal(INCOMPLETE)

    @property
    def summary(self) -> Summary:
        return Summary(self.taken_at, self._count)

    def _rows(self) -> Iterator[Row]:
        while isinstance(line := next(self._lines, None), list):
            self._count += 1
            yield line
        self._heading = line

    def finish(self) -> None:
        """Reads the rest, for its checksum."""
        for _ in self._lines:
            pass


def _lines(file: IO[bytes]) -> Iterator[Any]:
    with gzip.open(file) as lines:
        try:
            is_ours = lines.read(len(MARK)) == MARK
        except (gzip.BadGzipFile, EOFError, zlib.error):
            is_ours = False
        if not is_ours:
            raise Refusal("This is not a backup. Give the file that studyapp backup wrote, still compressed.")
        try:
            yield json.loads(MARK + lines.readline())
            yield from map(json.loads, lines)
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError):
            raise Refusal(INCOMPLETE) from None


def check(file: IO[bytes]) -> Summary:
    reader = Reader(file)
    for table in reader.tables():
        for _ in table.rows:
            pass
    return reader.summary
