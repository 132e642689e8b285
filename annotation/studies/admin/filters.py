"""The lists' filters. They are also the only lookups that a list's URL accepts."""

from collections.abc import Callable, Iterable
from typing import Any

from django.contrib.admin import SimpleListFilter
from django.db.models import Q, QuerySet
from django.http import HttpRequest

Choices = Iterable[tuple[str, str]]


class Filter(SimpleListFilter):
    """Keeps rows whose `field` has the chosen value. With no `options`, it is set by a link from another page."""

    field: str
    options: Choices = ()

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        chosen = self.value()
        return self.options or ([(chosen, chosen)] if chosen else [])

    def has_output(self) -> bool:
        """Apply a chosen value even if there are no choices. Django would skip the filter, and show every row."""
        return bool(self.lookup_choices or self.value())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not (chosen := self.value()):
            return queryset
        offered = chosen in dict(self.lookup_choices) and "\0" not in chosen
        return queryset.filter(self.condition(chosen)) if offered else queryset.none()

    def condition(self, chosen: str) -> Q:
        return Q(**{self.field: chosen})


def by(name: str, field: str, options: Choices = (), title: str = "") -> type[Filter]:
    return type("By", (Filter,), {"title": title or name, "parameter_name": name, "field": field, "options": options})


def by_condition(name: str, condition: Callable[[str], Q], options: Choices) -> type[Filter]:
    """Make a filter whose choices are not the values of one field."""
    return type("By", (by(name, "", options),), {"condition": staticmethod(condition)})


class StudyFilter(Filter):
    title = parameter_name = "study"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        self.field = f"{model_admin.study_path}__slug"
        return model_admin.studies(request).order_by("slug").values_list("slug", "slug")
