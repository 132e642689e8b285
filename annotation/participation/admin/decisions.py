"""Voiding and compensating one participant. Neither changes an answer, or takes pay away."""

from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views import View

from annotation.models import Assignment
from annotation.money import ledger
from annotation.participation import slots
from annotation.studies.admin.actions import refusals_on
from annotation.studies.owners import require_owner
from studytext.wording import money


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=300, error_messages={"required": "Give a reason."})


class AmountForm(ReasonForm):
    amount = forms.DecimalField(min_value=Decimal("0.01"), max_value=ledger.LARGEST_MANUAL, decimal_places=2)
    field_order = ["amount"]


class Decision(View):
    name: str
    label: str
    effect: str
    form_class: type[forms.Form] = ReasonForm
    states: Collection[str] = Assignment.State.values  # Of the attempts that it is offered for.

    model_admin: Any = None

    @classmethod
    def form(cls, data: Any = None) -> forms.Form:
        return cls.form_class(data, auto_id=f"{cls.name}_%s")

    def carry_out(self, assignment: Assignment, actor: str, data: dict[str, Any]) -> str:
        """Apply the decision, and return what to tell the researcher."""
        raise NotImplementedError

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        admin, form = self.model_admin, self.form(request.POST)
        assignment = admin.find(request, pk)
        require_owner(request.user, assignment.study)
        with refusals_on(form):
            if form.is_valid():
                messages.success(request, self.carry_out(assignment, request.user.get_username(), form.cleaned_data))
                return redirect("admin:annotation_assignment_change", pk)
        return admin.render(request, admin.detail_template, admin.detail(request, assignment, **{self.name: form}))


class Void(Decision):
    name, label = "void", "Void"
    effect = (
        "Stops counting them, and reopens their place if its cell needs someone. Their pay stands. It cannot be undone."
    )
    states = Assignment.COUNTABLE

    def carry_out(self, assignment: Assignment, actor: str, data: dict[str, Any]) -> str:
        slots.void(assignment, data["reason"], actor)
        return "They no longer count, and their pay stands."


class Compensate(Decision):
    name, label = "compensate", "Compensate"
    effect = "Adds to what they are owed, in the currency of their pay. Nothing is sent until you pay."
    form_class = AmountForm

    def carry_out(self, assignment: Assignment, actor: str, data: dict[str, Any]) -> str:
        payment = ledger.add_manual(assignment, data["amount"], data["reason"], actor)
        return f"{money(payment.amount, payment.currency)} is on record for that reason."


DECISIONS: list[type[Decision]] = [Void, Compensate]


def decision_forms(assignment: Assignment, refused: Mapping[str, forms.Form]) -> list[dict[str, Any]]:
    return [
        {
            "label": decision.label,
            "effect": decision.effect,
            "url": reverse(f"admin:annotation_assignment_{decision.name}", args=[assignment.pk]),
            "form": refused.get(decision.name) or decision.form(),
        }
        for decision in DECISIONS
        if decision.name in refused or (not assignment.run_id and assignment.state in decision.states)
    ]
