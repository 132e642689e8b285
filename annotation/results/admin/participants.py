"""Attempts at a study, by pseudonym. No page shows a platform id, or the token that opens the attempt."""

from copy import copy
from datetime import datetime
from typing import Any

from django.contrib import admin
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.html import format_html

from annotation.core.admin import markup
from annotation.core.admin.site import site
from annotation.models import Assignment, Flag, Study
from annotation.participation.admin.decisions import DECISIONS, decision_forms
from annotation.participation.progress import Standing, standing
from annotation.results.admin.listing import ExportedList
from annotation.results.admin.transcripts import transcript
from annotation.results.export.attempts import PARTICIPANTS
from annotation.studies import times
from annotation.studies.admin.actions import Section, add_section, visible_sections
from annotation.studies.admin.filters import StudyFilter, by, by_condition
from annotation.studies.admin.records import column
from annotation.studies.owners import is_owner
from annotation.studies.places import IS_EXCLUDED, IS_USABLE
from studytext.wording import money

TONES = {Standing.COMPLETED: "good", Standing.UNDER_WAY: "live", Standing.DROPPED_OUT: "warning"}


def flagged(signal: str = "any") -> Q:
    flags = Flag.objects.filter(assignment=OuterRef("pk"))
    return Q(Exists(flags if signal == "any" else flags.filter(signal=signal)))


def panel(request: HttpRequest, study: Study) -> str:
    people = dict(Flag.objects.filter(assignment__study=study).values_list("signal").annotate(Count("pk")))
    rows = [
        (label, people[signal], markup.list_url("assignment", study, flag=signal))
        for signal, label in Flag.Signal.choices
        if signal in people
    ]
    return render_to_string("results/admin/study_flags.html", {"rows": rows}) if rows else ""


def participant_panel(request: HttpRequest, assignment: Assignment) -> str:
    flags = assignment.flags.select_related("other").defer("other__screens").order_by("signal")
    rows = [(flag, flag.other and markup.link(flag.other, "Compare")) for flag in flags]
    return render_to_string("results/admin/participant_flags.html", {"rows": rows}) if rows else ""


add_section(Section(60, "Results", [], panel, participant_panel, for_viewers=True))


@admin.register(Assignment, site=site)
class ParticipantAdmin(ExportedList):
    study_path = "study"
    in_sidebar = (20, "Participants", "groups")
    detail_template = "results/admin/participant.html"
    when_empty = "People appear here, under a pseudonym, once they agree to take part in a study."
    list_display = ("person", "origin", "status", "cell_name", "screens_answered", "started", "time_taken")
    list_filter = (
        StudyFilter,
        by("status", "standing", Standing.choices),
        by_condition("excluded", lambda out: ~IS_USABLE if out == "1" else IS_USABLE, [("1", "Yes"), ("0", "No")]),
        by_condition("flag", flagged, [("any", "Any"), *Flag.Signal.choices]),
        by("kind", "kind", Assignment.Kind.choices),
        by("arm", "arm"),
        by("cell", "cell"),
    )
    search_fields = ("pseudonym", "cell")
    search_help_text = "Search pseudonyms, codes and cells"
    pages = DECISIONS
    export_table = PARTICIPANTS
    export_key = {"participant": "pseudonym"}

    person = column("participant", "pseudonym", str)
    cell_name = column("cell", "cell")
    screens_answered = column("screens", "answered", int)

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        # Researchers say "participant". The table of that name holds identities, and has no page.
        self.opts = copy(Assignment._meta)
        self.opts.verbose_name, self.opts.verbose_name_plural = "participant", "participants"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Assignment]:
        rows = super().get_queryset(request).select_related("study").defer("screens")
        return rows.annotate(
            standing=standing(),
            taken=times.time_taken(),
            is_flagged=flagged(),
            is_excluded=IS_EXCLUDED,
        )

    def detail(self, request: HttpRequest, row: Assignment, **refused: Any) -> dict[str, Any]:
        """Give the page's context. `refused` holds a decision's form, by name, when it comes back with errors."""
        owned = is_owner(request.user, row.study)
        events = row.study.events.filter(subject="assignment", subject_id=row.pk).order_by("pk")
        return {
            "title": f"Participant {row.pseudonym}",
            "study": row.study,
            "owned": owned,
            "facts": self._facts(row, owned),
            "payments": [(payment, money(payment.amount, payment.currency)) for payment in row.payments.order_by("pk")],
            "hides_pay": _has_withdrawn(row) and not owned,
            "decisions": decision_forms(row, refused) if owned else [],
            "events": events if owned else [],
            "panels": [one.participant_panel(request, row) for one in visible_sections(owned) if one.participant_panel],
            "responses_url": markup.list_url("response", row.study, participant=row.pseudonym),
            **transcript(row, request.GET.get("page")),
        }

    def _facts(self, row: Assignment, owned: bool) -> dict[str, Any]:
        return {
            "Study": self.origin(row),
            "Version": markup.version(row.version, row.study),
            "Status": self.status(row),
            "Cell": markup.text(row.cell),
            "Arm": markup.text(row.arm),
            "Screens answered": row.answered,
            "Started": self.started(row),
            "Finished": _moment(row, row.finished_at),
            "Time taken": self.time_taken(row),
            "Completion code": row.code if owned and row.state in Assignment.FINISHED else None,
        }

    def get_search_results(self, request: Any, rows: QuerySet[Assignment], term: str) -> tuple[Any, bool]:
        """Also search completion codes, but only for owners, since a code links a pseudonym to a person."""
        found, _ = super().get_search_results(request, rows, term)
        owned = rows if request.user.is_superuser else rows.filter(study__in=request.user.studies.values("pk"))
        return (found | owned.filter(code__icontains=term.strip()) if term.strip() else found), False

    @admin.display(description="study", ordering="study__slug")
    def origin(self, row: Assignment) -> str:
        return markup.origin(row.study, row)

    @admin.display(ordering="standing")
    def status(self, row: Any) -> str:
        state = markup.badge(Standing(row.standing).label, TONES.get(row.standing, ""))
        excluded = markup.badge("Excluded", "warning") if row.is_excluded else ""
        return format_html("<span>{} {} {}</span>", state, excluded, markup.badge("Flagged") if row.is_flagged else "")

    @admin.display(description="started", ordering="started_at")
    def started(self, row: Assignment) -> str | None:
        return _moment(row, row.started_at)

    @admin.display(description="time")
    def time_taken(self, row: Any) -> str | None:
        return None if row.taken is None or _has_withdrawn(row) else markup.duration(row.taken.total_seconds())


def _has_withdrawn(row: Assignment) -> bool:
    return row.state == Assignment.State.WITHDRAWN


def _moment(row: Assignment, at: datetime | None) -> str | None:
    return None if at is None or _has_withdrawn(row) else markup.moment(at)
