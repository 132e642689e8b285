"""A study, its drafts, the frozen versions of its design, and its audit log."""

from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone


class StudyQuerySet(models.QuerySet["Study"]):
    def visible_to(self, user: Any) -> "StudyQuerySet":
        if user.is_superuser:
            return self
        return self.filter(Q(pk__in=user.studies.values("pk")) | Q(pk__in=user.viewed_studies.values("pk")))


class Study(models.Model):
    """What lasts across versions. Its row is the lock that orders every change to who holds which slot."""

    slug = models.SlugField(max_length=80, unique=True)
    title = models.CharField(max_length=200)
    owners = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="studies", blank=True)
    viewers = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="viewed_studies", blank=True)
    rehearsal_of = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="rehearsals")
    # For a follow-up: the study whose finishers it admits, and how long after. A rehearsal follows a rehearsal.
    follows = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="follow_ups")
    after_days = models.FloatField(default=0)
    # The version that new people get. It is empty only inside the transaction of the first load.
    current = models.OneToOneField("Version", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    archived_at = models.DateTimeField(null=True, blank=True)

    objects = StudyQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.slug

    @property
    def is_rehearsal(self) -> bool:
        return self.rehearsal_of_id is not None

    @property
    def version(self) -> "Version":
        assert self.current is not None
        return self.current


class Version(models.Model):
    """A folder as it was loaded. Once it is planned, only the settings that no participant sees can change."""

    class State(models.TextChoices):
        LOADED = "loaded"  # It waits for `generate`: its items are its input rows, and it has no slots.
        PLANNED = "planned"

    # Empty only while it is staged, when nothing but `studies.staging` finds it. `staged_for` is then a study's slug.
    study: "models.ForeignKey[Study, Study]" = models.ForeignKey(  # type: ignore[assignment]
        Study, models.CASCADE, null=True, related_name="versions"
    )
    staged_for = models.CharField(max_length=80, blank=True)
    number = models.PositiveIntegerField()
    state = models.CharField(max_length=12, choices=State, default=State.PLANNED)
    design = models.TextField()  # The study file, checked and complete, as JSON.
    texts = models.JSONField()
    design_hash = models.CharField(max_length=64)
    analysis_hash = models.CharField(max_length=64)
    columns = models.JSONField()  # Of its items, in the tables' order.
    # With a source of items: digests of its input rows and of all that `generate` reads, and the model that it ran.
    examples_hash = models.CharField(max_length=64, blank=True)
    recipe_hash = models.CharField(max_length=64, blank=True)
    generated_by = models.CharField(max_length=210, blank=True)
    # The researcher said that its changes from the version before were too small to matter.
    is_minor_edit = models.BooleanField(default=False)
    loaded_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="version_number_once_per_study")]

    def __str__(self) -> str:
        return f"version {self.number}"


class SourceFile(models.Model):
    version = models.ForeignKey(Version, models.CASCADE, related_name="files", db_index=False)
    name = models.CharField(max_length=500)
    content = models.BinaryField()
    # Of an image or a clip, whose content is not here but in `core.media_storage`.
    digest = models.CharField(max_length=64, blank=True, default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "name"], name="file_name_once_per_version")]


class Item(models.Model):
    version = models.ForeignKey(Version, models.CASCADE, related_name="items", db_index=False)
    key = models.TextField()
    columns = models.JSONField()
    source = models.TextField(blank=True)  # The file that a block draws it from, or blank for the main items.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "key"], name="item_key_once_per_version")]

    def __str__(self) -> str:
        return self.key


class Slot(models.Model):
    """One person's worth of work."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="slots", db_index=False)
    rank = models.PositiveIntegerField()
    cell = models.TextField()
    arm = models.CharField(max_length=60, blank=True)
    replicate = models.PositiveIntegerField()
    screens = models.JSONField()
    # True exactly when no assignment holds it. Kept here so that a claim reads one index entry, however large the plan.
    is_open = models.BooleanField(default=True)
    # The id of the earlier version's slot whose people it took over.
    inherits = models.BigIntegerField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "cell", "replicate"], name="replicate_once_per_cell")]
        indexes = [
            models.Index(fields=["version", "rank"], condition=Q(is_open=True), name="open_slots"),
            models.Index(fields=["version", "arm", "is_open", "rank"], name="slots_by_arm"),
            models.Index(fields=["version", "inherits"], condition=Q(inherits__isnull=False), name="inheriting_slots"),
        ]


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
