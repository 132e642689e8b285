"""The server's clock is set back by a day."""

from decimal import Decimal
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from annotation.core import jobs, leases
from annotation.core.rate_limits import Rate
from annotation.models import Job, Payment, Response, Trial
from annotation.participation import progress, upkeep
from annotation.participation.slots import claim
from annotation.recruiting import paying
from annotation.results import exclusions, flags
from annotation.results.export import export_study
from studyapp.celery import Every
from tests.support.exports import column
from tests.support.reports import results_of, table
from tests.support.studies import BLOCK, HEAD, QUESTION, answer

RULES = """[analysis]
exclude.hasty = { faster_than = 15 }
exclude.hasty_in_main = { faster_than = 15, blocks = ["main"] }
group.careful = { faster_than = 15 }
"""


def take(link, name, clock, *seconds):
    person = claim(link, name)
    for each in seconds:
        clock.advance(seconds=each)
        answer(person, 1)
    return person


@pytest.fixture
def people(launch, clock):
    """Bo's second screen has no time, and their first alone would be too fast."""
    link = launch(items=2, people=3, each=2, body=QUESTION + BLOCK + RULES)
    return take(link, "ann", clock, 10, 10), take(link, "bo", clock, 10, -86400), take(link, "cy", clock, 0.5, 0.5)


def test_an_unknown_time_makes_no_speeder(people):
    ann, _, cy = people
    exclusions.refresh(ann.study)
    results = results_of(ann.study)

    assert list(exclusions.exclusion_reasons(ann.study)) == [cy.pk]
    assert [row["participant"] for row in table(results, "excluded")] == [cy.pseudonym]
    assert [flag.assignment_id for flag in flags.find(ann.study) if flag.signal == "fast"] == [cy.pk]
    assert {(row["n"], row["mean"]) for row in table(results, "times")} == {(2, 10.5)}
    assert progress.pace(ann.study).seconds == 10.5
    assert {row["people"] for row in table(results, "sensitivity") if row["group"] == "careful"} == {1}


def test_an_unknown_time_is_blank_in_the_export_with_each_total_that_it_is_part_of(people, tmp_path):
    export_study(people[0].study, out := tmp_path / "out")

    assert column(out, "response_ms") == ["10000", "10000", "10000", "", "500", "500"]
    for total in ("total_ms", "wall_ms"):
        assert column(out, total, "participants.csv") == ["20000", "", "1000"]


def test_the_admin_shows_an_unknown_time_as_unknown(people):
    console, response = Client(), Response.objects.get(trial__response_ms=None)
    console.force_login(User.objects.create_superuser("olga"))
    lists = [f"/admin/annotation/{name}/" for name in ("response", "assignment")]

    pages = [console.get(path) for path in (*lists, f"{lists[0]}{response.pk}/change/")]

    assert [page.status_code for page in pages] == [200] * 3
    assert "Time unknown" in console.get(f"{lists[1]}{people[1].pk}/change/").text


@pytest.mark.parametrize(("seconds", "top_up"), [((10, -86400), "0.10"), ((300, -5), "0.50")])
def test_someone_whose_time_is_unknown_is_topped_up_for_the_stated_time_or_what_they_are_known_to_have_spent(
    launch, clock, seconds, top_up
):
    link = launch(items=2, each=2, head=HEAD.replace('base = "0.50"', 'base = "0.50", hourly = "12"'))

    assert take(link, "ann", clock, *seconds).payments.get(kind="top_up").amount == Decimal(top_up)


def test_the_upgrade_blanks_a_time_of_0_that_a_clock_caused(people):
    Trial.objects.update(response_ms=0)

    import_module("annotation.migrations.0008_unknown_times_and_job_backoff").blank_impossible_times(apps, None)

    assert list(Trial.objects.filter(response_ms=None).values_list("assignment", "position")) == [(people[1].pk, 2)]


def test_a_job_that_was_queued_and_sent_is_not_left_for_tomorrow(launch, clock):
    jobs.enqueue("count", launch().study_id)
    (pk,) = jobs.sweep(jobs.QUICK)
    clock.advance(days=-1)

    assert jobs.sweep(jobs.QUICK) == [pk]
    leases.perform(pk, lambda kind: lambda work: None)
    assert Job.objects.get(pk=pk).state == "done"


@pytest.mark.parametrize("is_alive", [True, False])
def test_a_lease_lapses_in_the_usual_time_unless_it_is_renewed(launch, clock, is_alive):
    jobs.enqueue("count", launch().study_id)
    pk, swept = Job.objects.get(kind="count").pk, []

    def long(work):
        clock.advance(days=-1)
        for _ in range(3):
            swept.append(jobs.sweep(jobs.QUICK))
            clock.advance(seconds=15)
            assert not is_alive or work.renew()

    leases.perform(pk, lambda kind: long)

    assert swept == [[], [], [] if is_alive else [pk]]


def test_a_rate_limit_ends_in_its_usual_time(db, clock):
    rate = Rate("test", most=1, seconds=60)
    rate.take()
    clock.advance(days=-1)

    assert rate.take() == 60
    clock.advance(seconds=60)
    assert rate.take() == 0


def test_a_drop_outs_place_is_freed_in_the_usual_time_and_a_dead_worker_is_missed(launch, clock):
    ann = claim(launch(), "ann")
    upkeep.note_heartbeat({jobs.QUICK})
    clock.advance(days=-1)
    states = []

    for _ in range(3):
        upkeep.tidy()
        ann.refresh_from_db()
        states.append(ann.state)
        clock.advance(minutes=6)

    assert (states, upkeep.attended_queues()) == (["active", "active", "expired"], set())


def test_a_payment_whose_sender_died_is_put_in_doubt(launch, clock):
    ann = take(launch(items=1), "ann", clock, 10)
    ann.payments.update(state=Payment.State.SENDING, sent_at=timezone.now())
    clock.advance(days=-1)

    paying.doubt_stale(ann.study)

    assert set(ann.payments.values_list("state", flat=True)) == {"unknown"}


def test_the_beat_goes_on(clock):
    last_run_at = timezone.now()
    assert not Every(60).is_due(last_run_at).is_due

    clock.advance(days=-1)

    assert Every(60).is_due(last_run_at).is_due
