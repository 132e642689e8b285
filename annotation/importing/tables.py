"""The tables of an imported export: an export's own columns, and a few that only a batch has.

A participant is a worker, however many assignments they did.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any, cast

from annotation.engine.problems import suggest
from annotation.engine.questions.base import SIDES
from annotation.engine.questions.keys import as_cell
from annotation.engine.questions.spans import Spans
from annotation.engine.spec.schema import Design
from annotation.engine.tables.table import refusal
from annotation.importing.answers import Reader
from annotation.importing.batches import Assignment, Origin
from annotation.importing.screens import Answer, Screen, gathered, name_items
from annotation.results.export import attempts, codebook
from annotation.results.export.answers import RATINGS, RESPONSES
from annotation.results.export.destination import Destination
from annotation.results.export.files import IDENTIFIERS
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.spans import SPANS
from annotation.results.export.table import Column, Table, as_time
from annotation.results.masking import Masker
from studytext.grouping import group_by
from studytext.matching import fold, fold_value

Row = dict[str, Any]

MAPPING = "study/mapping.toml"
NO_STUDY = cast(Snapshot, None)  # These tables bring their own rows and columns.
# In a description, {person} and {row} stand for the words of the data's `Origin`.
WORKER = Column("worker", "string", "The {person}'s pseudonym. Their excluded {row}s are another participant.")
ASSIGNMENT = Column("assignment", "integer", "The imported {row}'s number in assignments.csv.")
ASSIGNMENTS = Table(
    "assignments.csv",
    "One row for each {row} that was imported, or if it has a column for each {person}, for each of those.",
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


class Rows:
    def __init__(self, reader: Reader, identifiers: bool) -> None:
        """With `identifiers`, contact details stay as they were typed."""
        batch, self.mapping = reader.batch, reader.mapping
        self.origin, self.has_raters = batch.origin, batch.has_raters
        self.title = self.mapping.title or self.origin.title
        read = [(assignment, list(reader.screens(assignment))) for assignment in batch.assignments]
        read = list(gathered(read, self.mapping, batch.has_raters))
        self.unit = name_items(read, self.mapping)
        self.item_columns = list(dict.fromkeys(filter(None, [*self.mapping.item, self.unit])))
        raters = dict.fromkeys(assignment.worker for assignment, _ in read)
        self.models = _models(reader.name, self.mapping.models, raters if batch.has_raters else ())
        workers = [rater for rater in raters if rater not in self.models]
        self.pseudonyms = {worker: f"w-{number:04}" for number, worker in enumerate(workers, 1)}
        self.masker, self.positions = Masker(workers, keeps_contacts=identifiers), Counter[str]()
        self.responses: list[Row] = []
        self.assignments: list[Row] = []
        for number, (assignment, screens) in enumerate(read, 1):
            self._add(number, assignment, screens)
        self.participants = list(self._participants())

    def complete(self, slug: str, design: Design, reasons: dict[str, str]) -> None:
        """Add what is only known once every row is read."""
        for row in (*self.participants, *self.responses, *self.assignments):
            reason = reasons.get(row["participant"], row["exclusion_reason"])
            row |= {"study": slug, "version": 1, "excluded": bool(reason), "exclusion_reason": reason}
        for row in self.responses:
            question = design.questions.get(row["question"])  # None for a part of one.
            row["value"] = float(row["answer"]) if row["system"] else question and question.value_of(row["answer"])
            row |= {"same_item": row["item"], "same_question": row["question"], "original_answer": ""}
            row |= {"original_correct": row["correct"], "original_value": row["value"]}

    def _add(self, number: int, assignment: Assignment, screens: list[Screen]) -> None:
        model = self.models.get(assignment.worker)
        worker, reason = model or self.pseudonyms[assignment.worker], self._reason(assignment, screens)
        # An export excludes whole participants, so a worker's excluded assignments make a participant of their own.
        participant = f"{worker}-{reason}" if reason else worker
        who = {"participant": participant, "worker": worker, "assignment": number, "exclusion_reason": reason}
        who |= {"kind": "model" if model else "human", "model": assignment.worker * bool(model), "state": "completed"}
        ms = None if assignment.seconds is None else assignment.seconds * 1000
        times = {"accepted_at": as_time(assignment.accepted_at), "submitted_at": as_time(assignment.submitted_at)}
        self.assignments.append(who | times | {"status": assignment.status, "work_ms": ms, "place": assignment.place})
        alone = sum(bool(screen.item) for screen in screens) == 1
        for screen in screens:
            self.positions[participant] += 1
            position = self.positions[participant]
            place = {"block": screen.block, "position": position, "item": screen.item, "try_number": 1}
            place |= {f"item.{name}": cell for name, cell in screen.columns.items()}
            place |= {"response_ms": ms if alone and screen.item else None, "answered_at": times["submitted_at"]}
            self.responses += [who | place | self._cells(answer, screen, assignment) for answer in screen.answers]

    def _reason(self, assignment: Assignment, screens: list[Screen]) -> str:
        if assignment.status and assignment.status not in map(fold, self.mapping.keep):
            return assignment.status
        failed = {screen.block for screen in screens for a in screen.answers if a.gold and not a.correct}
        return next((check.name for check in self.mapping.check if check.exclude and check.name in failed), "")

    def _cells(self, answer: Answer, screen: Screen, assignment: Assignment) -> Row:
        question = answer.question
        is_typed = question.traits.holds_free_text or (question.takes("options") and not question.offered)
        return {
            "question": answer.stored_as,
            "answer": self._masked(answer, screen, assignment) if is_typed else answer.given,
            "outcome": "answered" if answer.given else "skipped",
            "gold": as_cell(answer.gold, bool(question.many)),
            "gold_key": "gold" if answer.gold else "",
            "correct": answer.correct,
            "side": "" if answer.side is None else SIDES[answer.side],
            "sides": as_cell(answer.sides, many=True),
            "lengths": json.dumps(answer.lengths) if answer.lengths else "",
            "system": answer.system,
        }

    def _masked(self, answer: Answer, screen: Screen, assignment: Assignment) -> str:
        def masked(text: str) -> str:
            return self.masker.typed(text, assignment.worker, lambda: [*screen.columns.values(), *answer.gold])

        return as_cell(list(map(masked, answer.ticks)), many=True) if answer.ticks else masked(answer.given)

    def _participants(self) -> Iterator[Row]:
        for participant, rows in group_by(self.assignments, lambda row: row["participant"]).items():
            times = [row["work_ms"] for row in rows if row["work_ms"] is not None]
            typical = round(median(times)) if times else None
            span = {"started_at": rows[0]["accepted_at"], "finished_at": rows[-1]["submitted_at"]}
            counts = {"assignments": len(rows), "screens_answered": self.positions[participant]}
            yield (
                rows[0]
                | span
                | counts
                | {"total_ms": typical, "recruiter": self.origin.recruiter, "person": participant}
            )


def _models(mapping: str, names: Sequence[str], raters: Collection[str]) -> dict[str, str]:
    """Give the id of each rater that is a model. A name that no rater has is refused: its model would be a person."""
    known = group_by(raters, fold_value)
    for name in (name for name in names if fold_value(name) not in known):
        remedy = suggest(name, raters) if raters else 'Name the column that tells raters apart: worker = "...".'
        raise refusal(f"{mapping}, models", f'no rater is called "{name}"', remedy)
    models = dict.fromkeys(rater for name in names for rater in known[fold_value(name)])
    return {model: f"m-{number:04}" for number, model in enumerate(models, 1)}


def write_export(out: Path, rows: Rows, about: Row, mapping: bytes, *, raw: bool, identifiers: bool) -> None:
    folder = Destination(out, ASSIGNMENTS.name, raw=raw, identifiers=identifiers)
    folder.begin([MAPPING])
    for table in _tables(rows, identifiers):
        folder.write_table(table, NO_STUDY, private=identifiers)
    folder.write(MAPPING, mapping)
    folder.finish(about, f"Imported from {rows.origin.source}." + ("" if raw else f" {codebook.ESCAPED}"))


def _tables(rows: Rows, identifiers: bool) -> list[Table]:
    shown = [Column(f"item.{name}", "string", f'The item\'s "{name}", by the mapping.') for name in rows.item_columns]
    rated = {question.name for question in rows.mapping.question if question.in_a_study.is_rating}
    ratings = [row for row in rows.responses if row["question"] in rated and row["answer"]]  # Off the scale, too.
    marking = {q.name: q.in_a_study for q in rows.mapping.question if isinstance(q.in_a_study, Spans)}
    ids = {pseudonym: worker for worker, pseudonym in rows.pseudonyms.items()}
    identified = [row | {"platform_id": ids[row["worker"]]} for row in rows.participants if not row["model"]]
    return [
        _filled(rows.origin, RESPONSES, rows.responses, WORKER, ASSIGNMENT, *shown),
        _filled(rows.origin, attempts.PARTICIPANTS, rows.participants, WORKER, DONE),
        _filled(rows.origin, RATINGS, ratings),
        *([_filled(rows.origin, SPANS, list(_marks(rows, marking)))] if marking else []),
        _filled(rows.origin, ASSIGNMENTS, rows.assignments),
        *([_filled(rows.origin, IDENTIFIERS, identified)] if identifiers else []),
    ]


def _marks(rows: Rows, questions: dict[str, Spans]) -> Iterator[Row]:
    for row in (row for row in rows.responses if row["question"] in questions):
        for mark in json.loads(row["answer"] or "[]"):
            yield row | mark | {"value": questions[row["question"]].weight_of(mark["option"], mark["category"])}


def _filled(origin: Origin, table: Table, rows: Sequence[Row], *more: Column) -> Table:
    def worded(text: str) -> str:
        return text.replace("{person}", origin.person).replace("{row}", origin.row)

    columns = [replace(c, description=worded(REWORDED.get(c.name, c.description))) for c in (*table.columns, *more)]
    cells = ([row.get(column.name) for column in columns] for row in rows)
    return Table(table.name, worded(table.description), columns, lambda _: cells)
