"""Tops up a plan. Slots are only ever appended, so nobody's screens change."""

from collections import Counter
from collections.abc import Sequence

from django.db import transaction
from django.db.models import Max

from analysis.wording import counted
from annotation.design.plan import MAX_SLOTS
from annotation.models import Slot, Study
from annotation.services.errors import Refusal
from annotation.services.states import lock_study, log


@transaction.atomic
def append_replicates(study: Study, like: Sequence[int], actor: str = "", reason: str = "") -> list[Slot]:
    """One open slot for each id in `like`, with that slot's cell and screens, which keeps the plan's balance."""
    version = lock_study(study.pk).version
    models = version.slots.in_bulk(set(like))
    if len(models) < len(set(like)):
        raise Refusal("The study has a new version since these slots were chosen. Choose them again.")
    if added := copy_slots(version.pk, [models[pk] for pk in like]):
        why = ". ".join(filter(None, [counted(len(added), "slot"), reason]))
        log(version, "", "topped up", actor=actor, reason=why)
    return added


def copy_slots(version_id: int, models: Sequence[Slot]) -> list[Slot]:
    """Append an open slot with each one's cell and screens. The study must be locked."""
    slots = Slot.objects.filter(version=version_id)
    rank = slots.aggregate(last=Max("rank", default=0))["last"]
    if rank + len(models) > MAX_SLOTS:
        raise Refusal(f"A study can have {MAX_SLOTS:,} slots at most. Ask for fewer.")
    last, added = Counter(dict(slots.values_list("cell").annotate(Max("replicate")))), []
    for number, model in enumerate(models, rank + 1):
        last[model.cell] += 1
        work = {"cell": model.cell, "arm": model.arm, "screens": model.screens}
        added.append(Slot(version_id=version_id, rank=number, replicate=last[model.cell], **work))
    return Slot.objects.bulk_create(added, 2_000)
