from decimal import Decimal

import pytest
from scipy.stats import fisher_exact

from annotation.engine.spec.schema import Design
from annotation.participation.alerts import alerts, chance_of_losing
from annotation.participation.progress import Pace, Tally

QUESTION = {"name": "why", "kind": "text", "label": "Why?"}


def said(tally=None, arms=None, pace=None, **pay):
    parts = {"items": {"file": "a.csv"}, "question": [QUESTION], "block": [{"name": "main"}], "pay": pay}
    design = Design.model_validate({"format": 1, "title": "A study", "minutes": 3, **parts})
    return list(map(str, alerts(design, tally or Tally(), arms or {}, pace, [])))


@pytest.mark.parametrize("table", [[[9, 11], [1, 19]], [[0, 5], [3, 2]], [[4, 0], [4, 0]], [[560, 4440], [500, 4500]]])
def test_the_chance_of_an_arms_losses_is_fishers(table):
    (lost, kept), (others_lost, others_kept) = table
    chance = chance_of_losing(lost, lost + kept, lost + others_lost, lost + kept + others_lost + others_kept)

    assert chance == pytest.approx(fisher_exact(table, alternative="greater").pvalue)


def test_an_arm_is_named_only_when_chance_is_a_poor_explanation():
    def arms(lost):
        return {"long": Tally(completed=20 - lost, dropped_out=lost), "short": Tally(completed=19, dropped_out=1)}

    assert said(arms=arms(4)) == said(arms={"a": Tally(), "b": Tally()}) == []
    (alert,) = said(arms=arms(9))
    assert alert.startswith('The arm "long" loses more people: 9 of 20 dropped out, against 1 of 20 elsewhere.')


def test_a_top_up_that_rounds_down_is_not_under_target():
    assert said(pace=Pace(5, 121, Decimal("14.88")), hourly="15") == []
    assert "your target is $15.00" in said(pace=Pace(5, 121, Decimal("14.50")), hourly="15")[0]


def test_many_drop_outs_and_late_finishers_are_pointed_out():
    assert said(Tally(completed=2, dropped_out=3, surplus=1)) == []
    dropped, late = said(Tally(completed=10, dropped_out=7, surplus=3))
    assert dropped.startswith("7 of 20 people dropped out") and late.startswith("3 people finished without a place")
