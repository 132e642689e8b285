"""What the MTurk stand-in stores, and what a worker or the clock can do. Money is in cents, and time in seconds."""

import operator
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode

from studyapp.marketplace.accounts import Account, in_cents, share
from studyapp.marketplace.exchange import Refused
from studyapp.marketplace.stand_in import StandIn

LOCALE, APPROVAL_RATE, NUMBER_APPROVED = "00000000000000000071", "000000000000000000L0", "00000000000000000040"
SUBMITTED = ("Submitted", "Approved", "Rejected")
DAY = 24 * 3600
BASE_FEE, BATCH_FEE = Decimal("0.2"), Decimal("0.2")
PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
# Every worker is the same seasoned one.
PROFILE = {LOCALE: "US", APPROVAL_RATE: 99, NUMBER_APPROVED: 5000}
COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    "LessThan": operator.lt,
    "LessThanOrEqualTo": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanOrEqualTo": operator.ge,
}


def new_id() -> str:
    return "3" + secrets.token_hex(15)[1:].upper()


def fee_on(cents: int, rate: Decimal = BASE_FEE) -> int:
    return max(1, share(cents, rate))


@dataclass
class Assignment:
    id: str
    hit: str
    worker: str
    accepted_at: float
    status: str = "Accepted"  # Or Returned or Abandoned, which a requester never sees; or one of SUBMITTED.
    submitted_at: float = 0
    answer: dict[str, str] = field(default_factory=dict)
    feedback: str = ""


@dataclass
class Hit:
    id: str
    request: dict[str, Any]
    url: str
    places: int
    expires_at: float
    assignments: list[Assignment] = field(default_factory=list)
    freed_ids: list[str] = field(default_factory=list)

    @property
    def reward(self) -> int:
        return in_cents(self.request["Reward"])

    @property
    def requirements(self) -> list[dict[str, Any]]:
        return self.request.get("QualificationRequirements", [])

    @property
    def approval_delay(self) -> int:
        return self.request.get("AutoApprovalDelayInSeconds", 30 * DAY)

    @property
    def fee(self) -> int:
        return fee_on(self.reward, BASE_FEE + BATCH_FEE * (self.places >= 10))

    def having(self, *statuses: str) -> list[Assignment]:
        return [each for each in self.assignments if each.status in statuses]

    def accepted_by(self, worker: str) -> Assignment | None:
        return next((each for each in self.having("Accepted") if each.worker == worker), None)

    @property
    def available(self) -> int:
        return self.places - len(self.having("Accepted", *SUBMITTED))

    @property
    def status(self) -> str:
        if self.available and time.time() < self.expires_at:
            return "Assignable"
        return "Unassignable" if self.having("Accepted") else "Reviewable"


@dataclass
class Records:
    account: Account = field(default_factory=Account)
    hits: dict[str, Hit] = field(default_factory=dict)
    tokens: dict[str, tuple[float, str]] = field(default_factory=dict)  # When each was used, and the id that it made.


class Market(StandIn):
    records: Records
    records_type = Records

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
        """Give the worker a place. A returned assignment's id goes to the next worker, as it did on MTurk."""
        hit = self.hit(hit_id)
        if obstacle := self.obstacle(hit, worker):
            raise Refused(obstacle)
        assignment = Assignment(hit.freed_ids.pop(0) if hit.freed_ids else new_id(), hit.id, worker, time.time())
        hit.assignments.append(assignment)
        return assignment

    def give_back(self, assignment_id: str, status: str = "Returned") -> None:
        assignment = self.assignment(assignment_id, ("Accepted",))
        assignment.status = status
        self.hit(assignment.hit).freed_ids.append(assignment.id)

    def submit(self, form: dict[str, str]) -> Assignment:
        """Take a form that was posted to `externalSubmit`."""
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
        assignment.status, assignment.feedback = "Approved", feedback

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
