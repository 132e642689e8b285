"""A cell offers exactly the places that it still needs."""

import pytest

from annotation.authoring.checklist import Stage, stage_of
from annotation.models import Assignment
from annotation.money.cost_estimates import quote
from annotation.participation import slots
from annotation.privacy import withdrawal
from annotation.recruiting import reviews
from annotation.results import exclusions, refills
from annotation.studies.rehearsal import make_rehearsal
from tests.studies.edits.live import truthfully
from tests.support.reports import table
from tests.support.studies import answer


@pytest.fixture
def refilled(live):
    """One of two people is excluded, and their place is open again."""
    study = live()
    excluded, _ = study.fill()
    exclusions.exclude(excluded, "Pasted text")
    assert refills.refill(study.study) == 1
    return study, excluded


def stage(study):
    return stage_of(study.study, study.tally)


def state(person):
    return Assignment.objects.get(pk=person.pk).state


def test_a_study_with_an_excluded_person_is_not_complete(live):
    study = live()
    person, _ = study.fill()
    assert stage(study) == Stage.COMPLETE

    exclusions.exclude(person, "Pasted text")

    assert (stage(study), study.tally.needed, study.open_slots) == (Stage.SHORT, 1, 0)
    study.edit(instructions="Read slowly.")
    assert (stage(study), study.open_slots) == (Stage.SHORT, 0)


def test_a_refill_outlives_an_edit(refilled):
    study, _ = refilled

    study.edit(instructions="Read slowly.")

    assert (stage(study), study.tally.needed, study.open_slots) == (Stage.RECRUITING, 1, 1)
    assert refills.short_cells(study.study) == []


def test_a_finished_refill_is_not_bought_again_after_an_edit(refilled):
    study, _ = refilled
    study.fill()

    loaded = study.edit(instructions="Read slowly.")

    assert (loaded.reopened, stage(study), refills.refill(study.study), study.open_slots) == (0, Stage.COMPLETE, 0, 0)
    assert table(study.results(), "cells", "usable", "short") == [(2, 0)]


@pytest.mark.parametrize("is_finished", [False, True])
def test_more_people_after_a_refill_opens_only_the_new_places(refilled, is_finished):
    study, _ = refilled
    if is_finished:
        study.fill()

    study.edit(people=3)

    assert study.open_slots == study.tally.needed == 2 - is_finished


@pytest.mark.parametrize("remove", [lambda person: slots.void(person, "A duplicate"), withdrawal.withdraw])
@pytest.mark.parametrize("is_finished", [False, True])
def test_losing_someone_who_was_replaced_opens_no_second_place(refilled, remove, is_finished):
    study, excluded = refilled
    if is_finished:
        study.fill()

    remove(excluded)

    assert study.open_slots == study.tally.needed == quote(study.study).places == 1 - is_finished
    assert len(study.fill()) == 1 - is_finished
    assert stage(study) == Stage.COMPLETE


def test_undoing_an_exclusion_closes_its_refill(refilled):
    study, excluded = refilled

    exclusions.include(excluded)

    assert (study.open_slots, stage(study)) == (0, Stage.COMPLETE)


def test_a_refill_repeats_the_screens_of_whoever_is_not_yet_replaced(live):
    study = live(each=4)
    first, second = study.fill()
    assert first.screens != second.screens

    for person in (second, first):
        exclusions.exclude(person, "Pasted text")
        refills.refill(study.study)

        assert study.take().screens == person.screens


def test_a_rehearsal_has_the_plans_places_and_no_refill(refilled):
    assert make_rehearsal(refilled[0].study).version.slots.count() == 2


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize(
    "lose",
    [
        lambda study, person: slots.void(person, "A duplicate"),
        lambda study, person: exclusions.exclude(person, "Pasted text"),
        lambda study, person: withdrawal.withdraw(person),
        lambda study, person: study.edit(people=3),
    ],
    ids=["voided", "excluded", "withdrawn", "more-people"],
)
def test_a_surplus_finisher_fills_a_place_before_it_is_bought_again(live, lose, is_edited):
    study = live()
    late, others = study.make_surplus()
    if is_edited:
        study.edit(instructions="Read slowly.")

    lose(study, others[-1])

    assert (state(late), study.open_slots, refills.refill(study.study)) == ("completed", 0, 0)
    assert stage(study) == Stage.COMPLETE and table(study.results(), "cells", "short") == [(0,)]
    assert late.payments.filter(kind="base").count() == 1


def test_a_late_finisher_takes_another_open_place_of_their_cell(live):
    study = live()
    late = study.arrive()
    study.clock.advance(minutes=11)
    study.take()

    answer(late, choose=truthfully)

    assert (state(late), study.open_slots) == ("completed", 0)


def test_a_surplus_finisher_of_another_question_fills_no_place(live):
    study = live()
    late, _ = study.make_surplus()

    study.edit(label="Is it an animal?")

    assert (state(late), study.open_slots) == ("surplus", 2)


def test_a_discarded_surplus_finisher_fills_no_place(live):
    study = live()
    late, others = study.make_surplus()
    reviews.discard(late, "A made-up id")

    slots.void(others[0], "A duplicate")

    assert (state(late), study.open_slots) == ("voided", 1)
