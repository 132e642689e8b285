"""Carries finished and running work into a study's next version, so that mending a typo does not buy it again."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from annotation.design import Compiled
from annotation.design.changes import changes_in
from annotation.design.edits import Edition
from annotation.design.history import History
from annotation.design.inheritance import Heirs, Work
from annotation.design.plan import Plan, Screen, make_plan
from annotation.design.plan import Slot as PlannedSlot
from annotation.models import Assignment, Slot, Version
from annotation.services import places
from annotation.services.frozen import as_screens, script_of
from annotation.services.versions import editions_of


@dataclass(frozen=True)
class Heir:
    """An earlier slot that carries on."""

    slot: int
    screens: tuple[Screen, ...] | None
    is_held: bool
    is_replaced: bool  # Its holder is excluded, and a refill has made up for them.


class Inheritance:
    """The study must be locked from before this is made until after `hand_over`.

    `earlier` is the last planned version. Work that an edit before it set aside counts again if this one undoes that.
    """

    def __init__(self, earlier: Version, compiled: Compiled, number: int, keep_completions: bool) -> None:
        before = Version.objects.filter(study=earlier.study_id, number__lte=earlier.number)
        edition = Edition(number, compiled.design, keep_completions)
        history = History([*editions_of(before), (edition, compiled.items.values())])
        firsts = earlier.slots.filter(replicate=1).values_list("cell", "arm", "screens")
        heirs = Heirs(history, compiled.items, [Work(earlier.number, c, a, as_screens(s)) for c, a, s in firsts])
        self.changes = tuple(change.text for change in changes_in(history, number))
        self.kept = self.reopened = 0
        self._heirs: dict[str, list[Heir]] = defaultdict(list)
        awaiting_refill = {need.cell: need.missing for need in places.needs(earlier.pk)}
        for slot in _used_slots(before, earlier):
            is_latest = slot.version_id == earlier.pk
            fit = heirs.fit(Work(slot.number, slot.cell, slot.arm, as_screens(slot.screens)))
            is_replaced = slot.is_excluded and not (is_latest and awaiting_refill[slot.cell] > 0)
            if slot.is_excluded and not is_replaced:
                awaiting_refill[slot.cell] -= 1
            if fit and (fit.counts or (keep_completions and is_latest)):
                self._heirs[fit.cell.name].append(Heir(slot.pk, fit.screens, slot.is_held, is_replaced))
                self.kept += slot.is_held
            elif fit and is_latest:
                self.reopened += slot.is_held
        self.plan = self._plan(compiled, heirs)

    def _plan(self, compiled: Compiled, heirs: Heirs) -> Plan:
        """Each cell's places go to those who hold one, then to slots that were offered. The rest follow the plan."""
        people = compiled.design.assign.people
        self._places: dict[tuple[str, int], Heir] = {}
        for cell, theirs in self._heirs.items():
            theirs.sort(key=lambda heir: not heir.is_held)
            replicates = {False: count(1), True: count(max(people, sum(not heir.is_replaced for heir in theirs)) + 1)}
            self._places |= {(cell, next(replicates[heir.is_replaced])): heir for heir in theirs}
        screens = {place: heir.screens for place, heir in self._places.items() if heir.screens and place[1] <= people}
        plan = make_plan(compiled.design, compiled.items, heirs.cells, screens)
        first = {slot.cell.name: slot for slot in plan.slots if slot.replicate == 1}
        added = [
            PlannedSlot(first[cell].cell, replicate, heir.screens or first[cell].screens)
            for (cell, replicate), heir in self._places.items()
            if replicate > people
        ]
        return Plan(plan.cells, [*plan.slots, *added])

    def hand_over(self, version: Version) -> None:
        people = script_of(version.pk).design.assign.people
        for pk, cell, replicate in list(version.slots.values_list("pk", "cell", "replicate")):
            if heir := self._places.get((cell, replicate)):
                Assignment.objects.filter(slot=heir.slot).update(slot=pk)
                Assignment.objects.filter(spare_for=heir.slot).update(spare_for=pk)
                Slot.objects.filter(pk=pk).update(is_open=replicate <= people and not heir.is_held)
        places.settle(version.pk)


def _used_slots(versions: QuerySet[Version], latest: Version) -> QuerySet[Any]:
    """Those that someone has been given, and those that a refill opened."""
    attempts = Assignment.objects.filter(slot=OuterRef("pk"))
    is_refill = Q(version=latest, is_open=True, replicate__gt=script_of(latest.pk).design.assign.people)
    is_repeated = Exists(Assignment.objects.filter(spare_for=OuterRef("pk")))
    slots = Slot.objects.filter(Q(Exists(attempts)) | Q(is_repeated) | is_refill, version__in=versions)
    return slots.annotate(
        number=F("version__number"),
        is_held=Exists(attempts.filter(state__in=Assignment.HOLDING)),
        is_excluded=Exists(attempts.filter(places.IS_EXCLUDED)),
    ).order_by("-number", "-is_open", "replicate", "rank")
