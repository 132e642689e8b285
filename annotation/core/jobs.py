"""Queues jobs and finds those that are due. Each change is one conditional update, so a repeated message is safe.

A job that meets a busy, full or absent database is tried 12 more times over an hour. After any other error it is tried
again after 5 s, 30 s and 2 minutes, and is then shown as failed. If the clock is set back, queued jobs run at once.
"""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db.models import Case, F, Q, QuerySet, Value, When
from django.db.models.functions import Least
from django.utils import timezone

from annotation.core.leases import is_due, shorten_leases
from annotation.models import Assignment, Job, statements

State = Job.State
# Each queue has threads of its own, so that a long model run never delays a payment.
QUICK, MODELS = "quick", "models"
RESEND_AFTER = timedelta(seconds=10)
MOST_LAPSES = 25  # Past this, the job is taken to be what kills its workers.
MOST_SENT_AT_ONCE = 200
SHARED_DELAY, PEOPLE_PER_DELAY = timedelta(seconds=10), 1_000
AFRESH = {"sent_at": None, "failures": 0, "outages": 0, "error": ""}


def enqueue(
    kind: str,
    study_id: int | None,
    subject_id: int = 0,
    *,
    delay: timedelta = timedelta(0),
    arguments: Mapping[str, Any] | None = None,
    queue: str = QUICK,
) -> None:
    """Queue a job to run once more from its start, after `delay` at the latest. Call it in your transaction."""
    now, details = timezone.now(), {"arguments": dict(arguments or {}), "queue": queue}
    due_at = now + delay
    job = Job.objects.filter(study=study_id, kind=kind, subject_id=subject_id)
    sooner = {"due_at": Least("due_at", Value(due_at)), "queued_at": now}
    if job.filter(Q(state=State.QUEUED) | Q(again=True)).update(**sooner, **details):
        return
    new = Job(study_id=study_id, kind=kind, subject_id=subject_id, due_at=due_at, **details)
    Job.objects.bulk_create([new], ignore_conflicts=True)
    running = Q(state=State.RUNNING)
    job.update(
        state=Case(When(running, then="state"), default=Value(State.QUEUED)),
        again=Case(When(running, then=True), default=False),
        **{"due_at": due_at, "queued_at": now, **AFRESH, **details},
    )


def enqueue_shared(kind: str, study_id: int) -> None:
    """Queue a job that reads the whole study. A crowd of callers shares one run, and a larger study waits longer."""
    if not lock_if_queued(kind, study_id):
        people = Assignment.objects.filter(study=study_id, state=Assignment.State.COMPLETED).count()
        enqueue(kind, study_id, delay=SHARED_DELAY * (1 + people // PEOPLE_PER_DELAY))


def lock_if_queued(kind: str, study_id: int) -> bool:
    """Keep a queued job from starting until your transaction ends. False if it is not queued."""
    return bool(statements.update(Job, {"again": False}, study=study_id, kind=kind, subject_id=0, state=State.QUEUED))


def cancel(job: Job) -> bool:
    """Cancel a queued or running job. Whoever is running it stops within a few seconds."""
    pending = Job.objects.filter(pk=job.pk, state__in=Job.PENDING)
    return bool(pending.update(state=State.CANCELLED, again=False, finished_at=timezone.now()))


def retry_failed(study_id: int) -> int:
    """Queue the study's failed jobs again, except model runs: those spend money, so each is resumed by itself."""
    failed = Job.objects.filter(study_id=study_id, state=State.FAILED, run=None)
    return failed.update(state=State.QUEUED, due_at=timezone.now(), queued_at=timezone.now(), **AFRESH)


def sweep(queue: str) -> list[int]:
    """Take back lapsed leases, and return the jobs to send: those that are due, and were not sent a moment ago."""
    now = timezone.now()
    shorten_leases()
    _take_back(Q(queue=queue, state=State.RUNNING, lease_until__lt=now))
    unsent = Q(sent_at=None) | ~Q(sent_at__range=(now - RESEND_AFTER, now + RESEND_AFTER))
    ids = list(Job.objects.filter(unsent, pk__in=due_ids(queue)[:MOST_SENT_AT_ONCE]).values_list("pk", flat=True))
    if ids:
        Job.objects.filter(pk__in=ids).update(sent_at=now)
    return ids


def due_ids(queue: str) -> QuerySet[Job, int]:
    return Job.objects.filter(is_due(), queue=queue).order_by("due_at").values_list("pk", flat=True)


def _take_back(lapsed: Q) -> None:
    jobs = Job.objects.filter(lapsed)
    if not jobs.exists():  # Reading takes no lock, and on most sweeps there is nothing to write.
        return
    jobs.filter(attended=True, again=False).update(state=State.CANCELLED, error="The command was interrupted.")
    jobs.filter(failures__gte=MOST_LAPSES).update(
        state=State.FAILED, again=False, error="Its worker died each time. Check that the machine has enough memory."
    )
    jobs.update(state=State.QUEUED, again=False, sent_at=None, failures=F("failures") + 1, outages=F("outages") + 1)
