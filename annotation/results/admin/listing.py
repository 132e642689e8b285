"""A list that can be downloaded as it is searched and filtered, with the export's columns."""

from collections.abc import Mapping
from typing import Any

from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from annotation.core.admin import markup
from annotation.models import Study
from annotation.results.admin import masking
from annotation.results.export.selection import stream_selection
from annotation.results.export.table import Table
from annotation.studies.admin.records import RecordAdmin
from annotation.studies.owners import is_owner


class ExportedList(RecordAdmin):
    """Its filters must include `StudyFilter`: a file holds one study, since each has columns of its own."""

    export_table: Table  # The export's file that has a row for each of this list's.
    export_key: Mapping[str, str]  # Columns that together name a row of it, each with its path from the model.

    def get_urls(self) -> list[URLPattern]:
        return [*super().get_urls(), self.route("csv/", require_safe(self.csv_view), "csv")]

    @property
    def csv_url(self) -> str:
        return reverse(f"admin:annotation_{self.opts.model_name}_csv")

    def csv_view(self, request: HttpRequest) -> HttpResponseBase:
        try:
            rows = self.get_changelist_instance(request).queryset.order_by()
        except IncorrectLookupParameters:
            return redirect(f"admin:annotation_{self.opts.model_name}_changelist")
        if len(studies := self._studies_in(request, rows)) != 1:
            context = {"title": "Download CSV", "studies": studies}
            return self.render(request, "studies/admin/choose_study.html", context)
        keys = set(rows.values_list(*self.export_key.values()))
        name = content_disposition_header(True, f"{studies[0].slug}-{self.export_table.name}")
        is_viewer = not is_owner(request.user, studies[0])
        content = stream_selection(studies[0], self.export_table, list(self.export_key), keys, is_viewer)
        return StreamingHttpResponse(
            content, content_type="text/csv; charset=utf-8", headers={"Content-Disposition": name}
        )

    def _studies_in(self, request: HttpRequest, rows: QuerySet[Any]) -> list[Study]:
        slug, studies = request.GET.get("study", "").replace("\0", ""), self.studies(request).order_by("slug")
        return list(studies.filter(slug=slug) if slug else studies.filter(pk__in=rows.values(self.study_path)))


class TypedList(ExportedList):
    """A list of what people typed, in its column `given`. Neither searching nor sorting gives away what is masked."""

    def find_masked(self, rows: QuerySet[Any], studies: set[int]) -> masking.Masked:
        raise NotImplementedError

    def prepare(self, request: HttpRequest, rows: Any) -> None:
        masking.mask(rows, self.find_masked)

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Any], search_term: str) -> tuple[Any, bool]:
        found, may_repeat = super().get_search_results(request, queryset, search_term)
        return masking.visible_matches(
            found, self.find_masked, request.user, search_term, self.search_fields
        ), may_repeat

    def study(self, row: Any) -> str:
        return markup.origin(row.trial.assignment.study, row.trial.assignment)

    def get_sortable_by(self, request: HttpRequest) -> list[str]:
        unsortable = ["given"] if masking.is_viewer_of_any(request.user) else []
        return [name for name in self.list_display if name not in unsortable]
