from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotation.models.studies import Study


class Job(models.Model):
    """Work for a worker. The row is the truth: a message to Celery carries only its id, and may be lost."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    PENDING = (State.QUEUED, State.RUNNING)

    # None for an import, which belongs to no study.
    study = models.ForeignKey(Study, models.CASCADE, null=True, blank=True, related_name="jobs", db_index=False)
    kind = models.CharField(max_length=30)
    subject_id = models.BigIntegerField(default=0)  # The row that it is about, in a table that its kind implies.
    arguments = models.JSONField(default=dict, blank=True)
    queue = models.CharField(max_length=12)
    state = models.CharField(max_length=12, choices=State, default=State.QUEUED)
    again = models.BooleanField(default=False)  # It was asked for while it ran, so it runs once more.
    attended = models.BooleanField(default=False)  # A command is doing it, so no worker takes it over.
    attempts = models.PositiveIntegerField(default=0)  # Only ever grows, so that it names who holds the lease.
    failures = models.PositiveIntegerField(default=0)  # Since it was last asked for.
    outages = models.PositiveIntegerField(default=0)  # Those of its failures that a database or a worker caused.
    error = models.TextField(blank=True)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    queued_at = models.DateTimeField(default=timezone.now)  # When `due_at` was set. It shows a clock that went back.
    sent_at = models.DateTimeField(null=True, blank=True)
    lease_until = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "kind", "subject_id"], name="one_job_per_subject"),
            models.UniqueConstraint(fields=["kind", "subject_id"], condition=Q(study=None), name="one_job_per_import"),
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(state="queued"), name="queued_jobs"),
            models.Index(fields=["lease_until"], condition=Q(state="running"), name="running_jobs"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} job {self.pk}"
