"""Periodic housekeeping, and the workers' heartbeats."""

from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.sessions.models import Session
from django.utils import timezone

from annotation.core.leases import CLOCKS_DIFFER
from annotation.models import Allowance, Assignment, Heartbeat, Study
from annotation.participation import slots
from annotation.studies import staging
from annotation.studies.version_cache import script_of

HEARTBEAT = timedelta(seconds=15)
SILENCE = 4 * HEARTBEAT


def tidy() -> None:
    """Free the slots of people who ran out of time. Delete ended log-ins and rate counts, and killed loads."""
    now = timezone.now()
    for study in Study.objects.filter(rehearsal_of=None):  # A simulation keeps a clock of its own.
        _shorten_holds(study, now)
        slots.expire_overdue(study)
    Session.objects.filter(expire_date__lte=now).delete()
    Allowance.objects.filter(ends_at__lte=now).delete()
    staging.clear_abandoned()


def _shorten_holds(study: Study, now: datetime) -> None:
    """After the clock goes back, cut each hold to the time that someone who has just begun would have."""
    early = study.assignments.filter(state=Assignment.State.ACTIVE, started_at__gt=now + CLOCKS_DIFFER)
    for version_id in set(early.values_list("version", flat=True)):
        until = now + timedelta(minutes=script_of(version_id).design.hold_minutes)
        early.filter(version=version_id, expires_at__gt=until).update(expires_at=until)


def note_heartbeat(queues: set[str]) -> None:
    """Record a heartbeat: in the database for `doctor`, and in a file for a container's health check."""
    Heartbeat.note(queues)
    (settings.DATA_DIR / "worker-alive").touch()


def attended_queues() -> set[str]:
    recent = Heartbeat.objects.filter(at__range=(timezone.now() - SILENCE, timezone.now() + SILENCE))
    return set(recent.values_list("queue", flat=True))
