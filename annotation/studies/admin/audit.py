"""A study's audit log. It is for owners, since a reason that someone typed can name a person."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from annotation.core.admin import markup
from annotation.models import Assignment, Event, Payment
from annotation.studies.admin.actions import Section, StudyAction, add_section

ON_PAGE = 100
# What participants and workers do in the ordinary course of a study would bury what people decided.
ROUTINE = Q(actor="", subject__in=["assignment", "job"]) & ~Q(after__in=["voided", "withdrawn", "excluded", "included"])
VIEWS = {
    "decisions": ("Decisions and money", ~ROUTINE),
    "launches": ("Launches", Q(subject="recruitment")),
    "payments": ("Payments", Q(subject="payment")),
    "study": ("Versions, access and exports", Q(subject__in=["study", "version"])),
    "all": ("Everything", Q()),
}


class AuditLog(StudyAction):
    name = "audit"
    label = "Audit log"

    def get(self, request: HttpRequest) -> HttpResponse:
        chosen = given if (given := request.GET.get("show")) in VIEWS else "decisions"
        events = self.study.events.filter(VIEWS[chosen][1]).order_by("-pk")
        page = Paginator(events, ON_PAGE).get_page(request.GET.get("page"))
        views = {name: label for name, (label, _) in VIEWS.items()}
        return self.render("Audit log", page=page, rows=_described(list(page)), views=views, chosen=chosen)


def _described(events: list[Event]) -> list[tuple[Event, str, str]]:
    """Pair each event with what it is about, and a link to the participant whom it concerns."""
    payments = Payment.objects.in_bulk(event.subject_id for event in events if event.subject == "payment")
    whose = {("payment", pk): payment.assignment_id for pk, payment in payments.items()}
    whose |= {("assignment", event.subject_id): event.subject_id for event in events if event.subject == "assignment"}
    people = Assignment.objects.only("pseudonym").in_bulk(whose.values())
    found = ((event, people.get(whose.get((event.subject, event.subject_id), 0))) for event in events)
    return [(event, _subject(event, payments), markup.link(person) if person else "") for event, person in found]


def _subject(event: Event, payments: dict[int, Any]) -> str:
    if event.subject == "payment" and (payment := payments.get(event.subject_id)):
        return f"{payment.get_kind_display()} of {payment.amount} {payment.currency}"
    named = {"study": "Study", "assignment": "Participant"}
    return named.get(event.subject, f"{event.subject.capitalize()} {event.subject_id}")


add_section(Section(95, "People and privacy", [AuditLog]))
