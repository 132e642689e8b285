"""Runs jobs in the test's own thread, as a worker would."""

from django.utils import timezone

from annotation.core.job_registry import function_for
from annotation.core.leases import perform
from annotation.models import Job


def drain(*kinds, check=True):
    """Run every job that is due, and those that they ask for. With `check`, one that goes wrong fails the test."""
    for _ in range(100):
        due = Job.objects.filter(state="queued", due_at__lte=timezone.now()).order_by("due_at", "pk")
        ids = list((due.filter(kind__in=kinds) if kinds else due).values_list("pk", flat=True))
        if not ids:
            return
        for pk in ids:
            perform(pk, function_for)
        errors = list(Job.objects.filter(pk__in=ids).exclude(error="").values_list("kind", "error"))
        assert not (check and errors), errors
    raise AssertionError("jobs keep asking for more jobs")
