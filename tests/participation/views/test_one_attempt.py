from decimal import Decimal

import pytest
from django.test import Client

from annotation.models import Assignment, Participant, Response, Trial
from annotation.privacy import withdrawal
from annotation.recruiting import launching
from annotation.recruiting.recruitments import invite, launch_link
from tests.participation.views.visitor import enter, start, visit
from tests.privacy.traces import to_withdraw, withdraw
from tests.recruiting.helpers import SCREENED
from tests.support.studies import BLOCK, HEAD, QUESTION, load_folder, write_study

SHARED = HEAD + "shared_computers = true\n"
REVEALED = QUESTION + BLOCK + "reveal = true\n"


def bare(recruitment, browser=None, ending=""):
    return visit(f"/s/{recruitment.token}/{ending}", browser)


def test_a_browser_resumes_on_the_bare_link_and_cannot_finish_twice(launch):
    link, browser = launch(people=3, each=4), Client()
    second = bare(link, browser).send().answer()

    again = bare(link, browser)
    assert (again.position, again.action) == ("2", second.action)
    again.to_the_end()

    assert bare(link, browser).kind == "done"
    assert Assignment.objects.count() == 1 and link.study.version.slots.filter(is_open=False).count() == 1


def test_failing_the_screener_is_final_for_that_browser(launch):
    link, browser = launch(people=3, body=SCREENED), Client()
    bare(link, browser).send().answer(adult="No")

    assert "not a match" in bare(link, browser).text
    assert Assignment.objects.get().state == "screened_out"


def test_withdrawing_is_no_way_to_start_again(launch):
    link, browser = launch(people=3), Client()
    withdraw(bare(link, browser).send())

    assert "You have withdrawn" in bare(link, browser).text


def test_two_consent_pages_in_one_browser_are_one_person(launch):
    link, browser = launch(people=3), Client()
    tabs = [bare(link, browser), bare(link, browser)]

    assert len({tab.send().action for tab in tabs}) == Assignment.objects.count() == 1


def test_going_back_to_consent_with_no_cookies_is_the_same_person(launch):
    consent = bare(launch(people=3, each=4))
    assert consent.send().action == consent.send().action
    consent.send().answer()

    pages = consent.send().to_the_end()

    assert [page.position for page in pages] == ["2", "3", "4", None]
    assert Assignment.objects.get().state == "completed"


def test_an_address_copied_from_the_consent_page_names_nobody(launch):
    consent = bare(link := launch(people=3))

    assert (consent.response.redirect_chain, consent.action) == ([], f"/s/{link.token}/")


def test_the_cookie_is_disclosed_and_set_only_on_agreeing(launch, settings):
    settings.SESSION_COOKIE_SECURE = True
    consent = bare(link := launch(), browser := Client())
    consent.send(_decline="1")
    assert "one cookie" in consent.text and not browser.cookies

    consent.send()

    (cookie,) = browser.cookies.values()
    assert [cookie[name] for name in ("httponly", "secure", "samesite", "path")] == [True, True, "Lax", "/s/"]
    assert link.study.slug not in cookie.key and "one cookie" in Assignment.objects.get().consent.text


def test_shared_computers_get_no_cookie_and_keep_no_draft(launch):
    link, browser = launch(people=3, head=SHARED), Client()

    pages = [page for _ in range(2) for page in bare(link, browser).to_the_end()]

    assert Assignment.objects.count() == 2 and not browser.cookies
    assert not any("cookie" in page.text or "data-draft" in page.main for page in pages)


def test_switching_to_shared_computers_on_a_live_study_ignores_earlier_cookies(launch, tmp_path):
    link, browser = launch(people=3), Client()
    bare(link, browser).to_the_end()

    load_folder(write_study(tmp_path / "study", people=3, head=SHARED))

    assert bare(link, browser).kind == "consent"


def test_one_browser_takes_two_studies_and_ids_of_the_researchers_own(launch, tmp_path):
    first, browser = launch(people=3), Client()
    second = launch_link(load_folder(write_study(tmp_path / "other")))
    bare(first, browser).to_the_end()

    assert bare(second, browser).send().kind == "trial"
    assert bare(first, browser).kind == "done"
    assert enter(first, "bo", browser).kind == "consent"


UNFILLED = [
    *("%SURVEY_CODE%", "%25SURVEY_CODE%25", "%CASE_ID%", "sona-%SURVEY_CODE%-a", "{{%PROLIFIC_PID%}}", "[%RID%]"),
    *("${e://Field/ResponseID}", "{id}", "%7B%7Bid%7D%7D", "[ID]", "<id>", "*|UNIQID|*", "$workerId", "__ID__"),
    *("%23%23ID%23%23", "<%23IdParameter[Value]>", "undefined", "null", "NaN", "XXXX", "PROLIFIC_PID", "ID"),
]


def test_a_placeholder_that_was_not_filled_in_is_no_id(launch):
    link = launch(items=1, people=2 * len(UNFILLED))

    for placeholder in 2 * UNFILLED:
        kinds = [page.kind for page in bare(link, ending=f"?participant={placeholder}").to_the_end()]
        assert kinds == ["consent", "trial", "done"], placeholder

    assert Participant.objects.filter(platform_id__startswith="guest-").count() == 2 * len(UNFILLED)


def test_a_platforms_placeholder_gets_the_preview(route):
    query = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&workerId=${workerId}&assignmentId=A1"

    assert bare(route.open().recruitment, ending=query).kind == "preview"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("PROLIFIC_PID=5f1a&STUDY_ID=s&SESSION_ID=x", "5f1a"),
        ("workerId=AW1&assignmentId=A1", "AW1"),
        ("participantId=C4&projectId=p", "C4"),
        ("Participant_ID=C4", "C4"),
        ("id=1234", "1234"),
        ("pid=1&k2=5&psid=Vg-9**", "Vg-9**"),
        ("source=mail&amp;prolific-pid=5f1a", "5f1a"),
        ("participant=%SURVEY_CODE%&PROLIFIC_PID=5f1a", "5f1a"),
        ("id=3&participant=ann", "ann"),
        ("participant=ann%2540lab%25C3%25A9", "ann%40lab%C3%A9"),
        ("participant=100%25", "100%"),
    ],
)
def test_the_usual_platforms_ids_are_taken(launch, query, expected):
    link = launch(items=1, people=2)
    bare(link, ending=f"?{query}").to_the_end()

    assert bare(link, ending=f"?{query}").kind == "done"
    assert Participant.objects.get().platform_id == expected


def test_a_hits_preview_of_a_link_starts_nothing(launch):
    assert bare(launch(), ending="?assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE&hitId=H").kind == "preview"


def test_a_platforms_participant_cannot_take_the_link_too(on_prolific):
    on_prolific.load(people=4)
    on_prolific.launch(2)
    on_prolific.accept("AW1").finish()
    link = launching.launch(on_prolific.study, "link")
    start(link, "AW2")

    for page in (bare(link, ending="?PROLIFIC_PID=AW1"), on_prolific.accept("AW2").enter()):
        assert "already taken part" in page.text
    assert Assignment.objects.count() == 2


def test_an_id_alone_continues_but_neither_reads_nor_erases(launch):
    link = launch(each=4, body=REVEALED)
    own = start(link, "7").answer(answer="No")
    token = Assignment.objects.get().token
    assert "Your answer: No" in own.text

    guessed, agreed = enter(link, "7"), enter(link, "someone").hidden
    guessed.hidden, current = agreed, guessed.hidden
    tries = [guessed, guessed.send(), guessed.send(_step="0", answer="Yes"), guessed.send(_step="0", _retry="1")]
    assert {page.kind for page in tries} == {"reveal"}
    assert not any("Your answer" in page.text or "orrect" in page.text for page in tries)
    guessed.hidden = current
    rest = guessed.send(_withdraw="1").to_the_end()

    assert "Your answer: Yes" in rest[1].text
    for page in (*tries, *rest):
        assert token not in f"{page.html} {page.response.headers} {page.response.cookies}"
        assert to_withdraw(page).action == f"/s/{link.token}/withdraw/"
    assert (Assignment.objects.get().state, Response.objects.count()) == ("completed", 4)


def test_an_id_with_a_made_up_submission_proves_nothing(route):
    worker = route.open().accept("AW1")
    worker.start().answer()
    query = "?PROLIFIC_PID=AW1&SESSION_ID=made-up&workerId=AW1&assignmentId=made-up"

    pages = [bare(route.recruitment, ending=query) for _ in range(2)]

    assert not any(worker.assignment.token in page.html for page in pages)


def test_the_same_browser_or_an_invitation_gets_the_private_address_back(launch):
    link, browser = launch(people=3), Client()
    (invitation,) = invite(link, ["bo"])
    first = [enter(link, "ann", browser).send(), bare(invitation).send()]

    assert [page.action for page in (enter(link, "ann", browser), bare(invitation))] == [page.action for page in first]
    assert enter(link, "bo", browser).action.startswith("/s/")


def test_a_guest_is_shown_an_id_and_can_ask_with_it_or_with_the_code(launch):
    link = launch(items=1, people=2)
    _, first, done = bare(link).to_the_end()
    guest = Assignment.objects.get()
    assert all(guest.participant.platform_id in page.text for page in (first, done))

    typed_code = f" {guest.code[:4]} {guest.code[4:]}.".lower()
    for given in (guest.participant.platform_id, typed_code, f"https://lab.invalid/p/{guest.token}/withdraw/"):
        to_withdraw(bare(link)).send(id=given)
        assert list(withdrawal.requests(link.study)) == [guest]
        withdrawal.dismiss(guest)
    assert Response.objects.count() == 1


def test_a_code_that_everyone_gets_is_not_thanked_for(on_prolific):
    on_prolific.open().accept("AW1").finish()

    page = bare(on_prolific.recruitment, ending="withdraw/").send(id=on_prolific.listings[0].code().lower())

    assert "Everyone gets that code" in page.text and not withdrawal.requests(on_prolific.study).exists()


@pytest.mark.parametrize(("answers", "owed"), [(["No"], []), (["Yes", "No", "Yes"], [("bonus", Decimal("0.20"))])])
def test_withdrawing_part_way_is_owed_the_correct_answers_so_far(launch, answers, owed):
    page = start(launch(items=[{"id": str(n), "text": f"Text {n}.", "label": "Yes"} for n in range(4)], each=4))
    for given in answers:
        page = page.answer(answer=given)

    asking = to_withdraw(page)
    asking.send()
    asking.send()

    assert list(Assignment.objects.get().payments.values_list("kind", "amount")) == owed


def test_a_clock_that_was_put_back_gives_an_unknown_time(launch, clock):
    page = start(launch(each=4))
    clock.advance(hours=-1)
    page = page.answer()
    clock.advance(seconds=2)
    page.answer()

    assert list(Trial.objects.order_by("position").values_list("response_ms", flat=True)) == [None, 2000]


@pytest.mark.parametrize("files", [{}, {"instructions.md": "Read on."}], ids=["answer", "instructions"])
def test_a_wait_for_the_database_is_not_in_the_next_screens_time(launch, clock, monkeypatch, files):
    from django.db import transaction

    page, begin = start(launch(each=4, files=files)), transaction.Atomic.__enter__
    with monkeypatch.context() as slow:
        slow.setattr(transaction.Atomic, "__enter__", lambda atomic: (clock.advance(seconds=30), begin(atomic)))
        page = page.answer()
    clock.advance(seconds=2)
    page.answer()

    assert Trial.objects.order_by("position").last().response_ms == 2000
