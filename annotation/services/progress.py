"""How far a study has got. Nothing here writes: a hold that is overdue counts as a drop-out before it is freed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import median
from typing import Any

from django.db.models import Case, Count, F, FloatField, Q, QuerySet, Sum, TextChoices, Value, When
from django.db.models.functions import Cast
from django.utils import timezone

from annotation.models import Assignment, Payment, Slot, Study
from annotation.services.frozen import script_of

State = Assignment.State


class Standing(TextChoices):
    """An attempt's state as a researcher reads it."""

    COMPLETED = "completed", "Completed"
    UNDER_WAY = "under_way", "Under way"
    DROPPED_OUT = "dropped_out", "Dropped out"
    SCREENED_OUT = "screened_out", "Screened out"
    SURPLUS = "surplus", "Surplus"
    VOIDED = "voided", "Voided"
    WITHDRAWN = "withdrawn", "Withdrawn"


@dataclass(frozen=True)
class Tally:
    places: int = 0
    completed: int = 0  # Only those who fill a place of the current version.
    under_way: int = 0
    dropped_out: int = 0
    screened_out: int = 0
    surplus: int = 0
    voided: int = 0
    withdrawn: int = 0
    superseded: int = 0  # Completed a cell that a later version changed.

    @property
    def started(self) -> int:
        return self.superseded + sum(getattr(self, name) for name in Standing.values)

    @property
    def ended(self) -> int:
        return self.started - self.under_way

    @property
    def drop_out_percent(self) -> float | None:
        return 100 * self.dropped_out / self.ended if self.ended else None


@dataclass(frozen=True)
class Coverage:
    """Numbers of cells, by their completions."""

    cells: int
    full: int
    partial: int

    @property
    def empty(self) -> int:
        return self.cells - self.full - self.partial


@dataclass(frozen=True)
class Balance:
    currency: str
    owed: Decimal
    paid: Decimal
    uncertain: Decimal = Decimal(0)  # Sent, with no word of whether it arrived.


@dataclass(frozen=True)
class Pace:
    """Medians over those who completed the study, from consent to the last answer, as the report gives them."""

    people: int
    seconds: float
    hourly: Decimal | None  # With bonuses and top-ups, in the study's currency. None if nobody earned any.


def standing() -> Case:
    """An expression for an assignment's `Standing`."""
    rules = _rules()
    return Case(*(When(rules[name], then=Value(name)) for name in Standing.values))


def tallies(studies: Sequence[Study]) -> dict[int, Tally]:
    """By study id, in two queries however many there are."""
    places = _places(Slot.objects.filter(version__in=[study.current_id for study in studies]), "version")
    counts = _counts(_people().filter(study__in=studies), "study")
    return {study.pk: Tally(places.get(study.current_id, 0), **counts.get(study.pk, {})) for study in studies}


def by_arm(study: Study) -> dict[str, Tally]:
    """Empty for a study without arms."""
    arms = [arm.name for arm in script_of(study.current_id).design.arm]
    return _breakdown(study, "arm", arms) if arms else {}


def by_cell(study: Study, cells: Iterable[str]) -> dict[str, Tally]:
    return _breakdown(study, "cell", list(cells))


def cell_names(study: Study) -> QuerySet[Slot, str]:
    return _slots(study).filter(replicate=1).order_by("cell").values_list("cell", flat=True)


def cells_losing_most(study: Study, limit: int) -> list[str]:
    lost = _placed(study).filter(_rules()[Standing.DROPPED_OUT]).values("slot__cell").annotate(lost=Count("pk"))
    return [row["slot__cell"] for row in lost.order_by("-lost", "slot__cell")[:limit]]


def coverage(study: Study) -> Coverage:
    people = script_of(study.current_id).design.assign.people
    begun = _placed(study).filter(state=State.COMPLETED).values("slot__cell").annotate(done=Count("pk"))
    full = begun.filter(done__gte=people).count()
    return Coverage(cell_names(study).count(), full, begun.count() - full)


def balances(study: Study) -> list[Balance]:
    """One for each currency. Every amount that is not cancelled is in exactly one of its three parts."""
    paid, uncertain, zero = Q(state=Payment.State.PAID), Q(state=Payment.State.UNKNOWN), Decimal("0.00")
    parts = {"owed": ~paid & ~uncertain, "paid": paid, "uncertain": uncertain}
    sums = {name: Sum("amount", filter=part, default=zero) for name, part in parts.items()}
    rows = _payments(study).values_list("currency").annotate(**sums).order_by("currency")
    return [Balance(currency, *(amount.quantize(zero) for amount in amounts)) for currency, *amounts in rows]


def pace(study: Study) -> Pace | None:
    finishers = _people().filter(study=study, state=State.COMPLETED).exclude(finished_at=None)
    times = finishers.values_list("pk", "started_at", "finished_at")
    seconds = {pk: (finished - started).total_seconds() for pk, started, finished in times if finished}
    if not seconds:
        return None
    payments = _payments(study).filter(currency=script_of(study.current_id).design.pay.currency)
    earned = payments.values_list("assignment").annotate(total=Cast(Sum("amount"), FloatField()))
    rates = [total * 3600 / seconds[pk] for pk, total in earned if seconds.get(pk, 0) > 0]
    return Pace(len(seconds), median(seconds.values()), Decimal(f"{median(rates):.2f}") if rates else None)


def _payments(study: Study) -> QuerySet[Payment]:
    return Payment.objects.filter(assignment__study=study).exclude(state=Payment.State.CANCELLED)


def _rules() -> dict[str, Q]:
    overdue = Q(state=State.ACTIVE, expires_at__lte=timezone.now())
    return {name: Q(state=name) for name in Standing.values} | {
        Standing.UNDER_WAY.value: Q(state=State.ACTIVE) & ~overdue,
        Standing.DROPPED_OUT.value: Q(state__in=[State.EXPIRED, State.RETURNED]) | overdue,
    }


def _counts(people: QuerySet[Assignment], by: str) -> dict[Any, dict[str, int]]:
    completed, current = Q(state=State.COMPLETED), Q(slot__version=F("study__current"))
    rules = _rules() | {"completed": completed & current, "superseded": completed & ~current}
    rows = people.values(by).annotate(**{name: Count("pk", filter=rule) for name, rule in rules.items()})
    return {row[by]: {name: row[name] for name in rules} for row in rows}


def _breakdown(study: Study, by: str, names: list[str]) -> dict[str, Tally]:
    places = _places(_slots(study).filter(**{f"{by}__in": names}), by)
    counts = _counts(_placed(study).filter(**{f"slot__{by}__in": names}), f"slot__{by}")
    return {name: Tally(places.get(name, 0), **counts.get(name, {})) for name in names}


def _places(slots: QuerySet[Slot], by: str) -> dict[Any, int]:
    return dict(slots.values_list(by).annotate(Count("pk")))


def _slots(study: Study) -> QuerySet[Slot]:
    return Slot.objects.filter(version_id=study.current_id or 0)


def _people() -> QuerySet[Assignment]:
    return Assignment.objects.exclude(kind=Assignment.Kind.MODEL)


def _placed(study: Study) -> QuerySet[Assignment]:
    return _people().filter(study=study, slot__version_id=study.current_id or 0)
