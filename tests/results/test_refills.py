import pytest
from django.core.management import CommandError

from annotation.core.errors import Refusal
from annotation.models import Payment
from annotation.participation.slots import claim
from annotation.privacy.withdrawal import withdraw
from annotation.results import exclusions, refills
from tests.results.helpers import FIXED, SPEEDER, command, take
from tests.support.jobs import drain
from tests.support.reports import results_of, table
from tests.support.studies import BLOCK, QUESTION


@pytest.fixture
def rushed(launch, clock):
    """Two cells of two people. The first person is too fast."""
    recruitment = launch(items=2, each=1, people=2, body=QUESTION + BLOCK + FIXED)
    return recruitment, [take(recruitment, clock, f"w{n}", 9 if n else 1) for n in range(4)]


def test_a_refill_replaces_each_excluded_person_once(rushed, clock):
    recruitment, (fast, *_) = rushed
    assert sorted(table(results_of(recruitment.study), "cells", "usable", "short")) == [(1, 1), (2, 0)]

    said = [command("refill", "study", *flags)[0] for flags in ([], ["--yes"], ["--yes"])]

    assert said == ["A refill would open 1 place. Add --yes to do that.", "Opened 1 place.", "No cell needs a refill."]
    again = take(recruitment, clock, "also fast", 1)
    assert (again.cell, again.screens) == (fast.cell, fast.screens)
    assert refills.refill(recruitment.study) == 1
    claim(recruitment, "under way")
    assert refills.short_cells(recruitment.study) == []


def test_a_refill_opens_no_more_than_was_agreed(rushed):
    recruitment, people = rushed
    exclusions.exclude(people[1], "Pasted text")

    with pytest.raises(Refusal, match="now needs 2 places, not 1"):
        refills.refill(recruitment.study, 1)

    assert recruitment.study.version.slots.count() == 4


def test_someone_who_withdraws_while_the_rules_are_applied_is_not_excluded(rushed, monkeypatch):
    (recruitment, (fast, *_)), judge = rushed, exclusions.judge
    assert judge(recruitment.study).breakers == {"rushed": {fast.pk}}
    monkeypatch.setattr(exclusions, "judge", lambda study: (judge(study), withdraw(fast))[0])

    exclusions.refresh(recruitment.study)

    assert not fast.exclusions.exists()


def test_a_researchers_decision_has_a_reason_keeps_pay_and_can_be_undone(rushed):
    recruitment, people = rushed
    person, pay = people[1], list(Payment.objects.order_by("pk").values())

    command("exclude", "study", person.pseudonym, "--reason", "Said: I guessed; twice")

    results = results_of(recruitment.study)
    assert (person.pseudonym, "researcher: Said: I guessed; twice") in table(
        results, "excluded", "participant", "reason"
    )
    grid = [("rushed, researcher", 2), ("rushed", 3), ("researcher", 3), ("none", 4)]
    assert table(results, "sensitivity", "rules", "people") == grid
    assert command("exclude", "study", person.pseudonym, "--undo")[0].endswith("is in the analysis")
    assert list(Payment.objects.order_by("pk").values()) == pay
    with pytest.raises(CommandError, match="Give a reason"):
        command("exclude", "study", person.pseudonym, "--reason", " ")


def test_the_job_records_exclusions_as_people_finish_and_lifts_one_when_the_cutoff_moves(launch, clock):
    recruitment = launch(items=1, people=4, body=QUESTION + BLOCK + SPEEDER)
    people = []

    def finish(*times):
        people.extend(take(recruitment, clock, f"w{seconds}", seconds) for seconds in times)
        clock.advance(seconds=11)
        drain("exclude")
        return [person.exclusions.count() for person in people]

    assert finish(50, 100, 101) == [1, 0, 0]
    assert finish(2) == [0, 0, 0, 1]
