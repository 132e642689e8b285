"""People who come back, and who withdraw, at the same moment."""

from functools import partial

import pytest

from annotation.models import Assignment
from annotation.participation import slots
from annotation.privacy.withdrawal import withdraw
from annotation.studies import waves
from tests.races.conftest import no_lock  # noqa: F401
from tests.races.threads import broke, errors, race, wrong_slots
from tests.waves.pair import finish

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]

STARTING = 'INSERT INTO "annotation_assignment"'
CLOSING_THE_SLOT = 'UPDATE "annotation_slot"'
ERASING = 'DELETE FROM "annotation_exclusion"'


def two_for_one_slot(pair):
    link = pair.both("ann", "bo", "cy", "di", days=0, people=1)
    slots.record_consent(pair.two.current_id)  # Or the second would wait for the first to store it, even with no lock.
    claims = [partial(slots.claim, link, name) for name, attempt in pair.done.items() if attempt.arm == "b"]
    return race(*claims, before=CLOSING_THE_SLOT)


def test_an_arms_last_slot_goes_to_one_person(pair):
    first, second = two_for_one_slot(pair)

    assert first.arm == "b" and isinstance(second, slots.Full) and wrong_slots(pair.two) == []


@pytest.mark.usefixtures("no_lock")
def test_without_the_lock_both_take_it(pair):
    outcomes = two_for_one_slot(pair)

    assert any(broke(outcome, "one_holder_per_slot") for outcome in outcomes), outcomes


def start_and_withdraw(pair):
    link = pair.both("ann", days=0)
    assert errors(race(partial(slots.claim, link, "ann"), partial(withdraw, pair.done["ann"]), before=STARTING)) == []
    return pair.two.assignments.get().state


def test_a_withdrawal_covers_a_follow_up_that_is_being_started(pair):
    assert start_and_withdraw(pair) == "withdrawn"


def test_without_the_follow_ups_lock_it_is_missed(pair, monkeypatch):
    monkeypatch.setattr(waves, "all_waves", lambda study: [study])

    assert start_and_withdraw(pair) == "active"


def test_nobody_starts_a_follow_up_during_their_withdrawal(pair):
    link = pair.both("ann", days=0)

    _, claimed = race(partial(withdraw, pair.done["ann"]), partial(slots.claim, link, "ann"), before=ERASING)

    assert isinstance(claimed, slots.NotAFinisher)


def test_withdrawing_from_both_ends_at_once_does_not_deadlock(pair):
    pair.both("ann", days=0)
    later = finish(pair.two, "ann")

    outcomes = race(partial(withdraw, later), partial(withdraw, pair.done["ann"]), before=ERASING)

    assert outcomes == [True, False] and set(Assignment.objects.values_list("state", flat=True)) == {"withdrawn"}
