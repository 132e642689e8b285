"""MTurk as a worker meets it, and the moves that both a requester and the clock can make."""

import operator
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from studyapp.marketplace.accounts import Platform
from studyapp.marketplace.exchange import Refused
from studyapp.marketplace.mturk import records
from studyapp.marketplace.mturk.records import SUBMITTED, Assignment, Hit, Records, new_id

PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
# Every worker is the same seasoned one.
PROFILE = {records.LOCALE: "US", records.APPROVAL_RATE: 99, records.NUMBER_APPROVED: 5000, records.ADULT: 1}
PROFILE |= dict.fromkeys(records.MASTERS, 1)
COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    "LessThan": operator.lt,
    "LessThanOrEqualTo": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanOrEqualTo": operator.ge,
}


class Market(Platform):
    def __init__(self, url: str, kept: Records | None = None) -> None:
        self.records = kept or Records()
        super().__init__(url, self.records.account)

    @property
    def hits(self) -> list[Hit]:
        return list(self.records.hits.values())

    def hit(self, hit_id: str) -> Hit:
        if hit_id not in self.records.hits:
            raise Refused(f"Hit {hit_id} does not exist.", "HITDoesNotExist")
        return self.records.hits[hit_id]

    def assignment(self, assignment_id: str, statuses: tuple[str, ...] = SUBMITTED) -> Assignment:
        for hit in self.hits:
            for assignment in hit.having(*statuses):
                if assignment.id == assignment_id:
                    return assignment
        raise Refused(f"Assignment {assignment_id} does not exist.", "AssignmentDoesNotExist")

    def preview_url(self, hit_id: str) -> str:
        return _with_query(self.hit(hit_id).url, assignmentId=PREVIEW, hitId=hit_id)

    def task_url(self, assignment: Assignment) -> str:
        ids = {"assignmentId": assignment.id, "hitId": assignment.hit, "workerId": assignment.worker}
        return _with_query(self.hit(assignment.hit).url, **ids, turkSubmitTo=self.url)

    def obstacle(self, hit: Hit, worker: str) -> str:
        """Why the worker cannot accept the HIT. Blank if they can."""
        if any(each.worker == worker for each in hit.having("Accepted", *SUBMITTED)):
            return "You have already accepted this HIT."
        if hit.status != "Assignable":
            return "This HIT has no places to offer."
        if not all(self._meets(requirement) for requirement in hit.requirements):
            return "You do not have the qualifications for this HIT."
        return ""

    def accept(self, hit_id: str, worker: str) -> Assignment:
        """A returned assignment's id goes to the next worker, as it did on MTurk."""
        with self.lock:
            self.catch_up()
            hit = self.hit(hit_id)
            if obstacle := self.obstacle(hit, worker):
                raise Refused(obstacle)
            assignment = Assignment(hit.freed_ids.pop(0) if hit.freed_ids else new_id(), hit.id, worker, time.time())
            hit.assignments.append(assignment)
            return assignment

    def give_back(self, assignment_id: str, status: str = "Returned") -> None:
        with self.lock:
            assignment = self.assignment(assignment_id, ("Accepted",))
            assignment.status = status
            self.hit(assignment.hit).freed_ids.append(assignment.id)

    def submit(self, form: dict[str, str]) -> Assignment:
        """What a POST to `externalSubmit` does."""
        with self.lock:
            self.catch_up()
            assignment = self.assignment(form.get("assignmentId", ""), ("Accepted",))
            answer = {name: value for name, value in form.items() if name not in ("assignmentId", "hitId")}
            if not answer:
                raise Refused("A submission needs at least one field besides assignmentId.")
            assignment.status, assignment.submitted_at, assignment.answer = "Submitted", time.time(), answer
            return assignment

    def approve(self, assignment: Assignment, feedback: str = "") -> None:
        hit = self.hit(assignment.hit)
        self.account.debit(hit.reward + hit.fee)
        self.account.record(assignment.worker, assignment.id, "base", hit.reward, hit.fee)
        assignment.status, assignment.decided_at, assignment.feedback = "Approved", time.time(), feedback

    def catch_up(self) -> None:
        now = time.time()
        for hit in self.hits:
            for working in hit.having("Accepted"):
                if now >= working.accepted_at + hit.request["AssignmentDurationInSeconds"]:
                    self.give_back(working.id, "Abandoned")
            for waiting in hit.having("Submitted"):
                if now >= waiting.submitted_at + hit.approval_delay and self.account.balance >= hit.reward + hit.fee:
                    self.approve(waiting)

    def _meets(self, requirement: dict[str, Any]) -> bool:
        kind, comparator = requirement["QualificationTypeId"], requirement["Comparator"]
        held = PROFILE[kind]
        values = requirement.get("IntegerValues") or [each["Country"] for each in requirement.get("LocaleValues", [])]
        if comparator in ("Exists", "DoesNotExist"):
            return comparator == "Exists"
        if comparator in COMPARE:
            return COMPARE[comparator](held, values[0])
        return (held in values) == (comparator in ("EqualTo", "In"))


def _with_query(url: str, **parameters: str) -> str:
    return f"{url}{'&' if '?' in url else '?'}{urlencode(parameters)}"
