from collections import Counter
from decimal import Decimal

import pytest
from django.db import IntegrityError, transaction

from annotation.authoring.simulation import simulate
from annotation.models import Assignment, Event, Participant, Payment, Recruitment, Response
from annotation.participation import slots
from annotation.participation.slots import claim
from annotation.participation.walk import current
from annotation.recruiting.recruitments import close, launch_link
from annotation.studies.rehearsal import make_rehearsal
from tests.support.studies import BLOCK, QUESTION, answer, fill

State = Assignment.State
ARMS = '[[arm]]\nname = "a"\n[[arm]]\nname = "b"\n' + QUESTION + BLOCK


def state_of(assignment):
    assignment.refresh_from_db()
    return assignment.state


def test_coming_back_resumes_the_same_attempt_and_takes_no_second_slot(launch):
    link = launch(people=3)
    first = claim(link, "ann")
    answer(first, 2)

    again = claim(link, "ann")

    assert (again.pk, current(again).position) == (first.pk, 3)
    answer(again)
    assert (claim(link, "ann").code, current(claim(link, "ann")).kind) == (first.code, "done")
    assert link.study.version.slots.filter(is_open=True).count() == 2


def test_a_second_recruitment_of_the_study_declines_someone_who_has_taken_part(launch):
    link = launch(people=3)
    answer(claim(link, "ann"))
    second = Recruitment.objects.create(study=link.study, recruiter=link.recruiter)

    with pytest.raises(slots.AlreadyTookPart):
        claim(second, "ann")

    assert Payment.objects.filter(kind="base").count() == 1


def test_drop_outs_are_replaced_in_their_own_arm_and_stay_visible(launch, clock):
    link = launch(items=2, people=20, body=ARMS)
    quitters = 0
    for number in range(20):
        assignment = claim(link, f"early{number}")
        quits = assignment.arm == "a" and quitters < 8
        quitters += quits
        answer(assignment, 1 if quits else None)
    clock.advance(minutes=11)

    fill(link)

    counts = Counter(Assignment.objects.values_list("arm", "state"))
    assert counts == {("a", "completed"): 20, ("b", "completed"): 20, ("a", "expired"): 8}
    assert Response.objects.filter(trial__assignment__state="expired").count() == 8


def test_rehearsals_use_no_quota_of_the_real_study(launch):
    link = launch(items=2, people=5, body=ARMS)
    simulate(make_rehearsal(link.study), 7)

    fill(link)

    assert Counter(link.study.assignments.values_list("arm", "kind")) == {("a", "human"): 5, ("b", "human"): 5}
    assert Payment.objects.filter(assignment__study=link.study, kind="base").count() == 10


def test_every_item_gets_its_labels_from_different_people_when_some_vanish(launch, clock):
    link = launch(items=30, people=3, each=5)
    vanished = [claim(link, f"gone{number}") for number in range(5)]
    for assignment in vanished:
        answer(assignment, 2)
    clock.advance(minutes=11)
    fill(link)

    assert answer(Assignment.objects.get(pk=vanished[0].pk)).kind == "done"

    counted = Response.objects.filter(trial__assignment__state="completed")
    labels = set(counted.values_list("trial__item", "trial__assignment__participant"))
    assert Counter(item for item, _ in labels) == {str(n): 3 for n in range(1, 31)}
    assert counted.count() == 90
    assert state_of(vanished[0]) == State.SURPLUS
    assert vanished[0].payments.get(kind="base").amount == Decimal("0.50")


def test_a_late_finisher_counts_while_nobody_else_has_their_slot(launch, clock):
    link = launch()
    late = claim(link, "ann")
    clock.advance(minutes=11)
    slots.expire_overdue(link.study)
    assert state_of(late) == State.EXPIRED

    answer(late)

    assert state_of(late) == State.COMPLETED
    with pytest.raises(slots.Full):
        claim(link, "bo")


def test_a_late_finisher_takes_back_a_slot_whose_next_holder_also_left(launch, clock):
    link = launch()
    late = claim(link, "ann")
    clock.advance(minutes=11)
    other = claim(link, "bo")
    clock.advance(minutes=11)

    answer(late)
    answer(other)

    assert (state_of(late), state_of(other)) == (State.COMPLETED, State.SURPLUS)


def test_a_late_finisher_is_surplus_once_the_links_places_are_taken(launch, clock):
    link = launch_link(launch(items=4, each=1).study, places=2)
    first, second = claim(link, "ann"), claim(link, "bo")
    clock.advance(minutes=11)
    answer(claim(link, "cy"))
    answer(claim(link, "di"))

    answer(first)
    answer(second)

    assert Counter(link.assignments.values_list("state", flat=True)) == {"completed": 2, "surplus": 2}


def test_a_hold_lasts_until_its_time_limit(launch, clock):
    link = launch()
    first = claim(link, "ann")
    clock.advance(minutes=9, seconds=59)
    with pytest.raises(slots.Full):
        slots.check_room(link)
    clock.advance(seconds=1)

    slots.check_room(link)

    assert state_of(first) == State.ACTIVE
    assert claim(link, "bo").screens == first.screens
    assert Event.objects.filter(subject_id=first.pk, before="active", after="expired").count() == 1


def test_someone_turned_away_leaves_no_trace(launch):
    link = launch()
    claim(link, "ann")

    with pytest.raises(slots.Full):
        claim(link, "bo")

    assert list(Participant.objects.values_list("platform_id", flat=True)) == ["ann"]


def test_places_limit_a_link_until_more_are_opened(launch):
    study = launch(people=5).study
    fill(launch_link(study, places=2), "pilot")
    assert study.assignments.count() == 2

    fill(launch_link(study))

    assert (study.assignments.count(), study.recruitments.count()) == (5, 1)


def test_closing_turns_away_new_people_but_not_those_under_way(launch):
    link = launch(people=3)
    ann = claim(link, "ann")
    close(Recruitment.objects.get(pk=link.pk))

    with pytest.raises(slots.Closed):
        claim(link, "bo")

    assert answer(claim(link, "ann")).kind == "done"
    assert state_of(ann) == State.COMPLETED


def test_the_database_refuses_a_second_holder_of_a_slot(launch):
    link = launch(people=2)
    ann, bo = claim(link, "ann"), claim(link, "bo")

    with pytest.raises(IntegrityError), transaction.atomic():
        Assignment.objects.filter(pk=bo.pk).update(slot=ann.slot_id)


def test_a_claim_makes_the_same_queries_however_large_the_plan(launch, django_assert_max_num_queries):
    link = launch(items=500, people=4, each=1)
    claim(link, "ann")

    with django_assert_max_num_queries(14):
        claim(link, "bo")


def test_every_cell_gets_a_person_before_any_gets_a_second(launch):
    recruitment = launch(items=3, each=1, people=2, body=ARMS)

    cells = [claim(recruitment, f"person{number}").cell for number in range(12)]

    assert len(set(cells[:6])) == len(set(cells[6:])) == 6
