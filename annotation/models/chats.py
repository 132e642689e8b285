"""What people and models said in live chats."""

from django.db import models

from annotation.models.people import Assignment


class Message(models.Model):
    """A person's message, or one model's reply to it. A reply's row is made with the message. A worker fills it."""

    class Outcome(models.TextChoices):
        WAITING = "waiting"
        ANSWERED = "answered"
        TRUNCATED = "truncated"
        REFUSED = "refused"
        FAILED = "failed"
        CANCELLED = "cancelled"  # The attempt ended for another reason while it was awaited.

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="messages", db_index=False)
    screen = models.PositiveIntegerField()  # Which of the assignment's screens, from 0.
    block = models.CharField(max_length=60)
    item = models.TextField(blank=True)
    question = models.CharField(max_length=60)
    position = models.PositiveIntegerField()  # That of the next trial: this turn's questions, or else the chat's own.
    turn = models.PositiveSmallIntegerField()  # From 1. A model that speaks first has the turn 0.
    side = models.CharField(max_length=1, blank=True)  # Blank for the person.
    model = models.CharField(max_length=210, blank=True)
    text = models.TextField(blank=True)  # While a reply is awaited, what has come so far.
    outcome = models.CharField(max_length=12, choices=Outcome)
    created_at = models.DateTimeField()

    # The person's message. The last three are what the browser reported.
    response_ms = models.PositiveBigIntegerField(null=True, blank=True)  # From the reply before it.
    client_ms = models.PositiveBigIntegerField(null=True, blank=True)
    tab_leaves = models.PositiveIntegerField(null=True, blank=True)
    pasted_chars = models.PositiveIntegerField(null=True, blank=True)

    # A reply.
    due_at = models.DateTimeField(
        null=True, blank=True
    )  # When a worker may take it: at once, or after a lease or wait.
    holder = models.CharField(max_length=32, blank=True)  # Names the one call that may fill it.
    failures = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True)  # Why its latest call failed. No participant is shown it.
    input_tokens = models.PositiveBigIntegerField(default=0)  # Over all its calls. One under way counts at its most.
    output_tokens = models.PositiveBigIntegerField(default=0)
    finished_at = models.DateTimeField(null=True, blank=True)
    is_followed = models.BooleanField(default=False)  # Whether the chat went on from it, and not from the other sides.
    report = models.TextField(null=True, blank=True)  # What the person said of it, if they reported it.

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["assignment", "screen", "question", "turn", "side"], name="one_message_per_turn_and_side"
            )
        ]
        indexes = [models.Index(fields=["due_at"], name="replies_by_due_time")]
