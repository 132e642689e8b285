"""Which studies' participants a study turns away."""

from collections.abc import Collection

from django.db.models import Q

from annotation.core.errors import Refusal
from annotation.models import Study
from annotation.studies.source_storage import storage_of
from annotation.studies.version_cache import script_of


def excluded_studies(study: Study, slugs: Collection[str]) -> list[int]:
    """List the ids of the studies whose participants it turns away. For a rehearsal, these are their rehearsals."""
    same = storage_of(script_of(study.current_id).design).related_studies(study.current_id or 0)
    if not slugs and not same:
        return []
    named = Study.objects.filter(Q(slug__in=slugs) | Q(pk__in=same)).exclude(pk=study.rehearsal_of_id or study.pk)
    found = Study.objects.filter(rehearsal_of__in=named) if study.is_rehearsal else named
    return list(found.values_list("pk", flat=True))


def check_slugs(slugs: Collection[str]) -> None:
    """Refuse an unknown slug, which would let in the people whom it is meant to keep out."""
    known = set(Study.objects.filter(slug__in=slugs).values_list("slug", flat=True)) if slugs else set()
    for slug in slugs:
        if slug not in known:
            raise Refusal(
                f'study.toml, recruit, exclude_studies: there is no study "{slug}". '
                "Write its slug as the list of studies shows it, or load that study first."
            )
