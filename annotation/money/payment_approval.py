"""A researcher's go-ahead: moves what a platform has confirmed from owed to queued, within the budget."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.core import jobs
from annotation.core.errors import Refusal
from annotation.core.states import lock_study, move
from annotation.engine.platforms import PLATFORMS
from annotation.models import Assignment, Payment, Study, Submission
from annotation.money import budgets, ledger

State, Status = Payment.State, Submission.Status
UNFINISHED = (*Assignment.UNDER_WAY, Assignment.State.RETURNED)


@dataclass(frozen=True)
class Preview:
    ready: list[Payment] = field(default_factory=list)
    over_budget: list[Payment] = field(default_factory=list)
    waiting: list[Payment] = field(default_factory=list)  # For the platform to confirm the person.
    unpayable: list[Payment] = field(default_factory=list)  # Their platform never will, so they are paid by hand.


def preview(study: Study, only: Collection[int] | None = None, by_hand: bool = False) -> Preview:
    """What `release` would do. `by_hand` looks at the people who came by link, and not at those of platforms."""
    found, room = Preview(), budgets.left(study)
    for payment in _unpaid(study, by_hand):
        if not _is_due(payment) or (only is not None and payment.pk not in only):
            continue
        if not (by_hand or _is_confirmed(payment)):
            (found.unpayable if is_unpayable(payment.assignment) else found.waiting).append(payment)
        elif room is None or payment.is_by_approval:  # A reward was counted when its place was launched.
            found.ready.append(payment)
        elif payment.amount <= room:
            found.ready.append(payment)
            room -= payment.amount
        else:
            found.over_budget.append(payment)
    return found


@transaction.atomic
def release(
    study: Study, only: Collection[int] | None = None, actor: str = "", *, delay: timedelta = timedelta(0)
) -> Preview:
    """Queue the confirmed payments, for a worker to send after `delay`. `only` limits it to those previewed."""
    found = preview(lock_study(study.pk), None if only is None else set(only))
    queue(study, found.ready, actor)
    if found.ready:
        jobs.enqueue("pay", study.pk, delay=delay)
    return found


@transaction.atomic
def send_again(payment: Payment, reason: str, actor: str = "") -> None:
    """Queue a bonus that is in doubt. Nothing else sends one a second time. It is in the budget already."""
    reason = ledger.require_reason(reason)
    if not move(payment, [State.UNKNOWN], State.QUEUED, actor=actor, reason=reason, problem=""):
        raise Refusal("This payment is no longer unknown, so it was not sent again. Reload the page.")
    jobs.enqueue("pay", payment.study_id)


def queue(study: Study, payments: list[Payment], actor: str) -> None:
    """Queue payments, each only from the state that it was read in, so that one that has become unknown stays so."""
    ledger.move_each(study, payments, State.QUEUED, actor=actor, released_at=timezone.now(), problem="")


def is_unpayable(assignment: Assignment) -> bool:
    """Whether they withdrew with nothing to submit, on a platform that can pay only those who have submitted."""
    must_submit = (
        assignment.recruitment is not None and PLATFORMS[assignment.recruitment.recruiter].lists_only_submitted
    )
    return must_submit and assignment.withdrawn_from in UNFINISHED and not hasattr(assignment, "submission")


def _unpaid(study: Study, by_hand: bool) -> QuerySet[Payment]:
    """Select the unpaid payments, with only the columns that releasing reads, since there can be tens of thousands."""
    payments = Payment.objects.filter(assignment__study=study, state__in=(*Payment.RELEASABLE, State.UNKNOWN))
    related = ["study", "participant", "withdrawn_from", "recruitment__recruiter", "recruitment__synced_at"]
    related += ["submission__status", "submission__return_requested", "submission__held_until"]
    read = ("kind", "amount", "currency", "token", "state", *(f"assignment__{name}" for name in related))
    light = payments.select_related("assignment__recruitment", "assignment__submission").only(*read).order_by("pk")
    return light.filter(Payment.BY_HAND) if by_hand else light.exclude(Payment.BY_HAND)


def _is_due(payment: Payment) -> bool:
    """Whether it may be sent. Approving twice pays once, so an approval in doubt may be repeated."""
    return payment.state != State.UNKNOWN or payment.is_by_approval


def _is_confirmed(payment: Payment) -> bool:
    submission = getattr(payment.assignment, "submission", None)
    if submission is None or _is_held(submission, payment.assignment):
        return False
    if payment.kind == Payment.Kind.MANUAL:
        return True
    if payment.assignment.withdrawn_from in UNFINISHED and not payment.is_by_approval:
        return submission.status != Status.WORKING  # A withdrawer's bonus needs no approval.
    if payment.kind == Payment.Kind.SCREEN_OUT and not payment.is_by_approval:
        return submission.status in (Status.RETURNED, Status.TIMED_OUT)  # Otherwise the platform may pay it.
    if submission.status == Status.PARTLY_PAID:
        return not payment.is_by_approval
    asked_back = submission.return_requested and submission.status == Status.SUBMITTED
    return submission.status in (Status.SUBMITTED, Status.APPROVED) and not asked_back


def _is_held(submission: Submission, assignment: Assignment) -> bool:
    """Whether a researcher's decision may have reached the platform since the last sync."""
    if submission.held_until is None or submission.status == Status.APPROVED:
        return False
    synced_at = assignment.recruitment.synced_at if assignment.recruitment else None
    return synced_at is None or synced_at < submission.held_until
