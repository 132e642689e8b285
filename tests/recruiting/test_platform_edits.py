"""A researcher changes things on the platform's own site."""

from decimal import Decimal

import pytest
from django.core.management import CommandError

from annotation.core.errors import Refusal
from annotation.models import Demographics, Event, Recruitment
from annotation.money import budgets, ledger
from annotation.recruiting import recruitments, syncing
from annotation.recruiting.mismatches import mismatches, notices
from annotation.recruiting.proposals import propose
from studyapp.marketplace.exchange import Reply
from tests.recruiting.helpers import run
from tests.support.routes import BONUS
from tests.support.studies import HEAD

LEFT_HANDED = {"filter_id": "handedness", "selected_values": ["901"]}
OVER_30 = {"filter_id": "age", "selected_range": {"lower": 30}}
IN_CANADA = {"filter_id": "current-country-of-residence", "selected_values": ["45"]}
EDITS = {"filters": [LEFT_HANDED], "device_compatibility": ["desktop"], "description": "<p>Written there.</p>"}


@pytest.fixture
def draft(on_prolific):
    """The stand-in's record of a draft with two places."""
    on_prolific.load()
    on_prolific.launch(2, live=False)
    return on_prolific.listings[0]


def test_publishing_keeps_what_was_changed_in_the_draft_and_says_so(on_prolific, draft):
    draft.request |= EDITS

    _, said = run("launch", "study", "--on", "prolific", "--live", "--yes")

    assert (draft.status, draft.places) == ("ACTIVE", 3)
    assert {name: draft.request[name] for name in EDITS} == EDITS
    assert 'Description, devices, filter "handedness"' in said
    assert Recruitment.objects.get().eligibility == 'have "Handedness" as Left-handed'


def test_changes_on_both_sides_are_merged_filter_by_filter(on_prolific, draft):
    draft.request |= {"filters": [LEFT_HANDED], "name": "Renamed there"}
    on_prolific.load('countries = "CA", devices = "mobile"')

    on_prolific.launch(2, live=False)
    on_prolific.load('min_age = 30, devices = "mobile"')
    recruitment = on_prolific.launch(2)

    assert (draft.request["filters"], draft.request["name"]) == ([LEFT_HANDED, OVER_30], "Renamed there")
    assert draft.request["device_compatibility"] == ["mobile"]
    assert recruitment.eligibility == 'be at least 30 years old and have "Handedness" as Left-handed'


def test_a_filter_removed_there_stays_removed_and_is_not_reported(on_prolific):
    on_prolific.load('countries = "CA", min_age = 30')
    on_prolific.launch(live=False)
    on_prolific.listings[0].request["filters"] = [OVER_30]

    assert on_prolific.launch().eligibility == 'have "Age" of at least 30'
    assert on_prolific.listings[0].request["filters"] == [OVER_30]


def test_a_bound_that_prolific_filled_in_is_no_change(on_prolific):
    on_prolific.load("min_age = 30")
    on_prolific.launch(live=False)
    on_prolific.listings[0].request["filters"][0]["selected_range"]["upper"] = 100
    on_prolific.load("min_age = 40")

    on_prolific.launch()

    assert on_prolific.listings[0].request["filters"] == [OVER_30 | {"selected_range": {"lower": 40}}]


def test_people_blocked_on_either_side_stay_blocked(on_prolific, draft):
    draft.request["filters"] = [{"filter_id": "custom_blocklist", "selected_values": ["a" * 24]}]
    on_prolific.load(f'blocklist = "{"b" * 24}"')

    on_prolific.launch()

    assert draft.request["filters"][0]["selected_values"] == ["a" * 24, "b" * 24]


def test_a_filter_set_chosen_there_is_kept(on_prolific, draft):
    on_prolific.fake.filter_sets["c" * 24] = {"name": "Canadians", "filters": [IN_CANADA]}
    draft.request["filter_set_id"] = "c" * 24
    on_prolific.load("min_age = 30")
    with pytest.raises(Refusal, match="filters changed both"):
        on_prolific.launch()
    on_prolific.load()

    assert on_prolific.launch().eligibility == 'have "Current country of residence" as Canada'
    assert (draft.request["filter_set_id"], draft.request["filters"]) == ("c" * 24, [])


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        ({"device_compatibility": ["desktop"]}, "devices changed both on Prolific and in study.toml"),
        ({"total_available_places": 1}, "now has 1 place. Ask for 1 in all"),
        ({"reward": 75}, r'now pays \$0.75. Set base = "0.75"'),
        ({"external_study_url": "https://other.invalid/?p={{%PROLIFIC_PID%}}"}, "would not send people here"),
        ({"completion_codes": [{"code": "NEW", "code_type": "COMPLETED", "actions": []}]}, "lacks the completion code"),
    ],
)
def test_a_change_that_cannot_be_kept_refuses_the_launch_and_is_not_overwritten(on_prolific, draft, edit, complaint):
    draft.request |= edit
    on_prolific.load('devices = "mobile"')
    before = dict(draft.request)

    for attempt in (lambda: propose(on_prolific.study, "prolific", 2, live=True), lambda: on_prolific.launch(2)):
        with pytest.raises(Refusal, match=complaint):
            attempt()

    assert (draft.status, draft.request, Recruitment.objects.get().state) == ("UNPUBLISHED", before, "draft")


def test_a_launch_that_agrees_with_the_changed_places_and_reward_goes_through(on_prolific, draft):
    draft.request |= {"total_available_places": 1, "reward": 75}
    on_prolific.load(head=HEAD.replace("0.50", "0.75"))

    on_prolific.launch(1)

    assert (draft.status, draft.places, draft.reward) == ("ACTIVE", 1, 75)


def test_a_new_listing_takes_over_what_was_changed_in_the_one_before(on_prolific, draft):
    draft.request |= EDITS | {"peripheral_requirements": ["audio"]}
    on_prolific.launch(2)
    on_prolific.load(head=HEAD.replace("0.50", "0.75"))

    on_prolific.launch()

    second = on_prolific.listings[1].request
    assert second["filters"] == [
        LEFT_HANDED,
        {"filter_id": "previous_studies_blocklist", "selected_values": [draft.id]},
    ]
    assert (second["reward"], second["device_compatibility"], second["peripheral_requirements"]) == (
        75,
        ["desktop"],
        ["audio"],
    )


def test_a_draft_that_is_published_there_is_recorded_as_it_went_out(on_prolific, draft):
    on_prolific.load('budget = "2.00"')
    draft.request |= {"filters": [LEFT_HANDED], "total_available_places": 5, "reward": 60}
    draft.state = "ACTIVE"

    said = run("sync", "study")[0]

    found = Recruitment.objects.get()
    assert (found.state, found.places, found.eligibility) == ("open", 5, 'have "Handedness" as Left-handed')
    assert Event.objects.get(after="changed on the platform").reason == "places 5, reward 0.60"
    assert "offering 2 places more than the study has open" in said[0] and "$1.00 more than its budget" in said[1]


@pytest.mark.parametrize(("cents", "paid"), [(60, ["0.30", "0.60"]), (45, ["0.05", "0.30", "0.45"])])
def test_whoever_finishes_before_a_changed_reward_is_seen_is_paid_what_the_ledger_says(on_prolific, draft, cents, paid):
    draft.request["reward"], draft.state = cents, "ACTIVE"
    worker = on_prolific.accept("AW1").submit()

    on_prolific.pay()

    recorded = worker.assignment.payments.filter(state="paid").values_list("amount", flat=True)
    assert sorted(worker.received) == sorted(recorded) == list(map(Decimal, paid))


@pytest.mark.parametrize("first", ["launch", "sync", "close"])
def test_a_deleted_draft_stops_nothing(on_prolific, draft, first):
    del on_prolific.fake.records.studies[draft.id]

    if first == "sync":
        assert "The draft was deleted on Prolific" in run("sync", "study")[0][0]
    elif first == "close":
        recruitments.close(on_prolific.recruitment)
        assert Recruitment.objects.get().state == "closed"
    run("launch", "study", "--on", "prolific", "--live", "--yes")

    assert [(listing.status, listing.places) for listing in on_prolific.listings] == [("ACTIVE", 3)]
    assert run("sync", "study")[0] == ["study: 0 submissions, 0 mismatches."]


def test_a_draft_that_is_deleted_after_it_was_closed_does_not_fail_the_sync(on_prolific, draft):
    recruitments.close(on_prolific.recruitment)
    del on_prolific.fake.records.studies[draft.id]

    assert syncing.sync(on_prolific.study) == []


def test_a_published_listing_that_is_gone_is_never_launched_again_until_it_is_closed(route):
    route.open().accept("AW1").submit()
    route.pay()
    route.fake.listings.clear()

    with pytest.raises(Refusal, match="close this listing"):
        route.launch()
    assert "close this listing" in syncing.sync(route.study)[0]
    recruitments.close(route.recruitment)

    assert syncing.sync(route.study) == []
    assert route.launch().places == 2


def test_a_scheduled_study_is_in_the_budget_and_is_not_published_early(on_prolific, draft):
    draft.state = "SCHEDULED"

    assert on_prolific.launch(2).state == "scheduled"
    with pytest.raises(Refusal, match="Cancel the schedule"):
        on_prolific.launch(3)

    assert (draft.status, draft.places, budgets.committed(on_prolific.study)) == ("SCHEDULED", 2, Decimal("1.00"))
    assert "is scheduled on Prolific" in notices(on_prolific.study)[0]


@pytest.mark.parametrize(("stop", "state"), [(recruitments.pause, "draft"), (recruitments.close, "closed")])
def test_stopping_a_scheduled_study_cancels_its_schedule(on_prolific, draft, stop, state):
    draft.state = "SCHEDULED"

    stop(on_prolific.recruitment)

    assert (draft.status, Recruitment.objects.get().state) == ("UNPUBLISHED", state)


def test_a_study_that_is_paused_or_stopped_there_is_followed(on_prolific):
    listing = on_prolific.open().listings[0]
    listing.state = "PAUSED"
    assert "is paused on Prolific" in run("sync", "study")[0][0]

    listing.state = "STOPPED"
    with pytest.raises(Refusal, match="is ended, so it cannot be paused"):
        recruitments.pause(on_prolific.recruitment)


def test_a_partly_approved_reward_is_neither_sent_nor_taken_as_paid(on_prolific):
    worker = on_prolific.open(people=1).accept("AW1").submit()
    on_prolific.fake.approve_partly(worker.there, 20)

    on_prolific.pay()

    assert (worker.received, worker.ledger) == ([Decimal("0.20"), BONUS], {"base": "owed", "bonus": "paid"})
    assert [found.what for found in mismatches(on_prolific.study)] == ["Partly approved on the platform"]
    ledger.mark_paid(on_prolific.payment(worker, "base"), "The rest was sent on Prolific")
    assert mismatches(on_prolific.study) == []


def test_prescreener_answers_come_with_the_demographics_however_often_they_are_read(on_prolific, draft):
    draft.request["filters"] = [LEFT_HANDED, {"filter_id": "custom_blocklist", "selected_values": ["a" * 24]}]
    on_prolific.launch(2)
    on_prolific.accept("AW1").submit()

    for _ in range(3):
        run("sync", "study")

    assert Demographics.objects.get().answers["handedness"] == "SIMULATED"
    assert draft.exports == [[LEFT_HANDED]]


def test_demographics_are_read_without_prescreeners_once_their_exports_are_used_up(on_prolific):
    on_prolific.open("min_age = 30").accept("AW1").submit()
    on_prolific.listings[0].exports = [[LEFT_HANDED], [IN_CANADA]]

    with pytest.raises(CommandError, match="read without the prescreener answers"):
        run("sync", "study")

    assert Demographics.objects.get().answers["sex"] == "SIMULATED"


@pytest.mark.parametrize("export", [b"", b"{}", b'{"participant_id": "AW1",\n"age": 30}', b"<html>\n<p>Wait</p>"])
def test_an_export_that_is_no_table_is_reported_and_holds_up_no_pay(on_prolific, monkeypatch, export):
    worker, perform = on_prolific.open().accept("AW1").submit(), on_prolific.fake.perform
    answer = lambda name, request: Reply(200, export) if name == "demographic_export" else perform(name, request)  # noqa: E731
    monkeypatch.setattr(on_prolific.fake, "perform", answer)

    with pytest.raises(CommandError, match="demographic export is not a table"):
        run("sync", "study")
    run("pay", "study", "--yes")

    assert len(worker.received) == 2
    assert "not a table" in Recruitment.objects.get().problem
