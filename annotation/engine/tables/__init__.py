"""Reads the tables that researchers bring. Every cell stays text, and no row is lost or merged in silence."""

from dataclasses import replace
from pathlib import PurePath

from annotation.engine.tables.delimited import read_delimited
from annotation.engine.tables.error_cells import error_notes
from annotation.engine.tables.limits import within_memory
from annotation.engine.tables.records import read_records
from annotation.engine.tables.table import USUAL, Saved, Table, check_limit, refusal
from annotation.engine.tables.workbook import read_workbook

__all__ = ["SUFFIXES", "USUAL", "Saved", "Table", "read_table"]

READERS = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,
    ".xlsx": read_workbook,
    ".xls": read_workbook,
    ".ods": read_workbook,
    ".json": read_records,
    ".jsonl": read_records,
    ".ndjson": read_records,
}
SUFFIXES = tuple(READERS)


def read_table(name: str, data: bytes, saved: Saved = USUAL) -> Table:
    """The whole table, in the format that the name's suffix gives, or a DesignError."""
    reader = READERS.get(PurePath(name).suffix.lower())
    if reader is None:
        raise refusal(name, "this kind of file cannot be read", f"Save it as one of: {', '.join(SUFFIXES)}.")
    check_limit(name, len(data), "bytes")
    if not data:
        raise refusal(name, "the file is empty, so it has no rows", "Add a header and at least one row.")
    with within_memory(name):
        table = reader(name, data, saved)
        return replace(table, notes=(*table.notes, *error_notes(table)))
