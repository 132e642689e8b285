"""What one worker has done on both platforms, and what they earned."""

from dataclasses import dataclass

from studyapp.marketplace.accounts import Account
from studyapp.marketplace.pages.visits import Site, Worker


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
