"""A researcher's decision about one submission. Nothing here ever happens by itself.

Once someone's pay is released, it is too late to reject, request a return or discard. While a decision is on its way to
the platform, none of their pay can be released. If the platform does not reply, the pay waits for a sync at least three
minutes later.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.core.database import exclusive
from annotation.core.errors import Refusal
from annotation.core.states import lock_study, log
from annotation.models import Assignment, Payment, Submission
from annotation.money import ledger, undoing
from annotation.participation import slots
from annotation.recruiting import connections, paying, syncing
from annotation.recruiting.platforms.interface import PlatformClient, Refused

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
WAIT_SECONDS = 60


def approve(submission: Submission, actor: str = "") -> None:
    """Pay the listing's reward, whether or not they finished here. Safe to repeat."""
    with _deciding(submission, (Status.SUBMITTED, Status.APPROVED), _require_unpaid) as client:
        client.approve(submission.remote_id)
        _decide(submission, Status.APPROVED, actor, "approved by hand")


def reject(submission: Submission, reason: str, category: str = "OTHER", actor: str = "") -> None:
    """Reject a submission, which cancels its pay and leaves its answers in the data. The person reads the reason."""
    reason = ledger.require_reason(reason)
    if category not in CATEGORIES:
        raise Refusal(f"Choose one of these grounds: {', '.join(CATEGORIES)}.")
    with _deciding(submission, (Status.SUBMITTED,), _require_unreleased) as client:
        client.reject(submission.remote_id, reason, category)
        _decide(submission, Status.REJECTED, actor, reason)


def request_return(submission: Submission, reason: str, actor: str = "") -> None:
    """Ask the person to return a submission. Their pay is held until they do, or it is approved."""
    reason = ledger.require_reason(reason)
    with _deciding(submission, (Status.SUBMITTED, Status.WORKING), _require_unreleased) as client:
        client.request_return(submission.remote_id, reason)
        with transaction.atomic():
            # Held until the next sync, because one that is under way may store that nothing was requested.
            _store(submission, return_requested=True, held_until=timezone.now())
            log(submission, submission.status, "return requested", actor=actor, reason=reason)


@transaction.atomic
def pay_as_bonus(submission: Submission, actor: str = "") -> None:
    """Turn what is owed into one manual payment, for work that approval cannot pay. It is released like any other."""
    lock_study(submission.study_id)
    submission.refresh_from_db()
    assignment, reason = submission.assignment, "paid as a bonus instead"
    if assignment is None or not can_pay_as_bonus(submission):
        raise Refusal("This submission can still be approved, which would pay it twice. Wait, or approve it.")
    if cancelled := ledger.cancel_unsent(assignment, reason, actor):
        bonus = ledger.owe_manual(assignment, sum((payment.amount for payment in cancelled), Decimal(0)), reason, actor)
        bonus.replaces.set(cancelled)


def can_pay_as_bonus(submission: Submission) -> bool:
    screened = submission.assignment and submission.assignment.was_screened_out
    asked_back = submission.return_requested and submission.status in (Status.WORKING, Status.SUBMITTED)
    return submission.status in (Status.RETURNED, Status.TIMED_OUT) or bool(screened and asked_back)


@transaction.atomic
def discard(assignment: Assignment, reason: str, actor: str = "") -> None:
    """Cancel what an attempt earned, and reopen its place. This is for a test, a forged id or withdrawn work."""
    reason = ledger.require_reason(reason)
    lock_study(assignment.study_id)
    assignment.refresh_from_db()
    _require_unreleased(assignment.payments.all())
    if assignment.state in Assignment.COUNTABLE:
        slots.void(assignment, reason, actor)
    slots.release(assignment, Assignment.State.RETURNED, actor=actor, reason=reason)
    ledger.cancel_unsent(assignment, reason, actor, by_hand=True)


@contextmanager
def _deciding(
    submission: Submission, statuses: Collection[str], check: Callable[[QuerySet[Payment]], None]
) -> Iterator[PlatformClient]:
    """Hold the person's pay while a decision goes to the platform, with no transaction open.

    If the call times out or the process dies, the hold stays until a later sync has read what became of it.
    """
    busy = "Another decision is on its way to the platform. Try again in a minute."
    with exclusive(f"review-{submission.study_id}", WAIT_SECONDS, busy), connections.refusing():
        client = connections.client_for(submission.recruitment)
        earlier = _hold(submission, statuses, check)
        try:
            yield client
        except Refused:
            _store(submission, held_until=earlier)
            raise


@transaction.atomic
def _hold(
    submission: Submission, statuses: Collection[str], check: Callable[[QuerySet[Payment]], None]
) -> datetime | None:
    """Check that the decision is allowed, and hold the person's pay. Return the hold that it had before."""
    lock_study(submission.study_id)
    submission.refresh_from_db()
    if submission.status not in statuses:
        raise Refusal(f"This submission is {submission.get_status_display().lower()}, so that cannot be done to it.")
    if submission.status != Status.APPROVED:
        check(Payment.objects.filter(assignment=submission.assignment_id or 0))
    earlier = submission.held_until
    _store(submission, held_until=timezone.now() + paying.STALE)
    return earlier


def _require_unreleased(payments: QuerySet[Payment]) -> None:
    if payments.filter(state__in=Payment.IN_FLIGHT).exists():
        raise Refusal("This person's pay has been released, so it is too late for that. Nothing was changed.")


def _require_unpaid(payments: QuerySet[Payment]) -> None:
    rewards = payments.filter(kind__in=undoing.REWARDS)
    if rewards.filter(replaced_by__state__in=Payment.COMMITTED).exists():
        raise Refusal("Their pay has been released as a bonus, so approving would pay them twice.")
    if rewards.filter(state=Payment.State.PAID).exclude(undo_to="").exists():
        raise Refusal("Their pay is marked as paid by hand, so approving would pay them twice. Undo that mark first.")


@transaction.atomic
def _decide(submission: Submission, status: str, actor: str, reason: str) -> None:
    before = submission.status
    _store(submission, status=status, held_until=None)
    log(submission, before, status, actor=actor, reason=reason)
    if submission.assignment_id:
        syncing.apply(submission, actor, reason)


@transaction.atomic
def _store(submission: Submission, **fields: object) -> None:
    """Update a submission under the study's lock, so that a sync cannot write the old values back."""
    lock_study(submission.study_id)
    Submission.objects.filter(pk=submission.pk).update(**fields)
    vars(submission).update(fields)
