"""Tables of answers that were collected elsewhere."""

from django.conf import settings
from django.db import models
from django.utils import timezone


class Import(models.Model):
    """An uploaded table with its mapping, and what was made from the two."""

    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="imports")
    name = models.CharField(max_length=255)  # The file's.
    table = models.BinaryField()
    choices = models.JSONField(default=dict, blank=True)  # How it was saved, its columns, and the role of each.
    mapping = models.TextField(blank=True)
    outcome = models.JSONField(default=dict, blank=True)  # A summary and warnings, or errors. Empty until a job ends.
    page = models.BinaryField(default=b"")
    archive = models.BinaryField(default=b"")  # A zip of the report and the export.
    saved_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name
