"""The files of an imported export: an export's own columns, and a few that only a batch has."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from annotation.services.export import attempts, codebook
from annotation.services.export.answers import RATINGS, RESPONSES
from annotation.services.export.destination import Destination
from annotation.services.export.files import IDENTIFIERS, MODEL_CALLS, TABLES
from annotation.services.export.snapshot import Snapshot
from annotation.services.export.table import Column, Table, write_csv
from annotation.services.importing.rows import Row, Rows

MAPPING = "study/mapping.toml"
NO_STUDY = cast(Snapshot, None)  # These tables bring their own rows and columns.
WORKER = Column("worker", "string", "The worker's pseudonym. Their excluded assignments are another participant.")
ASSIGNMENT = Column("assignment", "integer", "The assignment's number in assignments.csv.")
ASSIGNMENTS = Table(
    "assignments.csv",
    "One row for each assignment of the batch.",
    [
        *(ASSIGNMENT, attempts.PARTICIPANT, WORKER),
        Column("status", "string", "approved, submitted or rejected."),
        Column("work_ms", "integer", "MTurk's time from accepting to submitting, which includes any idle time."),
        Column("accepted_at", "datetime", "When the worker accepted it, in UTC."),
        Column("submitted_at", "datetime", "When the worker submitted it, in UTC."),
        *(attempts.EXCLUDED, attempts.REASON),
    ],
)
REWORDED = {
    "participant": "A pseudonym for the worker.",
    "total_ms": "The median of work_ms over the participant's assignments.",
    "response_ms": "The assignment's work_ms if it has one item, and otherwise blank.",
    "answered_at": "When the assignment was submitted, in UTC.",
    "started_at": "When the first assignment was accepted, in UTC.",
    "finished_at": "When the last assignment was submitted, in UTC.",
    "exclusion_reason": 'The analysis.exclude rules that were broken, then a status or a failed check, joined by ";".',
}


def write_export(out: Path, rows: Rows, about: Row, mapping: bytes, *, raw: bool, identifiers: bool) -> None:
    folder = Destination(out, [*TABLES, IDENTIFIERS.name, MODEL_CALLS, ASSIGNMENTS.name])
    folder.begin([MAPPING])
    resources = []
    for table in _tables(rows, identifiers):
        with folder.create(table.name, private=table.identifying) as file:
            count = write_csv(table, NO_STUDY, file, raw)
        resources.append(codebook.describe_table(table, NO_STUDY, raw) | folder.measure(table.name) | {"rows": count})
    folder.write(MAPPING, mapping)
    section = {"format": codebook.FORMAT, "escaped": not raw, "identifiers": identifiers, "simulated": False}
    description = "Imported from MTurk's batch results." + ("" if raw else f" {codebook.ESCAPED}")
    names = {"name": about["slug"], "title": about["title"], "description": description}
    folder.finish(names | {"resources": resources, "studyapp": section | about | {"files": [folder.measure(MAPPING)]}})


def _tables(rows: Rows, identifiers: bool) -> list[Table]:
    shown = [Column(f"item.{name}", "string", f'The item\'s "{name}", by the mapping.') for name in rows.mapping.item]
    done = Column("assignments", "integer", "How many assignments the participant did.")
    return [
        _filled(RESPONSES, rows.responses, WORKER, ASSIGNMENT, *shown),
        _filled(attempts.PARTICIPANTS, rows.participants, WORKER, done),
        _filled(RATINGS, [row for row in rows.responses if row["value"] is not None]),
        _filled(ASSIGNMENTS, rows.assignments),
        *([_filled(IDENTIFIERS, rows.identifiers())] if identifiers else []),
    ]


def _filled(table: Table, rows: Sequence[dict[str, Any]], *more: Column) -> Table:
    columns = [replace(c, description=REWORDED.get(c.name, c.description)) for c in (*table.columns, *more)]
    cells = ([row.get(column.name) for column in columns] for row in rows)
    return Table(table.name, table.description, columns, lambda _: cells, identifying=table.identifying)
