import pytest
from django.contrib.auth.models import User
from django.test import Client

from annotation.core.errors import Refusal
from annotation.models import Assignment, Participant, Payment, Report, Response
from annotation.participation import slots
from annotation.privacy import identities, withdrawal
from annotation.recruiting import recruitments
from annotation.recruiting.launching import launch
from annotation.recruiting.recruitments import launch_link
from annotation.results import reporting
from tests.admin.pages import url, words
from tests.participation.views.visitor import enter, visit
from tests.support.studies import load_folder
from tests.waves.pair import RANDOM, SECOND, finish


@pytest.mark.parametrize("wave", range(4))
def test_a_withdrawal_from_any_wave_covers_them_all_and_leaves_the_pay(pair, client, wave):
    pair.both("ann", "bo", days=0)
    sibling = load_folder(pair.write("other", SECOND, follows="one", days=0))
    attempts = [pair.done["ann"], finish(pair.two, "ann"), finish(pair.third(), "ann"), finish(sibling, "ann")]

    address = f"/p/{attempts[wave].token}/withdraw/"
    assert "covers every part" in visit(address).text
    assert "You have withdrawn" in client.post(address, {"_withdraw": "1"}).text

    assert list(Assignment.objects.exclude(state="withdrawn")) == [pair.done["bo"]]
    assert set(Response.objects.values_list("trial__assignment", flat=True)) == {pair.done["bo"].pk}
    assert Payment.objects.filter(assignment__in=attempts, state="owed").count() == 4
    assert not pair.two.version.slots.filter(is_open=False).exists()


def come_back_and_withdraw(pair, name, has_cookie=False):
    own, link = Client(), pair.both(days=0, user=User.objects.create(username="ada", is_staff=True))
    enter(launch_link(pair.one), name, own).send().answer(belief="Owls are spies.")
    enter(link, name, own if has_cookie else Client()).send().answer(still="Yes")
    address = f"/p/{pair.two.assignments.get().token}/withdraw/"
    return visit(address).text, Client().post(address, {"_withdraw": "1"}).text


@pytest.mark.parametrize(("name", "has_cookie"), [("ann", True), (RANDOM, False)])
def test_someone_who_showed_who_they_are_erases_both_waves_at_once(pair, name, has_cookie):
    asked, done = come_back_and_withdraw(pair, name, has_cookie)

    assert "covers every part" in asked and "Your answers are erased" in done
    assert not Response.objects.exists()


def test_a_guessed_id_erases_no_earlier_wave_until_a_researcher_confirms(pair, client):
    asked, done = come_back_and_withdraw(pair, "ann")

    assert "with only your id" in asked and "have your request to erase the rest" in done
    assert set(Response.objects.values_list("answer", flat=True)) == {"Owls are spies.", "Yes"}
    assert pair.two.assignments.get().state == "withdrawn" and not pair.two.assignments.get().trials.exists()
    client.force_login(User.objects.get())
    assert "to confirm, in the wave one" in words(client.get(url("study", pair.two)))
    client.post(url("study", pair.one, "withdrawals"), {"who": withdrawal.requests(pair.one).get(), "sure": "1"})
    assert not Response.objects.exists()
    assert "Your answers are erased" in visit(f"/p/{pair.two.assignments.get().token}/").text


def test_a_follow_ups_report_goes_with_someone_who_never_came_back(pair):
    link = pair.both("ann", days=0)
    Report.objects.create(study=pair.two, page=b"Tea", archive=b"", built_at=link.created_at)

    withdrawal.withdraw(pair.done["ann"])

    assert not Report.objects.exists() and enter(link, "ann").kind == "closed"


def test_a_report_is_not_kept_if_someone_left_the_earlier_wave_while_it_was_built(pair, monkeypatch):
    pair.both("ann", days=0)
    build = reporting.report_study
    monkeypatch.setattr(
        reporting, "report_study", lambda *a, **k: (build(*a, **k), withdrawal.withdraw(pair.done["ann"]))
    )

    reporting.keep_report(pair.two)

    assert not Report.objects.exists()


def test_a_request_at_the_follow_up_reaches_the_wave_that_knows_the_person(pair):
    link = pair.both("ann")

    visit(f"/s/{link.token}/withdraw/").send(id="ann")

    assert list(withdrawal.requests(pair.one)) == [pair.done["ann"]]


def settle(study):
    for link in study.recruitments.all():
        recruitments.close(link)
    Payment.objects.filter(assignment__study=study).update(state="paid")


def test_identities_are_erased_from_the_last_wave_back(pair):
    link = pair.both("ann", days=0)
    finish(pair.two, "ann"), settle(pair.one), settle(pair.two)
    with pytest.raises(Refusal, match=r"A follow-up still needs these ids.*: two"):
        identities.erase(pair.one)

    identities.erase(pair.two)
    with pytest.raises(slots.AlreadyTookPart):
        slots.claim(recruitments.launch_link(pair.two), "ann")
    recruitments.close(link)
    identities.erase(pair.one)

    assert not Participant.objects.exists()


def test_a_follow_up_that_has_not_run_must_be_given_up(pair):
    finish(pair.first(), "ann"), settle(pair.one), pair.second()
    with pytest.raises(Refusal, match="nobody could then take two"):
        identities.erase(pair.one)

    identities.erase(pair.one, gives_up_follow_ups=True)

    with pytest.raises(Refusal, match="The ids of one were erased"):
        launch(pair.two, "link")
