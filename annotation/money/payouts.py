"""Paying people who came by link. A payout is fixed when prepared, so that only what it lists is marked as paid."""

import csv
import hashlib
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from analysis.data.escaping import escape
from annotation.core.errors import Refusal
from annotation.core.states import lock_study, log
from annotation.models import Payment, Study
from annotation.money import ledger, payment_approval, restorations, undoing

State = Payment.State
HEADER = ("platform_id", "amount", "currency", "participant", "completion_code", "for")


def outstanding(study: Study) -> list[Payment]:
    return list(_by_hand(study).filter(state=State.QUEUED))


def last_paid(study: Study) -> list[Payment]:
    """What is still marked as paid of the payout that was marked last."""
    marked = _by_hand(study).filter(state=State.PAID, undo_to=State.QUEUED)
    return list(marked.filter(paid_at=marked.order_by("-paid_at").values("paid_at")[:1]))


def reference(payments: list[Payment]) -> str:
    """Identify a payout by its payments, so that an old page cannot mark a newer one as paid."""
    return hashlib.sha256("".join(payment.token for payment in payments).encode()).hexdigest()[:8]


def prepare(study: Study, actor: str = "") -> list[Payment]:
    """Make a payout of all that is owed, within the budget. While one is outstanding, it is returned unchanged."""
    _require_no_doubt(study)
    return _prepare(study, actor)


def write(study: Study, path: Path, actor: str = "") -> list[Payment]:
    """Prepare a payout and write its file, which only its owner can read. If either fails, neither is done."""
    try:
        target = path.resolve()
        if target.exists() and not target.is_file():
            raise Refusal(f"{path} is not a file. Give a file's name, such as payout.csv.")
        with TemporaryDirectory(prefix=".payout-", dir=target.parent, ignore_cleanup_errors=True) as folder:
            return _write(study, Path(folder) / target.name, target, actor)
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {error.strerror}. Nothing was changed. Choose another file.") from None


def _write(study: Study, draft: Path, target: Path, actor: str) -> list[Payment]:
    """Write the payout. The file is named only after the commit, so none exists for a payout that is not on record."""
    draft.touch(mode=0o600)
    _require_no_doubt(study)
    with transaction.atomic():
        is_new, payments = not outstanding(lock_study(study.pk)), _prepare(study, actor)
        draft.write_bytes(as_csv(study, actor))
    try:
        draft.replace(target)
    except OSError:
        if is_new:
            put_back(study, reference(payments), actor)
        raise
    return payments


def _require_no_doubt(study: Study) -> None:
    due = [*outstanding(study), *payment_approval.preview(study, by_hand=True).ready]
    if len(restorations.hold_back(due)) < len(due):
        raise Refusal(f"Some payments are now unknown. {restorations.PROBLEM} Settle them under Payments.")


@transaction.atomic
def _prepare(study: Study, actor: str) -> list[Payment]:
    study = lock_study(study.pk)
    if earlier := outstanding(study):
        return earlier
    found = payment_approval.preview(study, by_hand=True)
    if not found.ready:
        held = f"{ledger.total(found.over_budget)} is owed, but does not fit the budget. Raise the budget."
        raise Refusal(held if found.over_budget else "Nothing is owed to anyone who came by link.")
    payment_approval.queue(study, found.ready, actor)
    return found.ready


def as_csv(study: Study, actor: str = "") -> bytes:
    """Write the outstanding payout, with one row for each person and currency."""
    owed = defaultdict(list)
    whose = ("assignment__participant__platform_id", "currency", "assignment__pseudonym", "assignment__code")
    for amount, kind, *person in _by_hand(study).filter(state=State.QUEUED).values_list("amount", "kind", *whose):
        owed[tuple(person)].append((amount, kind))
    if owed:
        log(study, "", "identifiers exported", actor=actor, reason="the payout file")
    rows: list[Sequence[str]] = [HEADER]
    for (name, currency, pseudonym, code), payments in owed.items():
        amounts, kinds = zip(*payments, strict=True)
        rows.append((name or "", f"{sum(amounts):.2f}", currency, pseudonym, code, " ".join(dict.fromkeys(kinds))))
    return spreadsheet(rows)


def spreadsheet(rows: Iterable[Sequence[str]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(map(escape, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


@transaction.atomic
def mark_paid(study: Study, expected: str = "", actor: str = "") -> list[Payment]:
    payments, marks = _locked(study, expected), {"paid_at": timezone.now(), "undo_to": State.QUEUED}
    ledger.move_each(study, payments, State.PAID, actor=actor, reason="paid from the payout file", **marks)
    return payments


@transaction.atomic
def undo_paid(study: Study, reason: str, expected: str = "", actor: str = "") -> list[Payment]:
    """Make the payout that was marked last outstanding again, as the same file, so that no new one repeats it."""
    reason, payments = ledger.require_reason(reason), last_paid(lock_study(study.pk))
    if outstanding(study):
        raise Refusal("A payout is outstanding. Mark it as paid or put it back, before you undo an earlier one.")
    if not payments or expected not in ("", reference(payments)):
        raise Refusal("That payout is not marked as paid, so there is nothing to undo.")
    if study.recruitments.exclude(erased_at=None).filter(assignments__payments__paid_at=payments[0].paid_at).exists():
        raise Refusal("These people's identities are erased, so no money could reach them.")
    undoing.reopen(study, payments, State.QUEUED, reason, actor)
    return payments


@transaction.atomic
def put_back(study: Study, expected: str = "", actor: str = "") -> None:
    """Cancel a payout that nobody was paid from, so that its payments are owed again."""
    payments = _locked(study, expected)
    ledger.move_each(study, payments, State.OWED, actor=actor, reason="the payout was not made", released_at=None)


def _by_hand(study: Study) -> QuerySet[Payment]:
    """Select what is paid by hand, with only the columns that a payout reads, since the study is locked."""
    payments = Payment.objects.filter(Payment.BY_HAND, assignment__study=study)
    return payments.only("assignment", "kind", "amount", "currency", "token", "state").order_by("pk")


def _locked(study: Study, expected: str) -> list[Payment]:
    payments = outstanding(lock_study(study.pk))
    if not payments or expected not in ("", reference(payments)):
        raise Refusal("That payout is not outstanding. Prepare a payout, pay from it, and then mark it as paid.")
    return payments
