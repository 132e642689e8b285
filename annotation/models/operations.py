"""Workers' heartbeats, and the record of restored backups."""

from collections.abc import Iterable

from django.db import models
from django.utils import timezone

__all__ = ["Heartbeat", "Restoration"]


class Heartbeat(models.Model):
    """When a worker that takes this queue last looked for jobs. One more row is the health check's."""

    queue = models.CharField(max_length=12, primary_key=True)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"heartbeat of {self.queue}"

    @staticmethod
    def note(queues: Iterable[str]) -> None:
        beats = [Heartbeat(queue=queue) for queue in sorted(queues)]
        Heartbeat.objects.bulk_create(beats, update_conflicts=True, update_fields=["at"], unique_fields=["queue"])


class Restoration(models.Model):
    """One restore of a backup."""

    backed_up_at = models.DateTimeField()
    at = models.DateTimeField(default=timezone.now)
    casts_doubt = models.BooleanField()  # Whether anyone may have been paid between those two times.

    def __str__(self) -> str:
        return f"restoration {self.pk}"
