"""Paying people who came by link. A payout is fixed when prepared, so that only what it lists is marked as paid."""

import csv
import hashlib
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction

from analysis.escaping import escape
from annotation.models import Payment, Study
from annotation.services import ledger, releasing, restorations
from annotation.services.errors import Refusal
from annotation.services.states import lock_study, log, move

State = Payment.State
HEADER = ("platform_id", "amount", "currency", "participant", "completion_code", "for")


def outstanding(study: Study) -> list[Payment]:
    return list(ledger.payments_of(study).filter(Payment.BY_HAND, state=State.QUEUED))


def reference(payments: list[Payment]) -> str:
    """Names a payout, so that an old page cannot mark a newer one."""
    return hashlib.sha256("".join(payment.token for payment in payments).encode()).hexdigest()[:8]


def prepare(study: Study, actor: str = "") -> list[Payment]:
    """All that is owed, within the budget. While a payout is outstanding, that one is returned unchanged."""
    due = [*outstanding(study), *releasing.preview(study, by_hand=True).ready]
    if len(restorations.hold_back(due)) < len(due):
        raise Refusal(f"Some payments are now unknown. {restorations.PROBLEM} Settle them under Payments.")
    return _prepare(study, actor)


@transaction.atomic
def _prepare(study: Study, actor: str) -> list[Payment]:
    study = lock_study(study.pk)
    if earlier := outstanding(study):
        return earlier
    found = releasing.preview(study, by_hand=True)
    if not found.ready:
        held = f"{ledger.total(found.over_budget)} is owed, but does not fit the budget. Raise the budget."
        raise Refusal(held if found.over_budget else "Nothing is owed to anyone who came by link.")
    for payment in found.ready:
        releasing.queue(payment, actor)
    return found.ready


def as_csv(study: Study, actor: str = "") -> bytes:
    """One row for each person and currency."""
    owed = defaultdict(list)
    for payment in outstanding(study):
        owed[payment.assignment, payment.currency].append(payment)
    if owed:
        log(study, "", "identifiers exported", actor=actor, reason="the payout file")
    rows: list[Sequence[str]] = [HEADER]
    for (person, currency), payments in owed.items():
        name, amount = person.participant.platform_id if person.participant else "", sum(p.amount for p in payments)
        kinds = " ".join(dict.fromkeys(payment.kind for payment in payments))
        rows.append((name, f"{amount:.2f}", currency, person.pseudonym, person.code, kinds))
    return spreadsheet(rows)


def spreadsheet(rows: Iterable[Sequence[str]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(map(escape, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


@transaction.atomic
def mark_paid(study: Study, expected: str = "", actor: str = "") -> list[Payment]:
    payments = _locked(study, expected)
    for payment in payments:
        ledger.settle(payment, [State.QUEUED], actor, "paid from the payout file")
    return payments


@transaction.atomic
def put_back(study: Study, expected: str = "", actor: str = "") -> None:
    """For a payout that nobody was paid from."""
    for payment in _locked(study, expected):
        move(payment, [State.QUEUED], State.OWED, actor=actor, reason="the payout was not made", released_at=None)


def _locked(study: Study, expected: str) -> list[Payment]:
    payments = outstanding(lock_study(study.pk))
    if not payments or expected not in ("", reference(payments)):
        raise Refusal("That payout is not outstanding. Prepare a payout, pay from it, and then mark it as paid.")
    return payments
