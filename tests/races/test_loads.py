"""Loads that race people, and each other. Each `test_without_...` is a twin, with the protection off."""

from functools import partial

import pytest
from django.db.models import QuerySet

from annotation.design import compile_folder
from annotation.models import Assignment, Item, Payment, Slot, Study, Version
from annotation.services import exclusions
from annotation.services.loading import load
from annotation.services.slots import claim, expire_overdue
from tests.races.threads import broke, errors, race, wrong_slots
from tests.studies import answer, rows, write_study

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]

STORING_THE_STUDY = 'INSERT INTO "annotation_study"'
STORING_THE_VERSION = 'INSERT INTO "annotation_version"'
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


def test_people_who_arrive_during_a_load_get_the_new_version(recruitment, load_more):
    arrivals = [partial(claim, recruitment, f"person-{number}") for number in range(10)]

    outcomes = race(load_more, *arrivals, before=STORING_THE_VERSION)

    assert errors(outcomes) == []
    assert [assignment.version.number for assignment in outcomes[1:]] == [2] * 10
    assert wrong_slots(recruitment.study) == []


def test_a_load_inherits_the_claim_that_it_waited_for(recruitment, load_more):
    assignment, loaded = race(partial(claim, recruitment, "ann"), load_more, before=TAKING_THE_SLOT)

    assert (assignment.version.number, loaded.kept, loaded.reopened) == (1, 1, 0)
    assert not uncounted()
    assert wrong_slots(recruitment.study) == []


def test_without_the_lock_a_load_misses_a_claim(recruitment, load_more, no_lock):
    _, assignment = race(load_more, partial(claim, recruitment, "ann"), before=STORING_THE_VERSION)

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


def test_people_who_finish_during_a_load_count_in_the_new_version(recruitment, load_more, finishers):
    assert errors(race(load_more, *finishers, before=STORING_THE_VERSION)) == []

    assert_both_count_once(recruitment.study)


def test_a_load_inherits_the_finish_that_it_waited_for(recruitment, load_more, finishers):
    assert errors(race(*finishers, load_more, before=TAKING_THE_SLOT)) == []

    assert_both_count_once(recruitment.study)


def test_without_the_lock_a_load_reopens_a_finished_slot(recruitment, load_more, finishers, no_lock, monkeypatch):
    monkeypatch.setattr(exclusions, "ask_for", lambda study_id: None)  # Or they would wait for the load's own job.

    race(load_more, *finishers, before=STORING_THE_VERSION)

    [slot] = wrong_slots(recruitment.study)
    assert (slot.is_open, slot.assignments.get().state) == (True, "completed")


def test_two_loads_of_one_edit_make_one_version(load_more):
    outcomes = race(load_more, load_more, before=STORING_THE_VERSION)

    assert [loaded.change for loaded in outcomes] == ["version", "none"]
    assert Version.objects.count() == 2


def test_without_the_lock_two_loads_take_the_same_version_number(load_more, no_lock):
    first, _ = race(load_more, load_more, before=STORING_THE_VERSION)

    assert broke(first, "version_number_once_per_study")


@pytest.fixture
def first_load(tmp_path):
    return partial(load, compile_folder(write_study(tmp_path / "study", items=4, **SHAPE)))


@pytest.mark.parametrize("moment", [STORING_THE_STUDY, STORING_THE_VERSION], ids=["before the row", "after the row"])
def test_two_first_loads_of_one_slug_make_one_study(first_load, moment):
    outcomes = race(first_load, first_load, before=moment)

    assert sorted(loaded.change for loaded in outcomes) == ["new", "none"]
    assert [model.objects.count() for model in (Study, Version, Item, Slot)] == [1, 1, 4, 8]


def test_without_a_second_look_one_of_two_first_loads_fails(first_load, monkeypatch):
    def look_then_create(rows, defaults, **key):
        found = rows.filter(**key).first()
        return found or rows.create(**key, **defaults), not found

    monkeypatch.setattr(QuerySet, "get_or_create", look_then_create)

    first, _ = race(first_load, first_load, before=STORING_THE_STUDY)

    assert broke(first, "slug")
