"""Replaces excluded people, so that each cell ends with as many usable people as the study file asks for."""

from collections import defaultdict
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count

from analysis.wording import counted
from annotation.models import Assignment, Study
from annotation.services.errors import Refusal
from annotation.services.exclusions import exclusion_reasons
from annotation.services.frozen import script_of
from annotation.services.replicates import append_replicates
from annotation.services.states import lock_study


@dataclass(frozen=True)
class ShortCell:
    cell: str
    usable: int
    excluded: int
    to_come: int  # Slots that are open, or whose holder is under way.
    like: tuple[int, ...]  # The slots of excluded people that nothing replaces yet.


def short_cells(study: Study) -> list[ShortCell]:
    """Those that would fall short even if everyone still to come were usable."""
    return _short_cells(study, set(exclusion_reasons(study)))


def refill(study: Study, expected: int | None = None, actor: str = "") -> int:
    """Open a slot for each person who is missing, and return how many. A repeat opens none.

    `expected` is the number that the researcher agreed to, since each slot is someone to pay.
    """
    excluded = set(exclusion_reasons(study))
    with transaction.atomic():
        like = [slot for cell in _short_cells(lock_study(study.pk), excluded) for slot in cell.like]
        if like and expected is not None and len(like) != expected:
            raise Refusal(f"A refill now needs {counted(len(like), 'slot')}, not {expected:,}. Check it again.")
        return len(append_replicates(study, like, actor, "They replace excluded people."))


def _short_cells(study: Study, excluded: set[int]) -> list[ShortCell]:
    target, usable, lost = (
        script_of(study.version.pk).design.assign.people,
        defaultdict[str, int](int),
        defaultdict(list),
    )
    done = study.assignments.filter(state=Assignment.State.COMPLETED, slot__version=study.version)
    for pk, slot, cell in done.order_by("slot__rank").values_list("pk", "slot", "slot__cell").iterator():
        if pk in excluded:
            lost[cell].append(slot)
        else:
            usable[cell] += 1
    slots, found = dict(study.version.slots.values_list("cell").annotate(Count("pk"))), []
    for cell, theirs in sorted(lost.items()):
        if (short := target - (slots[cell] - len(theirs))) > 0:
            to_come = slots[cell] - len(theirs) - usable[cell]
            found.append(ShortCell(cell, usable[cell], len(theirs), to_come, tuple(theirs[-short:])))
    return found
