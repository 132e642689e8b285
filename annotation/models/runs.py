"""What was asked of models, and what they replied."""

from django.db import models
from django.utils import timezone

from annotation.models.jobs import Job
from annotation.models.studies import Study, Version

__all__ = ["ModelCall", "Run"]


class ModelCall(models.Model):
    """One request and its reply. It belongs to no study, because every study shares the cache."""

    class Outcome(models.TextChoices):
        REPLIED = "replied"
        REFUSED = "refused"
        TRUNCATED = "truncated"
        FAILED = "failed"

    CACHED = (Outcome.REPLIED, Outcome.REFUSED)

    # A digest of all that decides the reply. Empty unless the reply can be used again, so that failures are asked anew.
    key = models.CharField(max_length=64, null=True, blank=True)
    model = models.CharField(max_length=210)  # BACKEND:NAME, as it was asked for.
    sample = models.PositiveIntegerField(default=1)
    request = models.JSONField()  # What was really sent.
    reply = models.JSONField(null=True, blank=True)  # What really came back.
    text = models.TextField(blank=True)
    outcome = models.CharField(max_length=12, choices=Outcome)
    error = models.TextField(blank=True)
    note = models.TextField(blank=True)  # How the backend departed from what was asked.
    served_model = models.TextField(blank=True)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key"], name="one_reply_per_request")]

    def __str__(self) -> str:
        return f"call {self.pk}"


class Run(models.Model):
    """One model's work on one version, for one purpose and with one set of settings. Starting it again resumes it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="runs")
    version = models.ForeignKey(Version, models.CASCADE, related_name="runs", db_index=False)
    purpose = models.CharField(max_length=30)  # Also the kind of its job.
    model = models.CharField(max_length=210)
    settings = models.JSONField(default=dict)
    fingerprint = models.CharField(max_length=64)  # Of the settings that change what the model is asked.
    # Holds its state and progress. Empty for a run that many small jobs add to, as revisions do.
    job = models.OneToOneField(Job, models.SET_NULL, null=True, blank=True, related_name="run")
    model_calls = models.ManyToManyField(
        ModelCall, related_name="runs"
    )  # Those that it made, and those that it reused.

    concurrency = models.PositiveIntegerField(default=8)
    max_calls = models.PositiveBigIntegerField(null=True, blank=True)
    max_total_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    # What it has spent over all its starts. Every try counts, and a reply from the cache does not.
    calls = models.PositiveBigIntegerField(default=0)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    failed = models.PositiveBigIntegerField(default=0)  # Requests given up on or cut off since its last start.
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["version", "purpose", "model", "fingerprint"], name="one_run_per_setup")
        ]

    def __str__(self) -> str:
        return f"run {self.pk}"

    @property
    def state(self) -> str:
        return self.job.state if self.job else "open"
