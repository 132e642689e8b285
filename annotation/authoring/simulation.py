"""Sends scripted participants through a rehearsal copy, by the same `current` and `submit` as people."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import count, islice

from django.db import transaction
from django.utils import timezone

from annotation.authoring.simulated_participants import Actor
from annotation.core import jobs
from annotation.core.db.write_queue import giving_way
from annotation.core.errors import Refusal
from annotation.core.states import lock_study
from annotation.engine.flow.page import Page
from annotation.models import Assignment, Study
from annotation.participation import slots
from annotation.studies.rehearsal import make_rehearsal
from annotation.studies.version_cache import require_plan, script_of

JOB = "simulate"
ARRIVAL_GAP = timedelta(seconds=5)
# Past this many arrivals for each finisher, the study's checks are taken to be impassable.
MOST_ARRIVALS_EACH = 50
PAGES_AT_ONCE = 25  # In one transaction.
# Each gets the rehearsal copy and the seed, and simulates what a feature does with the answers.
AFTER_SIMULATION: list[Callable[[Study, int], None]] = []


def start(study: Study, finishers: int, seed: int) -> Study:
    """Queue a simulation, and return the rehearsal copy that its people will go through."""
    require_plan(study)
    copy = make_rehearsal(study)
    wanted = min(finishers, copy.version.slots.count())
    jobs.enqueue(JOB, copy.pk, arguments={"finishers": wanted, "seed": seed}, queue=jobs.MODELS)
    return copy


def simulate(copy: Study, finishers: int, seed: int = 0, on_finish: Callable[[], object] = int) -> Counter[str]:
    """Recruit until so many have finished or the study is full, on a clock of its own. Counts them by state."""
    if not copy.is_rehearsal:
        raise Refusal(f"{copy.slug} is a real study. Simulate in a rehearsal copy of it.")
    wanted = min(finishers, copy.version.slots.filter(is_open=True).count())
    hold = timedelta(minutes=script_of(copy.version.pk).design.hold_minutes)
    now, done = timezone.now() - 2 * wanted * ARRIVAL_GAP - 10 * hold, 0
    for number in count(copy.assignments.count() + 1):
        if done == wanted or number > MOST_ARRIVALS_EACH * (done + 10):
            break
        try:
            assignment = _send_one(copy, number, seed, now + ARRIVAL_GAP)
        except slots.Full:  # Drop-outs hold what is left.
            _expire_drop_outs(copy, now + ARRIVAL_GAP + hold)
            assignment = _send_one(copy, number, seed, now + ARRIVAL_GAP + hold)
        now = assignment.started_at
        if assignment.state == Assignment.State.COMPLETED:
            done += 1
            on_finish()
    for hook in AFTER_SIMULATION:
        hook(copy, seed)
    _expire_drop_outs(copy, now + hold)
    return Counter(copy.assignments.values_list("state", flat=True))


def _send_one(copy: Study, number: int, seed: int, now: datetime) -> Assignment:
    person = {"kind": Assignment.Kind.SIMULATED, "pseudonym": f"sim-{number:04}"}
    with giving_way(), transaction.atomic():
        assignment = slots.take_slot(lock_study(copy.pk), now, **person)
        goes_on = _answer_some(pages := Actor.draw(seed, number).take_part(assignment))
    while goes_on:
        with giving_way(), transaction.atomic():
            goes_on = _answer_some(pages)
    return assignment


def _answer_some(pages: Iterator[Page]) -> bool:
    """Answer as many pages as go into one transaction. Return whether any may be left."""
    return len(list(islice(pages, PAGES_AT_ONCE))) == PAGES_AT_ONCE


def _expire_drop_outs(copy: Study, now: datetime) -> None:
    """Expire those who gave up, in the order that they ran out of time, so that no transaction ends many."""
    overdue = copy.assignments.filter(state=Assignment.State.ACTIVE, expires_at__lte=now)
    for at in list(overdue.order_by("expires_at").values_list("expires_at", flat=True)):
        slots.expire_overdue(copy, at=at)
