"""How long people took. If the server's clock is set back while a screen is open, that screen's time is unknown,
and so is every total that includes it. An unknown time is None, and never counts as a short one.

If the clock is set back to before a screen was shown, that screen's time and the person's total are unknown. An hourly
top-up is then for the study's `minutes`, or for the timed screens if they took longer. A smaller step back cannot be
seen.
"""

from django.db.models import Case, Count, DurationField, F, Q, Sum, When
from django.db.models.lookups import Exact

from annotation.models import Assignment, Trial


def total_ms() -> Case:
    """An aggregate over trials: the sum of their times, or None if any is unknown."""
    return Case(When(Exact(Count("response_ms"), Count("pk")), then=Sum("response_ms")))


def time_taken() -> Case:
    """An annotation for assignments: from consent to the last answer, or None if unfinished or unknown."""
    untimed = Trial.objects.filter(response_ms=None).values("assignment")
    is_known = Q(finished_at__gte=F("started_at")) & ~Q(pk__in=untimed)
    return Case(When(is_known, then=F("finished_at") - F("started_at")), output_field=DurationField())


def seconds_to_pay(assignment: Assignment, stated_minutes: float) -> float:
    """From consent to the last answer, up to the time limit. Call it once the last answer is stored.

    If that is unknown, it is the time that the study states, or the sum over their timed screens if that is more.
    """
    start, trials = assignment.started_at, assignment.trials
    seconds = ((assignment.finished_at or start) - start).total_seconds()
    if seconds < 0 or trials.filter(response_ms=None).exists():
        seconds = max(60 * stated_minutes, trials.aggregate(ms=Sum("response_ms", default=0))["ms"] / 1000)
    return min(seconds, (assignment.expires_at - start).total_seconds()) if assignment.expires_at else seconds
