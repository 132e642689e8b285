"""A study's Payments page: what is in doubt, what is ready, what does not match, and the whole ledger."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Sum
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from annotation.core.errors import Refusal
from annotation.core.states import lock_study, log
from annotation.models import Payment, Study
from annotation.money import bonus_corrections, budgets, ledger, payment_approval, payouts
from annotation.recruiting import syncing
from annotation.recruiting.mismatches import mismatches, notices
from annotation.studies.admin.actions import StudyAction, attachment
from annotation.studies.version_cache import design_of
from studytext.grouping import group_by
from studytext.wording import counted, money

State = Payment.State
ON_PAGE = 100
TONES = {"paid": "good", "queued": "live", "sending": "live", "failed": "warning", "unknown": "warning"}


def shown(payments: Iterable[Payment]) -> list[dict[str, Any]]:
    return [
        {"row": one, "amount": money(one.amount, one.currency), "tone": TONES.get(one.state, "")} for one in payments
    ]


class MoneyAction(StudyAction):
    """A page with several buttons. The one named `do=x` calls `do_x`, which returns what to tell the researcher."""

    def post(self, request: HttpRequest) -> HttpResponse:
        if not (act := getattr(self, f"do_{request.POST.get('do')}", None)):
            raise Http404
        messages.success(request, act())
        return redirect(request.get_full_path())

    def refused(self) -> HttpResponse:
        return self.get(self.request)  # With what was typed.

    def get(self, request: HttpRequest) -> HttpResponse:
        raise NotImplementedError

    def given(self, name: str) -> str:
        return self.request.POST.get(name, "")

    def amount(self) -> Any:
        field = forms.DecimalField(required=False, min_value=0, max_digits=11, decimal_places=2)
        try:
            return field.clean(self.given("amount"))
        except forms.ValidationError:
            raise Refusal("Write the amount as a number such as 12.50, with no currency sign.") from None


class Payments(MoneyAction):
    name = "pay"
    label = "Payments"

    def get(self, request: HttpRequest) -> HttpResponse:
        study, payments = self.study, ledger.payments_of(self.study)
        sums = payments.order_by().values("state", "currency").annotate(sum=Sum("amount"))
        totals = (Payment(state=one["state"], currency=one["currency"], amount=one["sum"]) for one in sums)
        by_state = group_by(totals, lambda total: total.state)
        unknown, found = list(payments.filter(state=State.UNKNOWN)), mismatches(study)
        if unknown or found:
            log(study, "", "identifiers exported", actor=self.actor, reason="shown on the Payments page")
        state = request.GET["state"] if request.GET.get("state") in by_state else ""
        page = Paginator(payments.filter(state=state) if state else payments, ON_PAGE).get_page(request.GET.get("page"))
        return self.render(
            "Payments",
            totals={name: ledger.total(by_state[name]) for name in State.values if name in by_state},
            unknown=shown(unknown),
            mismatches=found,
            listings=ledger.listings_of(study),
            copies=syncing.with_sandbox_copies(study)[1:],
            is_moving=payments.filter(state__in=(State.QUEUED, State.SENDING)).exclude(Payment.BY_HAND).exists(),
            release=_preview(payment_approval.preview(study)),
            by_hand=_preview(payment_approval.preview(study, by_hand=True)),
            payout=_payout(payouts.outstanding(study)),
            paid_payout=_payout(payouts.last_paid(study)),
            budget=_budget(study),
            corrections=_corrections(study),
            ledger_page=page,
            ledger=shown(page),
            state=state,
        )

    def do_sync(self) -> str:
        if problems := syncing.sync(self.study, thorough=True):
            raise Refusal(" ".join(problems))
        return " ".join(["Submissions and payments are up to date.", *notices(self.study)])

    def do_release(self) -> str:
        ids = [int(pk) for pk in self.given("ids").split() if pk.isascii() and pk.isdecimal()]
        if not (ready := payment_approval.release(self.study, ids, self.actor).ready):
            raise Refusal("Nothing was released, because those payments are no longer waiting.")
        return f"{ledger.total(ready)} is released, in {counted(len(ready), 'payment')}."

    @transaction.atomic
    def do_again(self) -> str:
        for payment in (ticked := self._ticked()):
            payment_approval.send_again(payment, self.given("reason"), self.actor)
        return f"{ledger.total(ticked)} will be sent again, unless the platform shows it by then."

    @transaction.atomic
    def do_seen(self) -> str:
        for payment in (ticked := self._ticked()):
            ledger.mark_paid(payment, self.given("reason"), self.actor)
        return f"{ledger.total(ticked)} is marked as paid."

    def do_prepare(self) -> str:
        return f"The payout of {ledger.total(payouts.prepare(self.study, self.actor))} is ready to download."

    def do_mark(self) -> str:
        return f"{ledger.total(payouts.mark_paid(self.study, self.given('payout'), self.actor))} is marked as paid."

    def do_put_back(self) -> str:
        payouts.put_back(self.study, self.given("payout"), self.actor)
        return "The payout is owed again. Delete any copy of its file."

    def do_undo_payout(self) -> str:
        payments = payouts.undo_paid(self.study, self.given("why"), self.given("payout"), self.actor)
        return f"The payout of {ledger.total(payments)} is outstanding again."

    def do_correct(self) -> str:
        if not (added := bonus_corrections.owe(self.study, self.given("total"), self.actor)):
            raise Refusal("Nothing was added, because every bonus is already as high as the current keys make it.")
        return f"{ledger.total(added)} more is owed, to {_people(added)}."

    def do_budget(self) -> str:
        budgets.set_budget(self.study, self.amount(), self.actor)
        return "The budget is saved."

    def _ticked(self) -> list[Payment]:
        ids = " ".join(self.request.POST.getlist("payment")).split()
        lock_study(self.study.pk)
        unknown = ledger.payments_of(self.study).filter(state=State.UNKNOWN)
        if ticked := [payment for payment in unknown if str(payment.pk) in ids]:
            return ticked
        raise Refusal("Tick at least one payment that is still unknown.")


class DownloadPayout(StudyAction):
    name = "payout"

    def get(self, request: HttpRequest) -> HttpResponse:
        name = f"{self.study.slug}-payout-{payouts.reference(payouts.outstanding(self.study))}.csv"
        return attachment(payouts.as_csv(self.study, self.actor), name)


def _preview(found: payment_approval.Preview) -> dict[str, Any]:
    kinds = group_by(found.ready, lambda payment: payment.kind)
    return {
        "total": ledger.total(found.ready),
        "people": _people(found.ready),
        "facts": {Payment.Kind(kind).label: f"{ledger.total(of)}, to {_people(of)}" for kind, of in kinds.items()},
        "ids": " ".join(str(payment.pk) for payment in found.ready),
        "failed": ledger.total(payment for payment in found.ready if payment.state == State.FAILED),
        "over_budget": ledger.total(found.over_budget),
        "waiting": ledger.total(found.waiting),
        "unpayable": shown(found.unpayable),
    }


def _payout(payments: list[Payment]) -> dict[str, str]:
    if not payments:
        return {}
    return {"total": ledger.total(payments), "people": _people(payments), "reference": payouts.reference(payments)}


def _corrections(study: Study) -> dict[str, str]:
    offered = bonus_corrections.offered(study)
    return {"offer": bonus_corrections.in_words(offered), "total": ledger.total(offered)} if offered else {}


def _budget(study: Study) -> dict[str, Any]:
    amount, pay = budgets.budget_of(study), design_of(study.version).pay
    return {"amount": "" if amount is None else f"{amount:.2f}", "committed": pay.format(budgets.committed(study))}


def _people(payments: Iterable[Payment]) -> str:
    return counted(len({payment.assignment_id for payment in payments}), "person", "people")
