"""Carries finished and running work into a study's next version, so that mending a typo does not buy it again."""

from collections import defaultdict

from django.db.models import Exists, OuterRef

from annotation.design import Compiled
from annotation.design.cells import Cell, make_cells
from annotation.design.inheritance import Edition, is_unchanged, own_items
from annotation.design.plan import Screen, make_plan
from annotation.design.script import Script
from annotation.models import Assignment, Slot, Version
from annotation.services.frozen import as_screens, script_of


class Inheritance:
    """The study must be locked from before this is made until after `hand_over`."""

    def __init__(self, earlier: Version, compiled: Compiled, keep_completions: bool) -> None:
        script = script_of(earlier.pk)
        rows = dict(earlier.items.values_list("key", "columns"))
        before = Edition(script, rows.__getitem__)
        after = Edition(compiled.script, lambda key: compiled.items[key].columns)
        cells = make_cells(compiled.design, compiled.items.values(), _batches(earlier, script, compiled))
        by_name, used = {cell.name: cell for cell in cells}, _used_slots(earlier)

        self.heirs: dict[tuple[str, int], Slot] = {}
        screens_kept: dict[tuple[str, int], tuple[Screen, ...]] = {}
        replicates: dict[str, int] = defaultdict(int)
        for slot in (slot for slot in used if slot.cell in by_name):
            screens = as_screens(slot.screens)
            unchanged = is_unchanged(before, after, by_name[slot.cell], screens)
            if (unchanged or keep_completions) and replicates[slot.cell] < compiled.design.assign.people:
                replicates[slot.cell] += 1
                self.heirs[slot.cell, replicates[slot.cell]] = slot
                if unchanged:
                    screens_kept[slot.cell, replicates[slot.cell]] = screens

        self.plan = make_plan(compiled.design, compiled.items, cells, screens_kept)
        self.kept = sum(not slot.is_open for slot in self.heirs.values())
        self.reopened = sum(not slot.is_open for slot in used) - self.kept

    def hand_over(self, version: Version) -> None:
        for pk, cell, replicate in list(version.slots.values_list("pk", "cell", "replicate")):
            if earlier := self.heirs.get((cell, replicate)):
                earlier.assignments.update(slot=pk)
                Slot.objects.filter(pk=pk).update(is_open=earlier.is_open)


def _used_slots(version: Version) -> list[Slot]:
    """Slots that someone has been given, finished ones first, in case the new version wants fewer people."""
    attempts = Assignment.objects.filter(slot=OuterRef("pk"))
    slots = version.slots.filter(Exists(attempts)).annotate(done=Exists(attempts.filter(state="completed")))
    return list(slots.order_by("-done", "is_open", "replicate", "rank"))


def _batches(version: Version, script: Script, compiled: Compiled) -> list[Cell]:
    """The earlier version's batches, if the new one makes batches by the same rule."""
    old, new = script.design.assign, compiled.design.assign
    if not new.items_per_person or (old.items_per_person, old.cells) != (new.items_per_person, new.cells):
        return []
    slots = version.slots.filter(replicate=1).values_list("cell", "arm", "screens")
    return [
        Cell(name.removesuffix(f"/{arm}") if arm else name, arm, own_items(script, as_screens(screens)))
        for name, arm, screens in slots
    ]
