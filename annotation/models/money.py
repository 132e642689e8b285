from django.db import models
from django.utils import timezone

from annotation.models.people import Assignment, new_token

__all__ = ["Payment"]


class Payment(models.Model):
    """An amount owed for an assignment. Its token never changes, however often it is tried."""

    class Kind(models.TextChoices):
        BASE = "base"
        BONUS = "bonus"
        SCREEN_OUT = "screen_out"

    class State(models.TextChoices):
        OWED = "owed"
        QUEUED = "queued"
        SENDING = "sending"
        PAID = "paid"
        FAILED = "failed"
        UNKNOWN = "unknown"
        CANCELLED = "cancelled"

    assignment = models.ForeignKey(Assignment, models.PROTECT, related_name="payments", db_index=False)
    kind = models.CharField(max_length=12, choices=Kind)
    number = models.PositiveSmallIntegerField(default=1)
    amount = models.DecimalField(max_digits=12, decimal_places=2)
    currency = models.CharField(max_length=3)
    token = models.CharField(max_length=32, unique=True, default=new_token)
    state = models.CharField(max_length=12, choices=State, default=State.OWED)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["assignment", "kind", "number"], name="owed_once"),
            models.CheckConstraint(condition=models.Q(amount__gt=0), name="amount_is_positive"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} of {self.amount} {self.currency}"

    @property
    def study_id(self) -> int:
        return self.assignment.study_id
