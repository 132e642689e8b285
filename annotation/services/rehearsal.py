"""Rehearsal copies. Test runs go into one, so that no query of a real study has to filter them out."""

from itertools import count, islice

from django.db import transaction
from django.db.models import Model, QuerySet

from annotation.models import Study, Version
from annotation.services.frozen import require_plan
from annotation.services.originals import copy_originals
from annotation.services.places import planned_slots
from annotation.services.states import lock_study


@transaction.atomic
def make_rehearsal(study: Study) -> Study:
    """A copy of the current version, with the same plan and every slot open."""
    original = lock_study(study.rehearsal_of_id or study.pk)
    require_plan(original)
    slugs = (f"{original.slug}-rehearsal{f'-{number}' if number > 1 else ''}" for number in count(1))
    slug = next(slug for slug in slugs if not Study.objects.filter(slug=slug).exists())
    copy = Study.objects.create(slug=slug, title=original.title, rehearsal_of=original)
    copy.owners.set(original.owners.all())
    copy.viewers.set(original.viewers.all())
    source = original.version
    version = Version.objects.get(pk=source.pk)
    version.pk, version.study = None, copy
    version.save(force_insert=True)
    _copy(source.files.all(), version=version)
    _copy(source.items.all(), version=version)
    _copy(planned_slots(source.pk), version=version, is_open=True)
    copy_originals(source, version)
    copy.current = version
    copy.save(update_fields=["current"])
    return copy


def _copy(rows: QuerySet[Model], **changes: object) -> None:
    pending = iter(list(rows.order_by("pk")))
    while batch := list(islice(pending, 2_000)):
        for row in batch:
            for name, value in {"pk": None, **changes}.items():
                setattr(row, name, value)
        rows.model._default_manager.bulk_create(batch)
