import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from django.db import connection
from django.test import Client

from annotation.engine.spec.phrases import PHRASES
from annotation.models import Assignment, Consent, Job, ModelCall, Report, Response
from annotation.participation.slots import claim
from annotation.privacy import withdrawal
from annotation.privacy.admin.study import Withdrawals
from annotation.rationales.models import Coding, Feedback
from annotation.recruiting.recruitments import invite, launch_link
from annotation.results import exclusions, reporting
from annotation.studies import version_cache
from tests.admin.pages import url, words
from tests.participation.views.visitor import Shown, enter, start, visit
from tests.privacy.traces import (
    TYPED,
    WORDS,
    echoing,
    exports_with,
    sqlite_files_with,
    tables_with,
    to_withdraw,
    withdraw,
)
from tests.rationales.loop.studies import command, give_feedback, sent, step_of
from tests.support.fake_openai import error
from tests.support.jobs import drain
from tests.support.routes import BASE, BONUS
from tests.support.studies import BLOCK, HEAD, QUESTION, answer, first_answers, load_folder
from tests.support.visitors import Visited

SCREENER = QUESTION + BLOCK + 'check = "screener"\n'


def owed():
    return sorted(Assignment.objects.get(state="withdrawn").payments.values_list("kind", "amount", "state"))


@pytest.mark.parametrize("screens", [2, 5], ids=["mid-study", "after finishing"])
def test_withdrawing_erases_the_words_and_all_that_was_made_of_them(study, model, admin_client, tmp_path, screens):
    tries = iter([error(500, f"Cannot read {WORDS}.")])
    model.reply = lambda body: next(tries, None) or echoing(body)
    originals, page = set(ModelCall.objects.all()), start(launch_link(study)).send()
    for _ in range(screens):
        old, page = page, page.answer(description=f"It is {WORDS}.")
    drain("revise")
    command("judge", study.slug, "--model", "openai:fake")
    person = Assignment.objects.get()
    if screens == 5:
        exclusions.exclude(person, f"Wrote {WORDS} five times")
        reporting.keep_report(study)
    pay = list(person.payments.values())
    assert {"response", "feedback", "generation", "modelcall"} <= set(tables_with(WORDS))
    assert screens < 5 or (pay and Report.objects.exists() and {"event", "exclusion"} <= set(tables_with(WORDS)))

    gone = withdraw(page)
    resent = [form.answer(description=f"It is {WORDS}.") for form in (old, page) if form.action]
    drain()

    assert all("You have withdrawn" in shown.text for shown in (gone, *resent, enter(study.recruitments.get())))
    assert tables_with(WORDS) == exports_with(WORDS, study, tmp_path / "out", identifiers=True) == []
    lists = [url(name) for name in ("response", "feedback", "generation")]
    assert not any(WORDS in words(admin_client.get(address)) for address in (*lists, url("assignment", person)))
    assert not any(table.objects.exists() for table in (Response, Feedback, Coding, Report))
    assert set(ModelCall.objects.all()) == originals
    assert list(person.payments.values()) == pay
    assert start(study.recruitments.get(), "bo").kind == "instructions"


@pytest.mark.django_db(transaction=True)
def test_a_reply_in_flight_is_not_kept_and_other_replies_are(study, model):
    ann = give_feedback(study, "ann", screens=1, description=WORDS)
    Assignment.objects.update(state="expired")
    study.version.slots.update(is_open=True)
    give_feedback(study, "bo", screens=1, description="Something else.")
    Job.objects.filter(kind="revise").delete()

    def withdrawing_meanwhile(body):
        if WORDS in str(body):
            withdrawal.withdraw(ann)
            connection.close()
        return echoing(body)

    model.reply = withdrawing_meanwhile
    command("revise", study.slug)

    assert sum(WORDS in str(body) for body in model.requests) == 1
    assert tables_with(WORDS) == []
    assert Feedback.objects.get().revisions.count() == 2


def test_feedback_that_waits_in_a_run_is_not_sent_once_it_is_withdrawn(study, model, monkeypatch):
    from annotation.rationales.loop import feedback_calls

    ann, begin = give_feedback(study, description=WORDS), feedback_calls.converse
    monkeypatch.setattr(feedback_calls, "converse", lambda *given: (withdrawal.withdraw(ann), begin(*given)))

    command("revise", study.slug)

    assert model.requests == [] and Assignment.objects.get().state == "withdrawn"


def test_a_call_that_someone_else_also_led_to_stays(study, model):
    ann = give_feedback(study, "ann", screens=1)
    Assignment.objects.update(state="expired")
    study.version.slots.update(is_open=True)
    give_feedback(study, "bo", screens=1)
    drain("revise")

    withdrawal.withdraw(ann)

    assert len(sent(model, "revision")) == 1
    assert [step_of(row.call.request) for row in Feedback.objects.get().revisions.order_by("pk")] == [
        "revision",
        "answer",
    ]


def test_a_report_that_was_being_built_is_not_stored(launch, monkeypatch):
    recruitment, build = launch(body=TYPED), reporting.report_study
    answer(ann := claim(recruitment, "ann"), choose=lambda page: first_answers(page) | {"why": [WORDS]})
    monkeypatch.setattr(reporting, "report_study", lambda *a, **k: (build(*a, **k), withdrawal.withdraw(ann)))

    reporting.keep_report(recruitment.study)

    assert tables_with(WORDS) == [] and not Report.objects.exists()
    assert Job.objects.get(kind="report").state == "queued"


@pytest.mark.django_db(transaction=True)
@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's files are not ours")
def test_the_words_leave_sqlites_files(launch, clock):
    recruitment = launch(items=20, people=6, each=20, body=TYPED)
    people = [claim(recruitment, f"person-{number}") for number in range(6)]
    for screen in range(20):
        for number, person in enumerate(people):
            text = [f"{WORDS}-{number} " * (400 if screen == 7 else screen + 1)]
            answer(person, 1, lambda page, text=text: first_answers(page) | {"why": text})

    withdrawal.withdraw(people[0])
    assert not any(name.endswith("-wal") for name in sqlite_files_with(f"{WORDS}-0"))
    for person in people[1:5]:  # Each of these moves other people's rows about.
        withdrawal.withdraw(person)
    clock.advance(minutes=1)
    drain("scrub")

    assert [number for number in range(6) if sqlite_files_with(f"{WORDS}-{number}")] == [5]


@pytest.mark.django_db(transaction=True)
@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's files are not ours")
def test_a_long_export_only_delays_clearing_the_log(launch, clock):
    from annotation.results.export.snapshot import snapshot_of

    answer(ann := claim(launch(body=TYPED), "ann"), choose=lambda page: first_answers(page) | {"why": [WORDS]})
    with ThreadPoolExecutor(1) as other:
        other.submit((export := snapshot_of(ann.study)).__enter__).result()
        withdrawal.withdraw(ann)
        clock.advance(minutes=1)
        drain("scrub")
        assert sqlite_files_with(WORDS) and Job.objects.get(kind="scrub").state == "queued"
        other.submit(lambda: (export.__exit__(None, None, None), connection.close())).result()
    clock.advance(minutes=1)
    drain("scrub")

    assert sqlite_files_with(WORDS) == []


def test_every_page_of_an_attempt_offers_it_and_the_first_and_last_show_the_link(launch):
    pages = start(
        launch(items=2, each=2, body=QUESTION + BLOCK + "reveal = true\n", files={"instructions.md": "Go."})
    ).to_the_end()
    link = f"/p/{Assignment.objects.get().token}/withdraw/"

    assert [page.kind for page in pages] == ["instructions", "trial", "reveal", "trial", "reveal", "done"]
    assert all(f'href="{link}"' in page.html.split("</main>")[1] for page in pages)
    assert [link in page.text for page in pages] == [True, False, False, False, False, True]


def test_nothing_is_erased_by_a_get_or_by_pressing_the_first_button(launch):
    asking = to_withdraw(start(launch(each=4)).answer())
    first = Visited("", asking.html)

    for method in ("get", "head"):
        getattr(Client(), method)(asking.action, {"_withdraw": "1"})
    Client().post(asking.action)
    back = Shown(Client().post(first.action, first.fields))

    assert (asking.kind, back.position, Response.objects.count()) == ("withdraw", "2", 1)


def test_withdrawing_twice_reopens_the_slot_once(launch):
    recruitment = launch(items=1)
    asking = to_withdraw(start(recruitment).answer())
    asking.send()
    start(recruitment, "bo")

    assert asking.send().kind == "closed" and enter(recruitment, "cy").kind == "full"
    assert owed() == [("base", Decimal("0.50"), "owed"), ("bonus", Decimal("0.10"), "owed")]


@pytest.mark.parametrize("state", ["expired", "surplus"])
def test_someone_whose_slot_was_retaken_does_not_free_it(launch, clock, state):
    recruitment = launch(items=1)
    late = start(recruitment)
    clock.advance(minutes=11)
    start(recruitment, "bo")

    withdraw(late.answer() if state == "surplus" else late)

    assert Assignment.objects.get(state="withdrawn").withdrawn_from == state
    assert enter(recruitment, "cy").kind == "full"


def test_a_finisher_who_withdraws_can_still_submit_and_is_paid(route):
    worker = route.open().accept("AW1")

    worker.submit(withdraw(worker.finish()))
    route.pay()
    route.sync()

    assert worker.received == [BASE, BONUS] and set(worker.ledger.values()) == {"paid"}
    assert not hasattr(worker.assignment, "demographics")


@pytest.mark.parametrize(("answers", "ending"), [(0, "declined"), (1, "screened_out")])
def test_withdrawing_is_no_way_to_the_completion_code(on_prolific, answers, ending):
    page = on_prolific.open(body=SCREENER).accept("AW1").start()

    gone = withdraw(page.answer(answer="No") if answers else page)

    assert re.findall(r"cc=(\w+)", gone.html) == [on_prolific.recruitment.codes[ending]]


def test_an_id_alone_does_not_lead_to_a_finishers_private_address(launch):
    recruitment = launch(items=1)
    consent = enter(recruitment)
    consent.send().answer()
    ann = Assignment.objects.get()

    for page in (enter(recruitment), consent.send()):
        assert page.kind == "done" and ann.code in page.text
        assert ann.token not in page.html + str(page.response.redirect_chain)
        assert to_withdraw(page).action == f"/s/{recruitment.token}/withdraw/"


def test_a_request_by_id_says_nothing_and_waits_for_a_researcher(launch, admin_client):
    recruitment = launch(items=1, body=TYPED)
    start(recruitment, "Ann").answer(why=WORDS)
    form, ann, page = (
        to_withdraw(enter(recruitment, "bo")),
        Assignment.objects.get(),
        Withdrawals.url(recruitment.study),
    )

    assert form.send(id=" ann ").html == form.send(id="a-stranger").html == form.send(id="ann").html
    assert tables_with("a-stranger") == [] and tables_with(WORDS) == ["response"]
    assert "1 request to withdraw is waiting" in words(admin_client.get(url("study", recruitment.study)))
    assert ann.pseudonym in words(admin_client.get(page))
    admin_client.post(page, {"who": ann.pseudonym})
    assert tables_with(WORDS) == ["response"]

    admin_client.post(page, {"who": ann.pseudonym, "sure": "on"})

    assert tables_with(WORDS) == [] and len(owed()) == 2
    assert recruitment.study.events.get(after="withdrawn").actor == "admin"
    assert "No request is waiting" in words(admin_client.get(page))


def test_a_request_can_be_dismissed_and_comes_through_an_invitation_too(launch, admin_client):
    recruitment = launch(items=1)
    (invitation,) = invite(recruitment, ["ann"])
    visit(f"/s/{invitation.token}/").send().answer()
    form = visit(f"/s/{invitation.token}/withdraw")
    assert all("Please write your id" in form.send(id=bad).text for bad in ("", "a\0", "a" * 201))
    form.send(id="ann")
    who = withdrawal.requests(recruitment.study).get().pseudonym

    admin_client.post(Withdrawals.url(recruitment.study), {"who": who, "dismiss": "", "sure": "on"})

    assert not withdrawal.requests(recruitment.study).exists() and Response.objects.count() == 1


def test_consent_is_stored_as_it_was_shown_whatever_changes_later(launch, tmp_path, monkeypatch, clock, admin_client):
    recruitment = launch(people=2, head=HEAD, files={"consent.md": "You get {base}."})
    shown = enter(recruitment)
    withdraw(shown.send())
    start(recruitment, "bo")
    monkeypatch.setitem(PHRASES, "recorded", "A later release's words.")
    version_cache.forget()
    assert "has changed" in enter(recruitment, "cy").send(_consent=shown.hidden["_consent"]).text
    (tmp_path / "study" / "consent.md").write_text("Other terms.")
    load_folder(tmp_path / "study")
    start(recruitment, "cy")

    ann, bo, cy = Assignment.objects.order_by("pk")
    assert ann.consent == bo.consent and Consent.objects.count() == 2
    assert all(line.lstrip("#- ") in shown.text for line in ann.consent.text.splitlines())
    assert "You get $0.50." in ann.consent.text and "Other terms." in cy.consent.text
    assert "agreed to at 2026-03-02 09:00 UTC - About 3 min" in words(admin_client.get(url("assignment", ann)))
