"""Reads the tables that researchers bring. Every cell stays text, and no row is lost or merged in silence."""

from dataclasses import replace
from pathlib import PurePath

from annotation.engine.tables.delimited import read_delimited
from annotation.engine.tables.limits import within_memory
from annotation.engine.tables.records import read_records
from annotation.engine.tables.table import USUAL, Saved, Table, check_limit, error_notes, refusal

__all__ = ["SUFFIXES", "USUAL", "Saved", "Table", "read_table"]


def _read_workbook(name: str, data: bytes, saved: Saved) -> Table:
    from annotation.engine.tables.workbook import read_workbook  # Its libraries take long to load.

    return read_workbook(name, data, saved)


READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], read_delimited),
    **dict.fromkeys([".xlsx", ".xls", ".ods"], _read_workbook),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], read_records),
}
SUFFIXES = tuple(READERS)


def read_table(name: str, data: bytes, saved: Saved = USUAL) -> Table:
    """Read a whole table in the format that its name's suffix gives, or raise DesignError."""
    reader = READERS.get(PurePath(name).suffix.lower())
    if reader is None:
        raise refusal(name, "this kind of file cannot be read", f"Save it as one of: {', '.join(SUFFIXES)}.")
    check_limit(name, len(data), "bytes")
    if not data:
        raise refusal(name, "the file is empty, so it has no rows", "Add a header and at least one row.")
    with within_memory(name):
        table = reader(name, data, saved)
        return replace(table, notes=(*table.notes, *error_notes(table)))
