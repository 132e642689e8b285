"""The rows of the marketplace's front page: what is on offer to one worker, and what they have done."""

import html
import re
from dataclasses import dataclass

from studyapp.marketplace.accounts import Account
from studyapp.marketplace.pages.visits import Site, Worker

NOT_OPEN = {"UNPUBLISHED": "A draft. Publish it in the admin.", "PAUSED": "Paused. Resume it in the admin."}


@dataclass(frozen=True)
class Offer:
    id: str
    title: str
    description: str
    cents: int
    time: str
    places: int
    obstacle: str
    working: bool


@dataclass(frozen=True)
class Work:
    at: float
    platform: str
    title: str
    status: str
    feedback: str
    base: int
    bonus: int
    return_at: str = ""


def studies(site: Site, worker: Worker) -> list[Offer]:
    return [
        Offer(
            study.id,
            study.request["name"],
            html.unescape(re.sub("<[^>]*>", " ", study.request["description"])),
            study.reward,
            f"About {study.request['estimated_completion_time']:g} min",
            study.available,
            NOT_OPEN.get(study.status) or site.prolific.obstacle(study, worker.prolific_id),
            any(each.worker == worker.prolific_id for each in study.having("ACTIVE")),
        )
        for study in reversed(site.prolific.studies)
        if study.status != "COMPLETED" or study.having("ACTIVE")
    ]


def hits(site: Site, worker: Worker) -> list[Offer]:
    return [
        Offer(
            hit.id,
            hit.request["Title"],
            hit.request["Description"],
            hit.reward,
            f"{hit.request['AssignmentDurationInSeconds'] // 60} min allowed",
            hit.available,
            site.mturk.obstacle(hit, worker.mturk_id),
            any(each.worker == worker.mturk_id for each in hit.having("Accepted")),
        )
        for hit in reversed(site.mturk.hits)
        if hit.status in ("Assignable", "Unassignable")
    ]


def work(site: Site, worker: Worker) -> list[Work]:
    return sorted([*_on_prolific(site, worker), *_on_mturk(site, worker)], key=lambda each: -each.at)


def _on_prolific(site: Site, worker: Worker) -> list[Work]:
    return [
        Work(
            each.started_at,
            "Prolific",
            study.request["name"],
            each.status.capitalize(),
            each.feedback,
            *_pay(site.prolific.account, each.worker, each.id),
            f"/prolific/{study.id}/return" if each.status == "AWAITING REVIEW" else "",
        )
        for study in site.prolific.studies
        for each in study.submissions
        if each.worker == worker.prolific_id
    ]


def _on_mturk(site: Site, worker: Worker) -> list[Work]:
    return [
        Work(
            each.accepted_at,
            "MTurk",
            hit.request["Title"],
            each.status,
            each.feedback,
            # A worker who returns a HIT and accepts it again has two attempts under one id.
            *(_pay(site.mturk.account, each.worker, each.id) if each.submitted_at else (0, 0)),
        )
        for hit in site.mturk.hits
        for each in hit.assignments
        if each.worker == worker.mturk_id
    ]


def _pay(account: Account, worker: str, submission: str) -> tuple[int, int]:
    theirs = [each for each in account.payouts if (each.worker, each.submission) == (worker, submission)]
    bonus = sum(each.cents for each in theirs if each.kind == "bonus")
    return sum(each.cents for each in theirs) - bonus, bonus
