"""Housekeeping that nothing waits for, and the workers' signs of life."""

from datetime import timedelta

from django.conf import settings
from django.contrib.sessions.models import Session
from django.utils import timezone

from annotation.models import Allowance, Heartbeat, Study
from annotation.services import slots

HEARTBEAT = timedelta(seconds=15)
SILENCE = 4 * HEARTBEAT


def tidy() -> None:
    """Frees the slots of people who ran out of time, and deletes the log-ins and rate counts that have ended."""
    now = timezone.now()
    for study in Study.objects.filter(rehearsal_of=None):  # A simulation keeps a clock of its own.
        slots.expire_overdue(study)
    Session.objects.filter(expire_date__lte=now).delete()
    Allowance.objects.filter(ends_at__lte=now).delete()


def note_heartbeat(queues: set[str]) -> None:
    """In the database for `doctor`, and in a file for a container's health check."""
    beats = [Heartbeat(queue=queue) for queue in sorted(queues)]
    Heartbeat.objects.bulk_create(beats, update_conflicts=True, update_fields=["at"], unique_fields=["queue"])
    (settings.DATA_DIR / "worker-alive").touch()


def attended_queues() -> set[str]:
    return set(Heartbeat.objects.filter(at__gt=timezone.now() - SILENCE).values_list("queue", flat=True))
