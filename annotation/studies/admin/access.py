"""Who sees what. Every page, filter and download of study data gets its rows from this mixin."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.template import Library

from annotation.models import Study
from annotation.studies.owners import is_owner

register = Library()
register.filter(is_owner)  # In any template: {% if user|is_owner:study %}


class StudyAccess:
    """Staff see the studies that are visible to them, whatever their Django permissions. Nobody edits a row."""

    model: Any
    list_filter: Any
    study_path: str  # From the model to its study's id.

    def studies(self, request: HttpRequest) -> QuerySet[Study]:
        return Study.objects.visible_to(request.user)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return self.model.objects.filter(**{f"{self.study_path}__in": self.studies(request).values("pk")})

    def find(self, request: HttpRequest, pk: int) -> Any:
        """Someone else's row is answered exactly as one that does not exist."""
        return get_object_or_404(self.get_queryset(request), pk=pk)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django would filter on any column named in the URL, which gives away a token letter by letter."""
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
