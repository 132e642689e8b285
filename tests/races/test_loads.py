"""Loads that race people, and each other. Each `test_without_...` is a twin, with the protection off."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from threading import Event
from unittest.mock import patch

import pytest
from django.db import connection

from annotation.core import database, jobs
from annotation.engine.compiler import compile_folder
from annotation.models import Assignment, Item, Payment, Slot, Study, Version
from annotation.participation.slots import claim, expire_overdue
from annotation.studies import staging
from annotation.studies.loading import load
from tests.races.threads import broke, errors, outcome_of, race, wrong_slots
from tests.support.processes import wait_until
from tests.support.studies import answer, rows, write_study

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]

STORING_THE_VERSION = 'INSERT INTO "annotation_version"'
HANDING_OVER = "UPDATE annotation_assignment SET slot_id"
COMMITTING_SOON = "UPDATE annotation_assignment SET spare_for_id"
TAKING_THE_SLOT = 'UPDATE "annotation_slot"'
SHAPE = {"people": 2, "each": 1}


@pytest.fixture
def recruitment(launch):
    return launch(items=4, **SHAPE)


@pytest.fixture
def load_more(recruitment, tmp_path):
    """Loads a second version, which adds an item and leaves the first four cells as they were."""
    return partial(load, compile_folder(write_study(tmp_path / "study", items=rows(5), **SHAPE)))


def uncounted():
    """People who hold a slot that the current version does not know of, and would sell again."""
    return Assignment.objects.filter(state__in=Assignment.HOLDING).exclude(slot__version=Study.objects.get().version)


@pytest.mark.parametrize(("moment", "number"), [(STORING_THE_VERSION, 1), (HANDING_OVER, 2)])
def test_people_who_arrive_during_a_load_count_in_the_new_version(recruitment, load_more, moment, number):
    arrivals = [partial(claim, recruitment, f"person-{number}") for number in range(8)]

    outcomes = race(load_more, *arrivals, before=moment)

    assert errors(outcomes) == []
    assert [assignment.version.number for assignment in outcomes[1:]] == [number] * 8
    assert not uncounted()
    assert wrong_slots(recruitment.study) == []


def test_a_load_inherits_the_claim_that_it_waited_for(recruitment, load_more):
    assignment, loaded = race(partial(claim, recruitment, "ann"), load_more, before=TAKING_THE_SLOT)

    assert (assignment.version.number, loaded.kept, loaded.reopened) == (1, 1, 0)
    assert not uncounted()
    assert wrong_slots(recruitment.study) == []


def test_without_the_lock_a_load_misses_a_claim(recruitment, load_more, no_lock):
    _, assignment = race(load_more, partial(claim, recruitment, "ann"), before=COMMITTING_SOON)

    assert list(uncounted()) == [assignment]


@pytest.fixture
def finishers(recruitment, clock):
    """Ann's hold has lapsed and her slot is open. Bo is in time."""
    claim(recruitment, "ann")
    clock.advance(minutes=6)
    claim(recruitment, "bo")
    clock.advance(minutes=6)
    expire_overdue(recruitment.study)
    return [partial(answer, assignment) for assignment in Assignment.objects.order_by("pk")]


def assert_both_count_once(study):
    assert list(Assignment.objects.values_list("state", flat=True)) == ["completed"] * 2
    assert Payment.objects.filter(kind="base").count() == 2
    assert not uncounted()
    assert wrong_slots(study) == []
    assert study.version.number == 2


@pytest.mark.parametrize("moment", [STORING_THE_VERSION, HANDING_OVER])
def test_people_who_finish_during_a_load_count_in_the_new_version(recruitment, load_more, finishers, moment):
    assert errors(race(load_more, *finishers, before=moment)) == []

    assert_both_count_once(recruitment.study)


def test_a_load_inherits_the_finish_that_it_waited_for(recruitment, load_more, finishers):
    assert errors(race(*finishers, load_more, before=TAKING_THE_SLOT)) == []

    assert_both_count_once(recruitment.study)


def test_without_the_lock_a_load_reopens_a_finished_slot(recruitment, load_more, finishers, no_lock, monkeypatch):
    monkeypatch.setattr(jobs, "enqueue_shared", lambda *_: None)  # Or they would wait for the load's own job.

    race(load_more, *finishers, before=HANDING_OVER)

    [slot] = wrong_slots(recruitment.study)
    assert (slot.is_open, slot.assignments.get().state) == (True, "completed")


def together(load):
    """The second load starts while the first is staging, and is still waiting for its turn when the first goes on."""
    is_waiting, take = Event(), database._take_advisory_lock

    def take_or_tell(stack, name, seconds):
        return take(stack, name, 0) or (seconds and (is_waiting.set() or take(stack, name, seconds)))

    with ThreadPoolExecutor(1) as pool, patch.object(database, "_take_advisory_lock", take_or_tell):
        second = []

        def start_the_second(execute, sql, *details):
            if sql.startswith(STORING_THE_VERSION) and not second:
                second.append(pool.submit(outcome_of, load))
                wait_until(lambda: is_waiting.is_set() or second[0].done())
            return execute(sql, *details)

        with connection.execute_wrapper(start_the_second):
            first = outcome_of(load)
        return first, second[0].result()


def test_two_loads_of_one_edit_make_one_version(load_more):
    assert [loaded.change for loaded in together(load_more)] == ["version", "none"]
    assert Version.objects.count() == 2


def test_without_taking_turns_two_loads_take_the_same_version_number(load_more, monkeypatch):
    monkeypatch.setattr(staging, "exclusive", lambda *_: nullcontext())

    first, _ = together(load_more)

    assert broke(first, "version_number_once_per_study")


def test_two_first_loads_of_one_slug_make_one_study(tmp_path):
    outcomes = together(partial(load, compile_folder(write_study(tmp_path / "study", items=4, **SHAPE))))

    assert [loaded.change for loaded in outcomes] == ["new", "none"]
    assert [model.objects.count() for model in (Study, Version, Item, Slot)] == [1, 1, 4, 8]
