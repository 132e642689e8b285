"""Replaces excluded people, so that each cell ends with as many usable people as the study file asks for."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, cycle, islice

from django.db import transaction
from django.db.models import Exists, OuterRef

from analysis.wording import counted
from annotation.models import Assignment, Study
from annotation.services import exclusions, places, slots
from annotation.services.errors import Refusal
from annotation.services.places import Need
from annotation.services.replicates import append_replicates
from annotation.services.states import lock_study


def short_cells(study: Study) -> list[Need]:
    """After bringing the holds and the exclusions up to date."""
    slots.expire_overdue(study)
    exclusions.refresh(study)
    return known_short_cells(study)


def known_short_cells(study: Study) -> list[Need]:
    """Those that would fall short even if everyone still to come were usable. It writes nothing."""
    current = Study.objects.values_list("current", flat=True).get(pk=study.pk)
    return [need for need in places.needs(current) if need.missing]


def refill(study: Study, expected: int | None = None, actor: str = "") -> int:
    """Open a slot for each person who is missing, and return how many. A repeat opens none.

    `expected` is the number that the researcher agreed to, since each slot is someone to pay.
    """
    short_cells(study)
    with transaction.atomic():
        study = lock_study(study.pk)
        like = [slot for need in known_short_cells(study) for slot in islice(_to_repeat(study, need), need.missing)]
        if like and expected is not None and len(like) != expected:
            raise Refusal(f"A refill now needs {counted(len(like), 'slot')}, not {expected:,}. Check it again.")
        return len(append_replicates(study, like, actor, "They replace excluded people."))


def _to_repeat(study: Study, need: Need) -> Iterator[int]:
    """The cell's slots, starting with those whose screens no usable person has or will get."""
    holders = Assignment.objects.filter(slot=OuterRef("pk"), state__in=Assignment.HOLDING).exclude(places.IS_EXCLUDED)
    own = study.version.slots.filter(cell=need.cell).annotate(is_covered=Exists(holders)).order_by("replicate")
    lacking: dict[str, list[int]] = defaultdict(list)
    for slot in own:
        alike = lacking[str(slot.screens)]
        alike += [slot.pk] * (slot.replicate <= need.wanted)
        if alike and (slot.is_open or slot.is_covered):
            alike.pop()
    return chain(*lacking.values(), cycle(slot.pk for slot in own))
