"""Reads a table's rows, which MTurk calls assignments. All that is particular to its batch files is here.

A row's status and times come from `AssignmentStatus`, `WorkTimeInSeconds`, `AcceptTime` and `SubmitTime`. Times are
read in PST or PDT, or as ISO 8601 with a zone. An assignment that is in two files counts once, as the later file has
it. The report names MTurk only if every file has `HITId` or `HITTypeId`, or both `AssignmentId` and `AssignmentStatus`.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from annotation.engine.problems import Findings, Problem, quoted, suggest
from annotation.engine.tables.grid import total_label
from annotation.engine.tables.table import ERRORS, Table, refusal
from annotation.importing.mapping import RATER, Mapping
from annotation.importing.wide import Raters
from studytext.matching import fold, fold_value, is_among, whole
from studytext.wording import counted

FORMAT_NAME = "MTurk"
WORKER = "WorkerId"
PACKED = "Answer.taskAnswers"
OWN_COLUMNS = ("AssignmentStatus", "WorkTimeInSeconds", "AcceptTime", "SubmitTime")
NO_VALUE = {"na", "n/a", "nan", "null", "none", *map(fold, ERRORS)}
STATUSES = ("approved", "submitted", "rejected")
OFFSETS = {"PST": "-0800", "PDT": "-0700", "UTC": "+0000", "GMT": "+0000"}
AS_GIVEN = "Times are read as MTurk writes them, or as ISO 8601 with a zone."
# Seconds are whole, so a group of three digits can only be thousands.
SECONDS = re.compile(r"(\d{1,3}(?:[,.'’\s]\d{3}){1,2}|\d{1,9})(?:[.,]0{1,2})?")

folded = lru_cache(maxsize=8192)(fold)  # For the names of columns, which every row repeats.
ONLY_A_JUDGE = "To keep an item that only a judge answered, name the judge as its rater, and list it under models."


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
    rater: str = ""  # What {rater} stands for, where a table has columns for each.

    def as_in_table(self, column: str) -> str:
        return column.replace(RATER, self.rater)


@dataclass(frozen=True)
class Batch:
    columns: dict[str, list[str]]  # Of each file.
    assignments: list[Assignment]  # In the order that they were taken, if the times say.
    origin: Origin  # Known only if every file shows it.
    has_raters: bool  # If not, each assignment has a made-up worker.


def read_batches(tables: Sequence[Table], mapping: Mapping, findings: Findings) -> Batch:
    """Read the files' assignments. One that is there twice counts once, as its later row has it."""
    found: dict[object, Assignment] = {}
    columns: dict[str, dict[str, str]] = {table.name: {} for table in tables}
    worker, rows = _worker_column(tables, mapping, findings), 0
    has_raters = bool(worker) or (mapping.worker is None and mapping.is_wide)
    for table in tables:
        findings.warnings += _notes(table, mapping)
        for assignment in _assignments(table, mapping, worker, columns[table.name], findings):
            rows += 1
            assignment = assignment if has_raters else replace(assignment, worker=f"row {rows}")
            key = (number, assignment.rater) if (number := whole(assignment.cells.get("assignmentid", ""))) else rows
            if has_raters and key in found and found[key].worker != assignment.worker:
                what = f"another worker has the same AssignmentId, at {found[key].place}"
                raise refusal(assignment.place, what, "Download the batch again, or delete that column.")
            found[key] = assignment
    if not found:
        raise refusal(tables[-1].name, "no row holds an answer", "Check the mapping's columns.")
    if repeats := rows - len(found):
        what = f"{counted(repeats, 'row')} repeated an AssignmentId, and the later row of each was used"
        findings.warn(tables[-1].name, what, "Give the newest download last.")
    assignments = list(found.values())
    findings.warnings += doubtful_ids(worker, {one.worker: one.place for one in reversed(assignments) if worker})
    if all(assignment.accepted_at for assignment in assignments):
        assignments.sort(key=lambda assignment: assignment.accepted_at or 0)
    origin = MTURK if all(map(is_batch_of_tasks, tables)) else UNKNOWN
    return Batch({name: list(row) for name, row in columns.items()}, assignments, origin, has_raters)


def _worker_column(tables: Sequence[Table], mapping: Mapping, findings: Findings) -> str:
    """Name the column that tells raters apart. A table is taken to have none only if no unused column could."""
    worker = WORKER if mapping.worker is None else mapping.worker.strip()
    lacking = [table for table in tables if not is_among(worker, table.columns)]
    if not (worker and lacking) or RATER in worker:
        return worker
    table, remedy = lacking[0], 'Name the one that tells raters apart at the top of the mapping: worker = "...".'
    if mapping.worker is None and len(lacking) == len(tables):
        if mapping.is_wide:
            return ""
        unused = [column for column in table.columns if not is_among(column, mapping.columns)]
        if not (unused := [name for name in unused if len({row[name] for row in table.rows}) < len(table.rows)]):
            what = "no column tells raters apart, so each row counts as another rater's"
            findings.warn(table.name, what, 'To confirm that, write worker = "" at the top of the mapping.')
            return ""
        remedy += f' It may be among {quoted(unused)}. If there is none, write worker = "".'
    raise refusal(table.name, f'there is no column "{worker}"', remedy, kind="no_column")


def _assignments(
    table: Table, mapping: Mapping, worker: str, columns: dict[str, str], findings: Findings
) -> Iterator[Assignment]:
    """Give one for each row, or for each rater who answered in it. `columns` gains the names that the rows have."""
    raters, absent = Raters(table.name, table.columns, mapping), {"", "{}", *map(fold_value, mapping.missing)}
    is_absent = lru_cache(maxsize=8192)(lambda cell: fold_value(cell) in absent)  # MTurk writes {} for an empty field.
    for place, whole_row in rows_of(table, worker, findings):
        for rater, row in raters.rows(whole_row):
            columns |= row
            cells = {folded(name): "" if len(cell) < 100 and is_absent(cell) else cell for name, cell in row.items()}
            if not rater or any(cells[folded(name)] for name in raters.of[rater]):
                yield _assignment(place, cells, worker, rater, findings)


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


def is_batch_of_tasks(table: Table) -> bool:
    """Look for MTurk's own columns. WorkerId alone shows nothing, since it is the name that a mapping expects."""
    known = set(map(fold, table.columns))
    return bool(known & {"hitid", "hittypeid"}) or known >= {"assignmentid", "assignmentstatus"}


def _notes(table: Table, mapping: Mapping) -> list[Problem]:
    known = set(map(fold, table.columns))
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


def rows_of(table: Table, worker: str, findings: Findings) -> Iterator[tuple[str, dict[str, str]]]:
    packed = next((column for column in table.columns if fold(column) == fold(PACKED)), "")
    worker = next((column for column in table.columns if fold(column) == fold(worker)), "")
    for index, row in enumerate(table.rows):
        if (label := total_label(row.values())) and row.get(worker, "").strip() in ("", label):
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


def _assignment(place: str, cells: dict[str, str], column: str, rater: str, findings: Findings) -> Assignment:
    worker, status = whole(cells.get(folded(column), "")) if column else rater, fold(cells.get("assignmentstatus", ""))
    if column and not worker:
        what = f"{column.replace(RATER, rater)} is blank"
        raise refusal(place, what, f"Fill it in, or delete the row if it holds no answers. {ONLY_A_JUDGE}")
    if "assignmentstatus" in cells and status not in STATUSES:
        raise refusal(place, f"AssignmentStatus is {quoted([status])}", suggest(status, STATUSES))
    times = (_time(place, cells, column, findings) for column in ("AcceptTime", "SubmitTime"))
    return Assignment(place, worker, status, _seconds(place, cells), next(times), next(times), cells, rater)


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
    if not (text := cells.get(folded(column), "").strip()):
        return None
    zoned = " ".join(OFFSETS.get(word, word) for word in text.upper().split())
    for read in (lambda: datetime.strptime(zoned, "%a %b %d %H:%M:%S %z %Y"), lambda: datetime.fromisoformat(text)):
        with suppress(ValueError, OverflowError):
            if (moment := read()).tzinfo:
                return moment.astimezone(UTC)
    if not any(problem.remedy == AS_GIVEN for problem in findings.warnings):
        findings.warn(place, f"{column} is {quoted([text])}, so times like it were left blank", AS_GIVEN)
    return None
