"""Paying people whom a check sends away, on Prolific."""

from decimal import Decimal

import pytest

from annotation.core.errors import Refusal
from annotation.models import Recruitment
from annotation.money import budgets
from annotation.recruiting import recruitments
from annotation.recruiting.mismatches import mismatches
from annotation.recruiting.proposals import propose
from tests.admin.pages import url, words
from tests.recruiting.helpers import SCREENED, hidden, run
from tests.support.routes import BASE

EACH = Decimal("0.15")


def screen_out(route, *names):
    workers = [route.accept(name) for name in names]
    return [worker.submit(worker.finish(adult="No")) for worker in workers]


def slots(route):
    return route.listings[0].screen_out["slots"]


def test_screen_outs_grow_with_the_places_and_are_in_the_cost_and_the_budget(on_prolific):
    study = on_prolific.load(body=SCREENED, people=8)
    on_prolific.launch(2)

    facts = propose(study, "prolific", live=True).facts
    on_prolific.launch()

    assert facts["Screen-out pay"] == "$0.15 each, for up to 8 people: at most $0.90 of this cost"
    assert facts["Total cost with fees"] == "$4.02 to $7.64"  # 3.00, 1.80 of bonuses and 0.90, each with 34% in fees.
    assert (slots(on_prolific), budgets.committed(study)) == (8, 8 * (BASE + EACH))
    screen_out(on_prolific, "AW1")
    on_prolific.sync()
    assert budgets.committed(study) == 8 * (BASE + EACH)
    recruitments.close(on_prolific.recruitment)
    assert budgets.committed(study) == EACH


def test_screen_outs_that_do_not_fit_the_budget_refuse_the_launch_until_fewer_are_set(on_prolific):
    on_prolific.load('budget = "1.80"', body=SCREENED)
    with pytest.raises(Refusal, match=r"needs \$1.95"):
        on_prolific.launch()

    on_prolific.open('budget = "1.80", screen_outs = 2', body=SCREENED)

    assert slots(on_prolific) == 2


def test_sync_says_when_they_have_run_out_and_resuming_stays_within_the_budget(on_prolific):
    on_prolific.open('budget = "2.00", screen_outs = 1', body=SCREENED)
    screen_out(on_prolific, "AW1")
    assert "paused the study, because its 1 paid screen-out is used up" in run("sync", "study")[0][0]

    recruitments.resume(on_prolific.recruitment)
    assert (slots(on_prolific), on_prolific.listings[0].status) == (3, "ACTIVE")  # 0.35 was left, for two of three.
    screen_out(on_prolific, "AW2", "AW3")

    with pytest.raises(Refusal, match=r"needs \$0.15, and the budget has \$0.05 left"):
        recruitments.resume(on_prolific.recruitment)
    assert (slots(on_prolific), on_prolific.listings[0].status) == (3, "PAUSED")


def test_resuming_counts_those_who_were_screened_out_after_the_pause(on_prolific):
    on_prolific.open("screen_outs = 1", body=SCREENED)
    screen_out(on_prolific, "AW1", "AW2", "AW3")

    recruitments.resume(on_prolific.recruitment)

    assert (slots(on_prolific), on_prolific.listings[0].status) == (6, "ACTIVE")


def test_the_rest_can_be_launched_after_a_pilot_has_run_out(on_prolific):
    on_prolific.load(body=SCREENED)
    on_prolific.launch(1)
    screen_out(on_prolific, "AW1")

    assert on_prolific.launch().state == "open"
    assert (slots(on_prolific), on_prolific.listings[0].status) == (3, "ACTIVE")


def test_resume_commits_only_what_its_button_named(admin_client, on_prolific):
    study = on_prolific.open("screen_outs = 1", body=SCREENED).study
    recruitments.pause(on_prolific.recruitment)
    on_prolific.listings[0].state = "ACTIVE"
    stale = admin_client.get(url("study", study))
    screen_out(on_prolific, "AW1")

    def resume(page):
        form = {"id": on_prolific.recruitment.pk, "do": "resume", "screen_outs": hidden(page, "screen_outs")}
        return words(admin_client.post(url("study", study, "steer"), form, follow=True))

    assert "more cost money" in resume(stale) and slots(on_prolific) == 1
    on_prolific.sync()
    page = admin_client.get(url("study", study))
    assert "Resume with 3 more screen-outs (up to $0.45)" in words(page)
    assert all("It is open again" in resume(page) for _ in range(2))
    assert slots(on_prolific) == 4


@pytest.mark.parametrize("why", ["workspace", "setting"])
def test_without_prolifics_own_they_are_paid_as_a_bonus_once_returned(on_prolific, why):
    on_prolific.fake.pays_screen_outs = why != "workspace"
    on_prolific.load("screen_outs = 0" * (why == "setting"), body=SCREENED)
    run("launch", "study", "--on", "prolific", "--places", "1")
    assert "Each is paid as a bonus" in run("launch", "study", "--on", "prolific", "--live", "--yes")[1]
    on_prolific.recruitment = Recruitment.objects.get()
    returner, stayer = screen_out(on_prolific, "AW1", "AW2")
    assert "you will be paid $0.15 as a bonus" in returner.there.feedback

    returner.give_back()
    on_prolific.pay()
    assert (returner.received, stayer.received, mismatches(on_prolific.study)) == ([EACH], [], [])
    on_prolific.fake.approve(stayer.there)
    on_prolific.pay()

    assert (returner.received, stayer.received) == ([EACH], [BASE])
    assert stayer.ledger == {"screen_out": "cancelled", "base": "paid"}
