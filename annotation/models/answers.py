"""What was answered. These rows are written once, and never edited."""

from typing import ClassVar

from django.db import models

from annotation.models.people import Assignment
from annotation.models.runs import ModelCall


class Trial(models.Model):
    """One answered page, or one that a condition skipped."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="trials", db_index=False)
    position = models.PositiveIntegerField()
    # Above 0 for a page that was skipped. It has the position of the last one answered, and this counts on from it.
    skipped = models.PositiveIntegerField(default=0)
    block = models.CharField(max_length=60)
    step = models.PositiveSmallIntegerField(null=True, blank=True)  # From 1, if its block has steps.
    turn = models.PositiveSmallIntegerField(null=True, blank=True)  # For the questions after a turn of a chat.
    item = models.TextField(blank=True)  # The key of an item of the assignment's version. Blank on a survey page.
    try_number = models.PositiveSmallIntegerField(default=1)  # Above 1 for another try at a comprehension check.
    sides = models.JSONField(null=True, blank=True)  # The compared columns, in the order that they were shown.
    replies = models.JSONField(null=True, blank=True)  # After a chat: each side's model, and how much it wrote.
    stimulus_hash = models.CharField(max_length=16)
    shown_at = models.DateTimeField()
    answered_at = models.DateTimeField()
    # By the server's clock, from the first view. Empty if that clock was set back meanwhile: see `studies.times`.
    response_ms = models.PositiveBigIntegerField(null=True, blank=True)
    reloads = models.PositiveIntegerField(default=0)
    # What the browser reported. Each is empty without JavaScript.
    client_ms = models.PositiveBigIntegerField(null=True, blank=True)
    tab_leaves = models.PositiveIntegerField(null=True, blank=True)
    pasted_chars = models.PositiveIntegerField(null=True, blank=True)
    plays = models.JSONField(null=True, blank=True)  # How often each clip was started, by its column.
    played_to_end = models.BooleanField(null=True, blank=True)  # Whether every clip was heard in full.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["assignment", "position", "skipped"], name="one_trial_per_position")
        ]
        indexes = [models.Index(fields=["assignment"], condition=models.Q(response_ms=None), name="untimed_trials")]


class Response(models.Model):
    class Outcome(models.TextChoices):
        ANSWERED = "answered"
        SKIPPED = "skipped"
        NOT_ASKED = "not_asked", "Not asked"
        UNDECIDED = "undecided"
        REFUSED = "refused"
        TRUNCATED = "truncated"
        FAILED = "failed"

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="responses", db_index=False)
    question = models.TextField()
    data = models.JSONField(null=True, blank=True)  # The answer, in the shape that its kind of question gives it.
    answer = models.TextField(blank=True)  # The same as one readable cell.
    outcome = models.CharField(max_length=12, choices=Outcome, default=Outcome.ANSWERED)
    is_rating = models.BooleanField(default=False)
    value = models.FloatField(null=True, blank=True)  # Its number, for a rating.
    side = models.CharField(max_length=1, blank=True)  # Where the chosen text was shown.
    gold = models.TextField(blank=True)
    correct = models.BooleanField(null=True, blank=True)
    earns_bonus = models.BooleanField(default=False)
    call = models.ForeignKey(ModelCall, models.SET_NULL, null=True, blank=True, related_name="+", db_index=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["trial", "question"], name="one_answer_per_question"),
            models.CheckConstraint(
                condition=models.Q(outcome="answered") | models.Q(answer="", correct=None, earns_bonus=False),
                name="only_an_answer_is_scored",
            ),
        ]
        indexes = [models.Index(fields=["call"], condition=models.Q(call__isnull=False), name="answers_by_call")]

    def __str__(self) -> str:
        return self.question


class RatingManager(models.Manager["Rating"]):
    def get_queryset(self) -> models.QuerySet["Rating"]:
        return super().get_queryset().filter(is_rating=True)


class Rating(Response):
    """A response that has a number on a scale."""

    objects: ClassVar[RatingManager] = RatingManager()

    class Meta:
        proxy = True
