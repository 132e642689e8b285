"""Fills the only study with made-up finishers. Rows are inserted directly: a million submits would take too long."""

import random
import time
from datetime import UTC, datetime, timedelta

from django.db import connection, transaction

from annotation.models import Assignment, Job, Participant, Payment, Study

START = datetime(2026, 1, 1, tzinfo=UTC)
TRIAL = """INSERT INTO annotation_trial
    (assignment_id, position, block, item, response_ms, shown_at, answered_at, try_number, stimulus_hash,
     reloads, skipped)
    VALUES (%s, %s, %s, %s, %s, %s, %s, 1, '0123456789abcdef', 0, 0)"""
RESPONSES = """INSERT INTO annotation_response
    (trial_id, question, answer, outcome, is_rating, side, gold, correct, earns_bonus)
    SELECT id, 'answer', 'Yes', 'answered', FALSE, '', 'Yes', TRUE, TRUE FROM annotation_trial ORDER BY id"""


@transaction.atomic
def fill(answers: int) -> None:
    study, rng = Study.objects.get(), random.Random(0)
    plan, link = study.version.slots.order_by("rank"), study.recruitments.get()
    slots = list(plan[: answers // len(plan[0].screens)])
    people = Participant.objects.bulk_create(
        Participant(platform="link", platform_id=f"{rng.getrandbits(96):024x}") for _ in slots
    )
    shared = {"study": study, "version": study.version, "recruitment": link, "state": "completed"}
    shared |= {"started_at": START, "shown_at": START, "finished_at": START + timedelta(minutes=3)}
    attempts = Assignment.objects.bulk_create(
        Assignment(participant=person, slot=slot, cell=slot.cell, screens=slot.screens, **shared)
        for person, slot in zip(people, slots, strict=True)
    )
    plan.filter(rank__lte=slots[-1].rank).update(is_open=False)
    Payment.objects.bulk_create(Payment(assignment=one, kind="base", amount=1, currency="USD") for one in attempts)
    times = [connection.ops.adapt_datetimefield_value(START + timedelta(seconds=n)) for n in range(100_000)]
    trials = (
        (attempt.pk, position, block, item, rng.randint(800, 30_000), *rng.choices(times, k=2))
        for attempt in attempts
        for position, (block, item, *_) in enumerate(attempt.screens, 1)
    )
    with connection.cursor() as cursor:
        cursor.executemany(TRIAL, trials)
        cursor.execute(RESPONSES)


def wait_for_job(study_id: int, kind: str) -> None:
    job = Job.objects.filter(study=study_id, kind=kind)
    while job.filter(state__in=Job.PENDING).exists():
        time.sleep(0.2)
    assert job.get().state == Job.State.DONE, job.get().error
