"""Sends scripted participants through a rehearsal copy, by the same `current` and `submit` as people."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice, repeat
from math import ceil
from random import Random

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from annotation.authoring.simulated_participants import Actor
from annotation.core import jobs
from annotation.core.database import exclusive
from annotation.core.db.write_queue import giving_way
from annotation.core.errors import Refusal
from annotation.core.states import lock_study
from annotation.engine.flow.page import Page
from annotation.models import Assignment, Job, Study
from annotation.participation import slots
from annotation.results import looks
from annotation.studies import places, stages, waves
from annotation.studies.rehearsal import make_rehearsal
from annotation.studies.version_cache import design_of, require_plan, script_of

JOB = "simulate"
SAME_PRESS, WAIT_SECONDS = timedelta(minutes=1), 60
ARRIVAL_GAP = timedelta(seconds=5)
# Past this many arrivals for each finisher, the study's checks are taken to be impassable.
MOST_ARRIVALS_EACH = 50
STAY_AWAY = 0.15  # The share of an earlier wave's finishers who never start its follow-up.
FINISH_BOTH = 0.7  # A low guess at the share of them who finish it.
PSEUDONYM = "sim-"
PAGES_AT_ONCE = 25  # In one transaction.
# Each gets the rehearsal copy and the seed, and simulates what a feature does with the answers.
AFTER_SIMULATION: list[Callable[[Study, int], None]] = []


def start(study: Study, finishers: int, seed: int) -> Study:
    """Queue a simulation, and return the rehearsal copy that its people will go through.

    If the same one is under way, or was asked for a moment ago, that one's copy is returned.
    """
    require_plan(study)
    original = study.rehearsal_of or study
    arguments = {"finishers": min(finishers, places.planned_slots(original.version.pk).count()), "seed": seed}
    with exclusive(f"rehearse-{original.pk}", WAIT_SECONDS, "A rehearsal is still being made. Try again in a minute."):
        if not (copy := _just_started(original, arguments)):
            copy = make_rehearsal(original)
            jobs.enqueue(JOB, copy.pk, arguments=arguments, queue=jobs.MODELS)
    return copy


def _just_started(study: Study, arguments: dict[str, int]) -> Study | None:
    version = study.version
    copies = study.rehearsals.filter(current__design_hash=version.design_hash, current__design=version.design)
    is_recent = Q(state__in=Job.PENDING) | Q(queued_at__gt=timezone.now() - SAME_PRESS)
    recent = Job.objects.filter(is_recent, kind=JOB, study__in=copies.filter(archived_at=None))
    return next((job.study for job in recent if job.arguments == arguments), None)


def simulate(copy: Study, finishers: int, seed: int = 0, on_finish: Callable[[], object] = int) -> Counter[str]:
    """Recruit until so many have finished or the study is full, on a clock of its own. Counts them by state.

    It also stops at a planned look that says so, or in a follow-up, when all who would come back have come.
    """
    if not copy.is_rehearsal:
        raise Refusal(f"{copy.slug} is a real study. Simulate in a rehearsal copy of it.")
    to_fill = copy.version.slots.filter(is_open=True) | places.later_slots(copy.version.pk)
    wanted, has_looks = min(finishers, to_fill.count()), bool(design_of(copy.version).analysis.looks)
    hold = timedelta(minutes=script_of(copy.version.pk).design.hold_minutes)
    now, done = timezone.now() - 2 * wanted * ARRIVAL_GAP - 10 * hold, 0
    arrivals = _returning(copy, copy.follows, wanted, seed) if copy.follows else repeat(None)
    number = copy.assignments.count() + 1
    for earlier in arrivals:
        if has_looks and (looks.take_due(copy) or not done) and stages.has_stopped(copy.pk):
            break
        if done == wanted or number > MOST_ARRIVALS_EACH * (done + 10):
            break
        now = max(now, waves.opens_at(copy, earlier.finished_at)) if earlier else now
        try:
            assignment = _send_when_free(copy, number, seed, now + ARRIVAL_GAP, hold, earlier)
        except slots.Full:
            if earlier:  # Only their arm is full.
                continue
            raise
        now, number = assignment.started_at, number + 1
        if assignment.state == Assignment.State.COMPLETED:
            done += 1
            on_finish()
    for hook in AFTER_SIMULATION:
        hook(copy, seed)
    _expire_drop_outs(copy, now + hold)
    return Counter(copy.assignments.values_list("state", flat=True))


def _returning(copy: Study, earlier: Study, wanted: int, seed: int) -> list[Assignment]:
    """List the simulated finishers of the earlier wave who are yet to come back. Simulate it if it has none."""
    finishers = waves.finishers(earlier.pk).filter(kind=Assignment.Kind.SIMULATED).order_by("pk")
    if not finishers.exists():
        simulate(earlier, ceil(wanted / FINISH_BOTH) + 1, seed)
        jobs.enqueue("exclude", earlier.pk)
    people = list(finishers.defer(*Assignment.DEFERRED_FIELDS))
    Random(f"{seed}/returning").shuffle(people)
    away = min(ceil(STAY_AWAY * len(people)), len(people) - 1)
    back = set(copy.assignments.values_list("earlier", flat=True))
    return [person for person in people[away:] if person.pk not in back]


def _actor(number: int, seed: int, earlier: Assignment | None) -> Actor:
    """Draw a person. Someone who comes back has the skill, pace and leniency of their first wave."""
    if earlier is None:
        return Actor.draw(seed, number)
    attempts = list(waves.back_from(earlier))
    anew = Actor.draw(seed + len(attempts), number)
    first = Actor.draw(seed, int(attempts[-1].pseudonym.removeprefix(PSEUDONYM)))
    return replace(first, rng=anew.rng, stamina=anew.stamina)


def _send_when_free(
    copy: Study, number: int, seed: int, now: datetime, hold: timedelta, earlier: Assignment | None
) -> Assignment:
    try:
        return _send_one(copy, number, seed, now, earlier)
    except slots.Full:  # Drop-outs hold what is left.
        _expire_drop_outs(copy, now + hold)
        return _send_one(copy, number, seed, now + hold, earlier)


def _send_one(copy: Study, number: int, seed: int, now: datetime, earlier: Assignment | None) -> Assignment:
    person = {"kind": Assignment.Kind.SIMULATED, "pseudonym": f"{PSEUDONYM}{number:04}"}
    with giving_way(), transaction.atomic():
        assignment = slots.take_slot(lock_study(copy.pk), now, earlier, **person)
        goes_on = _answer_some(pages := _actor(number, seed, earlier).take_part(assignment))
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
