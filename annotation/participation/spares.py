"""Spares: people whom a platform sent while every slot was held. Each repeats a slot's screens."""

from collections import Counter
from datetime import datetime

from django.db.models import QuerySet

from annotation.models import Assignment, Recruitment, Slot, Study

State = Assignment.State


def allowance(recruitment: Recruitment) -> int:
    return 0 if recruitment.is_link else recruitment.recruit.allowance(recruitment.places or 0)


def has_room(recruitment: Recruitment, now: datetime) -> bool:
    """Whether the allowance has room for another spare. One who has left, or was handed a slot, does not count."""
    if recruitment.is_link:
        return False
    waiting = _spares(recruitment.study_id).filter(recruitment=recruitment)
    return waiting.exclude(state=State.ACTIVE, expires_at__lte=now).count() < allowance(recruitment)


def likeliest_slot(study: Study, arm: str = "") -> Slot:
    """Find the slot whose holder has been silent for longest, in `arm` if one is given. None of them may be open.

    Slots that have a spare already come last.
    """
    own = {"arm": arm} if arm else {}
    repeated = Counter(_spares(study.pk).values_list("spare_for__cell", flat=True))
    holders = study.assignments.filter(state=State.ACTIVE, slot__version_id=study.current_id or 0, **own)
    for slot, cell in holders.order_by("shown_at", "pk").values_list("slot", "slot__cell"):
        repeated[cell] -= 1
        if repeated[cell] < 0:
            return Slot.objects.get(pk=slot)
    slots = study.version.slots.filter(is_open__in=[False], **own).order_by("rank")
    before = _spares(study.pk).filter(**own).count()
    return slots[before % slots[: before + 1].count()]


def _spares(study_id: int) -> QuerySet[Assignment]:
    people = Assignment.objects.filter(study_id=study_id, recruitment__isnull=False)
    return people.filter(slot=None, state__in=[State.ACTIVE, State.SURPLUS])
