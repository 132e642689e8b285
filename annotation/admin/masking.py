"""A platform id that someone pasted into an answer is hidden on the console's pages, as it is in an export."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db.models import F, Q, QuerySet

from annotation.models import Assignment
from annotation.services.export.masking import Masker


def mask(rows: Iterable[Any], *fields: str) -> list[Any]:
    """Masks those fields of rows that have a `trial`, in memory only, with one query."""
    rows = list(rows)
    studies = Assignment.objects.filter(pk__in={row.trial.assignment_id for row in rows}).values("study")
    people = Assignment.objects.filter(study__in=studies).exclude(participant=None)
    ids: dict[int, dict[int, str]] = defaultdict(dict)
    for study, pk, platform_id in people.values_list("study", "pk", "participant__platform_id"):
        ids[study][pk] = platform_id
    for theirs in ids.values():
        masker = Masker(theirs.values())
        for row in (row for row in rows if row.trial.assignment_id in theirs):
            for field in fields:
                setattr(row, field, masker.mask(getattr(row, field), theirs[row.trial.assignment_id]))
    return rows


def searchable(rows: QuerySet[Any], user: Any, *fields: str) -> QuerySet[Any]:
    """For a search by a viewer, who could otherwise find a masked id letter by letter."""
    if user.is_superuser:
        return rows
    owned = Q(trial__assignment__study__in=user.studies.values("pk"))
    anonymous = Q(trial__assignment__participant=None)
    own_id = F("trial__assignment__participant__platform_id")
    return rows.filter(owned | anonymous | Q(*(~Q(**{f"{field}__icontains": own_id}) for field in fields)))
