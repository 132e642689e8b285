"""The rows of an imported export. A participant is a worker, however many assignments they did."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import median
from typing import Any

from annotation.engine.questions.base import SIDES
from annotation.engine.questions.keys import as_cell
from annotation.engine.spec.schema import Design
from annotation.importing.answers import Answer, Reader, Screen
from annotation.importing.batches import Assignment, Batch
from annotation.results.export.table import as_time
from annotation.results.masking import Masker
from studytext.matching import fold

Row = dict[str, Any]


class Rows:
    def __init__(self, reader: Reader, batch: Batch, identifiers: bool) -> None:
        """With `identifiers`, contact details stay as they were typed."""
        self.mapping, self.origin, assignments = reader.mapping, batch.origin, batch.assignments
        self.title = self.mapping.title or self.origin.title
        workers = dict.fromkeys(assignment.worker for assignment in assignments)
        self.pseudonyms = {worker: f"w-{number:04}" for number, worker in enumerate(workers, 1)}
        self.masker, self.positions = Masker(workers, keeps_contacts=identifiers), Counter[str]()
        self.responses: list[Row] = []
        self.assignments: list[Row] = []
        for number, assignment in enumerate(assignments, 1):
            self._add(number, assignment, list(reader.screens(assignment)))
        self.participants = list(self._participants())

    def complete(self, slug: str, design: Design, reasons: dict[str, str]) -> None:
        """Add what is only known once every row is read."""
        for row in (*self.participants, *self.responses, *self.assignments):
            reason = reasons.get(row["participant"], row["exclusion_reason"])
            row |= {"study": slug, "version": 1, "excluded": bool(reason), "exclusion_reason": reason}
        for row in self.responses:
            row["value"] = design.questions[row["question"]].value_of(row["answer"])
            row |= {"same_item": row["item"], "same_question": row["question"], "original_answer": ""}
            row |= {"original_correct": row["correct"], "original_value": row["value"]}

    def ratings(self) -> list[Row]:
        """List the answers that are ratings. One that is off the scale is among them, with a blank value."""
        rated = {question.name for question in self.mapping.question if question.in_a_study.is_rating}
        return [row for row in self.responses if row["question"] in rated and row["answer"]]

    def identifiers(self) -> list[Row]:
        ids = {pseudonym: worker for worker, pseudonym in self.pseudonyms.items()}
        return [row | {"platform_id": ids[row["worker"]]} for row in self.participants]

    def _add(self, number: int, assignment: Assignment, screens: list[Screen]) -> None:
        worker, reason = self.pseudonyms[assignment.worker], self._reason(assignment, screens)
        # An export excludes whole participants, so a worker's excluded assignments make a participant of their own.
        participant = f"{worker}-{reason}" if reason else worker
        who = {"participant": participant, "worker": worker, "assignment": number, "exclusion_reason": reason}
        who |= {"kind": "human", "state": "completed"}
        ms = None if assignment.seconds is None else assignment.seconds * 1000
        times = {"accepted_at": as_time(assignment.accepted_at), "submitted_at": as_time(assignment.submitted_at)}
        self.assignments.append(who | times | {"status": assignment.status, "work_ms": ms})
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
        is_typed = question.traits.holds_free_text or not question.offered
        return {
            "question": question.name,
            "answer": self._masked(answer, screen, assignment) if is_typed else answer.given,
            "outcome": "answered" if answer.given else "skipped",
            "gold": as_cell(answer.gold, bool(question.many)),
            "gold_key": "gold" if answer.gold else "",
            "correct": answer.correct,
            "side": "" if answer.side is None else SIDES[answer.side],
            "sides": as_cell(answer.sides, many=True),
        }

    def _masked(self, answer: Answer, screen: Screen, assignment: Assignment) -> str:
        def masked(text: str) -> str:
            return self.masker.typed(text, assignment.worker, lambda: [*screen.columns.values(), *answer.gold])

        return as_cell(list(map(masked, answer.ticks)), many=True) if answer.ticks else masked(answer.given)

    def _participants(self) -> Iterator[Row]:
        done = defaultdict(list)
        for row in self.assignments:
            done[row["participant"]].append(row)
        for participant, rows in done.items():
            times = [row["work_ms"] for row in rows if row["work_ms"] is not None]
            typical = round(median(times)) if times else None
            span = {"started_at": rows[0]["accepted_at"], "finished_at": rows[-1]["submitted_at"]}
            counts = {"assignments": len(rows), "screens_answered": self.positions[participant]}
            yield rows[0] | span | counts | {"total_ms": typical, "recruiter": self.origin.recruiter}
