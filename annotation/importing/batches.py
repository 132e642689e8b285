"""Reads a table's rows, which MTurk calls assignments. All that is particular to its batch files is here."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from annotation.engine.problems import Findings, Problem, quoted, suggest
from annotation.engine.tables.grid import total_label
from annotation.engine.tables.table import ERRORS, Table, refusal
from annotation.importing.mapping import Mapping
from studytext.matching import fold, fold_value, whole
from studytext.wording import counted

FORMAT_NAME = "MTurk"
PACKED = "Answer.taskAnswers"
OWN_COLUMNS = ("AssignmentStatus", "WorkTimeInSeconds", "AcceptTime", "SubmitTime")
NO_VALUE = {"na", "n/a", "nan", "null", "none", *map(fold, ERRORS)}
STATUSES = ("approved", "submitted", "rejected")
OFFSETS = {"PST": "-0800", "PDT": "-0700", "UTC": "+0000", "GMT": "+0000"}
AS_GIVEN = "Times are read as MTurk writes them, or as ISO 8601 with a zone."
# Seconds are whole, so a group of three digits can only be thousands.
SECONDS = re.compile(r"(\d{1,3}(?:[,.'’\s]\d{3}){1,2}|\d{1,9})(?:[.,]0{1,2})?")

folded = lru_cache(maxsize=8192)(fold)  # For the names of columns, which every row repeats.


@dataclass(frozen=True)
class Origin:
    """What can be said of where the data came from, and the words for its people and rows."""

    recruiter: str  # Blank if the files do not show it.
    title: str
    source: str  # Completes "imported from ...".
    person: str
    row: str


MTURK = Origin("mturk", "Imported from MTurk", "Amazon Mechanical Turk", "worker", "assignment")
UNKNOWN = Origin("", "Imported data", "a table of answers", "rater", "row")


@dataclass(frozen=True)
class Assignment:
    place: str
    worker: str
    status: str
    seconds: int | None
    accepted_at: datetime | None
    submitted_at: datetime | None
    cells: dict[str, str]  # By folded column name.


@dataclass(frozen=True)
class Batch:
    columns: dict[str, list[str]]  # Of each file.
    assignments: list[Assignment]  # In the order that they were taken, if the times say.
    origin: Origin  # Known only if every file shows it.


def read_batches(tables: Sequence[Table], mapping: Mapping, findings: Findings) -> Batch:
    """Read the files' assignments. One that is there twice counts once, as its later row has it."""
    found: dict[object, Assignment] = {}
    columns: dict[str, dict[str, str]] = {table.name: {} for table in tables}
    rows = 0
    for table in tables:
        findings.warnings += _notes(table, mapping)
        for place, row in _rows(table, mapping, findings):
            columns[table.name] |= row
            assignment = _assignment(place, row, mapping, findings)
            key = whole(assignment.cells.get("assignmentid", ""))
            if key in found and found[key].worker != assignment.worker:
                what = f"another worker has the same AssignmentId, at {found[key].place}"
                raise refusal(place, what, "Download the batch again, or delete that column.")
            found[key or object()] = assignment
            rows += 1
    if repeats := rows - len(found):
        what = f"{counted(repeats, 'row')} repeated an AssignmentId, and the later row of each was used"
        findings.warn(tables[-1].name, what, "Give the newest download last.")
    assignments = list(found.values())
    findings.warnings += doubtful_ids(mapping.worker, {one.worker: one.place for one in reversed(assignments)})
    if all(assignment.accepted_at for assignment in assignments):
        assignments.sort(key=lambda assignment: assignment.accepted_at or 0)
    origin = MTURK if all(map(_is_from_mturk, tables)) else UNKNOWN
    return Batch({name: list(row) for name, row in columns.items()}, assignments, origin)


def doubtful_ids(name: str, places: dict[str, str]) -> list[Problem]:
    """Warn of an id that may stand for none, and of two that may be one. `places` says where each id is."""
    notes, first = [], dict[str, str]()
    for own, place in places.items():
        digits = re.sub(r"[.,](?=\d{3}$)", "", own)
        other = first.setdefault(digits.lstrip("0") if digits.isdecimal() else fold(own), own)
        if other != own:
            what = f"{name} has both {quoted([own])} and {quoted([other])}, which count as two"
            notes.append(Problem(place, what, "If they are the same, spell them alike."))
        elif fold(own) in NO_VALUE:
            what = f"{name} is {quoted([own])}, and all such rows count as having the same one"
            notes.append(Problem(place, what, "Fill it in, or delete those rows."))
    return notes[:5]


def _is_from_mturk(table: Table) -> bool:
    """Look for MTurk's own columns. WorkerId alone shows nothing, since it is the name that a mapping expects."""
    known = set(map(fold, table.columns))
    return bool(known & {"hitid", "hittypeid"}) or known >= {"assignmentid", "assignmentstatus"}


def _notes(table: Table, mapping: Mapping) -> list[Problem]:
    known = set(map(fold, table.columns))
    if fold(mapping.worker) not in known:
        remedy = 'If another column tells people apart, name it at the top of the mapping: worker = "...".'
        raise refusal(table.name, f'there is no column "{mapping.worker}"', remedy, kind="no_column")
    # MTurk itself leaves these two cells off every row, and joined downloads repeat the header.
    expected = ["repeated_header", "totals", *["short_rows"] * (fold(table.columns[-1]) == "reject")]
    missing = set(map(fold_value, mapping.missing))
    notes = [note for note in table.notes if note.kind not in expected]
    notes = [note for note in notes if note.kind != "error_cell" or fold_value(note.subject) not in missing]
    bare = {re.sub(r"[\s_.-]", "", fold(column)): column for column in table.columns}
    for name in (name for name in OWN_COLUMNS if fold(name) in bare.keys() - known):
        what = f'the column "{bare[fold(name)]}" is not read as {name}'
        notes.append(Problem(table.name, what, f"If that is what it holds, rename it to {name}."))
    return notes


def _rows(table: Table, mapping: Mapping, findings: Findings) -> Iterator[tuple[str, dict[str, str]]]:
    packed = next((column for column in table.columns if fold(column) == fold(PACKED)), "")
    worker = next(column for column in table.columns if fold(column) == fold(mapping.worker))
    for index, row in enumerate(table.rows):
        if (label := total_label(row.values())) and row[worker].strip() in ("", label):
            what = f"{quoted([label])} looks like a row of totals, and was left out"
            findings.warn(table.place(index), what, "If it holds someone's answers, give them another id.")
        elif tuple(row.values()) != table.columns:
            yield table.place(index), row | _unpacked(table.place(index), row[packed]) if packed else row


def _unpacked(place: str, cell: str) -> dict[str, str]:
    """Turn a crowd-form's one JSON cell of answers into columns, named as MTurk would name them."""
    try:
        forms = json.loads(cell.strip() or "[]")
        forms = forms if isinstance(forms, list) else [forms]
        return {name: text for form in forms for name, text in _flat("Answer", form)}
    except (ValueError, RecursionError):
        raise refusal(place, f"{PACKED} is not valid JSON", "Use the file as MTurk gave it.") from None


def _flat(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        yield from (pair for key, inner in value.items() for pair in _flat(f"{name}.{key}", inner))
    elif value is not None:
        yield name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _assignment(place: str, row: dict[str, str], mapping: Mapping, findings: Findings) -> Assignment:
    absent = {"", "{}", *map(fold_value, mapping.missing)}  # MTurk writes {} for a field that was left empty.
    cells = {folded(name): "" if len(cell) < 100 and fold_value(cell) in absent else cell for name, cell in row.items()}
    worker, status = whole(cells[fold(mapping.worker)]), fold(cells.get("assignmentstatus", ""))
    if not worker:
        raise refusal(place, f"{mapping.worker} is blank", "Fill it in, or delete the row if it holds no answers.")
    if "assignmentstatus" in cells and status not in STATUSES:
        raise refusal(place, f"AssignmentStatus is {quoted([status])}", suggest(status, STATUSES))
    times = (_time(place, cells, column, findings) for column in ("AcceptTime", "SubmitTime"))
    return Assignment(place, worker, status, _seconds(place, cells), next(times), next(times), cells)


def _seconds(place: str, cells: dict[str, str]) -> int | None:
    text = cells.get("worktimeinseconds", "").strip()
    if found := SECONDS.fullmatch(text) or SECONDS.fullmatch(whole(text)):
        return int(re.sub(r"\D", "", found[1]))
    if text:
        remedy = "Write whole seconds, or list this value under missing in the mapping."
        raise refusal(place, f"WorkTimeInSeconds is {quoted([text])}", remedy)
    return None


def _time(place: str, cells: dict[str, str], column: str, findings: Findings) -> datetime | None:
    """Read a time that states its zone. Any other is left blank, with one warning for all."""
    text = cells.get(fold(column), "").strip()
    zoned = " ".join(OFFSETS.get(word, word) for word in text.upper().split())
    for read in (lambda: datetime.strptime(zoned, "%a %b %d %H:%M:%S %z %Y"), lambda: datetime.fromisoformat(text)):
        with suppress(ValueError, OverflowError):
            if (moment := read()).tzinfo:
                return moment.astimezone(UTC)
    if text and not any(problem.remedy == AS_GIVEN for problem in findings.warnings):
        findings.warn(place, f"{column} is {quoted([text])}, so times like it were left blank", AS_GIVEN)
    return None
