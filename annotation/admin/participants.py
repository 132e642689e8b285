"""Attempts at a study, by pseudonym. No page shows a platform id, or the token that opens the attempt."""

from copy import copy
from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from annotation.admin import markup, masking
from annotation.admin.console import site
from annotation.admin.filters import StudyFilter, by
from annotation.admin.records import RecordAdmin
from annotation.design.recruiting import Pay
from annotation.models import Assignment, Response
from annotation.services.owners import is_owner
from annotation.services.progress import Standing, standing

ANSWERS_ON_PAGE = 200
TONES = {Standing.COMPLETED: "good", Standing.UNDER_WAY: "live", Standing.DROPPED_OUT: "warning"}


@admin.register(Assignment, site=site)
class ParticipantAdmin(RecordAdmin):
    study_path = "study"
    in_sidebar = (20, "Participants", "groups")
    detail_template = "admin/console/participant.html"
    when_empty = "People appear here, under a pseudonym, once they agree to take part in a study."
    list_display = ("person", "origin", "status", "cell_name", "screens_answered", "started", "time_taken")
    list_filter = (
        StudyFilter,
        by("status", "standing", Standing.choices),
        by("kind", "kind", Assignment.Kind.choices),
        by("arm", "arm"),
        by("cell", "cell"),
    )
    search_fields = ("pseudonym", "cell")
    search_help_text = "Search pseudonyms, codes and cells"
    ordering = ("-pk",)

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        # Researchers say "participant". The table of that name holds identities, and has no page.
        self.opts = copy(Assignment._meta)
        self.opts.verbose_name, self.opts.verbose_name_plural = "participant", "participants"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Assignment]:
        return super().get_queryset(request).select_related("study").defer("screens").annotate(standing=standing())

    def detail(self, request: HttpRequest, row: Assignment) -> dict[str, Any]:
        answers = Response.objects.filter(trial__assignment=row).select_related("trial")
        payments = row.payments.order_by("pk")
        return {
            "title": f"Participant {row.pseudonym}",
            "study": row.study,
            "facts": self._facts(row) | (self._code(row) if is_owner(request.user, row.study) else {}),
            "payments": [(payment, Pay(currency=payment.currency).format(payment.amount)) for payment in payments],
            "answers": masking.mask(answers.order_by("trial__position", "pk")[:ANSWERS_ON_PAGE], "answer"),
            "answer_count": answers.count(),
            "responses_url": markup.list_url("response", row.study, participant=row.pseudonym),
        }

    def _facts(self, row: Assignment) -> dict[str, Any]:
        return {
            "Study": self.origin(row),
            "Version": row.version.number,
            "Status": self.status(row),
            "Cell": markup.text(row.cell),
            "Arm": markup.text(row.arm),
            "Screens answered": row.answered,
            "Started (UTC)": row.started_at,
            "Finished (UTC)": row.finished_at,
            "Time taken": self.time_taken(row),
        }

    def _code(self, row: Assignment) -> dict[str, Any]:
        return {"Completion code": row.code if row.state in Assignment.FINISHED else None}

    def get_search_results(self, request: Any, rows: QuerySet[Assignment], term: str) -> tuple[Any, bool]:
        """A completion code links a pseudonym to whoever handed it in, so only owners can look one up."""
        found, _ = super().get_search_results(request, rows, term)
        owned = rows if request.user.is_superuser else rows.filter(study__in=request.user.studies.values("pk"))
        return (found | owned.filter(code__icontains=term.strip()) if term.strip() else found), False

    @admin.display(description="participant", ordering="pseudonym")
    def person(self, row: Assignment) -> str:
        return row.pseudonym

    @admin.display(description="study", ordering="study__slug")
    def origin(self, row: Assignment) -> str:
        return markup.origin(row.study, row)

    @admin.display(ordering="standing")
    def status(self, row: Any) -> str:
        return markup.badge(Standing(row.standing).label, TONES.get(row.standing, ""))

    @admin.display(description="cell", ordering="cell")
    def cell_name(self, row: Assignment) -> str:
        return markup.excerpt(row.cell)

    @admin.display(description="screens", ordering="answered")
    def screens_answered(self, row: Assignment) -> int:
        return row.answered

    @admin.display(description="started (UTC)", ordering="started_at")
    def started(self, row: Assignment) -> str:
        return f"{row.started_at:%Y-%m-%d %H:%M}"

    @admin.display(description="time")
    def time_taken(self, row: Assignment) -> str | None:
        if row.finished_at is None:
            return None
        return "{} min {} s".format(*divmod((row.finished_at - row.started_at) // timedelta(seconds=1), 60))
