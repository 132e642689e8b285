from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from annotation.core.errors import Refusal
from annotation.models import Recruitment, Version
from annotation.privacy import withdrawal
from annotation.recruiting import launching, recruitments, syncing
from annotation.recruiting.connections import connect
from annotation.recruiting.platforms.addresses import answers
from annotation.recruiting.platforms.mturk import client as mturk
from annotation.recruiting.proposals import propose
from annotation.studies.places import copy_slots
from annotation.studies.rehearsal import make_rehearsal
from tests.admin.pages import body, url, words
from tests.recruiting.helpers import hidden
from tests.support.jobs import drain
from tests.support.routes import open_url, walk_to_the_end
from tests.support.studies import HEAD


def test_a_proposal_gives_cost_with_fees_and_changes_nothing(on_mturk):
    study = on_mturk.load('preset = "us-high-approval"', people=10)

    facts = propose(study, "mturk", live=True).facts

    # 5.00 in rewards at 40%, since there are ten, and up to 3.00 in bonuses at 20%.
    assert (facts["Places"], facts["Total cost with fees"]) == ("10", "$7.00 to $10.60")
    assert facts["Hourly rate"] == "$10.00 to $16.00, at 3 minutes"
    assert facts["Balance"] == "$10,000.00"
    assert facts["Eligibility"].endswith("approval rate of at least 99%")
    assert not Recruitment.objects.exists() and not on_mturk.listings


def test_a_pilot_then_the_rest_is_one_listing(route):
    route.load(people=8)
    route.launch(2)
    route.accept("AW1").submit()
    route.launch(2)
    assert [listing.places for listing in route.listings] == [2]

    route.launch()
    route.launch()

    assert [listing.places for listing in route.listings] == [8] == [route.recruitment.places]


def test_a_hit_of_under_ten_is_topped_up_by_a_second_hit(on_mturk):
    on_mturk.load(people=12)
    for places in (3, 12, 12, None):
        on_mturk.launch(places)

    assert [hit.places for hit in on_mturk.listings] == [3, 9]


def test_more_places_after_a_pay_rise_are_listed_at_the_new_pay(route):
    route.load(people=4)
    route.launch(2)
    route.load(people=4, head=HEAD.replace("0.50", "0.75"))
    early = route.accept("AW1").submit()

    route.launch()

    assert [(listing.places, listing.reward) for listing in route.listings] == [(2, 50), (2, 75)]
    route.pay()
    assert sum(early.received) == Decimal("0.75") + Decimal("0.30")


def test_places_that_are_promised_elsewhere_cannot_be_sold_again(on_mturk, on_prolific):
    study = on_mturk.load(people=5)
    on_mturk.launch(3)

    with pytest.raises(Refusal, match="Ask for 2 at most"):
        launching.launch(study, "prolific", 3, live=True)

    assert launching.launch(study, "prolific", live=True).places == 2


def test_appended_replicates_can_be_launched(route):
    route.open(people=1).accept("AW1").submit()
    route.sync()
    slot = route.study.version.slots.get()

    (added,) = copy_slots(slot.version_id, [slot])
    route.launch()

    assert (added.replicate, added.rank, added.screens) == (2, 2, slot.screens)
    assert route.accept("AW2").submit().assignment.slot == added


@pytest.mark.parametrize("how", ["timeout", "500", "429"])
def test_a_launch_whose_reply_is_lost_is_found_at_once(route, how):
    route.load()
    route.fake.fail(route.fake.create_call, how, after=True)

    assert route.launch().state == "open"
    assert len(route.listings) == 1


@pytest.mark.parametrize("after", [False, True])
def test_a_launch_in_an_outage_is_unknown_and_is_never_made_twice(route, after, clock):
    route.load()
    route.fake.fail(route.fake.create_call, "timeout", after=after)
    route.fake.fail(route.fake.find_call, "500")
    with pytest.raises(Refusal, match="may have been launched"):
        route.launch()
    assert Recruitment.objects.get().state == "unknown"
    clock.advance(hours=25)

    assert route.launch().state == "open"
    assert len(route.listings) == Recruitment.objects.count() == 1


def test_the_scheduled_sync_finds_a_launch_that_was_cut_off(on_mturk, clock, monkeypatch):
    def crash(*_):
        raise KeyboardInterrupt

    on_mturk.load()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(mturk, "_listing", crash)
        on_mturk.launch()
    clock.advance(minutes=3)

    drain("sync")

    assert list(Recruitment.objects.values_list("state", "remote_id")) == [("open", on_mturk.listings[0].id)]


def test_launches_at_once_make_one_listing(transactional_db, route):
    def launch(_):
        try:
            return launching.launch(route.study, route.name, live=True).pk
        finally:
            connection.close()

    route.load()
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(launch, range(4)))) == 1

    assert [listing.places for listing in route.listings] == [3]


def test_a_refused_launch_says_why_and_can_be_made_later(route):
    route.load()
    route.fake.fail(route.fake.create_call, "refuse")
    with pytest.raises(Refusal, match="refused this request"):
        route.launch()

    assert not Recruitment.objects.exists()
    assert route.launch().state == "open"


def test_a_refusal_after_a_throttled_try_that_took_effect_launches_nothing_twice(on_mturk):
    on_mturk.load()
    on_mturk.fake.fail("CreateHIT", "429", after=True)
    on_mturk.fake.fail("CreateHIT", "refuse")
    with pytest.raises(Refusal, match="refused this request"):
        on_mturk.launch()

    assert (on_mturk.launch().state, len(on_mturk.listings)) == ("open", 1)


def test_a_launch_that_cannot_be_published_leaves_no_draft_and_no_launch(on_prolific):
    on_prolific.load()
    on_prolific.fake.fail("transition_study", "refuse")

    with pytest.raises(Refusal, match="refused this request"):
        on_prolific.launch()

    assert (on_prolific.listings, Recruitment.objects.count()) == ([], 0)


def test_a_draft_that_cannot_be_published_keeps_its_previews(on_prolific):
    on_prolific.load()
    draft = on_prolific.launch(2, live=False)
    walk_to_the_end(open_url(f"{draft.address}?PROLIFIC_PID=me&SESSION_ID=preview"))
    on_prolific.fake.fail("transition_study", "refuse")

    with pytest.raises(Refusal, match="refused this request"):
        on_prolific.launch(2)

    assert (Recruitment.objects.get().state, draft.assignments.get().state) == ("draft", "completed")


def test_added_places_that_are_refused_change_nothing(on_prolific):
    on_prolific.load()
    on_prolific.launch(1)
    before = Recruitment.objects.values().get()
    on_prolific.load("spares = 9")
    on_prolific.fake.fail("update_study", "refuse")
    on_prolific.fake.fail("get_study", "500", skip=2)

    with pytest.raises(Refusal, match="refused this request"):
        on_prolific.launch()

    assert Recruitment.objects.values().get() == before


def test_a_link_warns_of_what_it_cannot_check_or_show(on_prolific):
    study = on_prolific.load('languages = ["French"], content_warning = "explicit"')

    unchecked, unshown = propose(study, "link").warnings

    assert unchecked.startswith("A link cannot check the requirement to") and "French" in unchecked
    assert unshown.startswith("Only Prolific shows content_warning")


def test_too_many_invitations_leave_the_link_unopened(on_prolific):
    study = on_prolific.load()

    with pytest.raises(CommandError, match="10,000 invitations at most"):
        call_command("launch", "study", "--on", "link", "--invitations", "10001")
    with pytest.raises(Refusal, match="10,000 invitations at most"):
        launching.launch(study, "link", invitations=10_001)

    assert not Recruitment.objects.exists()


def test_launching_again_refills_the_place_of_a_finisher_who_withdrew(route):
    worker = route.open(people=1).accept("AW1").submit()
    route.pay()
    withdrawal.withdraw(worker.assignment)

    assert route.launch().state == "open"
    assert route.accept("AW2").submit().assignment.state == "completed"


@pytest.mark.parametrize("mode", ["trial", "live"])
def test_a_typed_number_of_places_is_launched_at_one_press(admin_client, on_prolific, mode):
    page = f"{url('study', on_prolific.load(), 'launch')}?on=prolific"
    form = {"mode": mode, "places": "2", "checked": "on", "quoted": hidden(admin_client.get(page), "quoted")}

    assert admin_client.post(page, form).status_code == 302

    assert [(each.places, each.status == "ACTIVE") for each in on_prolific.listings] == [(2, mode == "live")]


def test_terms_that_changed_after_they_were_shown_are_not_launched(admin_client, on_prolific):
    page = f"{url('study', on_prolific.load('min_age = 30'), 'launch')}?on=prolific"
    form = {"mode": "live", "places": "2", "checked": "on", "quoted": hidden(admin_client.get(page), "quoted")}
    on_prolific.load()

    assert "terms have changed" in words(admin_client.post(page, form))
    assert on_prolific.listings == []


def test_a_double_press_of_each_button_shows_one_message(admin_client, route):
    study = route.load()

    def press_twice(shown, action, **form):
        page = admin_client.get(shown)
        form |= {name: hidden(page, name) for name in ("csrfmiddlewaretoken", "quoted") if f'"{name}"' in body(page)}
        admin_client.post(action, form)
        return [str(message) for message in admin_client.post(action, form, follow=True).context["messages"]]

    launch, steer = f"{url('study', study, 'launch')}?on={route.name}", url("study", study, "steer")
    (said,) = press_twice(launch, launch, mode="live", checked="on")
    assert said.startswith("The study is open on")
    for button, outcome in (("pause", "It is paused"), ("resume", "It is open"), ("close", "It is closed")):
        (said,) = press_twice(url("study", study), steer, id=Recruitment.objects.get().pk, do=button)
        assert said.startswith(outcome)


def test_added_places_whose_reply_is_lost_are_added_once(route):
    route.load(people=8)
    route.launch(2)
    route.fake.fail(route.fake.extend_call, "500", after=True)
    with pytest.raises(Refusal, match="safe to try again"):
        route.launch(5)

    assert route.launch(5).places == route.listings[0].places == 5


def test_prolific_stops_at_a_draft_and_live_publishes_that_draft_without_its_previews(on_prolific):
    on_prolific.load()
    draft = on_prolific.launch(2, live=False)
    assert (draft.state, on_prolific.listings[0].status) == ("draft", "UNPUBLISHED")
    walk_to_the_end(open_url(f"{draft.address}?PROLIFIC_PID=me&SESSION_ID=preview"))

    live = on_prolific.launch(2)

    assert (live.pk, [(each.status, each.places) for each in on_prolific.listings]) == (draft.pk, [("ACTIVE", 2)])
    assert set(live.assignments.values_list("state", "payments__state")) == {("voided", "cancelled")}


def test_a_launch_that_is_not_live_adds_no_place_to_a_live_study(on_prolific):
    on_prolific.load()
    on_prolific.launch(1)

    with pytest.raises(Refusal, match="spend money"):
        on_prolific.launch(3, live=False)


def test_the_sandbox_goes_into_one_rehearsal_copy(on_mturk):
    study = on_mturk.load()

    first, again = on_mturk.launch(live=False), on_mturk.launch(live=False)

    assert first == again and first.study.rehearsal_of == study
    assert syncing.with_sandbox_copies(study) == [study, first.study]
    assert not study.recruitments.exists()


def test_the_sandbox_is_the_default_host_and_never_means_live(monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL", raising=False)
    monkeypatch.setenv("AWS_ENDPOINT_URL_MTURK", mturk.LIVE_API)

    assert mturk._api_url(sandbox=True) == mturk.SANDBOX_API


def test_a_live_launch_on_a_loopback_address_is_refused_unless_the_platform_is_there_too(route, monkeypatch):
    def elsewhere(name, sandbox):
        client = connect(name, sandbox)
        client.endpoint = "https://platform.invalid"  # Only the label: its requests still go to the stand-in.
        return client

    route.load()
    monkeypatch.setattr("annotation.recruiting.connections.connect", elsewhere)

    with pytest.raises(Refusal, match="set STUDYAPP_PUBLIC_URL"):
        route.launch()
    assert route.fake.calls == []


def test_only_a_studyapp_server_counts_as_reachable(live_server, platforms):
    assert answers(live_server.url)
    assert not answers(platforms.url)


def test_an_address_that_does_not_answer_is_warned_of(route, settings, monkeypatch):
    settings.PUBLIC_URL = "https://study.invalid"
    monkeypatch.setattr("annotation.recruiting.proposals.answers", lambda address: False)

    assert any("does not answer" in warning for warning in propose(route.load(), route.name).warnings)


def test_no_address_is_called_unless_it_is_the_configured_one(launch, monkeypatch):
    monkeypatch.setattr("annotation.recruiting.proposals.answers", pytest.fail)

    facts = propose(launch().study, "link", local_address="http://named-by-a-request.invalid").facts

    assert facts["Public address"].endswith("(this computer only)")


@pytest.mark.parametrize("platform", ["link", "prolific", "mturk"])
def test_an_unplanned_version_is_refused(on_mturk, platform):
    study = on_mturk.load()
    Version.objects.update(state="loaded")
    study.refresh_from_db()

    with pytest.raises(Refusal, match="studyapp generate"):
        launching.launch(study, platform, live=True)


def test_what_cannot_be_paid_for_is_refused(route):
    route.load('budget = "1.00"')
    with pytest.raises(Refusal, match=r"needs \$1.50, and the budget has \$1.00"):
        route.launch()
    route.fake.account.balance = 100
    with pytest.raises(Refusal, match="more than the balance"):
        route.launch(2)
    with pytest.raises(Refusal, match="is a rehearsal"):
        launching.launch(make_rehearsal(route.study), route.name, live=True)

    assert route.listings == []


def test_pause_resume_and_close(route):
    recruitment, early = route.open().recruitment, route.accept("AW1")
    recruitments.pause(recruitment)
    route.sync()
    assert Recruitment.objects.get().state == "paused"
    assert route.fake.obstacle(route.listings[0], "AW2")
    assert early.start().kind == "trial"

    recruitments.resume(recruitment)
    late = route.accept("AW2")
    recruitments.close(recruitment)
    route.sync()

    assert Recruitment.objects.get().state == "closed"
    assert late.enter().kind == "closed" and "return" in late.enter().text
    early.submit()
    route.pay()
    assert len(early.received) == 2


def test_the_demo_and_a_real_server_do_not_reach_each_others_listings(route, monkeypatch):
    route.open()
    calls = len(route.fake.calls)
    monkeypatch.setenv("STUDYAPP_MARKETPLACE_URL", route.fake.url)

    assert "cannot reach a real platform" in syncing.sync(route.study)[0]
    assert len(route.fake.calls) == calls
    assert route.launch().study.is_rehearsal
