"""What the Prolific stand-in stores, and what a person or the clock can do. Money is in cents, and time in seconds."""

import math
import secrets
import time
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from studyapp.marketplace.accounts import Account, share
from studyapp.marketplace.exchange import Refused
from studyapp.marketplace.stand_in import StandIn

FEE = Decimal("0.333")
PAID = ("APPROVED", "PARTIALLY APPROVED")
HOLDING = ("ACTIVE", "AWAITING REVIEW", *PAID)  # The statuses that take up a place.
SCREEN_OUT = "FIXED_SCREEN_OUT_PAYMENT"
APPROVES_ITSELF_AFTER = 21 * 24 * 3600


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

    def submission_of(self, worker: str) -> Submission | None:
        return next((each for each in self.submissions if each.worker == worker), None)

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

    def actions(self, code: str) -> list[dict[str, Any]]:
        entries = (each for each in self.request["completion_codes"] if each["code"] == code)
        return [action for entry in entries for action in entry["actions"]]


@dataclass
class Batch:
    """Bonuses that are prepared: for each, a submission's id and cents."""

    rows: list[tuple[str, int]]


@dataclass
class Records:
    account: Account = field(default_factory=Account)
    studies: dict[str, Study] = field(default_factory=dict)
    batches: dict[str, Batch] = field(default_factory=dict)
    groups: dict[str, dict[str, Any]] = field(default_factory=dict)  # By id: a `name`, and `members`.


class Market(StandIn):
    records: Records
    records_type = Records

    def __init__(self, url: str, records: Records) -> None:
        super().__init__(url, records)
        self.filter_sets: dict[str, dict[str, Any]] = {}  # By id: a `name`, and `filters`.

    @property
    def studies(self) -> list[Study]:
        return list(self.records.studies.values())

    def study(self, study_id: str) -> Study:
        if study_id not in self.records.studies:
            raise Refused("The study was not found.", status=404)
        return self.records.studies[study_id]

    def members(self, group_id: str) -> list[str]:
        if group_id not in self.records.groups:
            raise Refused("The participant group was not found.", status=404)
        return self.records.groups[group_id]["members"]

    def submission(self, submission_id: str) -> Submission:
        for study in self.studies:
            for submission in study.submissions:
                if submission.id == submission_id:
                    return submission
        raise Refused("The submission was not found.", status=404)

    def task_url(self, submission: Submission) -> str:
        url = self.study(submission.study).request["external_study_url"]
        for name, value in (("PROLIFIC_PID", "worker"), ("STUDY_ID", "study"), ("SESSION_ID", "id")):
            url = url.replace("{{%" + name + "%}}", getattr(submission, value))
        return url

    def obstacle(self, study: Study, worker: str) -> str:
        """Why the participant cannot take part. Blank if they can."""
        if study.submission_of(worker):
            return "You have already taken part in this study."
        if study.status != "ACTIVE" or study.available <= 0:
            return "This study has no places to offer."
        if not all(self._passes(each, worker) for each in study.request.get("filters", [])):
            return "You are not eligible for this study."
        return ""

    def accept(self, study_id: str, worker: str) -> Submission:
        study = self.study(study_id)
        if obstacle := self.obstacle(study, worker):
            raise Refused(obstacle)
        study.submissions.append(Submission(new_id(), study.id, worker, time.time()))
        return study.submissions[-1]

    def give_back(self, submission_id: str, status: str = "RETURNED") -> None:
        submission = self.submission(submission_id)
        if submission.status not in ("ACTIVE", "AWAITING REVIEW"):
            raise Refused(f"A submission that is {submission.status} cannot be returned.")
        submission.status = status

    def submit(self, submission_id: str, code: str = "NOCODE") -> Submission:
        """Submit with a completion code. Any code is taken, and one that the study lists runs its actions."""
        submission = self.submission(submission_id)
        if submission.status != "ACTIVE":
            raise Refused(f"This submission is {submission.status}.")
        submission.status, submission.completed_at, submission.code = "AWAITING REVIEW", time.time(), code
        for action in self.study(submission.study).actions(code):
            if action["action"] == "REQUEST_RETURN":
                submission.return_requested, submission.feedback = time.time(), action["return_reason"]
            elif action["action"] == SCREEN_OUT:
                self._screen_out(submission, action["fixed_screen_out_reward"])
        return submission

    def approve(self, submission: Submission) -> None:
        study = self.study(submission.study)
        self.account.record(submission.worker, submission.id, "base", study.reward, fee_on(study.reward))
        study.held -= study.reward + fee_on(study.reward)
        submission.status = "APPROVED"

    def hold(self, study: Study, places: int) -> None:
        """Move money between the balance and the study, so that it holds the price of `places` less those paid."""
        wanted = (places - len(study.having(*PAID))) * (study.reward + fee_on(study.reward))
        self.account.debit(wanted - study.held)
        study.held = wanted

    def settled_bonuses(self, submission: Submission) -> list[int]:
        sent = (each for each in self.account.payouts if each.kind == "bonus" and each.submission == submission.id)
        return [each.cents for each in sent if time.time() >= each.at + self.settle_seconds]

    def catch_up(self) -> None:
        now = time.time()
        for study in self.studies:
            for working in study.having("ACTIVE"):
                if now >= working.started_at + study.seconds_allowed:
                    working.status = "TIMED-OUT"
            for waiting in study.having("AWAITING REVIEW"):
                if now >= (waiting.completed_at or now) + APPROVES_ITSELF_AFTER:
                    self.approve(waiting)

    def _screen_out(self, submission: Submission, cents: int) -> None:
        self.account.debit(cents + fee_on(cents))
        self.account.record(submission.worker, submission.id, "screen_out", cents, fee_on(cents))
        submission.status = "SCREENED OUT"
        study = self.study(submission.study)
        if study.is_out_of_screen_outs and study.state == "ACTIVE":
            study.state = "PAUSED"

    def _passes(self, chosen: dict[str, Any], worker: str) -> bool:
        """Only lists of people bind here: everyone is taken to match the demographic filters."""
        name, ids = chosen["filter_id"], chosen.get("selected_values", [])
        if name == "previous_studies_blocklist":
            ids = [each.worker for study in self.studies if study.id in ids for each in study.submissions]
        if name.startswith("participant_group"):
            ids = [member for group in ids for member in self.records.groups.get(group, {}).get("members", ())]
        return not name.endswith("list") or (worker in ids) == name.endswith("allowlist")
