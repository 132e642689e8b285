"""Replaces excluded people, so that each cell ends with as many usable people as the study file asks for."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, cycle, groupby, islice
from operator import attrgetter

from django.db import transaction
from django.db.models import Exists, OuterRef

from annotation.core import batches
from annotation.core.database import reading
from annotation.core.errors import Refusal
from annotation.core.states import lock_study, log
from annotation.models import Assignment, Slot, Study, Version
from annotation.participation import slots
from annotation.results import exclusions
from annotation.studies import places, sample_changes, stages
from annotation.studies.places import Need, check_room, copy_slots
from studytext.wording import counted

SLOTS_AT_ONCE = 100


def short_cells(study: Study) -> list[Need]:
    """Bring the holds and the exclusions up to date, and list the cells that are short."""
    slots.expire_overdue(study)
    exclusions.refresh(study)
    return known_short_cells(study)


def known_short_cells(study: Study) -> list[Need]:
    """List the cells that would fall short even if everyone still to come were usable. It writes nothing."""
    current = Study.objects.values_list("current", flat=True).get(pk=study.pk)
    return [need for need in places.needs(current) if need.missing]


def refill(study: Study, expected: int | None = None, actor: str = "") -> int:
    """Open a slot for each person who is missing, and return how many. A repeat opens none.

    `expected` is the number that the researcher agreed to, since each slot is someone to pay.
    """
    stages.require_not_stopped(study)
    short_cells(study)
    with reading():
        version = Study.objects.get(pk=study.pk).version
        wanted = [slot for need in known_short_cells(study) for slot in islice(_to_repeat(version, need), need.missing)]
    if wanted and expected is not None and len(wanted) != expected:
        raise Refusal(f"A refill now needs {counted(len(wanted), 'place')}, not {expected:,}. Check it again.")
    check_room(version.pk, len(wanted))
    parts = batches.split(wanted, most_rows=SLOTS_AT_ONCE)
    if opened := sum(_open_if_missing(study, version, part, actor) for part in parts):
        sample_changes.note_change(study, f"A refill added {counted(opened, 'place')}", actor)
    return opened


@transaction.atomic
def _open_if_missing(study: Study, version: Version, wanted: list[Slot], actor: str) -> int:
    """Open those of the slots that are still needed, since another refill may have opened some."""
    current = lock_study(study.pk).current_id
    missing = {need.cell: need.missing for need in places.needs(version.pk, {slot.cell for slot in wanted})}
    like = [slot for cell, own in groupby(wanted, attrgetter("cell")) for slot in islice(own, missing[cell])]
    if like and current != version.pk:
        raise Refusal("The study has a new version since these places were chosen. Choose them again.")
    if added := copy_slots(version.pk, like):
        reason = f"{counted(len(added), 'place')}. They replace excluded people."
        log(version, "", "topped up", actor=actor, reason=reason)
    return len(added)


def _to_repeat(version: Version, need: Need) -> Iterator[Slot]:
    """Yield the cell's slots, starting with those whose screens no usable person has or will get."""
    holders = Assignment.objects.filter(slot=OuterRef("pk"), state__in=Assignment.HOLDING).exclude(places.IS_EXCLUDED)
    own = version.slots.filter(cell=need.cell).annotate(is_covered=Exists(holders)).order_by("replicate")
    lacking: dict[str, list[Slot]] = defaultdict(list)
    for slot in own:
        alike = lacking[str(slot.screens)]
        alike += [slot] * (slot.replicate <= need.wanted)
        if alike and (slot.is_open or slot.is_covered):
            alike.pop()
    return chain(*lacking.values(), cycle(own))
