import threading
from datetime import timedelta

import pytest
from django.db import InterfaceError, OperationalError, transaction
from django.utils import timezone

from annotation.core import jobs, leases
from annotation.core.errors import Refusal
from annotation.models import Job


@pytest.fixture
def study(launch, clock):
    return launch().study_id


def ask(study, **options):
    jobs.enqueue("count", study, 7, **options)
    return Job.objects.get(kind="count")


def perform(function):
    leases.perform(Job.objects.get(kind="count").pk, lambda kind: function)
    return Job.objects.get(kind="count")


def raising(error):
    def function(work):
        raise error

    return function


def test_a_job_asked_for_twice_and_delivered_twice_runs_once(study):
    ran = []
    ask(study, arguments={"n": 1})
    ask(study, arguments={"n": 2})

    perform(lambda work: ran.append((work.subject_id, work.arguments)))
    job = perform(ran.append)

    assert ran == [(7, {"n": 2})]
    assert job.state == "done"


def test_a_job_of_a_transaction_that_is_rolled_back_does_not_exist(study):
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        ask(study)
        raise ZeroDivisionError

    assert jobs.sweep(jobs.QUICK) == []


def test_a_job_asked_for_while_it_runs_runs_again_when_due(study, clock):
    ask(study)
    job = perform(lambda work: ask(study, delay=timedelta(minutes=1)))

    assert (job.state, jobs.sweep(jobs.QUICK)) == ("queued", [])
    clock.advance(minutes=1)
    assert jobs.sweep(jobs.QUICK) == [job.pk]


def test_asking_again_never_puts_a_job_off(study):
    first = ask(study, delay=timedelta(seconds=10)).due_at

    assert ask(study, delay=timedelta(hours=1)).due_at == first
    assert ask(study).due_at < first


def test_a_message_that_was_lost_is_sent_again_on_its_own_queue(study, clock):
    job = ask(study, queue=jobs.MODELS)

    assert [jobs.sweep(queue) for queue in (jobs.QUICK, jobs.MODELS, jobs.MODELS)] == [[], [job.pk], []]
    clock.advance(seconds=11)
    assert jobs.sweep(jobs.MODELS) == [job.pk]


def test_a_worker_that_lost_its_lease_cannot_write_or_end_the_job(study, clock):
    seen = []

    def stall(work):
        clock.advance(seconds=21)
        assert jobs.sweep(jobs.QUICK) == [work.job.pk]
        perform(raising(Refusal("The second worker's verdict.")))
        seen.extend([work.renew(), work.stop.is_set()])

    ask(study)
    job = perform(stall)

    assert seen == [False, True]
    assert (job.state, job.error, job.attempts) == ("failed", "The second worker's verdict.", 2)


def test_a_renewed_lease_is_not_taken_back(study, clock):
    swept = []

    def long(work):
        for _ in range(3):
            clock.advance(seconds=15)
            work.renew()
            swept.extend(jobs.sweep(jobs.QUICK))

    ask(study)

    assert (perform(long).state, swept) == ("done", [])


def test_an_error_is_tried_three_more_times_and_its_text_is_not_stored(study, clock):
    ask(study)
    states = []
    for _ in range(4):
        states.append((job := perform(raising(ValueError("sk-secret")))).state)
        clock.advance(minutes=2)

    assert states == ["queued", "queued", "queued", "failed"]
    assert "ValueError" in job.error and "sk-secret" not in job.error
    assert jobs.retry_failed(study) == 1
    assert perform(lambda work: None).state == "done"


def waits_until_it_fails(function, clock):
    waits = []
    while (job := perform(function)).state == "queued":
        assert len(waits) < 20, "it is tried for ever"
        waits.append((job.due_at - timezone.now()).total_seconds())
        clock.advance(seconds=waits[-1])
    assert (job.state, job.failures) == ("failed", len(waits) + 1)
    return waits


def test_a_mistake_in_a_query_fails_a_job_like_any_other_error(study, clock):
    ask(study)

    assert waits_until_it_fails(raising(OperationalError("no such column: x")), clock) == [5, 30, 120]


def test_a_job_that_asks_for_itself_before_it_fails_is_still_given_up(study, clock):
    def function(work):
        ask(study)
        raise ValueError

    ask(study)

    assert waits_until_it_fails(function, clock) == [5, 30, 120]


def test_trouble_with_the_database_is_waited_out_for_an_hour_and_then_shown(study, clock):
    ask(study)

    waits = waits_until_it_fails(raising(OperationalError("database or disk is full")), clock)

    assert (waits == sorted(waits), waits[0], round(sum(waits) / 3600)) == (True, 5, 1)
    assert "disk is full" in Job.objects.get(kind="count").error


def test_a_passing_outage_uses_up_none_of_the_tries_for_other_errors(study, clock):
    ask(study)
    for error in [OperationalError("database is locked"), InterfaceError("connection already closed")] * 3:
        perform(raising(error))
        clock.advance(minutes=5)

    job = perform(raising(ValueError()))

    assert (job.state, job.failures, job.due_at - timezone.now()) == ("queued", 7, timedelta(seconds=5))


def test_a_job_that_kills_every_worker_is_given_up(study, clock):
    ask(study)
    for _ in range(jobs.MOST_LAPSES + 1):
        with pytest.raises(SystemExit):
            perform(raising(SystemExit()))
        clock.advance(seconds=21)
        jobs.sweep(jobs.QUICK)

    assert "worker died" in Job.objects.get(kind="count", state="failed").error


def test_a_cancelled_job_stays_cancelled_and_a_stopping_worker_hands_its_job_back(study):
    def cancelled(work):
        jobs.cancel(work.job)
        raise leases.Interrupted

    ask(study)

    assert perform(raising(leases.Interrupted())).state == "queued"
    assert perform(cancelled).state == "cancelled"


def test_no_worker_goes_on_with_the_job_of_a_killed_command_but_the_next_command_does(study, clock):
    def attend(function):
        leases.run_in_foreground(job.pk, function, lambda *_: None, threading.Event())

    job = ask(study)
    with pytest.raises(SystemExit):
        attend(raising(SystemExit()))
    clock.advance(seconds=7)
    with pytest.raises(SystemExit):
        attend(raising(SystemExit()))
    clock.advance(seconds=21)

    assert jobs.sweep(jobs.QUICK) == []
    assert Job.objects.filter(pk=job.pk, state="cancelled", attempts=2).exists()
