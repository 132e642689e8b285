import pytest

from annotation.core.errors import Refusal
from annotation.models import Recruitment
from annotation.participation.slots import claim
from annotation.privacy.withdrawal import withdraw
from annotation.recruiting import syncing
from annotation.recruiting.launching import launch
from annotation.recruiting.proposals import propose
from tests.support.jobs import drain
from tests.support.routes import open_url, walk_to_the_end
from tests.support.studies import answer
from tests.waves.pair import finish

ANN, BO, CY, DI, STRANGER = (f"5f3c9a1b2d4e6f7081a2b3c{number}" for number in range(5))


def take(fake, listing, worker):
    there = fake.accept(listing.remote_id, worker)
    fake.follow(there, walk_to_the_end(open_url(fake.task_url(there))))
    return listing.study.assignments.get(participant__platform_id=worker)


def members(fake):
    (group,) = fake.records.groups.values()
    return group["members"]


@pytest.fixture
def fake(pair, platforms, clock):
    """Ann is due, and Bo will be in a day."""
    pair.listing = launch(pair.first(), "prolific", live=True)
    pair.ann = take(platforms.prolific, pair.listing, ANN)
    clock.advance(days=1)
    pair.bo = take(platforms.prolific, pair.listing, BO)
    clock.advance(days=9)
    pair.second()
    return platforms.prolific


def test_the_listing_is_for_those_who_are_due_and_the_worker_adds_the_rest(pair, fake, clock):
    proposal = propose(pair.two, "prolific", live=True)
    assert (proposal.places, proposal.facts["Total cost with fees"], fake.records.groups) == (2, "$1.34", {})
    listing = launch(pair.two, "prolific", live=True)
    assert launch(pair.two, "prolific", live=True) == listing
    there = fake.study(listing.remote_id)
    assert [bool(fake.obstacle(there, worker)) for worker in (ANN, BO, STRANGER)] == [False, True, True]
    assert listing.eligibility == "have finished one at least 10 days before"

    clock.advance(days=1)
    drain("sync")

    assert (take(fake, listing, BO).arm, there.places) == (pair.bo.arm, 2)


def test_whoever_gets_past_the_allowlist_is_given_the_return_code(pair, fake):
    listing = launch(pair.two, "prolific", live=True)

    for worker, said in ((BO, "not open for you yet"), (STRANGER, "only for people who finished")):
        page = open_url(f"{listing.address}?PROLIFIC_PID={worker}")
        assert said in page.text and listing.codes["turned_away"] in page.html


def test_later_finishers_get_places_by_launching_again(pair, fake):
    listing = launch(pair.two, "prolific", live=True)
    take(fake, listing, ANN), take(fake, pair.listing, CY)

    assert launch(pair.two, "prolific", live=True).places == fake.study(listing.remote_id).places == 3


def test_the_allowlist_is_never_empty(pair, fake, clock):
    pair.second(days=11)
    with pytest.raises(Refusal, match=r"Nobody is due .* from 2026-03-13 09:00 UTC"):
        launch(pair.two, "prolific")
    launch(pair.second(), "prolific", live=True)

    withdraw(pair.ann)
    assert syncing.sync(pair.two) == [] and members(fake) == [ANN]
    clock.advance(days=1)
    assert syncing.sync(pair.two) == [] and members(fake) == [BO]


@pytest.mark.parametrize("call", ["create_group", "add_members", "create_study"])
@pytest.mark.parametrize(("how", "after"), [("500", True), ("refuse", False)])
def test_a_launch_that_fails_is_finished_with_one_group_and_one_listing(pair, fake, call, how, after):
    fake.fail(call, how, after=after)
    try:
        launch(pair.two, "prolific", live=True)
    except Refusal:
        assert len(fake.listings) == 1

    listing = launch(pair.two, "prolific", live=True)

    assert (listing.state, members(fake), len(fake.listings)) == ("open", [ANN], 2)
    assert fake.obstacle(fake.study(listing.remote_id), STRANGER)


def test_an_id_that_prolific_refuses_keeps_nobody_else_out_and_holds_up_no_pay(pair, fake, clock):
    listing = launch(pair.two, "prolific", live=True)
    finish(pair.one, CY)
    answer(claim(pair.listing, DI))  # Prolific never sent them.
    clock.advance(days=10)
    syncing.sync(pair.one)
    fake.fail("add_members", "refuse", times=9, containing=BO)

    assert syncing.sync(pair.two) == [] and members(fake) == [ANN, CY]
    assert "1 person who finished one could not" in Recruitment.objects.get(pk=listing.pk).problem


def test_a_draft_that_lost_its_allowlist_is_not_published(pair, fake):
    draft = fake.study(launch(pair.two, "prolific").remote_id)
    filters, draft.request["filters"] = draft.request["filters"], []

    with pytest.raises(Refusal, match="no longer only for those who are due"):
        launch(pair.two, "prolific", live=True)
    draft.request["filters"] = filters
    assert launch(pair.two, "prolific", live=True).state == "open"


def test_a_second_allowlist_and_mturk_are_refused(pair, fake):
    with pytest.raises(Refusal, match="cannot be launched on MTurk"):
        launch(pair.two, "mturk")
    with pytest.raises(Refusal, match="an allowlist of its own"):
        launch(pair.second(recruit=f'allowlist = ["{STRANGER}"]'), "prolific", live=True)


@pytest.mark.parametrize("holder_has_finished", [False, True])
def test_a_spare_repeats_a_slot_of_their_own_arm(pair, fake, clock, holder_has_finished):
    done = {ANN: pair.ann, BO: pair.bo} | {name: take(fake, pair.listing, name) for name in (CY, DI)}
    clock.advance(days=10)
    listing = launch(pair.second(people=1), "prolific", live=True)
    other, _, holder, spare = sorted(done, key=lambda name: done[name].arm)
    claim(listing, other)
    answer(claim(listing, holder), screens=int(holder_has_finished))

    attempt = claim(listing, spare)

    assert (attempt.slot, attempt.arm, attempt.spare_for.arm, attempt.earlier) == (None, "b", "b", done[spare])


def test_on_the_marketplace_a_rehearsal_follows_a_rehearsal_at_once(pair, marketplace):
    pair.both(STRANGER)
    with pytest.raises(Refusal, match="Launch one here first"):
        launch(pair.two, "prolific", live=True)
    first = take(marketplace.prolific, launch(pair.one, "prolific", live=True), ANN)

    listing = launch(pair.two, "prolific", live=True)

    assert launch(pair.two, "prolific", live=True) == listing and listing.study.rehearsal_of == pair.two
    assert members(marketplace.prolific) == [ANN] and take(marketplace.prolific, listing, ANN).earlier == first
