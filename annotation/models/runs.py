"""What was asked of models, and what they replied."""

from django.db import models
from django.utils import timezone

from annotation.models.chats import Message
from annotation.models.jobs import Job
from annotation.models.studies import Study, Version


class ModelCallQuerySet(models.QuerySet["ModelCall"]):
    def longer_than(self, limit: int) -> "ModelCallQuerySet":
        """The replies that ended by themselves, and that this limit would have cut off."""
        return self.filter(outcome="replied", max_tokens__gt=limit, output_tokens__gt=limit)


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
    max_tokens = models.PositiveBigIntegerField(default=0)  # The limit in its key. 0 where options were ranked.
    limit_setting = models.CharField(max_length=40, blank=True)  # Where in study.toml that limit is raised.
    probabilities = models.TextField(blank=True)  # Of the options, as a JSON object. Text keeps their order.
    created_at = models.DateTimeField(default=timezone.now)
    # The reply in a live chat that it was made for. Such a call has no key, so nobody else is ever given it.
    message = models.ForeignKey(Message, models.CASCADE, null=True, blank=True, related_name="calls", db_index=False)

    objects = ModelCallQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key"], name="one_reply_per_request")]
        indexes = [
            models.Index(fields=["model", "max_tokens"], name="limits_by_model"),
            models.Index(fields=["message"], condition=models.Q(message__isnull=False), name="calls_by_message"),
        ]


class Run(models.Model):
    """One model's work on one version, for one purpose and with one set of settings. Starting it again resumes it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="runs")
    version = models.ForeignKey(Version, models.RESTRICT, related_name="runs", db_index=False)
    purpose = models.CharField(max_length=30)  # Also the kind of its job.
    model = models.CharField(max_length=210)
    settings = models.JSONField(default=dict)
    fingerprint = models.CharField(max_length=64)  # Of the settings that change what the model is asked.
    # Holds its state and progress. Empty for a run that many small jobs add to.
    job = models.OneToOneField(Job, models.SET_NULL, null=True, blank=True, related_name="run")
    model_calls = models.ManyToManyField(ModelCall, related_name="runs")  # Those that it made or reused.

    concurrency = models.PositiveIntegerField(default=8)
    max_calls = models.PositiveBigIntegerField(null=True, blank=True)
    max_total_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    # What it has spent over all its starts. Every try counts, and a reply from the cache does not.
    calls = models.PositiveBigIntegerField(default=0)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    failed = models.PositiveBigIntegerField(default=0)  # Requests that failed or were cut off, and can be asked again.
    outcomes = models.JSONField(default=dict)  # How many of its requests had each outcome, when it last ended.
    waiting_until = models.DateTimeField(null=True, blank=True)  # When the server last told it to come back.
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
