"""A study's audit log. It is for owners, since a reason that someone typed can name a person."""

import re
from collections.abc import Callable
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from annotation.core.admin import markup
from annotation.models import Approval, Assignment, Event, Look, Payment, Recruitment, Run, Submission, Version
from annotation.studies.admin.actions import Section, StudyAction, add_section
from studytext.platforms import platform_choices
from studytext.wording import money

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
HASH = re.compile(r"[0-9a-f]{64}")
# For each subject: where its rows are, and the name of one.
SUBJECTS: dict[str, tuple[QuerySet[Any], Callable[[Any], str]]] = {
    "version": (Version.objects.only("number"), lambda row: f"Version {row.number}"),
    "assignment": (Assignment.objects.only("pk"), lambda row: "Participant"),
    "payment": (Payment.objects.all(), lambda row: f"{row.get_kind_display()} of {money(row.amount, row.currency)}"),
    "submission": (Submission.objects.all(), lambda row: "Submission"),
    "recruitment": (Recruitment.objects.all(), lambda row: f"{row.get_recruiter_display()} recruitment"),
    "approval": (Approval.objects.all(), lambda row: f"Places on {dict(platform_choices())[row.recruiter]}"),
    "look": (Look.objects.all(), lambda row: f"Look {row.number}"),
    "run": (Run.objects.all(), lambda row: f"Run of {row.model}"),
}
# For other subjects, and rows that are gone. Until a study is launched, a new version replaces the last.
OTHER_NAMES = {"version": "Replaced version", "analysisplan": "Analysis plan", "approval": "Approved places"}


class AuditLog(StudyAction):
    name = "audit"
    label = "Audit log"

    def get(self, request: HttpRequest) -> HttpResponse:
        chosen = given if (given := request.GET.get("show")) in VIEWS else "decisions"
        events = self.study.events.filter(VIEWS[chosen][1]).order_by("-pk")
        page = Paginator(events, ON_PAGE).get_page(request.GET.get("page"))
        views = {name: label for name, (label, _) in VIEWS.items()}
        return self.render("Audit log", page=page, rows=_described(list(page)), views=views, chosen=chosen)


def _described(events: list[Event]) -> list[tuple[Event, str, str, str]]:
    """Give each event with what it is about, a link to the participant whom it concerns, and what changed."""
    rows: dict[str, dict[int, Any]] = {
        subject: found.in_bulk([event.subject_id for event in events if event.subject == subject])
        for subject, (found, _) in SUBJECTS.items()
    }
    subjects = [rows.get(event.subject, {}).get(event.subject_id) for event in events]
    whose = [row.pk if isinstance(row, Assignment) else getattr(row, "assignment_id", None) for row in subjects]
    people = Assignment.objects.only("pseudonym").in_bulk([pk or 0 for pk in whose])
    return [
        (event, _name(event, row), markup.link(people[pk]) if pk in people else "", _change(event))
        for event, row, pk in zip(events, subjects, whose, strict=True)
    ]


def _name(event: Event, row: Any) -> str:
    """Name what an event is about as the other pages do. A row's id means nothing to a researcher."""
    return SUBJECTS[event.subject][1](row) if row else OTHER_NAMES.get(event.subject, event.subject.capitalize())


def _change(event: Event) -> str:
    states = (state[:12] if HASH.fullmatch(state) else state.replace("_", " ") for state in (event.before, event.after))
    return " → ".join(filter(None, states))


add_section(Section(95, "People and privacy", [AuditLog]))
