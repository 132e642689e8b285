"""1,000 histories and more: a timeout, 429, 500 or crash around calls to a platform, edits there, and restarts."""

import random

import pytest
from django.db import connection

from annotation.money import payment_approval
from annotation.recruiting import paying
from annotation.recruiting.offers import LISTED, LaunchRequest
from annotation.recruiting.platforms.mturk import platform as mturk
from annotation.recruiting.platforms.prolific.drafts import merge
from tests.marketplace.faults import FaultyMarketplace
from tests.recruiting.faults import FAULTS, Network
from tests.recruiting.histories import EditedHistory, History, RestartedHistory

PLAIN = ("pilot", "launch", "take_part", "pay")
UNDER_WAY = ("launch", "launch", "arrive", "restart", "take_part", "pay")
MOVES = ("launch", "take_part", "pay", "pay", "wait_minutes", "wait_days")
SEEDS, SEEDS_IN_ONE_TEST = 280, 56  # On two routes. With each call spoilt in 8 ways, and those below: over 1,000.
DECISIONS = ("approve_there", "reject_there", "pay", "wait_minutes")
# Each is a history's opening, with its first move on the platform's site.
EDITS = {
    "mturk": [("pilot", "add_places"), ("pilot", "pause_there"), ("launch", "pause_there")],
    "prolific": [
        ("draft", "edit_draft"),
        ("draft", "edit_draft", "draft", "publish_there"),
        ("draft", "delete_draft"),
        ("draft", "launch", "delete_draft", "wait_minutes"),
        ("draft", "raise_reward"),
        ("draft", "raise_reward", "publish_there"),
        ("draft", "cut_places"),
        ("pilot", "add_places"),
        ("pilot", "pause_there"),
    ],
}
SEEDS_FOR_AN_EDIT, RESTARTS = 9, 6


@pytest.fixture
def history(route, platforms, clock, monkeypatch):
    return History(route, platforms, Network(monkeypatch), clock)


@pytest.fixture
def edited(route, platforms, clock, monkeypatch):
    return EditedHistory(route, platforms, Network(monkeypatch), clock)


@pytest.fixture
def restarted(route, platforms, clock, monkeypatch):
    with FaultyMarketplace() as other:
        yield RestartedHistory(route, platforms, Network(monkeypatch), clock, other, monkeypatch)


def thinned(cases):
    """Nothing here runs in parallel, so PostgreSQL repeats only a sample."""
    return cases[:: 32 if connection.vendor == "postgresql" else 1]


def spoil_each_call(history, fault):
    calls = history.run(lambda call: None, PLAIN)
    assert calls >= 16
    for spoilt in thinned(range(calls)):
        history.run({spoilt: fault}.get, PLAIN)
        assert history.network.injected == [fault]


def run_with_faults(history, draw, moves):
    print(moves)
    rate = draw.uniform(0.05, 0.3)
    history.run(
        lambda call: draw.choice(FAULTS) if draw.random() < rate else None, moves, draw.choice([0, 600, 90_000])
    )


def test_one_history_with_faults(history):
    faults = dict(zip(range(3, 99, 3), FAULTS, strict=False))

    history.run(faults.get, (*PLAIN, "wait_minutes", "pay"))

    assert len(history.network.injected) > 2


@pytest.mark.parametrize("fault", FAULTS, ids="-".join)
@pytest.mark.slow
def test_one_fault_at_each_call_in_turn(history, fault):
    spoil_each_call(history, fault)


@pytest.mark.parametrize(
    "first", [pytest.param(n, marks=pytest.mark.long if n else ()) for n in range(0, SEEDS, SEEDS_IN_ONE_TEST)]
)
@pytest.mark.slow
def test_many_faults_at_seeded_places(history, first):
    for seed in thinned(range(first, first + SEEDS_IN_ONE_TEST)):
        print("seed", seed)
        draw = random.Random(seed)
        opening = [draw.choice(["pilot", "launch"]), "launch", "take_part", "pay"]
        run_with_faults(history, draw, opening + draw.choices(MOVES, k=2))


@pytest.mark.parametrize("route", EDITS, indirect=True)
@pytest.mark.slow
def test_edits_on_the_platform_among_faults(edited):
    for opening in EDITS[edited.route.name]:
        edited.run(lambda call: None, [*opening, "launch", "take_part", "reject_there", "approve_there"])
        for seed in thinned(range(1, SEEDS_FOR_AN_EDIT)):
            print("seed", seed)
            draw = random.Random(f"{opening} {seed}")
            run_with_faults(edited, draw, [*opening, "launch", "take_part", *draw.sample(DECISIONS, k=3)])


@pytest.mark.parametrize("route", ["mturk"], indirect=True)
@pytest.mark.slow
def test_a_restart_with_a_hit_under_way_among_faults(restarted):
    restarted.run(lambda call: None, UNDER_WAY)
    for seed in thinned(range(1, RESTARTS)):
        print("seed", seed)
        run_with_faults(restarted, random.Random(seed), UNDER_WAY)


@pytest.mark.parametrize("route", ["prolific"], indirect=True)
def test_the_histories_catch_a_launch_that_overwrites_the_draft(edited, monkeypatch):
    monkeypatch.setattr(
        "annotation.recruiting.platforms.prolific.client.merge", lambda sent, *rest: merge(rest[1], *rest)
    )

    with pytest.raises(AssertionError, match="overwritten"):
        edited.run(lambda call: None, ("draft", "edit_draft", "launch"))


@pytest.mark.parametrize("route", ["mturk"], indirect=True)
def test_the_histories_catch_a_form_that_goes_to_the_old_address(restarted, monkeypatch):
    monkeypatch.setattr(mturk, "_trusted", lambda launched, claimed: claimed)

    with pytest.raises(AssertionError, match="cannot submit"):
        restarted.run(lambda call: None, UNDER_WAY)


@pytest.mark.parametrize("route", ["prolific"], indirect=True)
def test_the_histories_catch_a_payment_that_is_retried_by_itself(history, monkeypatch):
    monkeypatch.setattr(payment_approval, "_is_due", lambda payment: True)
    monkeypatch.setattr(paying, "_has_arrived", lambda payment, client: False)
    calls = history.run(lambda call: None, PLAIN)

    with pytest.raises(AssertionError, match="paid twice"):
        history.run({calls - 1: ("timeout", "after")}.get, PLAIN)


@pytest.mark.parametrize("route", ["prolific"], indirect=True)
def test_the_histories_catch_a_launch_that_forgets_its_first_try(history, monkeypatch):
    pending = LaunchRequest.recruitments
    monkeypatch.setattr(LaunchRequest, "recruitments", lambda self, states: pending(self, set(states) - set(LISTED)))
    monkeypatch.setattr("annotation.recruiting.offers.unfilled", lambda recruitment: 0)

    with pytest.raises(AssertionError, match="launched twice"):
        history.run(lambda call: None, ("launch", "launch"))
