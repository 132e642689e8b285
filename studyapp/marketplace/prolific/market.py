"""Prolific as a participant meets it, and the moves that both a researcher and the clock can make."""

import time
from typing import Any

from studyapp.marketplace.accounts import Platform
from studyapp.marketplace.exchange import Refused
from studyapp.marketplace.prolific.records import PAID, SCREEN_OUT, Records, Study, Submission, fee_on, new_id

APPROVES_ITSELF_AFTER = 21 * 24 * 3600


class Market(Platform):
    def __init__(self, url: str, kept: Records | None = None) -> None:
        self.records = kept or Records()
        super().__init__(url, self.records.account)
        self.currency = "USD"
        self.settle_seconds = 120.0  # How long a bonus that is paid stays out of sight.
        self.pays_screen_outs = True  # Only some of Prolific's workspaces do.
        self.groups: dict[str, dict[str, Any]] = {}  # By id: a `name`, and `members`.
        self.filter_sets: dict[str, dict[str, Any]] = {}  # By id: a `name`, and `filters`.

    @property
    def studies(self) -> list[Study]:
        return list(self.records.studies.values())

    def study(self, study_id: str) -> Study:
        if study_id not in self.records.studies:
            raise Refused("The study was not found.", status=404)
        return self.records.studies[study_id]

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
        if any(each.worker == worker for each in study.submissions):
            return "You have already taken part in this study."
        if study.status != "ACTIVE" or study.available <= 0:
            return "This study has no places to offer."
        if not all(self._passes(each, worker) for each in study.request.get("filters", [])):
            return "You are not eligible for this study."
        return ""

    def accept(self, study_id: str, worker: str) -> Submission:
        with self.lock:
            self.catch_up()
            study = self.study(study_id)
            if obstacle := self.obstacle(study, worker):
                raise Refused(obstacle)
            study.submissions.append(Submission(new_id(), study.id, worker, time.time()))
            return study.submissions[-1]

    def give_back(self, submission_id: str, status: str = "RETURNED") -> None:
        with self.lock:
            submission = self.submission(submission_id)
            if submission.status not in ("ACTIVE", "AWAITING REVIEW"):
                raise Refused(f"A submission that is {submission.status} cannot be returned.")
            submission.status = status

    def submit(self, submission_id: str, code: str = "NOCODE") -> Submission:
        """What the completion page does. Any code is taken: one that the study does not list only has no actions."""
        with self.lock:
            self.catch_up()
            submission = self.submission(submission_id)
            if submission.status != "ACTIVE":
                raise Refused(f"This submission is {submission.status}.")
            submission.status, submission.completed_at, submission.code = "AWAITING REVIEW", time.time(), code
            for action in self.study(submission.study).actions(code).values():
                self._act(submission, action)
            return submission

    def approve(self, submission: Submission, part: int | None = None) -> None:
        """Pays the reward, or only `part` of it, in cents."""
        study = self.study(submission.study)
        cents, price = part or study.reward, study.reward + fee_on(study.reward)
        self.account.record(submission.worker, submission.id, "base", cents, fee_on(cents))
        self.account.debit(cents + fee_on(cents) - price)
        study.held -= price
        submission.status = "PARTIALLY APPROVED" if part else "APPROVED"

    def hold(self, study: Study, places: int) -> None:
        """Moves money between the balance and the study, so that it holds the price of `places` less those paid."""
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

    def _act(self, submission: Submission, action: dict[str, Any]) -> None:
        if action["action"] == "AUTOMATICALLY_APPROVE":
            self.approve(submission)
        elif action["action"] == "REQUEST_RETURN":
            submission.return_requested, submission.feedback = time.time(), action["return_reason"]
        elif action["action"] == SCREEN_OUT:
            self._screen_out(submission, action["fixed_screen_out_reward"])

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
            ids = [member for group in ids for member in self.groups[group]["members"]]
        return not name.endswith("list") or (worker in ids) == name.endswith("allowlist")
