"""Where our records and a platform's disagree about a person, and what to do about it."""

from dataclasses import dataclass
from datetime import timedelta

from annotation.models import Assignment, Payment, Recruitment, Study, Submission
from annotation.models.people import Platform

Status = Submission.Status
GRACE = timedelta(minutes=1)  # For a platform's list to catch up with someone who has just started.
KINDS = {
    "not_there": (
        "Finished here, but not on the platform",
        "Ask them to submit: their link shows the way back. If they cannot, pay them as a bonus or by hand.",
    ),
    "not_here": (
        "Submitted on the platform, but did not finish here",
        "Request a return, or reject. Approve if the fault was ours. Left alone, the platform approves it in the end.",
    ),
    "no_code": ("Finished, but submitted no code or a wrong one", "Their answers are all here, so pay as usual."),
    "unknown_id": (
        "The platform does not know this id",
        "It is a test or a forged link, and is never paid. Discard it, which reopens its place.",
    ),
    "screened_out": (
        "Screened out here, but submitted as if finished",
        "Request a return and pay the screen-out as a bonus, or approve and pay the whole reward.",
    ),
    "asked_back": ("Finished, and was asked to return it", "Wait for the return, or approve if the work stands."),
}


@dataclass(frozen=True)
class Mismatch:
    kind: str
    platform: str
    platform_id: str
    assignment: Assignment | None
    submission: Submission | None

    @property
    def pseudonym(self) -> str:
        return self.assignment.pseudonym if self.assignment else ""

    @property
    def what(self) -> str:
        status = f" ({self.submission.get_status_display().lower()})" if self.submission else ""
        return KINDS[self.kind][0] + status * (self.kind == "not_there")

    @property
    def remedy(self) -> str:
        if self.submission and self.submission.return_requested and self.kind == "not_here":
            return "They have been asked to return it. Reject it if they do not, or the platform approves it."
        if self.platform == Platform.MTURK and self.kind == "not_there":
            return "Ask them to open the HIT and submit it. MTurk lists no other work, so the id may also be forged."
        return KINDS[self.kind][1]


def mismatches(study: Study) -> list[Mismatch]:
    """As of the last sync. One leaves the list once its money is settled."""
    listed = study.recruitments.exclude(recruiter=Platform.LINK).exclude(synced_at=None)
    return [mismatch for recruitment in listed.order_by("pk") for mismatch in _of(recruitment)]


def _of(recruitment: Recruitment) -> list[Mismatch]:
    unpaid = Payment.objects.filter(assignment__recruitment=recruitment, state__in=Payment.RELEASABLE)
    owed = set(unpaid.exclude(kind=Payment.Kind.MANUAL).values_list("assignment", flat=True))
    people = recruitment.assignments.exclude(participant=None).select_related("participant", "submission")
    found = []
    for person in people.defer("screens").order_by("pk"):
        submission = getattr(person, "submission", None)
        kind = _judge(recruitment, person, submission, person.pk in owed)
        if kind and person.participant:
            found.append(Mismatch(kind, recruitment.recruiter, person.participant.platform_id, person, submission))
    strangers = recruitment.submissions.filter(assignment=None, status=Status.SUBMITTED).select_related("participant")
    return found + [Mismatch("not_here", recruitment.recruiter, s.participant.platform_id, None, s) for s in strangers]


def _judge(recruitment: Recruitment, person: Assignment, submission: Submission | None, is_owed: bool) -> str:
    synced_at = recruitment.synced_at or person.started_at
    has_ended = person.finished_at is not None and person.finished_at <= synced_at
    if submission is None:
        if recruitment.recruiter == Platform.MTURK and person.listing_id in ("", recruitment.remote_id):
            return "not_there" if has_ended and is_owed else ""
        holds = person.state == Assignment.State.ACTIVE and person.started_at + GRACE <= synced_at
        is_listed_at_once = recruitment.recruiter == Platform.PROLIFIC
        return "unknown_id" if (has_ended and is_owed) or (holds and is_listed_at_once) else ""
    if submission.status != Status.SUBMITTED:
        return "not_there" if has_ended and is_owed and submission.status not in Submission.CONFIRMED else ""
    if person.finished_at is None:
        return "not_here"
    if person.was_screened_out:
        is_expected = submission.return_requested if recruitment.recruiter == Platform.PROLIFIC else is_owed
        return "" if is_expected and (recruitment.recruiter == Platform.MTURK or not is_owed) else "screened_out"
    if submission.return_requested:
        return "asked_back"
    return "" if submission.code.upper() == recruitment.codes.get("completed", person.code) else "no_code"
