"""Who is flagged or outside the analysis, the plan that it was meant to follow, its looks, and the last report."""

from django.db import models
from django.utils import timezone

from annotation.models.people import Assignment
from annotation.models.studies import Study


class Exclusion(models.Model):
    """One reason to leave a person out of the analysis. It changes no answer and no pay."""

    BY_RESEARCHER = "researcher"

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="exclusions", db_index=False)
    rule = models.CharField(max_length=60)  # A rule's name, or BY_RESEARCHER. Rules' rows are worked out again.
    reason = models.TextField(blank=True)  # The researcher's own words.
    actor = models.CharField(max_length=150, blank=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["assignment", "rule"], name="excluded_once_per_rule")]

    def __str__(self) -> str:
        return f"{self.rule}: {self.reason}" if self.reason else self.rule


class ExclusionSummary(models.Model):
    """What the rules found when they were last applied to a study."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="exclusion_summary")
    cutoffs = models.JSONField(default=dict)  # By the speed rule's name, for `exclusions.stored_cutoffs` to read.
    warnings = models.JSONField(default=list)
    at = models.DateTimeField(default=timezone.now)


class AnalysisPlan(models.Model):
    """A study's first row is its frozen plan, and each later one a deviation from it."""

    class Cause(models.TextChoices):
        PREREGISTERED = "preregistered"
        LAUNCHED = "launched"
        CHANGED = "changed"

    study = models.ForeignKey(Study, models.CASCADE, related_name="plans")
    cause = models.CharField(max_length=14, choices=Cause)
    version_number = models.PositiveIntegerField()
    design = models.TextField()  # The whole study file as JSON, since a version's own copy follows each change.
    design_hash = models.CharField(max_length=64)
    analysis_hash = models.CharField(max_length=64)
    finished = models.PositiveIntegerField(default=0)  # How many people had finished by then.
    at = models.DateTimeField(default=timezone.now)


class Look(models.Model):
    """A planned look that was taken. It is never taken again, whatever becomes of the answers."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="looks", db_index=False)
    number = models.PositiveIntegerField()
    outcome = models.CharField(max_length=12)  # "continue", or why recruiting stopped.
    usable = models.PositiveIntegerField()  # How many people were analysed.
    results = models.JSONField()  # One for each planned comparison.
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="look_once_per_study")]


class PowerEstimate(models.Model):
    """The latest power analysis that was asked for in the admin."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="power_estimate")
    settings = models.JSONField()  # As the form had them.
    result = models.JSONField(default=dict)  # Its words, tables and figures. Empty until a job has made them.


class Report(models.Model):
    """The latest report built in the admin. It is in the database so that any server can send it."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="report")
    page = models.BinaryField()
    archive = models.BinaryField()  # A zip of every file.
    built_at = models.DateTimeField(default=timezone.now)  # When its data was read.
    fingerprint = models.CharField(max_length=64, blank=True)  # Of what it was made from, just before that.


class Flag(models.Model):
    """Evidence about a person's work, for a researcher to review. Nothing acts on it."""

    class Signal(models.TextChoices):
        PASTED = "pasted", "Pasted text"
        LEFT_TAB = "left_tab", "Left the tab"
        FAST = "fast", "Very fast"
        STRAIGHT_LINE = "straight_line", "Same answer throughout"
        DUPLICATE = "duplicate", "Text like another person's"
        UNVERIFIED = "unverified", "Came back with only a guessable id"

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="flags", db_index=False)
    signal = models.CharField(max_length=14, choices=Signal)
    reason = models.TextField()  # Counts and positions, and never anyone's words.
    # For a duplicate: whose text it is like.
    other = models.ForeignKey(Assignment, models.CASCADE, null=True, blank=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["assignment", "signal"], name="flagged_once_per_signal")]
