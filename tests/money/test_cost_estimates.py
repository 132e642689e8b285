from decimal import Decimal

import pytest
from django.conf import settings

from annotation.engine.compiler import compile_folder
from annotation.engine.summary import cost_of
from annotation.money.cost_estimates import quote
from annotation.participation.slots import claim
from annotation.studies.loading import load
from tests.support.studies import answer


@pytest.mark.parametrize("example", ["labelling", "zero-shot", "few-shot", "preference"])
def test_a_new_study_is_quoted_at_the_cost_that_validate_gives(db, example):
    compiled = compile_folder(settings.EXAMPLES / example)
    cost = cost_of(compiled)

    assert quote(load(compiled).study).total == (cost.least, cost.most)


def test_only_places_that_can_still_be_taken_are_quoted(launch, clock):
    link = launch(people=3)
    answer(claim(link, "ann"))
    claim(link, "bo")
    assert quote(link.study).places == 1

    clock.advance(minutes=11)

    assert (quote(link.study).places, quote(link.study).total) == (2, (Decimal("1.00"), Decimal("1.80")))
