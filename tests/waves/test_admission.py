import io

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from annotation.models import Assignment, Participant
from annotation.models.people import is_guessable
from annotation.participation import slots
from annotation.recruiting.recruitments import invite, launch_link
from annotation.results import exclusions, flags
from tests.admin.browsing import Fields
from tests.admin.pages import body, url, words
from tests.participation.views.visitor import enter, start, visit
from tests.waves.pair import ARMS, RANDOM, SECOND, belief_of, finish

State = Assignment.State


def test_each_person_is_admitted_from_their_own_time_and_sees_their_answer(pair, clock):
    link = pair.both(RANDOM)
    clock.advance(days=1, seconds=20)
    finish(pair.one, "bo")
    clock.advance(days=9)

    assert belief_of(RANDOM) in start(link, RANDOM).text
    early = enter(link, "bo")
    assert early.kind == "closed" and "2026-03-13 09:01 UTC" in early.text
    assert "only for people who finished" in enter(link, "cy").text
    with pytest.raises(slots.NotYet):
        slots.claim(link, "bo")
    assert pair.two.assignments.get().earlier == pair.done[RANDOM]
    assert not Participant.objects.filter(platform_id="cy").exists()


@pytest.mark.parametrize("state", State.values)
def test_only_those_who_did_the_whole_study_are_admitted(pair, state):
    link = pair.both("ann", days=0)
    exclusions.exclude(pair.done["ann"], "Too quick")
    pair.one.assignments.update(state=state)

    assert (enter(link, "ann").kind == "consent") == (state in ("completed", "surplus"))


def test_a_guest_is_known_by_the_earlier_cookie_or_is_asked_for_their_id(pair):
    link, browser = pair.both(days=0), Client()
    visit(f"/s/{launch_link(pair.one).token}/", browser).send().answer(belief="Owls are spies.")
    guest = Participant.objects.get().platform_id

    stranger = visit(f"/s/{link.token}/")
    assert "participant" in stranger.options and visit(stranger.action, participant=guest).kind == "consent"
    assert "Owls are spies." in visit(f"/s/{link.token}/", browser).send().text
    assert pair.two.assignments.get().participant.platform_id == guest


def test_invitations_are_one_for_each_finisher_and_replace_a_guessable_id(pair, clock):
    link, out = pair.both("ann", "bo"), io.StringIO()
    slots.claim(launch_link(pair.one), "unfinished")

    call_command("launch", "two", "--on", "link", "--invitations", stdout=out, stderr=io.StringIO())

    rows = [line.split("\t") for line in out.getvalue().splitlines()[:-1]]
    assert [(name, opens) for name, _, opens in rows] == [(name, "2026-03-12 09:00 UTC") for name in ("ann", "bo")]
    assert "not open for you yet" in visit(rows[0][1]).text
    clock.advance(days=10)
    assert "personal link" in enter(link, "ann").text
    assert enter(link, "ann").text == enter(link, "nobody").text
    assert "personal link" in Client().post(f"/s/{link.token}/?participant=ann").text
    assert belief_of("ann") in visit(rows[0][1]).send().text


def test_a_guessable_id_alone_is_shown_no_earlier_answer_and_is_flagged(pair):
    link = pair.both("ann", RANDOM, days=0)

    first, _ = start(link, "ann"), start(link, RANDOM)
    attempt = pair.two.assignments.get(participant__platform_id="ann")

    for page in (first, enter(link, "ann"), visit(f"/p/{attempt.token}/")):
        assert "You wrote: [your earlier answer] Do" in page.text
    assert [(flag.assignment, flag.signal) for flag in flags.find(pair.two)] == [(attempt, "unverified")]


def test_a_guessable_id_in_its_earlier_browser_is_shown_the_answer(pair):
    link, browser = pair.both(days=0), Client()
    enter(launch_link(pair.one), "ann", browser).send().answer(belief="Owls are spies.")

    assert "You wrote: Owls are spies." in enter(link, "ann", browser).send().text
    assert flags.find(pair.two) == []


def test_guessing_ids_is_slowed_and_holds_up_no_invitation(pair, clock):
    link = pair.both("ann", days=0)
    assert {enter(link, "ann").kind for _ in range(31)} == {"consent"}
    assert {enter(link, f"s{number}").status for number in range(30)} == {200}

    assert enter(link, "ann").status == 429
    assert visit(f"/s/{invite(link)[0].token}/").kind == "consent"


@pytest.mark.parametrize("is_ticked", [True, False])
def test_the_admin_launches_by_invitation_unless_told_not_to_and_that_covers_later_finishers(pair, client, is_ticked):
    client.force_login(ada := User.objects.create(username="ada", is_staff=True))
    pair.first(user=ada), pair.second(user=ada, days=0)
    assert Fields(client.get(url("study", pair.two, "launch"))).values["invite"] == ["on"]

    client.post(url("study", pair.two, "launch"), {"invite": "on"} if is_ticked else {})
    finish(pair.one, "ann"), finish(pair.one, RANDOM)

    link = pair.two.recruitments.get()
    assert (enter(link, "ann").kind, enter(link, RANDOM).kind) == ("closed" if is_ticked else "consent", "consent")
    assert ("1 person has an id that could be guessed" in words(client.get(url("study", pair.two)))) != is_ticked


@pytest.mark.parametrize("bare", [True, False])
def test_starting_one_wave_with_a_guessed_id_proves_nothing_at_the_next(pair, bare):
    link, stranger = pair.both("ann", days=0), Client()
    enter(link, "ann", stranger).send().answer(still="Yes")
    invite(third := launch_link(pair.third()))

    page = visit(f"/s/{third.token}/", stranger) if bare else enter(third, "ann", stranger)

    assert "personal link" in page.text


@pytest.mark.parametrize("name", ["ann", "participant001", "S2026000012345", "ANNOTATOR0001", "1" * 30, "guest-ann"])
def test_an_id_that_someone_chose_is_guessable_on_a_link(name):
    assert is_guessable("link", name) and not is_guessable("mturk", name)


@pytest.mark.parametrize("name", [RANDOM, "guest-004917265530", "3F2504E0-4F89-41D3-9A0C-0305E82C3301"])
def test_a_random_id_is_not(name):
    assert not is_guessable("link", name)


def test_people_keep_their_arm_in_any_order_and_after_an_edit(pair):
    link = pair.both("ann", "bo", "cy", "di", days=0)
    by_arm = sorted(pair.done, key=lambda name: pair.done[name].arm, reverse=True)

    back = [slots.claim(link, name) for name in by_arm[:2]]
    pair.second(SECOND.replace("still think", "think"), days=0)
    back += [slots.claim(link, name) for name in by_arm[2:]]

    assert [(one.arm, one.earlier.arm) for one in back] == [("b", "b")] * 2 + [("a", "a")] * 2


def test_a_full_arm_borrows_no_slot_and_takes_over_a_lapsed_one(pair, clock):
    link = pair.both("ann", "bo", "cy", "di", days=0, people=1)
    early, late = (name for name, attempt in pair.done.items() if attempt.arm == "b")
    held = slots.claim(link, early)

    assert enter(link, late).kind == "full"
    clock.advance(hours=1)
    assert enter(link, late).kind == "consent"
    assert slots.claim(link, late).slot == held.slot


def test_an_arm_is_kept_across_a_wave_without_arms(pair):
    pair.both("ann", "bo", days=0, arms="")
    link = launch_link(pair.third(arms=ARMS))

    for name in sorted(pair.done, key=lambda name: pair.done[name].arm, reverse=True):
        assert finish(pair.two, name).arm == ""
        assert slots.claim(link, name).arm == pair.done[name].arm


@pytest.mark.skipif(connection.vendor != "sqlite", reason="It reads SQLite's plan")
def test_the_slot_of_an_arm_is_read_from_an_index(pair):
    link = pair.both("ann", days=0)
    with CaptureQueriesContext(connection) as queries:
        slots.claim(link, "ann")
    (sql,) = (query["sql"] for query in queries if 'FROM "annotation_slot"' in query["sql"])

    (step,) = connection.cursor().execute(f"EXPLAIN QUERY PLAN {sql}")

    assert "slots_by_arm (version_id=? AND arm=? AND is_open=?)" in step[-1]


def test_the_page_counts_people_by_arm_for_those_who_may_see_the_earlier_study(pair, clock, client):
    ada, eve = (User.objects.create(username=name, is_staff=True) for name in ("ada", "eve"))
    link = pair.both("ann", "bo", "cy", user=ada)
    clock.advance(days=10)
    finish(pair.one, "di"), finish(pair.two, "ann"), slots.claim(link, "bo"), invite(link)
    pair.two.owners.add(eve)

    client.force_login(ada)
    page = words(client.get(url("study", pair.two)))
    assert "Everyone 4 1 1 1 1" in page and "The report leaves out an earlier wave" in page
    assert "It is followed by two" in words(client.get(url("study", pair.one)))
    assert "cy," in body(client.get(url("study", pair.two, "invitations") + "?csv"))
    client.force_login(eve)
    assert "Everyone 4" not in words(client.get(url("study", pair.two)))
    assert client.get(url("study", pair.two, "invitations") + "?csv").status_code == 302
