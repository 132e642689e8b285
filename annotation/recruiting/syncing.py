"""Reads listings, submissions and bonuses back from the platforms. Safe to repeat, and to run twice at once.

A worker syncs every 2 minutes while a listing is open, and every 30 minutes for up to 31 days while pay is unsettled. A
returned or timed-out submission frees the place of someone who has not finished. Pay does not wait for demographics.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation.core import jobs
from annotation.core.errors import Refusal
from annotation.core.states import lock_study, log, move
from annotation.engine.platforms import PLATFORMS
from annotation.models import Assignment, Demographics, Participant, Payment, Recruitment, Study, Submission
from annotation.money import ledger, undoing
from annotation.participation import slots
from annotation.recruiting import connections, paying, recruitments
from annotation.recruiting.follow_ups import Cohort
from annotation.recruiting.platforms.interface import Busy, Gone, PlatformClient, RecruiterError, Refused, Submitted
from studytext.wording import counted

State, Status, Kind = Recruitment.State, Submission.Status, Payment.Kind
IDLE_DELAY = timedelta(minutes=30)
WATCHED_FOR = timedelta(days=31)  # By then every platform has approved by itself whatever was left.
LEFT = {Status.RETURNED.value: Assignment.State.RETURNED, Status.TIMED_OUT.value: Assignment.State.EXPIRED}


def with_sandbox_copies(study: Study) -> list[Study]:
    """List the study, and the rehearsal copies that its sandbox launches went into."""
    copies = study.rehearsals.order_by("pk").prefetch_related("recruitments")
    return [study, *(copy for copy in copies if any(map(connections.in_reach, copy.recruitments.all())))]


def sync(study: Study, thorough: bool = False) -> list[str]:
    """Read every listing back from its platform. Return what went wrong, which is also kept on each recruitment.

    `thorough` reads known demographics again, and counts a failure to read them or to update an allowlist.
    """
    slots.expire_overdue(study)
    paying.doubt_stale(study)
    problems = []
    for recruitment in _listed(study).exclude(state=State.FAILED):
        try:
            _sync(recruitment, connections.client_for(recruitment), thorough)
        except Recruitment.DoesNotExist:
            continue  # Its launch was refused meanwhile.
        except RecruiterError as error:
            if isinstance(error, Gone) and _is_over(recruitment):
                continue
            problems.append(f"{recruitment.get_recruiter_display()}: {error}")
            recruitments.store(recruitment, problem=str(error))
    if Payment.objects.filter(assignment__recruitment__in=_listed(study), state=Payment.State.QUEUED).exists():
        jobs.enqueue("pay", study.pk, delay=slots.SYNC_DELAY)
    return problems


def keep_in_sync(study: Study) -> None:
    """Sync as a scheduled job. It asks for its next run first, so that no failure ends the schedule."""
    if delay := _next_delay(study):
        jobs.enqueue("sync", study.pk, delay=delay)
    if any(map(connections.in_reach, _listed(study))):
        sync(study)


def record(recruitment: Recruitment, rows: Iterable[Submitted]) -> None:
    """Store what the platform says of each person, and follow it with their slot and their pay."""
    known = {found.participant.platform_id: found for found in recruitment.submissions.select_related("participant")}
    people = dict(recruitment.assignments.values_list("participant__platform_id", "pk"))
    # Someone listed twice is judged by the submission that counts.
    for row in {row.worker: row for row in sorted(rows, key=lambda row: row.status in Submission.CONFIRMED)}.values():
        said, stored = _fields(row, people.get(row.worker)), known.get(row.worker)
        if stored is None and not (row.worker in people or row.status in Submission.CONFIRMED):
            continue  # They have agreed to nothing and ask for nothing, so nothing about them is stored.
        if stored is None or any(getattr(stored, name) != value for name, value in said.items()):
            _store(recruitment, row.worker, said)
    _settle_late(recruitment)


def _sync(recruitment: Recruitment, client: PlatformClient, thorough: bool) -> None:
    with suppress(Refusal), connections.lock_listings(recruitment.study, seconds=0):  # Or a launch is at work on it.
        _follow(recruitment, client)
    if recruitment.remote_id:
        _correct_rewards(recruitment)
        began = timezone.now()
        record(recruitment, client.submissions(recruitment.remote_id))
        Recruitment.objects.filter(pk=recruitment.pk).update(synced_at=began)
        paying.reconcile(recruitment, client)
        with _deciding_no_pay(recruitment, thorough):
            try:
                _update_allowlist(recruitment, client)
            finally:
                _read_demographics(recruitment, client, thorough)


@contextmanager
def _deciding_no_pay(recruitment: Recruitment, thorough: bool) -> Iterator[None]:
    """Keep a failure on the recruitment. Only a thorough sync counts it, so that pay never waits for it."""
    try:
        yield
    except RecruiterError as error:
        if thorough:
            raise
        recruitments.store(recruitment, problem=str(error))


def _update_allowlist(recruitment: Recruitment, client: PlatformClient) -> None:
    """Add those who have become due for a follow-up, and take off any who have withdrawn or come by another route."""
    cohort = Cohort.of(recruitment.study) if recruitment.group_id and recruitment.state != State.CLOSED else None
    if cohort and (refused := client.allow(recruitment.group_id, cohort.allowed(PLATFORMS[recruitment.recruiter]))):
        who = f"{counted(refused, 'person', 'people')} who finished {cohort.earlier}"
        raise Refused(f"{who} could not be put on the allowlist. Each sync tries again.")


def _is_over(recruitment: Recruitment) -> bool:
    unsettled = Payment.objects.filter(assignment__recruitment=recruitment, state__in=Payment.UNSETTLED)
    return recruitment.state == State.CLOSED and not unsettled.exists()


def _follow(recruitment: Recruitment, client: PlatformClient) -> None:
    recruitment.refresh_from_db()
    listing = recruitments.follow(recruitment, client)
    if listing is None:
        move(recruitment, [State.LAUNCHING], State.UNKNOWN, problem="The launch was cut off.")
    elif recruitment.state == State.CLOSED and listing.phase in ("open", "scheduled"):
        client.close(listing.id)  # A returned place reopens a full study, and a closed draft can still be published.


def _correct_rewards(recruitment: Recruitment) -> None:
    """Correct base pay that was owed before a sync saw the listing's real reward. A shortfall becomes a top-up."""
    rewards = Payment.objects.filter(kind=Kind.BASE, assignment__recruitment=recruitment, undo_to="")
    wrong = rewards.exclude(amount=recruitment.reward or 0).exclude(state=Payment.State.CANCELLED)
    if not recruitment.reward or recruitment.state in (*recruitments.UNSURE, State.DRAFT) or not wrong.exists():
        return
    with transaction.atomic():
        lock_study(recruitment.study_id)
        for payment in wrong:
            Payment.objects.filter(pk=payment.pk).update(amount=recruitment.reward)
            reason = f"the platform pays {recruitment.reward}, and not {payment.amount}"
            log(payment, payment.state, "amount corrected", reason=reason)
            if (short := payment.amount - recruitment.reward) > 0:
                number = payment.assignment.payments.filter(kind=Kind.TOP_UP).count() + 1
                details = {"number": number, "amount": short, "currency": payment.currency}
                payment.assignment.payments.create(kind=Kind.TOP_UP, **details)


def _fields(row: Submitted, assignment_id: int | None) -> dict[str, object]:
    said = {"remote_id": row.id, "status": row.status, "code": row.code.replace("\0", "")[:100]}
    return {**said, "return_requested": row.return_requested, "assignment_id": assignment_id}


@transaction.atomic
def _store(recruitment: Recruitment, worker: str, said: dict[str, object]) -> None:
    lock_study(recruitment.study_id)
    if Recruitment.objects.filter(pk=recruitment.pk, erased_at__isnull=False).exists():
        return  # Since this sync began.
    person, _ = Participant.objects.get_or_create(platform=recruitment.recruiter, platform_id=worker)
    submission, _ = recruitment.submissions.get_or_create(participant=person, defaults=said)
    if submission.status == Status.APPROVED:  # Nothing undoes an approval, so any other word is older than ours.
        said = said | {"status": Status.APPROVED}
    vars(submission).update(said)
    submission.save()
    if submission.assignment_id:
        apply(submission)
    elif submission.status in LEFT:
        submission.delete()
        Participant.objects.filter(pk=person.pk, assignments=None, submissions=None).delete()


def apply(submission: Submission, actor: str = "", reason: str = "") -> None:
    """Bring an attempt's slot and pay into line with its submission. The study must be locked."""
    assignment, status = Assignment.objects.get(pk=submission.assignment_id or 0), submission.status
    reason = reason or f"{submission.get_status_display().lower()} on the platform"
    # Whoever has left the platform without finishing here is not coming back, unless their time merely ran out.
    if status != Status.WORKING and assignment.state == Assignment.State.ACTIVE:
        slots.release(assignment, LEFT.get(status, Assignment.State.EXPIRED), actor=actor, reason=reason)
    if status == Status.APPROVED:
        _record_reward(submission, assignment, actor, reason)
    elif status == Status.SCREENED_OUT:
        for payment in assignment.payments.filter(kind=Kind.SCREEN_OUT):
            ledger.settle(payment, Payment.RELEASABLE, actor, reason)
    elif status == Status.REJECTED and not withdrew_midway(assignment):  # They were told that they keep their bonus.
        ledger.cancel_unsent(assignment, reason, actor)


def withdrew_midway(assignment: Assignment) -> bool:
    return assignment.state == Assignment.State.WITHDRAWN and assignment.finished_at is None


def _record_reward(submission: Submission, assignment: Assignment, actor: str, reason: str) -> None:
    """Record an approved submission's reward as paid, whatever was owed."""
    undoing.make_way_for_reward(assignment, actor)
    rewards, listed = list(assignment.payments.filter(Payment.by_approval())), submission.recruitment
    if not rewards and listed.reward:
        rewards = [assignment.payments.create(kind=Kind.BASE, amount=listed.reward, currency=listed.currency)]
    for payment in rewards:
        ledger.settle(payment, (*Payment.UNSETTLED, Payment.State.CANCELLED), actor, reason)


def _settle_late(recruitment: Recruitment) -> None:
    """Apply the platform's decisions to pay that became owed, or was sent, after it had decided."""
    unpaid = Payment.objects.filter(assignment__recruitment=recruitment, state__in=Payment.UNSETTLED)
    approved = Q(Payment.by_approval(), assignment__submission__status=Status.APPROVED)
    screened = Q(kind=Kind.SCREEN_OUT, assignment__submission__status=Status.SCREENED_OUT)
    rejected = Q(assignment__submission__status=Status.REJECTED, state__in=Payment.RELEASABLE) & ~Q(kind=Kind.MANUAL)
    rejected &= ~Q(assignment__state=Assignment.State.WITHDRAWN, assignment__finished_at=None)
    late = unpaid.filter(approved | screened | rejected).values("assignment")
    for submission in recruitment.submissions.filter(assignment__in=late):
        with transaction.atomic():
            lock_study(recruitment.study_id)
            apply(submission)


def _read_demographics(recruitment: Recruitment, client: PlatformClient, thorough: bool) -> None:
    people = recruitment.assignments.filter(submission__isnull=False).exclude(state=Assignment.State.WITHDRAWN)
    missing = people.filter(submission__status__in=Submission.CONFIRMED, demographics=None)
    if not (people if thorough else missing).exists():
        return
    try:
        rows = client.demographics(recruitment.remote_id)
    except Busy:
        raise
    except Refused as refusal:  # Exports with prescreeners can be limited, and someone may have used them up.
        _store_demographics(recruitment, missing, client.demographics(recruitment.remote_id, with_screeners=False))
        raise Refused(f"The demographics were read without the prescreener answers. {refusal}") from None
    _store_demographics(recruitment, people, rows)


@transaction.atomic
def _store_demographics(
    recruitment: Recruitment, people: QuerySet[Assignment], rows: dict[str, dict[str, str]]
) -> None:
    lock_study(recruitment.study_id)
    ids = people.values_list("pk", "participant__platform_id")
    found = [Demographics(assignment_id=pk, answers=rows[worker]) for pk, worker in ids if worker in rows]
    upsert = {"update_fields": ["answers"], "unique_fields": ["assignment"]}
    Demographics.objects.bulk_create(found, update_conflicts=True, **upsert)  # type: ignore[arg-type]


def _next_delay(study: Study) -> timedelta | None:
    """When to sync next: soon while people may come or money is moving, later while pay is unsettled, or never."""
    listed = [found for found in _listed(study) if connections.in_reach(found)]
    people = Assignment.objects.filter(recruitment__in=listed)
    payments, now = Payment.objects.filter(assignment__in=people), timezone.now()
    if (
        any(found.state in (State.OPEN, State.LAUNCHING) for found in listed)
        or people.filter(expires_at__gt=now).exists()
        or payments.filter(state__in=Payment.IN_FLIGHT, released_at__gt=now - IDLE_DELAY).exists()
    ):
        return slots.SYNC_DELAY
    recent = [found for found in listed if found.created_at > now - WATCHED_FOR]
    waiting = any(found.state in (State.UNKNOWN, State.DRAFT, State.PAUSED) for found in recent)
    waiting = waiting or any(found.state == State.SCHEDULED for found in listed)
    unsettled = payments.filter(state__in=Payment.UNSETTLED, created_at__gt=now - WATCHED_FOR)
    return IDLE_DELAY if waiting or unsettled.exists() else None


def _listed(study: Study) -> QuerySet[Recruitment]:
    return ledger.listings_of(study).filter(erased_at=None)
