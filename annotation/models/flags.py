from django.db import models

from annotation.models.people import Assignment

__all__ = ["Flag"]


class Flag(models.Model):
    """Evidence about a person's work, for a researcher to review. Nothing acts on it."""

    class Signal(models.TextChoices):
        PASTED = "pasted", "Pasted text"
        LEFT_TAB = "left_tab", "Left the tab"
        FAST = "fast", "Very fast"
        STRAIGHT_LINE = "straight_line", "Same answer throughout"
        DUPLICATE = "duplicate", "Text like another person's"

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="flags", db_index=False)
    signal = models.CharField(max_length=14, choices=Signal)
    reason = models.TextField()  # Counts and positions, and never anyone's words.
    # For a duplicate: whose text it is like.
    other = models.ForeignKey(Assignment, models.CASCADE, null=True, blank=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["assignment", "signal"], name="flagged_once_per_signal")]

    def __str__(self) -> str:
        return self.signal
