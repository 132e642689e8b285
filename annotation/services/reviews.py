"""A researcher's decision about one submission. Nothing here ever happens by itself."""

from decimal import Decimal

from django.db import transaction

from annotation.models import Assignment, Payment, Submission
from annotation.services import ledger, platforms, slots, syncing
from annotation.services.errors import Refusal
from annotation.services.states import lock_study, log

Status = Submission.Status
CATEGORIES = {
    "OTHER": "Other",
    "NO_DATA": "Gave no data",
    "NO_CODE": "No completion code",
    "BAD_CODE": "Wrong completion code",
    "FAILED_CHECK": "Failed attention checks",
    "FAILED_INSTRUCTIONS": "Did not follow the instructions",
    "LOW_EFFORT": "Low effort",
    "TOO_QUICKLY": "Finished too quickly",
}


def approve(submission: Submission, actor: str = "") -> None:
    """Pays the listing's reward, whether or not they finished here. Safe to repeat."""
    _require(submission, Status.SUBMITTED, Status.APPROVED)
    with platforms.refusing():
        platforms.client_for(submission.recruitment).approve(submission.remote_id)
    _decide(submission, Status.APPROVED, actor, "approved by hand")


def reject(submission: Submission, reason: str, category: str = "OTHER", actor: str = "") -> None:
    """The person reads the reason. It cancels their pay, and leaves their answers in the data."""
    reason = ledger.require_reason(reason)
    _require(submission, Status.SUBMITTED)
    if category not in CATEGORIES:
        raise Refusal(f"Choose one of these grounds: {', '.join(CATEGORIES)}.")
    if Payment.objects.filter(assignment=submission.assignment_id or 0, state__in=Payment.IN_FLIGHT).exists():
        raise Refusal("This person's pay has been released, so it is too late to reject the submission.")
    with platforms.refusing():
        platforms.client_for(submission.recruitment).reject(submission.remote_id, reason, category)
    _decide(submission, Status.REJECTED, actor, reason)


def request_return(submission: Submission, reason: str, actor: str = "") -> None:
    """Only asks. Their pay is held until they return it, or it is approved."""
    reason = ledger.require_reason(reason)
    _require(submission, Status.SUBMITTED, Status.WORKING)
    with platforms.refusing():
        platforms.client_for(submission.recruitment).request_return(submission.remote_id, reason)
    Submission.objects.filter(pk=submission.pk).update(return_requested=True)
    log(submission, submission.status, "return requested", actor=actor, reason=reason)


@transaction.atomic
def pay_as_bonus(submission: Submission, actor: str = "") -> None:
    """For work that approval cannot pay: what is owed becomes one manual payment, which is released like any other."""
    lock_study(submission.study_id)
    submission.refresh_from_db()
    assignment, reason = submission.assignment, "paid as a bonus instead"
    if assignment is None or not can_pay_as_bonus(submission):
        raise Refusal("This submission can still be approved, which would pay it twice. Wait, or approve it.")
    if cancelled := ledger.cancel_unsent(assignment, reason, actor):
        ledger.add_manual(assignment, sum((payment.amount for payment in cancelled), Decimal(0)), reason, actor)


def can_pay_as_bonus(submission: Submission) -> bool:
    screened = submission.assignment and submission.assignment.was_screened_out
    return submission.status in (Status.RETURNED, Status.TIMED_OUT) or bool(screened and submission.return_requested)


@transaction.atomic
def discard(assignment: Assignment, reason: str, actor: str = "") -> None:
    """For a test, a forged id or withdrawn work: cancels what it earned, and reopens its place."""
    reason = ledger.require_reason(reason)
    lock_study(assignment.study_id)
    assignment.refresh_from_db()
    if assignment.state in Assignment.COUNTABLE:
        slots.void(assignment, reason, actor)
    slots.release(assignment, Assignment.State.RETURNED, actor=actor, reason=reason)
    ledger.cancel_unsent(assignment, reason, actor)


def _require(submission: Submission, *statuses: str) -> None:
    submission.refresh_from_db()
    if submission.status not in statuses:
        raise Refusal(f"This submission is {submission.get_status_display().lower()}, so that cannot be done to it.")


@transaction.atomic
def _decide(submission: Submission, status: str, actor: str, reason: str) -> None:
    lock_study(submission.study_id)
    log(submission, submission.status, status, actor=actor, reason=reason)
    submission.status = status
    submission.save(update_fields=["status"])
    if submission.assignment_id:
        syncing.apply(submission, actor, reason)
