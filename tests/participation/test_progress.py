from decimal import Decimal

from django.conf import settings

from annotation.models import Assignment, Payment
from annotation.participation import progress
from annotation.participation.progress import Balance, Coverage, Tally
from annotation.participation.slots import claim, expire_overdue
from tests.support.studies import answer, launch_example, load_folder, rows, write_study


def tally(study):
    study.refresh_from_db()
    return progress.tallies([study])[study.pk]


def test_an_overdue_hold_counts_as_a_drop_out_before_and_after_it_is_freed(launch, clock):
    link = launch(each=1)
    person = claim(link, "ann")
    assert tally(link.study) == Tally(4, under_way=1)

    clock.advance(minutes=10)

    assert tally(link.study) == Tally(4, dropped_out=1)
    assert Assignment.objects.get(pk=person.pk).state == "active"
    expire_overdue(link.study)
    assert tally(link.study) == Tally(4, dropped_out=1)


def test_a_late_finisher_is_surplus_and_no_longer_a_drop_out(launch, clock):
    link = launch()
    late = claim(link, "ann")
    clock.advance(minutes=11)
    answer(claim(link, "bo"))
    answer(late)

    assert tally(link.study) == Tally(1, completed=1, surplus=1)


def test_every_state_is_counted_once(launch):
    link = launch(people=len(Assignment.State))
    for state in Assignment.State:
        Assignment.objects.filter(pk=claim(link, state).pk).update(state=state)

    counted = tally(link.study)

    once = dict.fromkeys(["under_way", "screened_out", "surplus", "voided", "withdrawn", "model_failed", "reported"], 1)
    assert counted == Tally(10, 1, dropped_out=2, **once)
    assert (counted.started, round(counted.drop_out_percent)) == (10, 22)


def test_a_model_is_not_a_participant(launch):
    link = launch()
    Assignment.objects.filter(pk=claim(link, "ann").pk).update(kind="model", slot=None)

    assert tally(link.study) == Tally(1)


def test_a_completion_of_a_changed_cell_fills_no_place_in_the_new_version(launch, tmp_path):
    link = launch(items=2, each=1)
    answer(claim(link, "ann"))
    answer(claim(link, "bo"))
    items = rows(2)
    items[0]["text"] = "Mended."

    study = load_folder(write_study(tmp_path / "study", items=items, each=1))

    assert tally(study) == Tally(2, completed=1, superseded=1)
    assert progress.coverage(study) == Coverage(cells=2, full=1, partial=0)


def test_drop_outs_are_counted_in_their_cell_and_arm(db, clock):
    link = launch_example("few-shot")
    study, finisher, lost = link.study, claim(link, "ann"), claim(link, "bo")
    answer(finisher)
    clock.advance(days=1)

    assert progress.cells_losing_most(study, 5) == [lost.cell]
    assert progress.by_cell(study, [finisher.cell, lost.cell]) == {
        finisher.cell: Tally(2, completed=1),
        lost.cell: Tally(2, dropped_out=1),
    }
    assert {arm: (t.places, t.completed, t.dropped_out) for arm, t in progress.by_arm(study).items()} == {
        arm: (10, int(arm == finisher.arm), int(arm == lost.arm)) for arm in ("without_feedback", "with_feedback")
    }
    assert progress.coverage(study) == Coverage(cells=10, full=0, partial=1)


def test_a_new_study_has_only_empty_cells_and_owes_nothing(db):
    study = load_folder(settings.EXAMPLES / "zero-shot")

    assert (progress.coverage(study).empty, tally(study), progress.balances(study)) == (194, Tally(582), [])


def test_money_is_owed_until_it_is_paid_or_cancelled(launch):
    link = launch(people=3)
    for name, state in {"ann": "paid", "bo": "unknown", "cy": "cancelled"}.items():
        answer(person := claim(link, name))
        Payment.objects.filter(assignment=person, kind="base").update(state=state)

    assert progress.balances(link.study) == [
        Balance("USD", owed=Decimal("0.60"), paid=Decimal("0.50"), uncertain=Decimal("0.50"))
    ]
