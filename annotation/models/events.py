from django.db import models
from django.utils import timezone

from annotation.models.studies import Study

__all__ = ["Event"]


class Event(models.Model):
    """Who moved what from which state to which. Rows are only ever added."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="events")
    subject = models.CharField(max_length=30)  # The model's name, such as "assignment".
    subject_id = models.BigIntegerField()
    before = models.CharField(max_length=64, blank=True)
    after = models.CharField(max_length=64)
    actor = models.CharField(max_length=150, blank=True)  # A researcher's username. Blank for the engine or a command.
    reason = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.subject} {self.subject_id}: {self.before or 'new'} to {self.after}"
