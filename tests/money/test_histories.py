"""1,000 histories and more: a timeout, 429, 500 or crash before and after each call to a platform."""

import random

import pytest
from django.db import connection

from annotation.recruiters.prolific import Prolific
from annotation.services import paying, releasing
from tests.money.faults import FAULTS, Network
from tests.money.histories import History

PLAIN = ("pilot", "launch", "take_part", "pay")
MOVES = ("launch", "take_part", "pay", "pay", "wait_minutes", "wait_days")
SEEDS, SEEDS_IN_ONE_TEST = 378, 63  # On two routes, and with 16 calls or more spoilt in 8 ways: over 1,000.


@pytest.fixture
def history(route, platforms, clock, monkeypatch):
    return History(route, platforms, Network(monkeypatch), clock)


def thinned(cases):
    """Nothing here runs in parallel, so PostgreSQL repeats only a sample."""
    return cases[:: 32 if connection.vendor == "postgresql" else 1]


def spoil_each_call(history, fault):
    calls = history.run(lambda call: None, PLAIN)
    assert calls >= 16
    for spoilt in thinned(range(calls)):
        history.run({spoilt: fault}.get, PLAIN)
        assert history.network.injected == [fault]


def run_seed(history, seed):
    draw = random.Random(seed)
    rate, moves = draw.uniform(0.05, 0.3), [draw.choice(["pilot", "launch"]), "launch", "take_part", "pay"]
    moves += draw.choices(MOVES, k=2)
    history.run(
        lambda call: draw.choice(FAULTS) if draw.random() < rate else None, moves, draw.choice([0, 600, 90_000])
    )


@pytest.mark.parametrize("fault", FAULTS, ids="-".join)
def test_one_fault_at_each_call_in_turn(history, fault):
    spoil_each_call(history, fault)


@pytest.mark.parametrize("first", range(0, SEEDS, SEEDS_IN_ONE_TEST))
def test_many_faults_at_seeded_places(history, first):
    for seed in thinned(range(first, first + SEEDS_IN_ONE_TEST)):
        print("seed", seed)
        run_seed(history, seed)


@pytest.mark.parametrize("route", ["prolific"], indirect=True)
def test_the_histories_catch_a_payment_that_is_retried_by_itself(history, monkeypatch):
    monkeypatch.setattr(releasing, "_is_due", lambda payment: True)
    monkeypatch.setattr(paying, "_has_arrived", lambda payment, client: False)
    calls = history.run(lambda call: None, PLAIN)

    with pytest.raises(AssertionError, match="paid twice"):
        history.run({calls - 1: ("timeout", "after")}.get, PLAIN)


@pytest.mark.parametrize("route", ["prolific"], indirect=True)
def test_the_histories_catch_a_launch_that_forgets_its_first_try(history, monkeypatch):
    monkeypatch.setattr(Prolific, "find", lambda self, token: None)
    monkeypatch.setattr("annotation.services.offers.Request.recruitments", lambda self, states: [])
    monkeypatch.setattr("annotation.services.offers.unfilled", lambda recruitment: 0)

    with pytest.raises(AssertionError, match="launched twice"):
        history.run(lambda call: None, ("launch", "launch"))
