"""The list of studies, and each study's page."""

from decimal import Decimal
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.functions import Coalesce
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils.html import format_html

from annotation.admin import markup, rationales, recruiting, results, runs
from annotation.admin.actions import StudyAction
from annotation.admin.audit import AuditLog
from annotation.admin.cells import Cells, coverage_context
from annotation.admin.console import site
from annotation.admin.downloads import DownloadExport, DownloadIdentified, DownloadResponses
from annotation.admin.filters import Filter
from annotation.admin.owners import EditMembers
from annotation.admin.records import RecordAdmin
from annotation.design.recruiting import Pay
from annotation.models import Recruitment, Study
from annotation.services import progress
from annotation.services.frozen import script_of
from annotation.services.owners import is_owner

# Each has `ACTIONS`, its pages and buttons, and `panel`, its part of a study's page.
# A panel is for owners, unless its module sets `PANEL_FOR_VIEWERS`.
SUBJECTS = (recruiting, rationales, runs, results)


class RehearsalFilter(Filter):
    title = parameter_name = "kind"
    options = [("real", "Real studies"), ("rehearsal", "Rehearsals")]

    def narrow(self, rows: QuerySet[Study], chosen: str) -> QuerySet[Study]:
        return rows.filter(rehearsal_of__isnull=chosen == "real")


@admin.register(Study, site=site)
class StudyAdmin(RecordAdmin):
    study_path = "pk"
    in_sidebar = (10, "Studies", "science")
    study_actions: list[type[StudyAction]] = [
        *(action for subject in SUBJECTS for action in subject.ACTIONS),
        DownloadResponses,
        DownloadExport,
        DownloadIdentified,
        Cells,
        EditMembers,
        AuditLog,
    ]
    change_list_template = "admin/console/studies.html"
    detail_template = "admin/console/study.html"
    list_display = ("study", "status", "completed", "under_way", "shortcuts")
    list_filter = (RehearsalFilter,)
    search_fields = ("title", "slug")
    search_help_text = "Search titles and slugs"
    ordering = (Coalesce("rehearsal_of", "pk").desc(), "pk")  # The newest first, each followed by its rehearsals.

    def get_urls(self) -> list[URLPattern]:
        views = {action.name: action.as_view(model_admin=self) for action in self.study_actions}
        return super().get_urls() + [self.route(f"<int:pk>/{name}/", view, name) for name, view in views.items()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Study]:
        return super().get_queryset(request).prefetch_related("recruitments", "owners")

    def prepare(self, request: HttpRequest, rows: Any) -> None:
        tallies = progress.tallies(list(rows))
        for study in rows:
            study.tally, study.owned = tallies[study.pk], is_owner(request.user, study)

    def detail(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        self.prepare(request, [row])
        subjects = [one for one in SUBJECTS if row.owned or getattr(one, "PANEL_FOR_VIEWERS", False)]
        return {
            "title": row.title,
            "study": row,
            "status": self.status(row),
            "buttons": self._buttons(row),
            "money": self._money(row),
            "panels": [subject.panel(request, row) for subject in subjects],
            **coverage_context(row),
        }

    def _buttons(self, study: Any) -> list[dict[str, Any]]:
        allowed = (action for action in self.study_actions if study.owned or action.for_viewers)
        offered = (action for action in allowed if action.label and action.offered(study))
        shown = ("label", "primary", "in_list", "posts")
        return [{"url": action.url(study)} | {name: getattr(action, name) for name in shown} for action in offered]

    def _money(self, study: Study) -> dict[str, str]:
        balances = [(Pay(currency=balance.currency), balance) for balance in progress.balances(study)]
        nothing = script_of(study.current_id).design.pay.format(Decimal(0))
        return {
            "owed": " + ".join(pay.format(balance.owed) for pay, balance in balances) or nothing,
            "paid": " + ".join(pay.format(balance.paid) for pay, balance in balances) or nothing,
        }

    @admin.display(ordering="title")
    def study(self, study: Study) -> str:
        mark = markup.badge("Rehearsal: simulated data", "rehearsal") if study.is_rehearsal else ""
        return format_html('{}<span class="c-slug">{} {}</span>', markup.text(study.title), study.slug, mark)

    def status(self, study: Any) -> str:
        recruitments, tally = study.recruitments.all(), study.tally
        limits = [found.places for found in recruitments if found.state == Recruitment.State.OPEN]
        if tally.places and tally.completed >= tally.places:
            return markup.badge("Complete", "good")
        if limits and all(limits) and tally.completed + tally.superseded >= sum(limits):
            return markup.badge("Limit reached", "warning")
        if limits:
            return markup.badge("Recruiting", "live")
        return markup.badge("Closed" if recruitments else "Part filled" if tally.started else "Not launched")

    def completed(self, study: Any) -> str:
        return render_to_string("admin/console/meter.html", {"tally": study.tally})

    def under_way(self, study: Any) -> str:
        return f"{study.tally.under_way:,}"

    @admin.display(description="actions")
    def shortcuts(self, study: Study) -> str:
        buttons = [button for button in self._buttons(study) if button["in_list"]]
        return render_to_string("admin/console/shortcuts.html", {"buttons": buttons})
