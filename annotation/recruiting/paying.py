"""Sends what is queued. A payment is committed as `sending` before the call, so that no crash can send it twice."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation.core import jobs
from annotation.core.states import lock_study, move
from annotation.models import Payment, Recruitment, Study, Submission
from annotation.money import ledger, restorations
from annotation.recruiting import connections
from annotation.recruiting.platforms.interface import Bonus, Busy, PlatformClient, RecruiterError, Refused, Uncertain
from annotation.studies.version_cache import script_of

State = Payment.State
STALE = timedelta(minutes=3)  # Longer than any one call, with its waits.
MOST_OUTAGES = 3  # In a row. Going on would only put more payments in doubt.


def send_queued(study: Study) -> None:
    """Send the queued payments. Safe to repeat, and to run twice at once. Call it outside any transaction."""
    for recruitment in ledger.listings_of(study):
        queued = list(ledger.payments_of(study).filter(assignment__recruitment=recruitment, state=State.QUEUED))
        if queued and connections.in_reach(recruitment):
            jobs.enqueue("sync", study.pk, delay=STALE)
            queued = restorations.hold_back(queued)
            try:
                _Sender(recruitment, connections.client_for(recruitment)).send(queued)
            except Refused as refusal:
                _fail(queued, str(refusal))


def doubt_stale(study: Study) -> None:
    """Mark as unknown what has been sending for too long, or since a time in the future: the clock was set back."""
    now = timezone.now()
    sending = ledger.payments_of(study).filter(state=State.SENDING)
    for payment in sending.filter(Q(sent_at__lte=now - STALE) | Q(sent_at__gt=now + STALE)):
        with transaction.atomic():
            if Payment.objects.select_for_update().filter(pk=payment.pk, sent_at=payment.sent_at).exists():
                move(payment, [State.SENDING], State.UNKNOWN, problem="The process that was sending it stopped.")


def reconcile(recruitment: Recruitment, client: PlatformClient) -> None:
    """Mark as paid the unknown bonuses that the platform shows. Bonuses settle late, so absence proves nothing."""
    unknown = ledger.payments_of(recruitment.study).filter(assignment__recruitment=recruitment, state=State.UNKNOWN)
    for payment in unknown.exclude(Payment.by_approval()):
        if _has_arrived(payment, client):
            ledger.settle(payment, [State.UNKNOWN], reason="the platform shows it")


class _Sender:
    def __init__(self, recruitment: Recruitment, client: PlatformClient) -> None:
        self.recruitment, self.client, self.outages = recruitment, client, 0

    def send(self, queued: Sequence[Payment]) -> None:
        for payment in queued:
            if payment.is_by_approval:
                self._approve(payment)
        bonuses = [payment for payment in queued if not payment.is_by_approval]
        batches = deque(_batches(bonuses, self.client.bonuses_at_once))
        while batches:
            batches.extendleft([payment] for payment in reversed(self._pay(batches.popleft())))

    def _approve(self, payment: Payment) -> None:
        submission = payment.assignment.submission
        if self._start([payment]):
            self._call([payment], lambda: self.client.approve(submission.remote_id))
        if payment.state == State.PAID:
            Submission.objects.filter(pk=submission.pk).update(status=Submission.Status.APPROVED)

    def _pay(self, batch: list[Payment]) -> list[Payment]:
        """Send a batch of bonuses. Return those to try one by one, so that one bad row does not stop the rest."""
        if not (batch := [payment for payment in batch if self._look_first(payment)]):
            return []
        try:
            pay = self.client.prepare(self.recruitment.remote_id, [_bonus(payment) for payment in batch])
        except RecruiterError as error:
            self._count(error)
            if len(batch) == 1:
                _fail(batch, str(error))
            return batch if len(batch) > 1 else []
        if not self._start(batch):
            return list(_queued(batch)) if len(batch) > 1 else []
        self._call(batch, pay, if_refused=State.QUEUED if len(batch) > 1 else State.FAILED)
        return [payment for payment in batch if payment.state == State.QUEUED]

    def _look_first(self, payment: Payment) -> bool:
        """Whether to send it. A first try counts their existing bonuses, and a later one checks if it has arrived."""
        self._check_outages()
        try:
            if payment.sent_at is None and payment.other_bonuses is None:
                payment.other_bonuses = max(0, _shown(payment, self.client) - _alike(payment, [State.PAID]))
            elif payment.sent_at and _has_arrived(payment, self.client):
                ledger.settle(payment, [State.QUEUED], reason="the platform shows it")
        except RecruiterError as error:
            self._count(error)
            # With no count from before, a lost reply could never be reconciled. A refusal would never give one.
            if payment.sent_at or isinstance(error, Uncertain | Busy):
                _fail([payment], f"It could not be checked against earlier bonuses. {error}")
        return payment.state == State.QUEUED

    def _start(self, batch: list[Payment]) -> bool:
        """Mark the whole batch as sending, or none of it. Of several senders, exactly one gets True."""
        self._check_outages()
        with transaction.atomic():
            lock_study(self.recruitment.study_id)
            stored = dict(_queued(batch).values_list("pk", "sent_at"))
            if stored != {payment.pk: payment.sent_at for payment in batch}:
                return False
            now = timezone.now()
            moved = [move(p, [State.QUEUED], State.SENDING, sent_at=now, other_bonuses=p.other_bonuses) for p in batch]
            transaction.set_rollback(not all(moved))
        return all(moved)

    def _call(self, batch: list[Payment], call: Callable[[], None], if_refused: str = State.FAILED) -> None:
        try:
            call()
        except RecruiterError as error:
            self._count(error)
            to = State.UNKNOWN if isinstance(error, Uncertain) else if_refused
            for payment in batch:
                move(payment, [State.SENDING], to, problem=str(error))
        else:
            self.outages = 0
            for payment in batch:
                ledger.settle(payment, Payment.IN_FLIGHT)

    def _count(self, error: RecruiterError) -> None:
        self.outages += isinstance(error, Uncertain | Busy)

    def _check_outages(self) -> None:
        if self.outages >= MOST_OUTAGES:
            raise Refused("Not sent, because the platform kept failing. Pay again later.")


def _batches(bonuses: Sequence[Payment], size: int) -> list[list[Payment]]:
    """Split bonuses into batches that hold each person once, so that each payment is a bonus of its own there."""
    rounds: dict[int, list[Payment]] = defaultdict(list)
    seen: dict[int, int] = defaultdict(int)
    for payment in bonuses:
        rounds[seen[payment.assignment_id]].append(payment)
        seen[payment.assignment_id] += 1
    return [each[start : start + size] for each in rounds.values() for start in range(0, len(each), size)]


def _bonus(payment: Payment) -> Bonus:
    """Describe a payment as a bonus. The worker reads the reason, so a researcher's note on it is not sent."""
    submission = payment.assignment.submission
    words = script_of(payment.assignment.version_id).words
    reason = words.get(f"paid_{payment.kind}", words["paid_other"])
    return Bonus(payment.token, submission.remote_id, submission.participant.platform_id, payment.amount, reason)


def _has_arrived(payment: Payment, client: PlatformClient) -> bool:
    """Whether the platform shows this bonus. Equal amounts look alike, so it must show all that may have been sent."""
    if payment.other_bonuses is None:
        return False
    shown = _shown(payment, client)
    return shown > payment.other_bonuses + _alike(payment, Payment.COMMITTED)


def _shown(payment: Payment, client: PlatformClient) -> int:
    return client.bonuses(payment.assignment.submission.remote_id).count(payment.amount)


def _alike(payment: Payment, states: Iterable[str]) -> int:
    """The person's other bonuses of this amount that we have sent."""
    sent = Payment.objects.filter(assignment=payment.assignment_id, amount=payment.amount, state__in=states)
    return sent.exclude(pk=payment.pk).exclude(sent_at=None).exclude(Payment.by_approval()).count()


def _queued(batch: Sequence[Payment]) -> QuerySet[Payment]:
    return Payment.objects.filter(pk__in=[payment.pk for payment in batch], state=State.QUEUED).order_by("pk")


def _fail(payments: Iterable[Payment], problem: str) -> None:
    for payment in payments:
        move(payment, [State.QUEUED], State.FAILED, problem=problem)
