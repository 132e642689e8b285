"""Takes back what a researcher did to a payment by hand. It never touches money that a platform has been sent.

A payment that was marked as paid is owed again, or unknown if it was before. A cancelled one is owed again, though a
discarded attempt stays out of the data. An unreleased manual payment is cancelled, and any that it replaced is owed. An
undo is refused if the platform has since paid that reward, the submission is rejected, or identities are erased.
"""

from django.db import transaction
from django.db.models import QuerySet

from annotation.core.errors import Refusal
from annotation.core.states import lock_study
from annotation.models import Assignment, Payment, Study, Submission
from annotation.money import ledger

Kind, State, Status = Payment.Kind, Payment.State, Submission.Status
REWARDS = (Kind.BASE, Kind.SCREEN_OUT)  # What a platform can pay by itself.
IN_DOUBT = "It was marked as paid, and that was undone."


@transaction.atomic
def undo(payment: Payment, reason: str, actor: str = "") -> None:
    """Undo marking it as paid, cancelling it or adding it. One that was unknown is unknown again, so it is not sent."""
    reason = ledger.require_reason(reason)
    study = lock_study(payment.study_id)
    payment.refresh_from_db()
    if refusal := obstacle(payment):
        raise Refusal(refusal)
    if not payment.undo_to:
        _take_back(payment, reason, actor)
    elif payment.undo_to == State.UNKNOWN:
        reopen(study, [payment], State.UNKNOWN, reason, actor, problem=IN_DOUBT)
    else:
        reopen(study, [payment], State.OWED, reason, actor)
    payment.refresh_from_db()


def obstacle(payment: Payment) -> str:
    """Why it cannot be undone, or blank if it can."""
    if not payment.undo_to:
        is_unsent = payment.kind == Kind.MANUAL and payment.state in Payment.RELEASABLE
        return "" if is_unsent else "Only what was marked as paid, cancelled or added by hand can be undone."
    if payment.assignment.recruitment and payment.assignment.recruitment.erased_at:
        return "This person's identity is erased, so no money could reach them."
    if payment.kind == Kind.MANUAL and payment.state == State.CANCELLED and _twins(payment).exists():
        return "The same payment has been added again since, so undoing that would pay it twice."
    submission = getattr(payment.assignment, "submission", None)
    status = submission and submission.status
    if status == Status.REJECTED and payment.kind != Kind.MANUAL:
        return "The submission is rejected, so it earns nothing. Add a manual payment instead."
    is_settled = status in (Status.APPROVED, Status.PARTLY_PAID, Status.SCREENED_OUT)
    if is_settled and (payment.kind in REWARDS or payment.replaces.filter(kind__in=REWARDS).exists()):
        return "The platform has since paid for this submission, so undoing that could pay it twice."
    return ""


def reopen(study: Study, payments: list[Payment], to: str, reason: str, actor: str, problem: str = "") -> None:
    """Make paid or cancelled payments unsettled again. The study must be locked."""
    cleared = {"paid_at": None, "undo_to": "", "replaced_by_id": None, "problem": problem}
    ledger.move_each(study, payments, to, actor=actor, reason=f"undone: {reason}", **cleared)


def make_way_for_reward(assignment: Assignment, actor: str = "") -> None:
    """Cancel what is unsent and stood in for the reward that a platform has now paid. The study must be locked."""
    reason = "approved in full instead"
    unsent = assignment.payments.filter(ledger.UNSENT)
    for bonus in unsent.filter(replaces__kind__in=REWARDS).distinct():
        _take_back(bonus, reason, actor)
    ledger.cancel_each(unsent.filter(kind=Kind.SCREEN_OUT).exclude(Payment.by_approval()), reason, actor)


def _twins(manual: Payment) -> QuerySet[Payment]:
    alike = manual.assignment.payments.filter(kind=Kind.MANUAL, amount=manual.amount, reason=manual.reason)
    return alike.exclude(state=State.CANCELLED)


def _take_back(manual: Payment, reason: str, actor: str) -> None:
    """Cancel a manual payment, and owe again whatever it replaced."""
    replaced = list(manual.replaces.all())
    if ledger.cancel_each([manual], reason, actor, by_hand=not replaced):
        reopen(manual.assignment.study, replaced, State.OWED, reason, actor)
