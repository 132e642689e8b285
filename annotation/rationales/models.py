"""The loop's tables: generations, critiques and judges' labels. They share the app's migrations."""

from django.db import models
from django.db.models import OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotation.models import Assignment, ModelCall, Study, Trial, Version


class Generation(models.Model):
    """A rationale or an answer. A revised one belongs to its feedback, and an original or a control to its version."""

    class Step(models.TextChoices):
        RATIONALE = "rationale"
        ANSWER = "answer"
        REVISED_RATIONALE = "revised_rationale"
        REVISED_ANSWER = "revised_answer"
        CONTROL_RATIONALE = "control_rationale"
        CONTROL_ANSWER = "control_answer"

    class Outcome(models.TextChoices):
        ANSWERED = "answered"
        UNDECIDED = "undecided"
        REFUSED = "refused"
        TRUNCATED = "truncated"
        FAILED = "failed"

    class Source(models.TextChoices):
        GENERATED = "generated"
        SUPPLIED = "supplied"
        SIMULATED = "simulated"

    version = models.ForeignKey(Version, models.CASCADE, related_name="generations")
    example = models.TextField()
    format = models.CharField(max_length=60)
    step = models.CharField(max_length=20, choices=Step)
    feedback = models.ForeignKey(
        "Feedback", models.CASCADE, null=True, blank=True, related_name="revisions", db_index=False
    )
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="children")
    call = models.ForeignKey(ModelCall, models.SET_NULL, null=True, blank=True, related_name="generations")
    source = models.CharField(max_length=12, choices=Source, default=Source.GENERATED)
    model = models.CharField(max_length=210, blank=True)
    text = models.TextField(blank=True)
    outcome = models.CharField(max_length=12, choices=Outcome)
    # Of an answer.
    answer = models.TextField(blank=True)  # As it was read from the text.
    gold = models.TextField(blank=True)
    correct = models.BooleanField(null=True, blank=True)
    f1 = models.FloatField(null=True, blank=True)
    # Of a rationale.
    parsed = models.BooleanField(null=True, blank=True)
    quotes = models.PositiveIntegerField(null=True, blank=True)
    invented_quotes = models.PositiveIntegerField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["version", "example", "format", "step"],
                condition=Q(feedback=None),
                name="one_original_per_step",
            ),
            models.UniqueConstraint(fields=["feedback", "step"], name="one_revision_per_step"),
            models.CheckConstraint(
                condition=Q(outcome="answered") | Q(answer="", correct=None, f1=None),
                name="only_a_generated_answer_is_scored",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.get_step_display().lower()} {self.pk}"


class FeedbackQuerySet(models.QuerySet["Feedback"]):
    def in_study(self, study: Study | int) -> "FeedbackQuerySet":
        return self.filter(trial__assignment__study=study)

    def with_context(self) -> "FeedbackQuerySet":
        """Also fetch each critique's rationale, trial and author, which masking and revising read."""
        return self.select_related("rationale", "trial__assignment__participant").defer("trial__assignment__screens")

    def with_verdicts(self) -> "FeedbackQuerySet":
        """Adds the first judge's label of each kind. Only a person can overrule the automatic check for a leak."""

        def first(label: str, kind: str, after: int = 0) -> Subquery:
            labels = Coding.objects.filter(feedback=OuterRef("pk"), label=label, judge_kind=kind)
            return Subquery(labels.order_by("pk").values("value")[after : after + 1])

        return self.annotate(
            leaked=Coalesce(first("leak", "human"), "leak_flagged"),
            leaked_model=first("leak", "model"),
            edit_made=first("edit_made", "human"),
            edit_made_second=first("edit_made", "human", after=1),
            edit_made_model=first("edit_made", "model"),
            edit_made_simulated=first("edit_made", "simulated"),
        )


class Feedback(models.Model):
    """A critique of a rationale, by a person or a model."""

    trial = models.OneToOneField(Trial, models.CASCADE, related_name="feedback")
    rationale = models.ForeignKey(Generation, models.CASCADE, related_name="critiques")
    location = models.JSONField()
    issue = models.JSONField()
    description = models.TextField(blank=True)
    suggestion = models.TextField(blank=True)
    no_error = models.BooleanField(default=False)  # The critic found none, so there is nothing to revise.
    leak_flagged = models.BooleanField(default=False)
    # Every try at a revision, a new answer or a judgement. Each holds the critic's words, or what was made of them.
    calls = models.ManyToManyField(ModelCall, related_name="critiques", blank=True)

    objects = FeedbackQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "feedback"

    def __str__(self) -> str:
        return f"feedback {self.pk}"


class Coding(models.Model):
    """One judge's label on a critique and its revision."""

    class Label(models.TextChoices):
        EDIT_MADE = "edit_made"
        LEAK = "leak"

    feedback = models.ForeignKey(Feedback, models.CASCADE, related_name="codings", db_index=False)
    label = models.CharField(max_length=12, choices=Label)
    value = models.BooleanField()
    judge_kind = models.CharField(max_length=12, choices=Assignment.Kind)
    judge = models.CharField(max_length=210)  # A username, or a model's name.
    call = models.ForeignKey(ModelCall, models.SET_NULL, null=True, blank=True, related_name="codings")
    judged_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["feedback", "label", "judge_kind", "judge"], name="one_label_per_judge")
        ]

    def __str__(self) -> str:
        return f"{self.label} by {self.judge}"
