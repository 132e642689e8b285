"""A read-only list with a page for each row, which gives each researcher only the rows of their own studies."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

from django.contrib.admin import ShowFacets, display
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

from annotation.core.admin import markup
from annotation.models import Study
from annotation.studies.owners import is_owner

register = Library()
register.filter(is_owner)  # In any template: {% if user|is_owner:study %}


def column(heading: str, lookup: str, show: Callable[[Any], Any] = markup.excerpt, *, sorts: bool = True) -> Any:
    """Make a list's column that shows the value at a lookup."""
    read = attrgetter(lookup.replace("__", "."))
    return display(lambda _, row: show(read(row)), description=heading, ordering=lookup if sorts else None)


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
    pages: Sequence[Any] = ()  # Further views of a row. The `name` of each is its route's, and ends its URL.
    ordering: Sequence[Any] = ("-pk",)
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

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_active and request.user.is_staff

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_module_permission = has_view_permission
    has_add_permission = has_delete_permission = has_change_permission

    def get_urls(self) -> list[URLPattern]:
        views = {"change": require_safe(self.detail_view)}  # Unless one of `pages` has that name.
        views |= {page.name: page.as_view(model_admin=self) for page in self.pages}
        of_rows = [self.route(f"<int:pk>/{name}/", view, name) for name, view in views.items()]
        return [self.route("", require_safe(self.changelist_view), "changelist"), *of_rows]

    def route(self, pattern: str, view: Any, name: str) -> URLPattern:
        return path(pattern, self.admin_site.admin_view(view), name=f"annotation_{self.opts.model_name}_{name}")

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return RecordList

    def prepare(self, request: HttpRequest, rows: Any) -> None:
        """Fetch or mask what a page needs, for all its rows at once. A row's own page calls it too."""

    def detail_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        self.prepare(request, [row := self.find(request, pk)])
        return self.render(request, self.detail_template, self.detail(request, row))

    def detail(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        """The context of a row's page, with its `title` and its `study`."""
        raise NotImplementedError

    @display(description="study")
    def origin(self, row: Any) -> str:
        return markup.origin(attrgetter(self.study_path.replace("__", "."))(row))

    def render(self, request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
        return TemplateResponse(
            request, template, self.admin_site.each_context(request) | {"opts": self.opts} | context
        )
