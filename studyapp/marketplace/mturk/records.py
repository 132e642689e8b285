"""What the MTurk stand-in remembers. Money is in cents, and times are in seconds since 1970."""

import secrets
import time
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from studyapp.marketplace.accounts import Account, in_cents, share

LOCALE, APPROVAL_RATE = "00000000000000000071", "000000000000000000L0"
NUMBER_APPROVED, ADULT = "00000000000000000040", "00000000000000000060"
MASTERS = ("2F1QJWKUDD8XADTFD2Q0G6UTO95ALH", "2ARFPLSP75KLA8M8DH1HTEQVJT3SY6")
SUBMITTED = ("Submitted", "Approved", "Rejected")
DAY = 24 * 3600
BASE_FEE, BATCH_FEE, MASTERS_FEE = Decimal("0.2"), Decimal("0.2"), Decimal("0.05")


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
    decided_at: float = 0
    answer: dict[str, str] = field(default_factory=dict)
    feedback: str = ""


@dataclass
class Hit:
    id: str
    request: dict[str, Any]
    url: str
    places: int
    created_at: float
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
        masters = any(each["QualificationTypeId"] in MASTERS for each in self.requirements)
        return fee_on(self.reward, BASE_FEE + BATCH_FEE * (self.places >= 10) + MASTERS_FEE * masters)

    def having(self, *statuses: str) -> list[Assignment]:
        return [each for each in self.assignments if each.status in statuses]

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
