"""Each statement does what the ORM would."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import IntegrityError
from django.forms.models import model_to_dict

from annotation.models import Assignment, Participant, Payment, Response, Slot, statements
from annotation.participation.slots import claim
from tests.support.studies import answer


@pytest.fixture
def ann(launch):
    return claim(launch(items=3, each=1), "ann")


def test_a_row_reads_back_as_the_orm_reads_it(ann):
    found = statements.first(Assignment, token=ann.token)

    assert found.get_deferred_fields() == {"screens"} and found.screens == ann.screens
    assert vars(found) | {"_state": None} == vars(Assignment.objects.get()) | {"_state": None}
    assert statements.first(Assignment, token="' OR ''='") is None


def test_the_first_row_is_the_lowest_that_meets_every_condition(ann):
    assert statements.first(Slot, order_by="rank", version=ann.version_id, is_open=True) == Slot.objects.filter(
        is_open=True
    ).earliest("rank")


def test_an_inserted_row_gets_its_id_and_keeps_its_values(ann):
    payment = Payment(assignment=ann, kind="manual", amount=Decimal("0.30"), currency="USD", reason="100%s é")

    statements.insert(payment)

    assert model_to_dict(Payment.objects.get(pk=payment.pk)) == model_to_dict(payment)


def test_an_insert_meets_the_constraints(ann):
    twins = [Payment(assignment=ann, kind="base", amount=Decimal(1), currency="USD") for _ in range(2)]

    with pytest.raises(IntegrityError):
        statements.insert(*twins)


def test_an_update_changes_only_a_row_that_meets_every_condition(ann):
    later = ann.shown_at + timedelta(microseconds=1)

    assert statements.update(Assignment, {"step": 5}, pk=ann.pk, state=("expired", "completed")) == 0
    assert statements.update(Assignment, {"shown_at": later}, pk=ann.pk, state=("expired", "active")) == 1

    assert Assignment.objects.values_list("step", "shown_at").get() == (0, later)


def test_ensuring_a_row_twice_makes_one(db):
    for _ in range(2):
        statements.ensure(Participant(platform="link", platform_id="bo"))

    assert statements.count(Participant, platform="link") == 1


def test_a_highest_value_is_included_and_true_matches_only_true(ann):
    counts = [statements.count(Assignment, expires_at__lte=at) for at in (ann.started_at, ann.expires_at)]

    assert counts == [0, 1]
    assert statements.count(Slot, is_open=True) == Slot.objects.count() - 1


def test_a_condition_on_a_related_row_counts_what_the_orm_counts(launch):
    link = launch(items=5, people=2)
    ann, bo = claim(link, "ann"), claim(link, "bo")
    answer(ann), answer(bo, 1)

    assert statements.count(Response, trial__assignment=ann.pk) == 5
    assert statements.count(Response, trial__assignment=ann.pk, earns_bonus=True) == 3
    assert statements.count(Response, trial__assignment=bo.pk) == 1
