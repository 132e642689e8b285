"""What people are owed. Each amount is written in the transaction that ends its assignment."""

from decimal import Decimal

from annotation.design.recruiting import Pay
from annotation.models import Assignment, Payment, Response


def owe_for_finishing(assignment: Assignment, pay: Pay) -> None:
    correct = Response.objects.filter(trial__assignment=assignment, earns_bonus=True).count() if pay.per_correct else 0
    _owe(assignment, pay, {Payment.Kind.BASE: pay.base, Payment.Kind.BONUS: pay.per_correct * correct})


def owe_for_screening(assignment: Assignment, pay: Pay) -> None:
    _owe(assignment, pay, {Payment.Kind.SCREEN_OUT: pay.screen_out})


def _owe(assignment: Assignment, pay: Pay, amounts: dict[str, Decimal]) -> None:
    Payment.objects.bulk_create(
        Payment(assignment=assignment, kind=kind, amount=amount, currency=pay.currency)
        for kind, amount in amounts.items()
        if amount
    )
