"""Where a sync found that our records and a platform's disagree, about a person or a listing, and what to do."""

from dataclasses import dataclass
from datetime import timedelta

from annotation.engine.platforms import PLATFORMS
from annotation.models import Assignment, Payment, Recruitment, Study, Submission
from annotation.money import budgets
from annotation.money.cost_estimates import open_slots
from annotation.money.ledger import listings_of
from annotation.recruiting import screen_outs
from annotation.recruiting.offers import unfilled
from annotation.recruiting.syncing import withdrew_midway
from annotation.studies.version_cache import design_of
from studytext.wording import counted

State, Status = Recruitment.State, Submission.Status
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
    "declined": (
        "Declined to take part",
        "Do not reject them: saying no is their right. {wait}",
    ),
    "withdrew": (
        "Withdrew before finishing",
        "Do not reject them: withdrawing is their right. {pay}{wait}",
    ),
    "turned_away": (
        "Was turned away by the study",
        "Do not reject them: they did nothing wrong. {wait}",
    ),
    "partly_paid": (
        "Partly approved on the platform",
        "{label} does not say how much it paid. Send the rest there as a bonus, then mark the base pay as paid here.",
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
    is_owed: bool = False

    @property
    def what(self) -> str:
        status = f" ({self.submission.get_status_display().lower()})" if self.submission else ""
        return KINDS[self.kind][0] + status * (self.kind == "not_there")

    @property
    def remedy(self) -> str:
        if self.submission and self.submission.return_requested and self.kind == "not_here":
            return "They have been asked to return it. Reject it if they do not, or the platform approves it."
        pay = "Pay the bonus that they earned: it goes with the next release. " * self.is_owed
        platform = PLATFORMS[self.platform]
        remedy = platform.remedies.get(self.kind, KINDS[self.kind][1])
        return remedy.format(wait=platform.advice_to_wait, pay=pay, label=platform.label)


def mismatches(study: Study) -> list[Mismatch]:
    """List the disagreements as of the last sync. One leaves the list once its money is settled."""
    listed = listings_of(study).exclude(synced_at=None)
    return [mismatch for recruitment in listed for mismatch in _of(recruitment)]


def _of(recruitment: Recruitment) -> list[Mismatch]:
    unpaid = Payment.objects.filter(assignment__recruitment=recruitment, state__in=Payment.RELEASABLE)
    owed = set(unpaid.exclude(kind=Payment.Kind.MANUAL).values_list("assignment", flat=True))
    partly = unpaid.filter(Payment.by_approval(), assignment__submission__status=Status.PARTLY_PAID)
    short = set(partly.values_list("assignment", flat=True))
    people = recruitment.assignments.exclude(participant=None).select_related("participant", "submission")
    platform, found = recruitment.recruiter, []
    for person in people.defer("screens").order_by("pk"):
        submission, is_owed = getattr(person, "submission", None), person.pk in owed
        kind = "partly_paid" if person.pk in short else _judge(recruitment, person, submission, is_owed)
        if kind and person.participant:
            found.append(Mismatch(kind, platform, person.participant.platform_id, person, submission, is_owed))
    strangers = recruitment.submissions.filter(assignment=None, status=Status.SUBMITTED).select_related("participant")
    return found + [
        Mismatch(_why_unfinished(recruitment, s), platform, s.participant.platform_id, None, s) for s in strangers
    ]


def _why_unfinished(recruitment: Recruitment, submission: Submission) -> str:
    """Tell from the code that they gave the platform whether the study sent them back."""
    endings = (name for name in ("declined", "turned_away") if recruitment.codes.get(name) == submission.code.upper())
    return next(endings, "not_here")


def _judge(recruitment: Recruitment, person: Assignment, submission: Submission | None, is_owed: bool) -> str:
    platform, synced_at = PLATFORMS[recruitment.recruiter], recruitment.synced_at or person.started_at
    has_ended = person.finished_at is not None and person.finished_at <= synced_at
    if submission is None:
        if platform.lists_only_submitted and person.listing_id in ("", recruitment.remote_id):
            return "not_there" if has_ended and is_owed else ""
        holds = person.state == Assignment.State.ACTIVE and person.started_at + GRACE <= synced_at
        holds = holds or (withdrew_midway(person) and is_owed and person.started_at + GRACE <= synced_at)
        return "unknown_id" if (has_ended and is_owed) or (holds and not platform.lists_only_submitted) else ""
    if person.was_screened_out and submission.status in (Status.RETURNED, Status.TIMED_OUT):
        return ""  # Their pay goes as a bonus.
    if submission.status != Status.SUBMITTED:
        return "not_there" if has_ended and is_owed and submission.status not in Submission.CONFIRMED else ""
    if person.finished_at is None:
        return "withdrew" if withdrew_midway(person) else _why_unfinished(recruitment, submission)
    if person.was_screened_out:
        is_expected = is_owed if Payment.Kind.SCREEN_OUT in platform.paid_by_approval else submission.return_requested
        return "" if is_expected else "screened_out"
    if submission.return_requested:
        return "asked_back"
    return "" if submission.code.upper() == recruitment.codes.get("completed", person.code) else "no_code"


def notices(study: Study) -> list[str]:
    """List what the last sync found. Empty while every listing is recruiting as it was launched, or has finished."""
    listed = list(listings_of(study))
    offering = [found for found in listed if found.state in (State.OPEN, State.SCHEDULED)]
    return [*filter(None, map(notice, listed)), *(_overcommitted(study, offering) if offering else ())]


def notice(recruitment: Recruitment) -> str:
    """Explain why a listing that has places sends nobody. Blank if nothing stops it."""
    platform = recruitment.get_recruiter_display()
    if screen_outs.have_run_out(recruitment):
        used = f"{counted(recruitment.screen_outs, 'paid screen-out is', 'paid screen-outs are')} used up"
        return f"{platform} has paused the study, because its {used}. Resume it in the admin, which adds more."
    return {
        State.PAUSED.value: f"The study is paused on {platform}. Nobody new can start until it is resumed.",
        State.SCHEDULED.value: f"The study is scheduled on {platform}, which will publish it by itself.",
        State.FAILED.value: recruitment.problem,
    }.get(recruitment.state, "")


def _overcommitted(study: Study, offering: list[Recruitment]) -> list[str]:
    found = []
    if (extra := sum(map(unfilled, offering)) - open_slots(study).count()) > 0:
        offered = f"The platform is offering {counted(extra, 'place')} more than the study has open."
        found.append(f"{offered} Raise people under [assign] and load the study again, or close the listing.")
    if (room := budgets.left(study)) is not None and room < 0:
        over = f"The study has promised {design_of(study.version).pay.format(-room)} more than its budget."
        found.append(f"{over} Raise the budget on its Payments page, or close the listing.")
    return found
