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
    rank = version.slots.aggregate(last=Max("rank", default=0))["last"]
    if rank + len(like) > MAX_SLOTS:
        raise Refusal(f"A study can have {MAX_SLOTS:,} slots at most. Ask for fewer.")
    last, added = Counter(dict(version.slots.values_list("cell").annotate(Max("replicate")))), []
    for number, model in enumerate(map(models.__getitem__, like), rank + 1):
        last[model.cell] += 1
        work = {"cell": model.cell, "arm": model.arm, "screens": model.screens}
        added.append(Slot(version=version, rank=number, replicate=last[model.cell], **work))
    if added:
        log(
            version, "", "topped up", actor=actor, reason=". ".join(filter(None, [counted(len(added), "slot"), reason]))
        )
    return Slot.objects.bulk_create(added, 2_000)
