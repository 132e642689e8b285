from decimal import Decimal
from functools import partial

import pytest

from annotation.models import Payment
from annotation.money import budgets, payment_approval
from tests.marketplace.fixtures import marketplace, marketplace_server  # noqa: F401
from tests.races.threads import errors, race
from tests.support.routes import on_prolific, platforms  # noqa: F401

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]
BUDGET = Decimal("3.30")  # Six rewards, and one bonus.


def release_six_bonuses_at_once(route):
    route.open(f'budget = "{BUDGET}"', people=6)
    for number in range(6):
        route.accept(f"AW{number}").submit()
    route.sync()
    releases = [
        partial(payment_approval.release, route.study, [bonus.pk]) for bonus in Payment.objects.filter(kind="bonus")
    ]
    assert errors(race(*releases, before='UPDATE "annotation_payment"')) == []
    return budgets.committed(route.study)


def test_releases_at_once_cannot_exceed_the_budget(on_prolific):  # noqa: F811
    assert release_six_bonuses_at_once(on_prolific) == BUDGET


def test_without_the_lock_releases_at_once_exceed_the_budget(on_prolific, no_lock):  # noqa: F811
    assert release_six_bonuses_at_once(on_prolific) > BUDGET
