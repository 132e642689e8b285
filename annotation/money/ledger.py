"""What people are owed. What they earn is written in the transaction that ends their assignment."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from annotation.core.errors import Refusal
from annotation.core.states import lock_study, log, move, move_all
from annotation.engine.platforms import PLATFORMS
from annotation.engine.spec.recruit_settings import CENT, Pay
from annotation.models import Assignment, Payment, Recruitment, Response, Study, statements
from annotation.studies import times
from annotation.studies.version_cache import script_of
from studytext.platforms import LINK
from studytext.wording import money

Kind, State = Payment.Kind, Payment.State
BATCH = 500
LARGEST_MANUAL = Decimal(10_000)
# What has certainly not reached the person. One that is in a payout file, or was tried before, may have.
UNSENT = Q(state__in=Payment.RELEASABLE) | (Q(state=State.QUEUED, sent_at=None) & ~Payment.BY_HAND)


def owe_for_finishing(assignment: Assignment, pay: Pay) -> None:
    """Owe a finisher their pay. Base pay is the listing's reward, and a later version's excess is a top-up."""
    listed = _listed(assignment)
    base = listed.reward if listed and listed.reward else pay.base
    seconds = times.seconds_to_pay(assignment, script_of(assignment.version_id).design.minutes) if pay.hourly else 0
    top_up = max(pay.base + pay.top_up(seconds) - base, Decimal(0))
    _owe(assignment, pay, {Kind.BASE: base, Kind.BONUS: _bonus(assignment, pay), Kind.TOP_UP: top_up})


def owe_for_withdrawing(assignment: Assignment, pay: Pay) -> None:
    """Owe the bonus for each correct answer so far. Call it under the study's lock, before the answers are erased."""
    _owe(assignment, pay, {Kind.BONUS: _bonus(assignment, pay)})


def owe_for_screening(assignment: Assignment, pay: Pay) -> None:
    """Owe the screen-out pay. Where only an approval can pay it, that is the listing's whole reward."""
    listed, amount = _listed(assignment), pay.screen_out
    if amount and listed and Kind.SCREEN_OUT in PLATFORMS[listed.recruiter].paid_by_approval:
        amount = listed.reward or amount
    _owe(assignment, pay, {Kind.SCREEN_OUT: amount})


@transaction.atomic
def add_manual(assignment: Assignment, amount: Decimal, reason: str, actor: str = "") -> Payment:
    """Owe a manual payment. The same amount for the same reason is one payment, so a second click adds nothing."""
    if not amount.is_finite() or not CENT <= amount <= LARGEST_MANUAL or amount != amount.quantize(CENT):
        raise Refusal(f"Give an amount from 0.01 to {LARGEST_MANUAL:,}, with two decimal places at most.")
    if assignment.kind == Assignment.Kind.MODEL:
        raise Refusal("A model is not paid.")
    reason = require_reason(reason)
    lock_study(assignment.study_id)
    alike = assignment.payments.filter(kind=Kind.MANUAL, amount=amount, reason=reason)
    if same := alike.exclude(state=State.CANCELLED).first():
        return same
    return owe_manual(assignment, amount, reason, actor)


def owe_manual(assignment: Assignment, amount: Decimal, reason: str, actor: str) -> Payment:
    """Add the attempt's next manual payment. The study must be locked."""
    number = assignment.payments.filter(kind=Kind.MANUAL).aggregate(last=Max("number", default=0))["last"] + 1
    details = {"amount": amount, "currency": currency_of(assignment, script_of(assignment.version_id).design.pay)}
    payment = assignment.payments.create(kind=Kind.MANUAL, number=number, reason=reason, **details)
    log(payment, "", State.OWED, actor=actor, reason=reason)
    return payment


@transaction.atomic
def mark_paid(payment: Payment, reason: str, actor: str = "") -> None:
    """Record money that has reached the person some other way, or that the researcher has seen on the platform."""
    reason = require_reason(reason)
    lock_study(payment.study_id)
    payment.refresh_from_db()
    if not settle(payment, (*Payment.RELEASABLE, State.UNKNOWN), actor, reason, undo_to=payment.state):
        raise Refusal("This payment is on its way, paid or cancelled, so it cannot be marked. Reload the page.")


def settle(payment: Payment, allowed: Iterable[str], actor: str = "", reason: str = "", **fields: Any) -> bool:
    paid = {"paid_at": timezone.now(), "problem": "", "undo_to": "", "replaced_by_id": None} | fields
    return move(payment, allowed, State.PAID, actor=actor, reason=reason, **paid)


@transaction.atomic
def cancel(payment: Payment, reason: str, actor: str = "") -> None:
    reason = require_reason(reason)
    lock_study(payment.study_id)
    payment.refresh_from_db()
    if payment.state not in Payment.RELEASABLE or not cancel_each([payment], reason, actor, by_hand=True):
        raise Refusal("Only a payment that is owed or has failed can be cancelled. Reload the page.")


def cancel_unsent(assignment: Assignment, reason: str, actor: str = "", by_hand: bool = False) -> list[Payment]:
    """Cancel all that the attempt earned and has not been sent. Manual payments stand. The study must be locked."""
    return cancel_each(assignment.payments.filter(UNSENT).exclude(kind=Kind.MANUAL), reason, actor, by_hand)


def cancel_each(payments: Iterable[Payment], reason: str, actor: str = "", by_hand: bool = False) -> list[Payment]:
    """Cancel and return the payments that have not changed since they were read. With `by_hand`, it can be undone."""
    details = {"actor": actor, "reason": reason, "problem": reason, "undo_to": State.OWED if by_hand else ""}
    return [payment for payment in payments if move(payment, [payment.state], State.CANCELLED, **details)]


def move_each(study: Study, payments: Iterable[Payment], to: str, **details: Any) -> None:
    """Move many in few statements, each only from the state that it was read in. The study must be locked."""
    by_state = defaultdict(list)
    for payment in payments:
        by_state[payment.state].append(payment.pk)
    for state, ids in by_state.items():
        for start in range(0, len(ids), BATCH):
            move_all(Payment.objects.filter(pk__in=ids[start : start + BATCH], state=state), to, study.pk, **details)


def payments_of(study: Study) -> QuerySet[Payment]:
    related = ("assignment__participant", "assignment__recruitment", "assignment__submission")
    payments = Payment.objects.filter(assignment__study=study).select_related(*related)
    return payments.defer("assignment__screens").order_by("pk")


def listings_of(study: Study) -> QuerySet[Recruitment]:
    """The study's recruitments on platforms that pay: all but its link."""
    return study.recruitments.exclude(recruiter=LINK).order_by("pk")


def total(payments: Iterable[Payment]) -> str:
    """Write the total in each currency. Blank if there are no payments."""
    sums: dict[str, Decimal] = defaultdict(Decimal)
    for payment in payments:
        sums[payment.currency] += payment.amount
    return " + ".join(money(amount, currency) for currency, amount in sorted(sums.items()))


def require_reason(reason: str) -> str:
    if not (reason := reason.replace("\0", "").strip()):
        raise Refusal("Give a reason. It is kept in the study's log.")
    return reason


def _owe(assignment: Assignment, pay: Pay, amounts: dict[str, Decimal]) -> None:
    if _listed(assignment) and assignment.payments.filter(kind=Kind.BASE).exists():  # Approved before they finished.
        amounts = amounts | {Kind.BASE: Decimal(0), Kind.SCREEN_OUT: Decimal(0)}
    owed = {"assignment": assignment, "currency": currency_of(assignment, pay)}
    statements.insert(*(Payment(kind=kind, amount=amount, **owed) for kind, amount in amounts.items() if amount))


def _bonus(assignment: Assignment, pay: Pay) -> Decimal:
    return pay.per_correct and pay.per_correct * statements.count(
        Response, trial__assignment=assignment.pk, earns_bonus=True
    )


def _listed(assignment: Assignment) -> Recruitment | None:
    recruitment = assignment.recruitment
    return None if recruitment is None or recruitment.is_link else recruitment


def currency_of(assignment: Assignment, pay: Pay) -> str:
    listed = _listed(assignment)
    return listed.currency if listed and listed.currency else pay.currency
