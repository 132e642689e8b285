"""The installation's own records: API tokens, rate limits, button presses, heartbeats and restores."""

from collections.abc import Iterable

from django.conf import settings
from django.db import models
from django.utils import timezone


class Heartbeat(models.Model):
    """When a worker that takes this queue last looked for jobs. One more row is the health check's."""

    queue = models.CharField(max_length=12, primary_key=True)
    at = models.DateTimeField(default=timezone.now)

    @staticmethod
    def note(queues: Iterable[str]) -> None:
        beats = [Heartbeat(queue=queue) for queue in sorted(queues)]
        Heartbeat.objects.bulk_create(beats, update_conflicts=True, update_fields=["at"], unique_fields=["queue"])


class Restoration(models.Model):
    """One restore of a backup."""

    backed_up_at = models.DateTimeField()
    at = models.DateTimeField(default=timezone.now)
    casts_doubt = models.BooleanField()  # Whether anyone may have been paid between those two times.


class ApiToken(models.Model):
    """A token for the API. Only a digest is kept, so that a copy of the database gives no access."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    full_access = models.BooleanField(default=False)  # Without it, the token is a viewer even of its user's studies.
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name


class Allowance(models.Model):
    """How much of a rate limit is used. It is in the database so that every process counts together."""

    key = models.CharField(max_length=64, primary_key=True)  # A keyed digest: people type passwords as usernames.
    used = models.PositiveIntegerField(default=0)
    ends_at = models.DateTimeField(db_index=True)


class ButtonPress(models.Model):
    """A researcher's latest form and its outcome, so that a double press is carried out once by any process."""

    key = models.CharField(max_length=64, primary_key=True)  # A keyed digest of what was sent.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    location = models.TextField(blank=True)  # Where it led. Blank while it is being carried out.
    messages = models.JSONField(default=list)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"button press at {self.at}"
