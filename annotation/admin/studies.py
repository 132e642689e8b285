"""The list of studies, and each study's page."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.functions import Coalesce
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils.html import format_html

from annotation.admin.overview import buttons_of, overview
from annotation.authoring.checklist import Stage, stage_of
from annotation.core.admin import markup
from annotation.core.admin.site import site
from annotation.models import Study
from annotation.participation import progress
from annotation.studies.admin.filters import Filter
from annotation.studies.admin.records import RecordAdmin
from annotation.studies.admin.sections import all_actions
from annotation.studies.owners import is_owner

TONES = {Stage.COMPLETE: "good", Stage.RECRUITING: "live", Stage.LIMIT_REACHED: "warning", Stage.UNCERTAIN: "warning"}


class RehearsalFilter(Filter):
    title = parameter_name = "kind"
    options = [("real", "Real studies"), ("rehearsal", "Rehearsals")]

    def narrow(self, rows: QuerySet[Study], chosen: str) -> QuerySet[Study]:
        return rows.filter(rehearsal_of__isnull=chosen == "real")


@admin.register(Study, site=site)
class StudyAdmin(RecordAdmin):
    study_path = "pk"
    in_sidebar = (10, "Studies", "science")
    change_list_template = "admin/studies.html"
    detail_template = "admin/study.html"
    list_display = ("study", "status", "completed", "under_way", "shortcuts")
    list_filter = (RehearsalFilter,)
    search_fields = ("title", "slug")
    search_help_text = "Search titles and slugs"
    ordering = (Coalesce("rehearsal_of", "pk").desc(), "pk")  # The newest first, each followed by its rehearsals.

    def get_urls(self) -> list[URLPattern]:
        views = {action.name: action.as_view(model_admin=self) for action in all_actions()}
        return super().get_urls() + [self.route(f"<int:pk>/{name}/", view, name) for name, view in views.items()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Study]:
        return super().get_queryset(request).prefetch_related("current", "recruitments", "owners")

    def prepare(self, request: HttpRequest, rows: Any) -> None:
        tallies = progress.tallies(list(rows))
        for study in rows:
            study.tally, study.owned = tallies[study.pk], is_owner(request.user, study)

    def detail(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        self.prepare(request, [row])
        return {"title": row.title, "study": row, "status": self.status(row), **overview(request, row)}

    @admin.display(ordering="title")
    def study(self, study: Study) -> str:
        mark = markup.badge("Rehearsal: simulated data", "rehearsal") if study.is_rehearsal else ""
        return format_html('{}<span class="c-slug">{} {}</span>', markup.text(study.title), study.slug, mark)

    def status(self, study: Any) -> str:
        stage = stage_of(study, study.tally)
        return markup.badge(stage.value, TONES.get(stage, ""))

    def completed(self, study: Any) -> str:
        return render_to_string("core/admin/meter.html", {"tally": study.tally})

    def under_way(self, study: Any) -> str:
        return f"{study.tally.under_way:,}"

    @admin.display(description="actions")
    def shortcuts(self, study: Study) -> str:
        buttons = [button for button in buttons_of(study).values() if button.in_list]
        return render_to_string("admin/shortcuts.html", {"buttons": buttons})
