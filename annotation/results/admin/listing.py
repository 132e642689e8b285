"""The bases of lists that can be downloaded as they are searched and filtered, and that mask as the export does."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from django.contrib.admin import display
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.text import smart_split, unescape_string_literal
from django.views.decorators.http import require_safe

from annotation.core.admin import markup
from annotation.models import Assignment, Study
from annotation.results.admin.downloads import csv_download
from annotation.results.export.selection import narrowed
from annotation.results.export.table import Table, batched
from annotation.results.masking import Masked, masked_answers
from annotation.studies.admin.records import RecordAdmin
from annotation.studies.owners import is_owner

FindMasked = Callable[[QuerySet[Any], set[int]], Masked]  # It is given the rows, and the ids of their studies.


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
        table = narrowed(self.export_table, list(self.export_key), keys)
        return csv_download(studies[0], table, for_viewer=not is_owner(request.user, studies[0]))

    def _studies_in(self, request: HttpRequest, rows: QuerySet[Any]) -> list[Study]:
        slug, studies = request.GET.get("study", "").replace("\0", ""), self.studies(request).order_by("slug")
        return list(studies.filter(slug=slug) if slug else studies.filter(pk__in=rows.values(self.study_path)))


class TypedList(ExportedList):
    """A list of what people typed, in its column `given`. Neither searching nor sorting gives away what is masked."""

    study_path = "trial__assignment__study"

    def find_masked(self, rows: QuerySet[Any], studies: set[int]) -> Masked:
        """Mask these rows of these studies. A list of anything but answers overrides it."""
        return masked_answers(rows, studies)

    def prepare(self, request: HttpRequest, rows: Any) -> None:
        mask(rows, self.find_masked)

    def get_search_results(self, request: Any, queryset: QuerySet[Any], term: str) -> tuple[Any, bool]:
        found, may_repeat = super().get_search_results(request, queryset, term)
        if term.strip() and _is_viewer_of_any(request.user):
            viewed = found.exclude(trial__assignment__study__in=request.user.studies.values("pk"))
            found = found.exclude(pk__in=list(self._masked_matches(viewed, term)))
        return found, may_repeat

    def _masked_matches(self, found: QuerySet[Any], term: str) -> Iterator[int]:
        """Yield the ids of the rows that a search found only by what is masked."""
        words = [_unquoted(word).lower() for word in smart_split(term)]
        masked = dict(_masked(found, self.find_masked))
        for ids in batched(masked, 500):
            for row in self.model.objects.filter(pk__in=ids).values("pk", *self.search_fields):
                shown = row | masked[row["pk"]]
                if not all(any(word in shown[name].lower() for name in self.search_fields) for word in words):
                    yield row["pk"]

    @display(description="study")
    def origin(self, row: Any) -> str:
        return markup.origin(row.trial.assignment.study, row.trial.assignment)

    def get_sortable_by(self, request: HttpRequest) -> list[str]:
        unsortable = ["given"] if _is_viewer_of_any(request.user) else []
        return [name for name in self.list_display if name not in unsortable]


def mask(rows: Iterable[Any], find: FindMasked = masked_answers) -> list[Any]:
    """Mask rows of what people typed, in memory only."""
    shown = {row.pk: row for row in rows}
    for model in {type(row) for row in shown.values()}:
        for pk, fields in _masked(model.objects.filter(pk__in=shown), find):
            vars(shown[pk]).update(fields)
    return list(shown.values())


def _masked(rows: QuerySet[Any], find: FindMasked) -> Masked:
    typed = rows.exclude(trial__assignment__kind=Assignment.Kind.MODEL).order_by()
    return find(typed, set(typed.values_list("trial__assignment__study", flat=True).distinct()))


def _is_viewer_of_any(user: Any) -> bool:
    return not user.is_superuser and Study.objects.visible_to(user).exclude(owners=user).exists()


def _unquoted(word: str) -> str:
    """Strip a search word's quotes, as Django's admin does."""
    return unescape_string_literal(word) if word.startswith(('"', "'")) and word[0] == word[-1] else word
