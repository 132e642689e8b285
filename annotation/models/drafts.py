"""A study folder that is being written in the browser. It is in the database, so that any server can show it."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from annotation.models.studies import Study


class Draft(models.Model):
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="drafts")
    name = models.CharField(max_length=80)  # The folder's, which gives the study its slug.
    # The study whose folder it is a copy of, and that folder's digest at the time.
    study = models.ForeignKey(Study, models.CASCADE, null=True, blank=True, related_name="drafts")
    based_on = models.CharField(max_length=64, blank=True)
    # What it was started from, which is kept so that the columns can be chosen again.
    example = models.CharField(max_length=60, blank=True)
    upload_name = models.CharField(max_length=255, blank=True)
    upload = models.BinaryField(default=b"")
    choices = models.JSONField(default=dict, blank=True)
    revision = models.PositiveIntegerField(default=0)  # How often its files were saved. At 0 it has none.
    saved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["author", "study"], name="one_draft_of_a_study_each")]

    def __str__(self) -> str:
        return self.name


class DraftFile(models.Model):
    draft = models.ForeignKey(Draft, models.CASCADE, related_name="files", db_index=False)
    name = models.CharField(max_length=500)
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["draft", "name"], name="file_name_once_per_draft")]

    def __str__(self) -> str:
        return self.name
