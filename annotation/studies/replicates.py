"""Tops up a plan. Slots are only ever appended, so nobody's screens change."""

from collections import Counter
from collections.abc import Sequence

from django.db import transaction
from django.db.models import Max

from annotation.core.errors import Refusal
from annotation.core.states import lock_study, log
from annotation.engine.planning.plan import MAX_SLOTS
from annotation.models import Slot, Study
from studytext.wording import counted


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


def check_room(version_id: int, more: int) -> int:
    """Refuse to pass the limit on slots. Returns how many there are, which is also the last one's rank."""
    if (slots := Slot.objects.filter(version=version_id).count()) + more > MAX_SLOTS:
        raise Refusal(f"A study can have {MAX_SLOTS:,} slots at most. Ask for fewer.")
    return slots


def copy_slots(version_id: int, models: Sequence[Slot]) -> list[Slot]:
    """Append an open slot with each one's cell and screens. The study must be locked."""
    alike = Slot.objects.filter(version=version_id, cell__in={model.cell for model in models})
    last, added = Counter(dict(alike.values_list("cell").annotate(Max("replicate")))), []
    for number, model in enumerate(models, check_room(version_id, len(models)) + 1):
        last[model.cell] += 1
        work = {"cell": model.cell, "arm": model.arm, "screens": model.screens}
        added.append(Slot(version_id=version_id, rank=number, replicate=last[model.cell], **work))
    return Slot.objects.bulk_create(added)
