"""The most that a study may spend on people, before platforms' fees."""

from decimal import Decimal

from django.db import transaction
from django.db.models import Q, QuerySet, Sum

from annotation.core.errors import Refusal
from annotation.core.states import lock_study, log
from annotation.engine.spec.recruit_settings import CENT
from annotation.engine.spec.schema import Design
from annotation.models import Budget, Payment, Recruitment, Study, Submission
from annotation.money.ledger import listings_of
from annotation.studies.version_cache import design_of

TAKING_A_PLACE = (Submission.Status.SUBMITTED, Submission.Status.APPROVED, Submission.Status.PARTLY_PAID)


def budget_of(study: Study) -> Decimal | None:
    chosen = Budget.objects.filter(study=study).first()
    return chosen.amount if chosen else design_of(study.version).recruit.budget


def committed(study: Study) -> Decimal:
    """What is paid, on its way, or promised by a platform, which approves work by itself in the end."""
    payments = Payment.objects.filter(assignment__study=study)
    released = _sum(payments.filter(state__in=Payment.COMMITTED).exclude(Payment.by_approval()))
    return released + sum(_rewards(found, payments) + _screen_outs(found, payments) for found in listings_of(study))


def left(study: Study) -> Decimal | None:
    """What is left of the budget, or None if there is no budget. To rely on it, hold the study's lock."""
    budget = budget_of(study)
    return None if budget is None else budget - committed(study)


def require(study: Study, amount: Decimal) -> None:
    if amount and (room := left(study)) is not None and amount > room:
        money = design_of(study.version).pay.format
        state = f"This needs {money(amount)}, and the budget has {money(max(room, Decimal(0)))} left."
        raise Refusal(f"{state} Raise the budget on the study's Payments page, or ask for less.")


@transaction.atomic
def set_budget(study: Study, amount: Decimal | None, actor: str = "") -> None:
    """Set the study's budget. With None, the study file's applies again."""
    study = lock_study(study.pk)
    if amount is not None and amount < (spent := committed(study)):
        raise Refusal(f"{design_of(study.version).pay.format(spent)} is committed already. Set at least that.")
    Budget.objects.filter(study=study).delete()
    if amount is not None:
        Budget.objects.create(study=study, amount=amount)
    log(study, "", "budget set", actor=actor, reason="as in the study file" if amount is None else f"{amount:.2f}")


def screen_out_cost(design: Design, each: Decimal, count: int) -> Decimal:
    """The most that screen-outs can cost, which is nothing in a study with no check that screens anyone out."""
    can_screen = any(block.enabled and block.check in ("screener", "comprehension") for block in design.block)
    return each * count if can_screen else Decimal(0)


def screen_out_cost_on(recruitment: Recruitment, count: int) -> Decimal:
    if not (recruitment.screen_out and count > 0):
        return Decimal(0)
    return screen_out_cost(design_of(recruitment.study.version), recruitment.screen_out, count)


def _rewards(recruitment: Recruitment, payments: QuerySet[Payment]) -> Decimal:
    earned = payments.filter(
        Payment.by_approval(), ~Q(state=Payment.State.CANCELLED), assignment__recruitment=recruitment
    )
    accepted = recruitment.submissions.filter(status__in=TAKING_A_PLACE)
    unearned = accepted.exclude(assignment__in=earned.values("assignment")).count()
    promised = (recruitment.places or 0) if recruitment.state in Recruitment.PROMISING else 0
    reward = recruitment.reward or Decimal(0)
    return max(reward * promised, _sum(earned) + reward * unearned)


def _screen_outs(recruitment: Recruitment, payments: QuerySet[Payment]) -> Decimal:
    """What the platform may still pay for screen-outs, and what it has paid that the ledger does not hold."""
    if not recruitment.screen_outs:
        return Decimal(0)
    screened = recruitment.submissions.filter(status=Submission.Status.SCREENED_OUT)
    in_ledger = payments.filter(kind=Payment.Kind.SCREEN_OUT, state__in=Payment.COMMITTED).values("assignment")
    unused = recruitment.screen_outs - screened.count() if recruitment.state in Recruitment.PROMISING else 0
    unrecorded = screened.exclude(assignment__in=in_ledger).count()
    return screen_out_cost_on(recruitment, unused) + recruitment.screen_out * unrecorded


def _sum(payments: QuerySet[Payment]) -> Decimal:
    return payments.aggregate(total=Sum("amount", default=Decimal(0)))["total"].quantize(CENT)
