"""What people are owed. What they earn is written in the transaction that ends their assignment."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from analysis.wording import money
from annotation.design.recruiting import CENT, Pay
from annotation.models import Assignment, Payment, Recruitment, Response, Study, statements
from annotation.models.people import Platform
from annotation.services.errors import Refusal
from annotation.services.frozen import script_of
from annotation.services.states import lock_study, log, move

Kind, State = Payment.Kind, Payment.State
LARGEST_MANUAL = Decimal(10_000)


def owe_for_finishing(assignment: Assignment, pay: Pay) -> None:
    """A platform pays the reward that it was launched with. If a later version promises more, the rest is a top-up."""
    listed = _listed(assignment)
    base = listed.reward if listed and listed.reward else pay.base
    top_up = max(pay.base + pay.top_up(_seconds(assignment)) - base, Decimal(0))
    _owe(assignment, pay, {Kind.BASE: base, Kind.BONUS: _bonus(assignment, pay), Kind.TOP_UP: top_up})


def owe_for_withdrawing(assignment: Assignment, pay: Pay) -> None:
    """Owe the bonus for each correct answer so far. Call it under the study's lock, before the answers are erased."""
    _owe(assignment, pay, {Kind.BONUS: _bonus(assignment, pay)})


def owe_for_screening(assignment: Assignment, pay: Pay) -> None:
    """MTurk can pay nobody who has not submitted, and a submitted HIT earns its whole reward."""
    listed, amount = _listed(assignment), pay.screen_out
    if amount and listed and listed.recruiter == Platform.MTURK:
        amount = listed.reward or amount
    _owe(assignment, pay, {Kind.SCREEN_OUT: amount})


@transaction.atomic
def add_manual(assignment: Assignment, amount: Decimal, reason: str, actor: str = "") -> Payment:
    """The same amount for the same reason is one payment, so a second click adds nothing."""
    if not amount.is_finite() or not CENT <= amount <= LARGEST_MANUAL or amount != amount.quantize(CENT):
        raise Refusal(f"Give an amount from 0.01 to {LARGEST_MANUAL:,}, with two decimal places at most.")
    if assignment.kind == Assignment.Kind.MODEL:
        raise Refusal("A model is not paid.")
    reason = require_reason(reason)
    lock_study(assignment.study_id)
    earlier = assignment.payments.filter(kind=Kind.MANUAL)
    if same := earlier.filter(amount=amount, reason=reason).exclude(state=State.CANCELLED).first():
        return same
    number = earlier.aggregate(last=Max("number", default=0))["last"] + 1
    details = {"amount": amount, "currency": currency_of(assignment, script_of(assignment.version_id).design.pay)}
    payment = assignment.payments.create(kind=Kind.MANUAL, number=number, reason=reason, **details)
    log(payment, "", State.OWED, actor=actor, reason=reason)
    return payment


def mark_paid(payment: Payment, reason: str, actor: str = "") -> None:
    """Records money that has reached the person some other way, or that the researcher has seen on the platform."""
    allowed, reason = (*Payment.RELEASABLE, State.UNKNOWN), require_reason(reason)
    if not settle(payment, allowed, actor=actor, reason=reason):
        raise Refusal("This payment is on its way, paid or cancelled, so it cannot be marked. Reload the page.")


def settle(payment: Payment, allowed: Iterable[str], actor: str = "", reason: str = "") -> bool:
    return move(payment, allowed, State.PAID, actor=actor, reason=reason, paid_at=timezone.now(), problem="")


def cancel(payment: Payment, reason: str, actor: str = "") -> None:
    reason = require_reason(reason)
    if not move(payment, Payment.RELEASABLE, State.CANCELLED, actor=actor, reason=reason, problem=reason):
        raise Refusal("Only a payment that is owed or has failed can be cancelled. Reload the page.")


def cancel_unsent(assignment: Assignment, reason: str, actor: str = "") -> list[Payment]:
    """All that the attempt earned and has not been sent. Manual payments stand."""
    earned = assignment.payments.filter(state__in=Payment.RELEASABLE).exclude(kind=Kind.MANUAL)
    details = {"actor": actor, "reason": reason, "problem": reason}
    return [payment for payment in earned if move(payment, Payment.RELEASABLE, State.CANCELLED, **details)]


def payments_of(study: Study) -> QuerySet[Payment]:
    related = ("assignment__participant", "assignment__recruitment", "assignment__submission")
    payments = Payment.objects.filter(assignment__study=study).select_related(*related)
    return payments.defer("assignment__screens").order_by("pk")


def total(payments: Iterable[Payment]) -> str:
    """Blank for none. Currencies are never added together."""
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
    correct = Response.objects.filter(trial__assignment=assignment, earns_bonus=True)
    return pay.per_correct and pay.per_correct * correct.count()


def _listed(assignment: Assignment) -> Recruitment | None:
    recruitment = assignment.recruitment
    return None if recruitment is None or recruitment.is_link else recruitment


def currency_of(assignment: Assignment, pay: Pay) -> str:
    listed = _listed(assignment)
    return listed.currency if listed and listed.currency else pay.currency


def _seconds(assignment: Assignment) -> float:
    """From consent to the last answer. Time past the limit is not counted."""
    ends = [moment for moment in (assignment.finished_at, assignment.expires_at) if moment]
    return (min(ends, default=assignment.started_at) - assignment.started_at).total_seconds()
