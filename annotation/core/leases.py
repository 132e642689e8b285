"""Runs one job under a lease, in a worker or in a command, and records how it ended."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django import db
from django.db.models import Case, F, Q, QuerySet, Value, When
from django.utils import timezone

from annotation.core.db import guard
from annotation.core.db.faults import Fault, explain, fault_of
from annotation.core.errors import Refusal
from annotation.models import Job

State = Job.State
BEAT_SECONDS = 2
LEASE = timedelta(seconds=20)
SILENCE = timedelta(seconds=6)  # After so long without a beat, a command takes a job over.
CLOCKS_DIFFER = timedelta(seconds=5)  # Between machines, at most. A time later than that shows a clock that went back.
RETRY_SECONDS = (5, 30, 120)
OUTAGE_RETRY_SECONDS = (5, 10, 20, 40, 80, 160, 300, 300, 600, 600, 600, 900)  # An hour in all.

logger = logging.getLogger(__name__)
Progress = Callable[[int, int], object]
OnWait = Callable[[datetime], object]  # Told when a service makes the job wait.


class Interrupted(Exception):
    """Raised by a job that stops early because `Work.stop` is set."""


class Work:
    """What a job's function is given. It lasts for one attempt."""

    def __init__(self, job: Job, on_progress: Progress | None = None, stop: threading.Event | None = None) -> None:
        self.job, self.on_progress = job, on_progress
        self.study_id, self.subject_id, self.arguments = job.study_id or 0, job.subject_id, job.arguments
        self.stop = stop or threading.Event()
        self.done = self.total = 0
        self.on_wait: OnWait = lambda until: None

    def progress(self, done: int, total: int) -> None:
        self.done, self.total = done, total
        if self.on_progress:
            self.on_progress(done, total)

    def renew(self) -> bool:
        """Extend the lease. False if the job was cancelled or taken over, which cannot happen in your transaction."""
        changes = {"lease_until": timezone.now() + LEASE, "done": self.done, "total": self.total}
        if not self.held.update(**changes):
            self.stop.set()
            return False
        return True

    @property
    def held(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, state=State.RUNNING, attempts=self.job.attempts)


Function = Callable[[Work], object]


def is_due() -> Q:
    """Match the jobs that are due. One that seems to be queued in the future is too, since the clock went back."""
    now = timezone.now()
    return Q(state=State.QUEUED) & (Q(due_at__lte=now) | Q(queued_at__gt=now + CLOCKS_DIFFER))


def is_held() -> Q:
    now = timezone.now()
    return Q(state=State.RUNNING, lease_until__gt=now, lease_until__lte=now + LEASE + CLOCKS_DIFFER)


def shorten_leases() -> None:
    """Cut back leases that end too far ahead, as they do after the clock is set back."""
    until = timezone.now() + LEASE
    if (too_long := Job.objects.filter(state=State.RUNNING, lease_until__gt=until + CLOCKS_DIFFER)).exists():
        too_long.update(lease_until=until)


def perform(job_id: int, function_for: Callable[[str], Function], stop: threading.Event | None = None) -> None:
    """Run a job in a worker. Of several that are sent the same job, one runs it. Setting `stop` queues it again."""
    guard.current().begin_work()
    try:
        if job := _claim(job_id, is_due(), attended=False):
            _do(Work(job, stop=stop), function_for)
    except db.Error as error:  # The job is still queued, or its lease lapses. Either way a sweep sends it again.
        logger.warning("Job %s could not be begun or ended. %s", job_id, explain(error))


def _do(work: Work, function_for: Callable[[str], Function]) -> None:
    try:
        with _beating(work):
            function_for(work.job.kind)(work)
    except Interrupted:
        work.held.update(state=State.QUEUED, again=False, sent_at=None)
    except Refusal as refusal:
        _finish(work, State.FAILED, str(refusal))
    except Exception as error:
        logger.exception("%s failed", work.job)
        _retry(work, error)
    else:
        _finish(work, State.DONE)


def run_in_foreground(
    job_id: int, function: Function, on_progress: Progress, stop: threading.Event, on_wait: OnWait | None = None
) -> None:
    """Run a job in this command, and raise what it raises. If it is running elsewhere, wait for that first."""
    while not (job := _claim(job_id, _unattended(), attended=True, again=False, failures=0, outages=0)):
        shorten_leases()
        on_progress(*Job.objects.values_list("done", "total").get(pk=job_id))
        if stop.is_set():
            raise Interrupted
        time.sleep(0.5)
    work = Work(job, on_progress, stop)
    work.on_wait = on_wait or work.on_wait
    try:
        with _beating(work):
            function(work)
    except (Interrupted, KeyboardInterrupt):
        _finish(work, State.CANCELLED)
        raise
    except Exception as error:
        _finish(work, State.FAILED, _explain(error))
        raise
    _finish(work, State.DONE)


def _unattended() -> Q:
    return ~Q(state=State.RUNNING) | Q(lease_until__lt=timezone.now() + LEASE - SILENCE)


def _claim(job_id: int, free: Q, **fields: Any) -> Job | None:
    lease = {"state": State.RUNNING, "attempts": F("attempts") + 1, "lease_until": timezone.now() + LEASE, "error": ""}
    with db.transaction.atomic():
        return Job.objects.get(pk=job_id) if Job.objects.filter(free, pk=job_id).update(**lease, **fields) else None


@contextmanager
def _beating(work: Work) -> Iterator[None]:
    ended, contents = threading.Event(), guard.current().contents

    def beat() -> None:
        guard.current().join_work(contents)
        while not ended.wait(BEAT_SECONDS):
            try:
                work.renew()
            except db.Error as error:  # If the database stays away the lease lapses, and a later beat finds that out.
                if fault_of(error) is Fault.REPLACED:
                    work.stop.set()
            db.connection.close_if_unusable_or_obsolete()
        db.connection.close()

    thread = threading.Thread(target=beat, daemon=True)
    if not db.connection.in_atomic_block:  # Nobody else can see a claim that is not committed.
        thread.start()
    try:
        yield
    finally:
        ended.set()
        if thread.is_alive():
            thread.join()


def _finish(work: Work, state: str, error: str = "") -> None:
    then = Case(When(again=True, then=Value(State.QUEUED)), default=Value(state))
    ending = {"error": error, "done": work.done, "total": work.total, "finished_at": timezone.now()}
    work.held.update(state=then, again=False, sent_at=None, **ending)


def _retry(work: Work, error: Exception) -> None:
    """Queue a failed job again, or give up. Database outages get more tries than other errors, counted apart."""
    if not db.connection.in_atomic_block:
        db.connection.close_if_unusable_or_obsolete()
    job, is_outage = work.job, fault_of(error) not in (None, Fault.DAMAGED)
    waits = OUTAGE_RETRY_SECONDS[job.outages :] if is_outage else RETRY_SECONDS[job.failures - job.outages :]
    # From the counts at the claim: a job that asks for itself again has reset those in its row.
    counts = {"failures": job.failures + 1, "outages": job.outages + is_outage, "error": _explain(error)}
    now, ended = timezone.now(), {"again": False, "sent_at": None, **counts}
    if waits:
        work.held.update(state=State.QUEUED, queued_at=now, due_at=now + timedelta(seconds=waits[0]), **ended)
    else:
        work.held.update(state=State.FAILED, finished_at=now, done=work.done, total=work.total, **ended)


def _explain(error: Exception) -> str:
    """Word an error for the job's page. An unexpected one could quote a participant or a key, so it is only named."""
    if fault := fault_of(error):
        return fault.value
    return str(error) if isinstance(error, Refusal) else f"An unexpected {type(error).__name__}. The log has details."
