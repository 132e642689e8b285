"""The files of an imported export: an export's own columns, and a few that only a batch has."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from annotation.importing.batches import Origin
from annotation.importing.rows import Row, Rows
from annotation.results.export import attempts, codebook
from annotation.results.export.answers import RATINGS, RESPONSES
from annotation.results.export.destination import Destination
from annotation.results.export.files import IDENTIFIERS, MODEL_CALLS, TABLES
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.table import Column, Table, write_csv

MAPPING = "study/mapping.toml"
NO_STUDY = cast(Snapshot, None)  # These tables bring their own rows and columns.
# In a description, {person} and {row} stand for the words of the data's `Origin`.
WORKER = Column("worker", "string", "The {person}'s pseudonym. Their excluded {row}s are another participant.")
ASSIGNMENT = Column("assignment", "integer", "The imported {row}'s number in assignments.csv.")
ASSIGNMENTS = Table(
    "assignments.csv",
    "One row for each {row} that was imported.",
    [
        *(ASSIGNMENT, attempts.PARTICIPANT, WORKER),
        Column("status", "string", "approved, submitted or rejected. Blank without a column AssignmentStatus."),
        Column("work_ms", "integer", "From WorkTimeInSeconds, which can include idle time. Blank without it."),
        Column("accepted_at", "datetime", "From AcceptTime, in UTC. Blank without it."),
        Column("submitted_at", "datetime", "From SubmitTime, in UTC. Blank without it."),
        *(attempts.EXCLUDED, attempts.REASON),
    ],
)
DONE = Column("assignments", "integer", "How many of the imported {row}s are the participant's.")
REWORDED = {
    "participant": "A pseudonym for the {person}.",
    "recruiter": "The platform, if the imported files show it.",
    "total_ms": "The median of work_ms over the participant's {row}s, if they have it.",
    "response_ms": "The {row}'s work_ms if it has one item, and otherwise blank.",
    "answered_at": "The {row}'s submitted_at, if it has one.",
    "started_at": "The accepted_at of the participant's first {row}, if it has one.",
    "finished_at": "The submitted_at of the participant's last {row}, if it has one.",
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
    description = f"Imported from {rows.origin.source}." + ("" if raw else f" {codebook.ESCAPED}")
    names = {"name": about["slug"], "title": about["title"], "description": description}
    folder.finish(names | {"resources": resources, "studyapp": section | about | {"files": [folder.measure(MAPPING)]}})


def _tables(rows: Rows, identifiers: bool) -> list[Table]:
    shown = [Column(f"item.{name}", "string", f'The item\'s "{name}", by the mapping.') for name in rows.mapping.item]
    return [
        _filled(rows.origin, RESPONSES, rows.responses, WORKER, ASSIGNMENT, *shown),
        _filled(rows.origin, attempts.PARTICIPANTS, rows.participants, WORKER, DONE),
        _filled(rows.origin, RATINGS, rows.ratings()),
        _filled(rows.origin, ASSIGNMENTS, rows.assignments),
        *([_filled(rows.origin, IDENTIFIERS, rows.identifiers())] if identifiers else []),
    ]


def _filled(origin: Origin, table: Table, rows: Sequence[dict[str, Any]], *more: Column) -> Table:
    def worded(text: str) -> str:
        return text.replace("{person}", origin.person).replace("{row}", origin.row)

    columns = [replace(c, description=worded(REWORDED.get(c.name, c.description))) for c in (*table.columns, *more)]
    cells = ([row.get(column.name) for column in columns] for row in rows)
    return Table(table.name, worded(table.description), columns, lambda _: cells, identifying=table.identifying)
