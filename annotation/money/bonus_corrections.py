"""What a corrected key adds to people's bonuses. It never takes anything back, and owes nothing until it is asked."""

from collections import Counter
from decimal import Decimal

from django.db import transaction
from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet, Sum

from annotation.core.errors import Refusal
from annotation.core.states import lock_study
from annotation.engine.spec.recruit_settings import CENT
from annotation.models import Assignment, Event, Payment, Response, Study
from annotation.money import ledger
from annotation.studies import versions
from annotation.studies.version_cache import script_of
from studytext.wording import counted

Kind, State = Payment.Kind, Payment.State
BATCH = 500
REASON = "What the corrected answer key adds to the bonus"
PAID_FOR_FINISHING = (
    Assignment.State.COMPLETED,
    Assignment.State.SURPLUS,
    Assignment.State.VOIDED,
    *Assignment.STOPPED,
)


def offered(study: Study) -> list[Payment]:
    """Work out, without saving, what the current keys add to each person's bonus at their promised rate."""
    rates = {pk: script_of(pk).design.pay.per_correct for pk in study.versions.values_list("pk", flat=True)}
    readings = versions.readings_of(study.pk)
    if not any(rates.values()) or (all(one.keeps_scores for one in readings.values()) and not readings.history.edited):
        return []
    people = _entitled(study)
    answers = Response.objects.filter(trial__assignment__in=people)
    gained = Counter(answer.assignment for answer in versions.rescored(study.pk, answers) if answer.earns_bonus)
    gained.subtract(dict(answers.filter(earns_bonus=True).values_list("trial__assignment").annotate(Count("pk"))))
    added = Sum("payments__amount", filter=Q(payments__kind=Kind.BONUS, payments__reason=REASON), default=Decimal(0))
    last = Max("payments__number", filter=Q(payments__kind=Kind.BONUS), default=0)
    people = people.select_related("recruitment").defer("screens").annotate(added=added, last=last).order_by("pk")
    return [
        Payment(assignment=person, kind=Kind.BONUS, number=person.last + 1, amount=amount, **_terms(person))
        for person in people
        if (amount := (rates[person.version_id] * gained[person.pk] - person.added).quantize(CENT)) > 0
    ]


def in_words(payments: list[Payment]) -> str:
    """Describe the corrections in a sentence. Blank if there are none."""
    people = counted(len(payments), "person", "people")
    return f"By the current answer keys, {people} earned {ledger.total(payments)} more in bonuses." * bool(payments)


def owe(study: Study, expected: str | None = None, actor: str = "") -> list[Payment]:
    """Add the corrections to what is owed. Safe to repeat. `expected` is the total that the researcher agreed to."""
    study = Study.objects.get(pk=study.pk)
    basis, payments = _basis(study), offered(study)  # Rescoring is slow, so it is done before the lock is taken.
    if payments and expected not in (None, ledger.total(payments)):
        raise Refusal(f"The corrections now come to {ledger.total(payments)}, so nothing was added. Check them again.")
    with transaction.atomic():
        if _basis(lock_study(study.pk)) == basis:
            return _add(study, payments, actor)
    return owe(study, expected, actor)


def _add(study: Study, payments: list[Payment], actor: str) -> list[Payment]:
    entitled = set(_entitled(study).values_list("pk", flat=True))
    added = Payment.objects.bulk_create([one for one in payments if one.assignment_id in entitled], BATCH)
    entry = {"study": study, "subject": "payment", "after": State.OWED, "actor": actor, "reason": REASON}
    Event.objects.bulk_create((Event(subject_id=payment.pk, **entry) for payment in added), BATCH)
    return added


def _basis(study: Study) -> tuple[int | None, int]:
    """Return what the corrections depend on: the current version, and how many have been made already."""
    return study.current_id, Payment.objects.filter(assignment__study=study, kind=Kind.BONUS, reason=REASON).count()


def _entitled(study: Study) -> QuerySet[Assignment]:
    """Select the finishers, except those whose pay was all cancelled because their work was rejected or discarded."""
    cancelled = Payment.objects.filter(assignment=OuterRef("pk"), state=State.CANCELLED).exclude(reason=REASON)
    standing = Payment.objects.filter(assignment=OuterRef("pk")).exclude(state=State.CANCELLED)
    people = study.assignments.filter(state__in=PAID_FOR_FINISHING).exclude(kind=Assignment.Kind.MODEL)
    return people.filter(~Exists(cancelled) | Exists(standing))


def _terms(person: Assignment) -> dict[str, str]:
    return {"currency": ledger.currency_of(person, script_of(person.version_id).design.pay), "reason": REASON}
