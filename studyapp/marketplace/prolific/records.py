"""What the Prolific stand-in remembers. Money is in cents, and times are in seconds since 1970."""

import math
import secrets
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from studyapp.marketplace.accounts import Account, share

WORKSPACE, PROJECT = "a" * 24, "b" * 24
FEE = Decimal("0.333")
PAID = ("APPROVED", "PARTIALLY APPROVED")
HOLDING = ("ACTIVE", "AWAITING REVIEW", *PAID)  # The statuses that take up a place.
SCREEN_OUT = "FIXED_SCREEN_OUT_PAYMENT"


def new_id() -> str:
    return secrets.token_hex(12)


def fee_on(cents: int) -> int:
    return share(cents, FEE)


def least_time_allowed(minutes: float) -> float:
    return 2 + 2 * minutes + 2 * math.sqrt(minutes)


@dataclass
class Submission:
    id: str
    study: str
    worker: str
    started_at: float
    status: str = "ACTIVE"
    completed_at: float | None = None
    code: str | None = None
    return_requested: float | None = None
    feedback: str = ""


@dataclass
class Study:
    id: str
    request: dict[str, Any]
    state: str = "UNPUBLISHED"  # Or SCHEDULED, ACTIVE, PAUSED or STOPPED. `status` is what the API says.
    held: int = 0  # Taken from the balance for places that are not paid yet.
    submissions: list[Submission] = field(default_factory=list)
    exports: list[list[dict[str, Any]]] = field(default_factory=list)  # Each selection of filters that was exported.

    @property
    def places(self) -> int:
        return self.request["total_available_places"]

    @property
    def reward(self) -> int:
        return self.request["reward"]

    def having(self, *statuses: str) -> list[Submission]:
        return [each for each in self.submissions if each.status in statuses]

    @property
    def available(self) -> int:
        return self.places - len(self.having(*HOLDING))

    @property
    def status(self) -> str:
        if self.state == "STOPPED" or len(self.having("AWAITING REVIEW", *PAID)) >= self.places:
            return "AWAITING REVIEW" if self.having("AWAITING REVIEW") else "COMPLETED"
        return self.state

    @property
    def seconds_allowed(self) -> float:
        least = least_time_allowed(self.request["estimated_completion_time"])
        return 60 * (self.request.get("maximum_allowed_time") or least)

    @property
    def screen_out(self) -> dict[str, Any] | None:
        actions = (action for entry in self.request["completion_codes"] for action in entry["actions"])
        return next((action for action in actions if action["action"] == SCREEN_OUT), None)

    @property
    def is_out_of_screen_outs(self) -> bool:
        return self.screen_out is not None and len(self.having("SCREENED OUT")) >= self.screen_out["slots"]

    def code(self, code_type: str = "COMPLETED") -> str:
        return next(each["code"] for each in self.request["completion_codes"] if each["code_type"] == code_type)

    def lists(self, code: str) -> bool:
        return any(each["code"] == code for each in self.request["completion_codes"])

    def actions(self, code: str) -> dict[str, dict[str, Any]]:
        entries = (each for each in self.request["completion_codes"] if each["code"] == code)
        return {action["action"]: action for entry in entries for action in entry["actions"]}


@dataclass
class Batch:
    """Bonuses that are prepared: for each, a submission's id and cents."""

    rows: list[tuple[str, int]]


@dataclass
class Records:
    account: Account = field(default_factory=Account)
    studies: dict[str, Study] = field(default_factory=dict)
    batches: dict[str, Batch] = field(default_factory=dict)
