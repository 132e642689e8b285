from datetime import timedelta

import pytest

from annotation.authoring.simulation import simulate
from annotation.models import Flag
from annotation.participation.slots import claim
from annotation.participation.trials import Signals
from annotation.participation.walk import current, submit
from annotation.privacy import withdrawal
from annotation.results import flags
from annotation.studies.rehearsal import make_rehearsal
from tests.admin.pages import listed, url, words
from tests.privacy.traces import TYPED
from tests.support.jobs import drain
from tests.support.studies import BLOCK, QUESTION, first_answers, rows

ESSAY = "The second sentence repeats what the first one says about the harbour, so it has to be true as well."
GRID = '[[question]]\nname = "rate"\nkind = "likert"\nlabel = "?"\noptions = ["1", "2"]\nrows = { a = "A", b = "B" }\n'
PICK = '[[question]]\nname = "best"\nkind = "pick"\nlabel = "Which?"\ncolumns = ["text", "label"]\n'


def take(recruitment, name, seconds=5, signals=(), **given):
    """Each of `given` is a list with an answer for each screen."""
    person = claim(recruitment, name)
    while (page := current(person)).kind != "done":
        own = {field: [values[person.answered]] for field, values in given.items()}
        reported = signals[person.answered] if person.answered < len(signals) else None
        submit(person, page.step, first_answers(page) | own, reported, at=person.shown_at + timedelta(seconds=seconds))
    return person


def found(recruitment):
    names = dict(recruitment.assignments.values_list("pk", "participant__platform_id"))
    return {(names[flag.assignment_id], flag.signal): flag.reason for flag in flags.find(recruitment.study)}


def test_a_long_paste_and_frequent_leaving_are_flagged_and_a_little_of_either_is_not(launch):
    recruitment = launch(items=5, each=5, people=3)
    take(recruitment, "ann", signals=[Signals(None, 1, 49), Signals(None, 0, 49)])
    take(recruitment, "bo", signals=[Signals(None, 3, 50), Signals(None, 0, 1200)])
    take(recruitment, "cy", signals=[Signals(None, 1, 0)] * 2)

    assert found(recruitment) == {
        ("bo", "pasted"): "Pasted 1,250 characters in all, and 1,200 on one screen.",
        ("bo", "left_tab"): "Left the tab 3 times, on 1 of 5 screens.",
        ("cy", "left_tab"): "Left the tab 2 times, on 2 of 5 screens.",
    }


def test_speed_is_judged_by_the_shorter_clock_and_then_against_everyone(launch):
    recruitment = launch(items=3, each=3, people=10)
    take(recruitment, "script", 0.1, [Signals(60_000)] * 3)
    take(recruitment, "far away", 3, [Signals(200)] * 3)
    take(recruitment, "skimmer", 3, [Signals(100)])
    assert found(recruitment) == {
        ("script", "fast"): "Took a median of 0.10 s for an item.",
        ("far away", "fast"): "Took a median of 0.20 s for an item.",
    }

    for number in range(7):
        take(recruitment, f"reader {number}", 40)

    assert found(recruitment)["skimmer", "fast"].endswith("3.00 s for an item, where the typical person took 40.0 s.")
    assert len(found(recruitment)) == 3


@pytest.mark.parametrize(
    ("body", "items", "varied", "reason"),
    [
        (QUESTION + BLOCK, 8, {"answer": ["Yes"] * 7 + ["No"]}, 'Chose the same option for "answer" all 8 times.'),
        (GRID + BLOCK, 3, {"rate.b": "112"}, "Gave the same value in all 6 ratings."),
        (
            PICK + BLOCK.replace('"text"', '"text", "label"'),
            8,
            {"best": "AAAAAAAB"},
            'Chose the same option for "best" all 8 times.',
        ),
    ],
    ids=["choice", "grid", "one side of a pick"],
)
def test_straight_lining(launch, body, items, varied, reason):
    recruitment = launch(items=items, each=items, people=2, body=body)
    take(recruitment, "ann")
    take(recruitment, "bo", **varied)

    assert found(recruitment) == {("ann", "straight_line"): reason}


@pytest.mark.parametrize("items", [rows(7), rows(16)[::2]], ids=["too few", "all right"])
def test_the_same_answer_is_not_always_a_line(launch, items):
    take(recruitment := launch(items=items, each=len(items)), "ann")

    assert found(recruitment) == {}


def test_only_long_texts_shared_between_people_are_duplicates(launch):
    recruitment, own = (
        launch(items=2, each=2, people=3, body=TYPED),
        "I weighed each word with great care before answering.",
    )
    take(recruitment, "ann", why=["It is true.", ESSAY])
    bo = take(recruitment, "bo", why=[ESSAY.upper().replace("HARBOUR", "port"), "It is true."])
    take(recruitment, "cy", why=[own, own])

    assert set(found(recruitment)) == {("ann", "duplicate"), ("bo", "duplicate")}
    assert (
        found(recruitment)["ann", "duplicate"]
        == f"The text on screen 2 is 81% the same as {bo.pseudonym}'s on their screen 1."
    )


def test_simulated_people_are_not_flagged(launch):
    simulate(copy := make_rehearsal(launch(items=8, each=8, people=3, body=TYPED).study), 3, 0)

    assert copy.assignments.exists() and flags.find(copy) == []


def test_a_worker_records_them_for_the_console_and_a_withdrawal_takes_them_away(launch, clock, admin_client):
    recruitment = launch(items=1, people=3, body=TYPED)
    ann, bo, _ = (
        take(recruitment, name, why=[why]) for name, why in zip("abc", (ESSAY, ESSAY, "No idea."), strict=True)
    )
    assert not Flag.objects.exists()
    for _ in range(2):
        clock.advance(minutes=1)
        drain()

    def filtered(flag):
        return set(listed(admin_client.get(url("assignment"), {"flag": flag})))

    assert (filtered("any"), filtered("duplicate"), filtered("fast")) == ({ann, bo}, {ann, bo}, set())
    assert words(admin_client.get(url("assignment"))).count("Flagged") == 2
    assert f"100% the same as {bo.pseudonym}" in words(admin_client.get(url("assignment", ann)))
    assert "2 Text like another person's" in words(admin_client.get(url("study", recruitment.study)))
    withdrawal.withdraw(bo)
    assert not Flag.objects.exists()


def test_flags_found_before_a_withdrawal_are_not_stored_after_it(launch, monkeypatch):
    recruitment, find = launch(items=1, people=2, body=TYPED), flags.find
    ann, _ = (take(recruitment, name, why=[ESSAY]) for name in "ab")
    monkeypatch.setattr(flags, "find", lambda study: (find(study), withdrawal.withdraw(ann))[0])

    flags.refresh(recruitment.study)

    assert not Flag.objects.exists()
