"""Counts what each cell still needs, and opens or closes slots to match. Any change needs the study's lock."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from analysis.data.conditions import still_needed
from annotation.core import jobs
from annotation.core.errors import Refusal
from annotation.core.states import move
from annotation.engine.planning.plan import MAX_SLOTS
from annotation.models import Assignment, Exclusion, Slot, Version
from annotation.studies.stages import people_wanted
from annotation.studies.version_cache import script_of

State = Assignment.State
MOST_COMPARED = 200  # Of a cell's other free slots, with the screens of someone who is given one.
IS_EXCLUDED = Q(Exists(Exclusion.objects.filter(assignment=OuterRef("pk"))), state=State.COMPLETED)
IS_USABLE = Q(state=State.COMPLETED) & ~IS_EXCLUDED
IS_HELD = Q(Exists(Assignment.objects.filter(slot=OuterRef("pk"), state__in=Assignment.HOLDING)))
# They have done a cell's work, or are doing it, and hold no slot.
IS_WAITING = Q(state=State.SURPLUS) | Q(state=State.ACTIVE, slot=None, spare_for__isnull=False)


def check_room(version_id: int, more: int) -> int:
    """Refuse to pass the limit on slots. Returns how many there are, which is also the last one's rank."""
    if (slots := Slot.objects.filter(version=version_id).count()) + more > MAX_SLOTS:
        raise Refusal(f"A study can have {MAX_SLOTS:,} places at most. Ask for fewer.")
    return slots


def copy_slots(version_id: int, models: Sequence[Slot]) -> list[Slot]:
    """Append an open slot with each one's cell and screens, which keeps the plan's balance. Lock the study first."""
    alike = Slot.objects.filter(version=version_id, cell__in={model.cell for model in models})
    last, added = Counter(dict(alike.values_list("cell").annotate(Max("replicate")))), []
    for number, model in enumerate(models, check_room(version_id, len(models)) + 1):
        last[model.cell] += 1
        work = {"cell": model.cell, "arm": model.arm, "screens": model.screens}
        added.append(Slot(version_id=version_id, rank=number, replicate=last[model.cell], **work))
    return Slot.objects.bulk_create(added)


@dataclass(frozen=True)
class Need:
    cell: str
    wanted: int
    usable: int = 0
    excluded: int = 0
    under_way: int = 0
    open: int = 0

    @property
    def unfilled(self) -> int:
        """The most places that the cell may offer."""
        return max(0, still_needed(self.wanted, self.usable) - self.under_way)

    @property
    def to_come(self) -> int:
        return self.under_way + self.open

    @property
    def missing(self) -> int:
        """How many it would lack if everyone still to come were usable. Only a refill opens places for them."""
        return max(0, self.unfilled - self.open)


def needs(version_id: int, cells: Iterable[str] | None = None) -> list[Need]:
    """Count the needs of these cells, or else of every cell that has a slot which is not open."""
    slots, wanted = Slot.objects.filter(version=version_id), people_wanted(version_id)
    slots = slots.filter(cell__in=slots.filter(is_open=False).values("cell") if cells is None else list(cells))
    holders = Assignment.objects.filter(slot__in=slots, state__in=Assignment.HOLDING).values_list("slot__cell")
    kinds = {"usable": IS_USABLE, "excluded": IS_EXCLUDED, "under_way": Q(state=State.ACTIVE)}
    counted = holders.annotate(**{name: Count("pk", filter=kind) for name, kind in kinds.items()})
    held = {cell: dict(zip(kinds, counts, strict=True)) for cell, *counts in counted}
    offered = slots.values_list("cell").annotate(open=Count("pk", filter=Q(is_open=True))).order_by("cell")
    return [Need(cell, wanted, open=count, **held.get(cell, {})) for cell, count in offered]


def planned_slots(version_id: int) -> QuerySet[Slot]:
    """Select the slots that the study file asks for, without any that refills added."""
    return Slot.objects.filter(version=version_id, replicate__lte=script_of(version_id).design.assign.people)


def later_slots(version_id: int) -> QuerySet[Slot]:
    """Select the planned slots that only a later look can open."""
    return planned_slots(version_id).filter(~IS_HELD, replicate__gt=people_wanted(version_id), is_open=False)


def offer_up_to(version_id: int, before: int) -> None:
    """Open or close slots after the people wanted in each cell have changed from `before`."""
    slots, wanted = planned_slots(version_id), people_wanted(version_id)
    if wanted == before:
        return
    slots.filter(replicate__gt=before, replicate__lte=wanted).exclude(IS_HELD).update(is_open=True)
    slots.filter(replicate__gt=wanted, replicate__lte=before).update(is_open=False)
    settle(version_id)


def still_to_come(version_id: int) -> int:
    """Count the places that are open, or that someone is working on."""
    slots = Slot.objects.filter(version=version_id)
    held = Assignment.objects.filter(slot__in=slots, state=State.ACTIVE)
    return slots.filter(is_open=True).count() + held.count()


def under_way(people: QuerySet[Assignment]) -> QuerySet[Assignment]:
    return people.filter(state=State.ACTIVE, expires_at__gt=timezone.now())


def free(slot_id: int) -> None:
    """Offer again a slot whose holder has gone, unless its cell has enough people without it."""
    slot = Slot.objects.only("version", "cell").get(pk=slot_id)
    Slot.objects.filter(pk=slot_id).update(is_open=True)
    settle(slot.version_id, slot.cell)


def unsettled_cells(version_id: int) -> list[str]:
    """List the cells where someone waits for a slot, and those with added slots, which may have too many open."""
    return sorted({*_waiting(version_id, ()), *_open_with_added(version_id, ())})


def settle(version_id: int, *cells: str) -> int:
    """Count people whose work is already bought where a cell needs them, then close the slots that it does not need.

    It opens nothing, so it never spends money. With no `cells` it settles them all. Returns how many were counted.
    """
    slots, waiting, seated = Slot.objects.filter(version=version_id), _waiting(version_id, cells), 0
    has_closed, unsettled = False, {*waiting, *_open_with_added(version_id, cells)}
    for need in needs(version_id, unsettled) if unsettled else ():
        own, chosen = slots.filter(cell=need.cell), waiting[need.cell][: need.unfilled]
        if chosen:
            _seat(chosen, own)
        seated += len(chosen)
        if need.open > (wanted := need.unfilled - len(chosen)):
            unwanted = own.filter(is_open=True).order_by("rank").values_list("pk", flat=True)[wanted:]
            Slot.objects.filter(pk__in=list(unwanted)).update(is_open=False)
            has_closed = True
    if seated or has_closed:  # The job also sees whether a planned look is now due.
        jobs.enqueue("exclude", Version.objects.values_list("study", flat=True).get(pk=version_id))
    return seated


def _open_with_added(version_id: int, cells: Collection[str]) -> QuerySet[Slot, str]:
    slots = Slot.objects.filter(version=version_id, **({"cell__in": cells} if cells else {}))
    added = slots.filter(replicate__gt=people_wanted(version_id)).values("cell")
    return slots.filter(cell__in=added, is_open=True).values_list("cell", flat=True)


def _waiting(version_id: int, cells: Collection[str]) -> dict[str, list[Assignment]]:
    """List the people who wait for a slot, by cell, with finishers first."""
    study = Version.objects.filter(pk=version_id).values("study")
    people = Assignment.objects.filter(IS_WAITING, study__in=study, state__in=[State.SURPLUS, State.ACTIVE])
    people = people.annotate(
        in_version=Coalesce("slot__version", "spare_for__version"), in_cell=Coalesce("slot__cell", "spare_for__cell")
    )
    people = people.filter(in_version=version_id)
    found: dict[str, list[Assignment]] = defaultdict(list)
    for person in (people.filter(in_cell__in=cells) if cells else people).order_by("-state", "finished_at", "pk"):
        found[person.in_cell].append(person)
    return found


def _seat(people: list[Assignment], slots: QuerySet[Slot]) -> None:
    """Give each person a slot of their cell: an open one if possible, and best of all one with their screens."""
    free = list(slots.exclude(IS_HELD).order_by("-is_open", "rank")[: len(people) + MOST_COMPARED])
    for person in people:
        like = Slot.objects.get(pk=person.slot_id or person.spare_for_id or 0)
        free = free or copy_slots(like.version_id, [like])
        free.remove(slot := min(free, key=lambda slot: (not slot.is_open, slot.screens != like.screens, slot.rank)))
        Slot.objects.filter(pk=slot.pk).update(is_open=False)
        to = State.COMPLETED if person.state == State.SURPLUS else State.ACTIVE
        move(person, [person.state], to, reason="took a place that the cell needed", slot_id=slot.pk, spare_for_id=None)
