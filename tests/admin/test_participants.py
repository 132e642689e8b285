from decimal import Decimal

import pytest
from django.conf import settings

from annotation.models import Event, Response, Trial
from annotation.participation.slots import claim
from annotation.participation.trials import Signals
from annotation.participation.walk import current, submit
from annotation.recruiting.recruitments import launch_link
from annotation.results.admin import transcripts
from tests.admin.browsing import Fields
from tests.admin.pages import body, listed, make_study, url, words
from tests.support.studies import answer, first_answers, load_folder


@pytest.fixture
def person(tmp_path, owner):
    """The one finisher of a study with one place."""
    return make_study(tmp_path / "pilot", owner, finishers=1, items=2).assignments.get()


def test_the_page_has_what_they_saw_and_answered_with_times_and_signals(clock, console, owner, tmp_path):
    study = make_study(tmp_path / "pilot", owner, items=[{"id": "7", "text": "Shown.", "label": "No", "x": "Hidden."}])
    person = claim(launch_link(study), "ann")
    clock.advance(seconds=12.5)
    submit(person, 0, first_answers(current(person)), Signals(12_000, 2, 40))

    page = words(console.get(url("assignment", person)))

    assert "Screen 1 main, item 7 Pasted 40 characters Left the tab 2 times 12.5 s Shown." in page
    assert "Is it true? Yes Wrong The key is No How sure are you? Unsure Why? Some words." in page
    assert "Base $0.50 Owed" in page
    assert "Hidden." not in page


def test_each_screen_is_rebuilt_exactly_with_its_sides(console, owner):
    person = claim(launch_link(load_folder(settings.EXAMPLES / "preference", user=owner)), "ann")
    answer(person)

    screens = console.get(url("assignment", person)).context["screens"]

    assert len({tuple(shown.trial.sides) for shown in screens}) == 2
    for shown in screens:
        assert shown.page.stimulus_hash == shown.trial.stimulus_hash
        assert shown.answers[0].answer == f"Response A ({shown.trial.sides[0]})"


def test_a_long_attempt_is_paged(console, person, monkeypatch):
    monkeypatch.setattr(transcripts, "SCREENS_ON_PAGE", 1)

    page = console.get(url("assignment", person), {"page": 2})

    assert [shown.trial.position for shown in page.context["screens"]] == [2]
    assert "Screens 2 to 2 of 2" in words(page)


def test_voiding_reopens_the_slot_and_leaves_pay_and_answers(console, person):
    before = list(person.payments.values()), list(Response.objects.values())

    page = console.post(url("assignment", person, "void"), {"reason": "A second account"}, follow=True)

    assert "Voided: A second account" in words(page)
    assert Event.objects.get(after="voided").actor == "olga"
    assert (list(person.payments.values()), list(Response.objects.values())) == before
    assert claim(launch_link(person.study), "bo").slot_id == person.slot_id
    assert "Only a person who has completed" in words(console.post(url("assignment", person, "void"), {"reason": "x"}))


def test_compensating_twice_by_a_double_click_owes_once(console, person):
    for _ in range(2):
        page = console.post(url("assignment", person, "compensate"), {"amount": "1.5", "reason": "Slow"}, follow=True)

    assert list(person.payments.filter(kind="manual").values_list("amount", "state")) == [(Decimal("1.50"), "owed")]
    assert "Manual $1.50 Owed Slow" in words(page)


@pytest.mark.parametrize(
    ("decision", "sent"),
    [("void", {"reason": " "}), *(("compensate", {"amount": a, "reason": "Kept"}) for a in ("-1", "0.001", "nan"))],
)
def test_a_refused_decision_changes_nothing_and_keeps_what_was_typed(console, person, decision, sent):
    page = console.post(url("assignment", person, decision), sent)

    assert "errorlist" in body(page)
    assert sent["reason"] in Fields(page).values["reason"]
    assert (person.study.assignments.get().state, person.payments.filter(kind="manual").count()) == ("completed", 0)


def test_the_excluded_are_marked_and_can_be_filtered(console, person):
    assert listed(console.get(url("assignment"), {"excluded": "1"})) == []

    console.post(url("study", person.study, "exclude"), {"participant": person.pseudonym, "reason": "Off topic"})

    page = console.get(url("assignment"), {"excluded": "1"})
    assert listed(page) == [person] and "Completed Excluded" in words(page)


def test_no_route_edits_an_answer(admin_client, person):
    response, before = Response.objects.first(), (list(Response.objects.values()), list(Trial.objects.values()))
    pages = [url("response"), url("response", response), f"{url('response')}{response.pk}/delete/"]

    statuses = [admin_client.post(page, {"answer": "No", "post": "yes"}).status_code for page in pages]

    assert statuses == [405, 405, 404]
    assert (list(Response.objects.values()), list(Trial.objects.values())) == before
