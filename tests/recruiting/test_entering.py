import pytest
from django.test import Client

from annotation.core.errors import Refusal
from annotation.models import Assignment, Job, Participant, Recruitment, Response
from annotation.recruiting import launching, recruitments
from annotation.recruiting.mismatches import mismatches
from annotation.recruiting.platforms.mturk.client import LIVE_API, SANDBOX_API
from studyapp.marketplace.exchange import Refused
from tests.participation.views.visitor import enter, start, visit
from tests.recruiting.helpers import SCREENED
from tests.support.jobs import drain
from tests.support.routes import BASE, BONUS, open_url, walk_to_the_end
from tests.support.studies import HEAD


def test_a_preview_shows_no_item_and_stores_nothing(on_mturk):
    url = on_mturk.fake.preview_url(on_mturk.open().recruitment.remote_id)

    pages = [open_url(url) for _ in range(50)]
    posted = Client().post(url, {"answer": "Yes", "_step": "0"})

    assert {(page.kind, page.action) for page in pages} == {("preview", None)}
    assert "A small study" in pages[0].text and "Sentence" not in pages[0].html
    assert b'data-page="preview"' in posted.content
    assert not (Participant.objects.exists() or Assignment.objects.exists() or Response.objects.exists())
    assert on_mturk.accept("AW1").start().position == "1"


def test_a_worker_resumes_and_then_sees_the_same_code(route):
    worker = route.open().accept("AW1")
    worker.start().answer()

    assert worker.enter().position == "2"
    assert worker.finish().html.split("<footer>")[0].split("</h1>")[1] in worker.enter().html
    assert Assignment.objects.count() == 1


def test_a_second_hit_is_declined_and_earns_nothing(on_mturk):
    on_mturk.load(people=12)
    on_mturk.launch(3)
    first = on_mturk.accept("AW1").submit()
    same_address = open_url(f"{on_mturk.recruitment.address}?workerId=AW1&assignmentId=OTHER&hitId=ANOTHER")
    on_mturk.launch()

    for page in (on_mturk.accept("AW1").enter(), same_address):
        assert (page.kind, page.action) == ("closed", None)
        assert "already taken part" in page.text and "return this HIT" in page.text
    on_mturk.pay()
    assert first.received == [BASE, BONUS]


def test_a_worker_who_accepts_the_hit_afresh_submits_under_the_new_id(on_mturk):
    first = on_mturk.open().accept("AW1")
    first.start()
    first.give_back()
    on_mturk.accept("AW2")

    again = on_mturk.accept("AW1").submit()

    assert again.there.id != first.there.id
    on_mturk.pay()
    assert again.received == [BASE, BONUS]


def test_a_failed_submit_is_retried_with_no_answer_redone(on_mturk):
    worker = on_mturk.open().accept("AW1")
    on_mturk.fake.submits_to_refuse = 1
    with pytest.raises(Refused):
        worker.submit()
    on_mturk.pay()
    assert (worker.assignment.state, worker.received) == ("completed", [])
    assert [found.kind for found in mismatches(on_mturk.study)] == ["not_there"]

    worker.submit(worker.enter())
    on_mturk.pay()

    assert (worker.received, Response.objects.count(), mismatches(on_mturk.study)) == ([BASE, BONUS], 3, [])


@pytest.mark.parametrize(
    ("live", "claimed", "host"),
    [
        (False, "https://workersandbox.mturk.com/", "https://workersandbox.mturk.com"),
        (False, "https://www.mturk.com", "https://workersandbox.mturk.com"),
        (False, "", "https://workersandbox.mturk.com"),
        (True, "https://www.mturk.com/", "https://www.mturk.com"),
        (True, "https://www.mturk.com.other.invalid", "https://www.mturk.com"),
        (True, "javascript:void(0)", "https://www.mturk.com"),
    ],
)
def test_the_last_form_names_only_a_known_host(on_mturk, monkeypatch, live, claimed, host):
    """The form is read, and never sent."""
    monkeypatch.delenv("MTURK_SUBMIT_URL")
    on_mturk.load()
    path = f"/s/{on_mturk.launch(live=live).token}/"
    Recruitment.objects.update(endpoint=LIVE_API if live else SANDBOX_API)  # As if it had been launched there.

    done = walk_to_the_end(visit(path, workerId="AW1", assignmentId="A1", turkSubmitTo=claimed))

    assert done.action == f"{host}/mturk/externalSubmit"
    assert "form-action 'self' https://*.mturk.com;" in done.response["Content-Security-Policy"]


def test_a_compatible_host_takes_the_last_form_whatever_the_url_claims(on_mturk, monkeypatch):
    monkeypatch.delenv("MTURK_SUBMIT_URL")
    path = f"/s/{on_mturk.open().recruitment.token}/"

    done = walk_to_the_end(visit(path, workerId="AW1", assignmentId="A1", turkSubmitTo="https://other.invalid"))

    assert done.action == f"{on_mturk.fake.url}/mturk/externalSubmit"


def test_the_code_appears_only_after_the_last_save_as_text_and_link(on_prolific):
    worker, code = on_prolific.open().accept("AW1"), on_prolific.listings[0].code()
    pages = [*worker.enter().to_the_end(), worker.enter()]

    assert not any(code in page.html for page in pages[:-2])
    for page in pages[-2:]:
        assert code in page.text
        assert f'href="https://app.prolific.com/submissions/complete?cc={code}"' in page.html


def test_declining_on_prolific_gives_the_no_consent_code_and_stores_nothing(on_prolific):
    worker = on_prolific.open().accept("AW1")

    page = worker.enter().send(_decline="1")
    worker.submit(page).give_back()
    on_prolific.sync()

    assert page.kind == "declined" and on_prolific.listings[0].code("NO_CONSENT") in page.text
    assert not Participant.objects.exists()


def test_a_screen_out_is_paid_once_by_the_platform_and_frees_its_slot(route):
    worker = route.open(body=SCREENED).accept("AW1")

    worker.submit(worker.finish(adult="No"))
    route.pay()

    assert worker.ledger == {"screen_out": "paid"}
    assert worker.received == [route.payment(worker, "screen_out").amount]
    assert route.study.version.slots.filter(is_open=True).count() == 3
    assert mismatches(route.study) == []


def test_an_unpaid_screen_out_is_asked_to_return_it(route):
    worker = route.open(body=SCREENED, head=HEAD.replace(', screen_out = "0.15"', "")).accept("AW1")

    page = worker.finish(adult="No")

    assert (page.action, worker.ledger) == (None, {})
    assert ("return this HIT" if route.name == "mturk" else route.listings[0].code("SCREENED_OUT")) in page.text


@pytest.mark.parametrize("finishes_first", [False, True])
def test_a_returned_place_is_taken_by_a_spare_who_then_gets_the_slot(on_prolific, finishes_first):
    leaver = on_prolific.open(people=1).accept("AW1")
    leaver.start()
    leaver.give_back()

    spare = on_prolific.accept("AW2")
    assert spare.start().kind == "trial"
    assert spare.assignment.slot is None
    if finishes_first:
        spare.submit()
        assert spare.assignment.state == "surplus"
    drain("sync")
    spare.finish()

    assert (leaver.assignment.state, spare.assignment.state) == ("returned", "completed")
    assert spare.assignment.slot == on_prolific.study.version.slots.get(is_open=False)
    assert "return your submission" in leaver.enter().text


def test_past_the_allowance_someone_sent_by_prolific_gets_a_return_code(on_prolific):
    on_prolific.open("spares = 1", people=1)
    for name in ("AW1", "AW2"):
        worker = on_prolific.accept(name)
        worker.start()
        worker.give_back()
    Job.objects.all().delete()

    page = on_prolific.accept("AW3").enter()

    assert page.kind == "full" and on_prolific.listings[0].code("OTHER") in page.text
    assert Job.objects.filter(kind="sync").exists()


def test_an_assignment_id_with_a_new_worker_frees_the_slot_with_no_spare(on_mturk):
    leaver = on_mturk.open("spares = 0", people=1).accept("AW1")
    leaver.start()
    leaver.give_back()

    follower = on_mturk.accept("AW2").submit()

    assert (leaver.assignment.state, follower.assignment.state) == ("returned", "completed")


def test_a_timed_out_submission_frees_its_slot(on_prolific):
    worker = on_prolific.open(people=1).accept("AW1")
    worker.start()
    worker.give_back("TIMED-OUT")

    on_prolific.sync()

    assert worker.assignment.state == "expired" and on_prolific.study.version.slots.get().is_open


def test_people_from_an_earlier_study_are_turned_away(route):
    route.open(slug="first").accept("AW1").submit()
    route.open('exclude_studies = ["first"]', slug="second")
    link = launching.launch(route.study, "link")

    assert "related study" in enter(link, "AW1").text
    if route.name == "mturk":  # It cannot keep them from accepting.
        assert "related study" in route.accept("AW1").enter().text
    else:
        assert route.fake.obstacle(route.listings[1], "AW1") == "You are not eligible for this study."
    assert route.accept("AW2").start().kind == "trial"


def test_a_misspelt_earlier_study_refuses_the_launch(launch):
    with pytest.raises(Refusal, match='there is no study "frist"'):
        launch(head=f'{HEAD}recruit = {{ exclude_studies = ["frist"] }}\n')


def test_a_link_reads_its_own_id_parameter_and_redirects_when_done(launch):
    rules = 'id_parameter = "sona", completion_url = "https://pool.invalid/credit?a=1&code={id}", redirect_seconds = 3'
    link = launch(head=f"{HEAD}recruit = {{ {rules} }}\n")

    *earlier, done = visit(f"/s/{link.token}/", SONA="12 &3").to_the_end()

    assert Participant.objects.get().platform_id == "12 &3"
    assert 'content="3; url=https://pool.invalid/credit?a=1&amp;code=12%20%263"' in done.html
    assert not any("pool.invalid" in page.html for page in earlier)


def test_an_invitation_admits_one_person_and_hides_the_open_link(launch):
    link = launch(people=3)
    named, unnamed = recruitments.invite(link, [" ann ", "ann", ""], count=2)
    assert recruitments.invite(link, ["ann"], count=2) == [named, unnamed]

    pages = start(named, "someone").to_the_end()

    assert enter(named, "someone-else").kind == "done"
    assert list(Participant.objects.values_list("platform_id", flat=True)) == ["ann"]
    assert not any(link.token in page.html for page in [enter(unnamed), *pages])


def test_a_paused_link_turns_people_away_until_it_is_resumed(launch):
    link = launch()
    recruitments.pause(link)
    assert enter(link).kind == "closed"

    recruitments.resume(link)

    assert enter(link).kind == "consent"


@pytest.mark.parametrize("setting", ["MTURK_SUBMIT_URL", "AWS_ENDPOINT_URL_MTURK"])
def test_a_worker_under_way_submits_to_the_address_that_the_host_has_now(on_mturk, monkeypatch, setting):
    path, old = f"/s/{on_mturk.open().recruitment.token}/", "http://127.0.0.1:1"  # Nothing is sent there.
    Recruitment.objects.update(endpoint=old)
    monkeypatch.delenv("MTURK_SUBMIT_URL")
    monkeypatch.setenv(setting, old)
    page = visit(path, workerId="AW1", assignmentId="A1", turkSubmitTo=old).send()
    monkeypatch.setenv(setting, on_mturk.fake.url)

    done = walk_to_the_end(page)

    assert done.action == f"{on_mturk.fake.url}/mturk/externalSubmit"
    assert f"form-action 'self' {on_mturk.fake.url};" in done.response["Content-Security-Policy"]
