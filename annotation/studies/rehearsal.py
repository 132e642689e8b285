"""Rehearsal copies. Test runs go into one, so that no query of a real study has to filter them out."""

from collections.abc import Collection, Iterator
from itertools import count
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from annotation.core.garbage_collection import without_full_collections
from annotation.core.states import lock_study
from annotation.models import Assignment, Study, Version
from annotation.studies import staging
from annotation.studies.places import planned_slots
from annotation.studies.source_storage import storage_of
from annotation.studies.version_cache import design_of, require_plan


@without_full_collections()
def make_rehearsal(study: Study, follows: Study | None = None) -> Study:
    """Copy the current version, with the same plan and nobody in it. Call it outside any transaction.

    A follow-up's copy follows a copy of the earlier study, with no delay: by default, the latest that was simulated.
    """
    original = Study.objects.get(pk=study.rehearsal_of_id or study.pk)
    if original.follows and not follows:
        require_plan(original)
        follows = _simulated_copy(original.follows) or make_rehearsal(original.follows)
    with staging.changing(original.slug):
        original.refresh_from_db()
        require_plan(original)
        version = _stage_copy(original.version, original.slug)
        with transaction.atomic():
            lock_study(original.pk)
            slug = free_slug(f"{original.slug}-rehearsal")
            copy = Study.objects.create(slug=slug, title=original.title, rehearsal_of=original, follows=follows)
            copy.owners.set(original.owners.all())
            copy.viewers.set(original.viewers.all())
            staging.publish(version, copy)
    return copy


def _simulated_copy(study: Study) -> Study | None:
    copies = study.rehearsals.filter(
        current__design_hash=study.version.design_hash, follows__rehearsal_of=study.follows
    )
    finished = Assignment.objects.filter(study__in=copies, kind=Assignment.Kind.SIMULATED).completers()
    return copies.filter(pk__in=finished.values("study")).order_by("pk").last()


def free_slug(stem: str, taken: Collection[str] = ()) -> str:
    """Find the first of stem, stem-2, stem-3 and so on that no study has, and that is not `taken`."""
    slugs = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(slug for slug in slugs if slug not in taken and not Study.objects.filter(slug=slug).exists())


def _stage_copy(source: Version, slug: str) -> Version:
    (version,) = _copies(Version.objects.filter(pk=source.pk), study=None, staged_for=slug)
    version.save(force_insert=True)
    slots, first = planned_slots(source.pk), design_of(source).stages[0]
    staging.store(
        _copies(source.files.all(), version=version),
        _copies(source.items.all(), version=version),
        _copies(slots.filter(replicate__lte=first), version=version, is_open=True, inherits=None),
    )
    staging.store((), (), _copies(slots.filter(replicate__gt=first), version=version, is_open=False, inherits=None))
    storage_of(design_of(source)).copy(source, version)
    return version


def _copies(rows: QuerySet[Any], **changes: object) -> Iterator[Any]:
    for row in list(rows.order_by("pk")):
        for name, value in {"pk": None, **changes}.items():
            setattr(row, name, value)
        yield row
