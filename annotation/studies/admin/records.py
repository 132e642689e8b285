"""A read-only list with a page for each row, which gives each researcher only the rows of their own studies."""

from typing import Any

from django.contrib.admin import ShowFacets
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template import Library
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.text import capfirst
from django.views.decorators.http import require_safe
from unfold.admin import ModelAdmin
from unfold.views import ChangeList

from annotation.models import Study
from annotation.studies.owners import is_owner

register = Library()
register.filter(is_owner)  # In any template: {% if user|is_owner:study %}


class RecordList(ChangeList):
    def get_ordering_field(self, field_name: Any) -> Any:
        """Sort only by sortable columns. Django would sort by any that the address names."""
        return super().get_ordering_field(field_name) if field_name in (self.sortable_by or ()) else None

    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        self.opts = self.model_admin.opts
        self.title = capfirst(self.opts.verbose_name_plural)
        self.model_admin.prepare(request, self.result_list)


class RecordAdmin(ModelAdmin):
    """Staff see the studies that are visible to them, whatever their Django permissions. No route changes a row."""

    study_path: str  # From the model to its study's id.
    actions = None
    change_list_template = "core/admin/list.html"
    detail_template: str
    when_empty: str
    in_sidebar: tuple[int, str, str] | None = None  # Its place in the order, its title and its icon.
    list_per_page = 50
    show_facets = ShowFacets.NEVER
    show_full_result_count = False

    def studies(self, request: HttpRequest) -> QuerySet[Study]:
        return Study.objects.visible_to(request.user)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return self.model.objects.filter(**{f"{self.study_path}__in": self.studies(request).values("pk")})

    def find(self, request: HttpRequest, pk: int) -> Any:
        """Get a row, or raise the same 404 whether it is someone else's or does not exist."""
        return get_object_or_404(self.get_queryset(request), pk=pk)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Allow only the list's filters. Django would allow any column, which gives away a token letter by letter."""
        return any(lookup == offered.parameter_name for offered in self.list_filter)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", require_safe(self.changelist_view), "changelist"),
            self.route("<int:pk>/change/", require_safe(self.detail_view), "change"),
        ]

    def route(self, pattern: str, view: Any, name: str) -> URLPattern:
        return path(pattern, self.admin_site.admin_view(view), name=f"annotation_{self.opts.model_name}_{name}")

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return RecordList

    def prepare(self, request: HttpRequest, rows: Any) -> None:
        """Fetch what a page of the list needs, for all its rows at once."""

    def detail_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        return self.render(request, self.detail_template, self.detail(request, self.find(request, pk)))

    def detail(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        """The context of a row's page, with its `title` and its `study`."""
        raise NotImplementedError

    def render(self, request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
        return TemplateResponse(
            request, template, self.admin_site.each_context(request) | {"opts": self.opts} | context
        )
