"""People who arrive together. Each `test_without_...` is a twin: the same race, with the protection off."""

from collections import Counter
from functools import partial

import pytest

from annotation.models import Assignment, Payment
from annotation.participation import slots
from annotation.participation.slots import Full, claim, expire_overdue
from annotation.recruiting.recruitments import launch_link
from tests.races.threads import broke, errors, race, wrong_slots
from tests.support.studies import answer

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]

TAKING_THE_SLOT = 'UPDATE "annotation_slot"'
STORING_THE_PERSON = 'INSERT INTO "annotation_participant"'
MOVING_AN_ASSIGNMENT = 'UPDATE "annotation_assignment" SET "state"'


def claims(recruitment, count):
    slots.record_consent(recruitment.study.current_id)  # Or all would wait for the first to store the wording.
    return [partial(claim, recruitment, f"person-{number}") for number in range(count)]


def test_fifty_people_at_once_fill_thirty_slots_exactly(launch):
    recruitment = launch(items=10, people=3, each=1)

    outcomes = race(*claims(recruitment, 50), before=TAKING_THE_SLOT)

    assert Counter(map(type, outcomes)) == {Assignment: 30, Full: 20}
    assert list(Counter(Assignment.objects.values_list("cell", flat=True)).values()) == [3] * 10
    assert wrong_slots(recruitment.study) == []


def test_without_the_lock_one_slot_is_given_to_two_people(launch, no_lock):
    first, *_ = race(*claims(launch(items=10, people=3, each=1), 50), before=TAKING_THE_SLOT)

    assert broke(first, "one_holder_per_slot")


def claim_twice(recruitment):
    return race(*[partial(claim, recruitment, "ann")] * 2, before=STORING_THE_PERSON)


def test_a_person_who_consents_twice_at_once_gets_one_assignment(launch):
    recruitment = launch(people=3)

    assert claim_twice(recruitment) == [Assignment.objects.get()] * 2
    assert wrong_slots(recruitment.study) == []


def test_without_the_lock_a_person_is_given_a_second_assignment(launch, no_lock):
    first, _ = claim_twice(launch(people=3))

    assert broke(first, "one_attempt_per_person")


def rush_for_the_last_place(launch):
    recruitment = launch_link(launch(people=20).study, places=3)
    answer(claim(recruitment, "ann"))
    claim(recruitment, "bo")
    return race(*claims(recruitment, 10), before=STORING_THE_PERSON)


def test_places_are_never_exceeded(launch):
    assert Counter(map(type, rush_for_the_last_place(launch))) == {Assignment: 1, Full: 9}
    assert Assignment.objects.count() == 3


def test_without_the_lock_places_are_exceeded(launch, no_lock):
    rush_for_the_last_place(launch)

    assert Assignment.objects.count() > 3


@pytest.fixture(params=["overdue", "expired"])
def late(request, launch, clock):
    """Ann has the only slot and one screen to go, and her time is up. It may or may not have been noticed."""
    assignment = claim(launch(items=2, people=1, each=2), "ann")
    answer(assignment, screens=1)
    clock.advance(minutes=11)
    if request.param == "expired":
        expire_overdue(assignment.study)
    return Assignment.objects.get(pk=assignment.pk)


def states():
    return dict(Assignment.objects.values_list("participant__platform_id", "state"))


def test_a_late_finisher_who_loses_the_slot_is_surplus_and_paid(late):
    outcomes = race(partial(claim, late.recruitment, "bo"), partial(answer, late), before=TAKING_THE_SLOT)

    assert errors(outcomes) == []
    assert states() == {"ann": "surplus", "bo": "active"}
    assert Payment.objects.get(kind="base").assignment == late
    assert wrong_slots(late.study) == []


def test_a_late_finisher_who_wins_the_slot_is_counted_and_the_newcomer_turned_away(late):
    page, newcomer = race(partial(answer, late), partial(claim, late.recruitment, "bo"), before=MOVING_AN_ASSIGNMENT)

    assert (page.kind, type(newcomer)) == ("done", Full)
    assert states() == {"ann": "completed"}
    assert Payment.objects.get(kind="base").assignment == late
    assert wrong_slots(late.study) == []


@pytest.mark.parametrize("late", ["expired"], indirect=True)
def test_without_the_lock_a_late_finisher_and_a_newcomer_both_take_the_slot(late, no_lock):
    newcomer, _ = race(partial(claim, late.recruitment, "bo"), partial(answer, late), before=TAKING_THE_SLOT)

    assert broke(newcomer, "one_holder_per_slot")
