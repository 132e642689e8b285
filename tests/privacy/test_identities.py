import pytest
from django.db import connection
from django.test import Client

from annotation.core.errors import Refusal
from annotation.models import Assignment, Participant, Payment, Response
from annotation.money import ledger, payouts
from annotation.participation.slots import claim
from annotation.privacy import identities, withdrawal
from annotation.privacy.admin.study import EraseIdentities
from annotation.recruiting import connections, recruitments, syncing
from annotation.recruiting.recruitments import invite, launch_link
from annotation.results import exclusions, reporting
from annotation.results.export import export_study
from studytext.platforms import LISTING_NAMES
from tests.admin.pages import words
from tests.participation.views.visitor import Shown, start
from tests.privacy.traces import TYPED, exports_with, sqlite_files_with, tables_with, withdraw
from tests.rationales.loop.studies import WORKER, command, give_feedback
from tests.support.exports import contents, read
from tests.support.jobs import drain
from tests.support.routes import walk_to_the_end
from tests.support.studies import answer, load_folder, write_study
from tests.support.sweeps import sweep

ADDRESS, BROWSER, PARAMETER = "203.0.113.77", "MarkerBrowser/9.1", "marker-of-a-campaign"


def settle(study):
    for recruitment in study.recruitments.all():
        recruitments.close(recruitment)
    payouts.prepare(study)
    payouts.mark_paid(study)


@pytest.mark.parametrize("route", sweep(*LISTING_NAMES), indirect=True)
def test_no_marker_reaches_an_export_a_report_or_a_model(study, model, route, tmp_path, monkeypatch, admin_client):
    headers = {"REMOTE_ADDR": ADDRESS, "HTTP_X_FORWARDED_FOR": ADDRESS, "HTTP_USER_AGENT": BROWSER}
    monkeypatch.setattr("tests.participation.views.visitor.Client", lambda: Client(**headers))
    route.study = study
    route.launch()
    worker = route.accept(WORKER)
    page = Shown(Client(**headers).get(f"{route.fake.task_url(worker.there)}&utm={PARAMETER}")).send().send()
    person = worker.assignment
    pasted = f"I am {WORKER.upper()}, in {person.submission_id}, at /p/{person.token}/."
    worker.submit(walk_to_the_end(page, description=pasted, suggestion=WORKER))
    route.pay()
    exclusions.exclude(worker.assignment, f"{WORKER} asked")
    drain("revise")
    command("judge", study.slug, "--model", "openai:fake")

    for raw in (False, True):
        export_study(study, tmp_path / "out" / str(raw), raw=raw)
    reporting.report_study(study, tmp_path / "out" / "report")
    files = contents(tmp_path / "out") | {"requests": repr([model.requests, model.headers]).encode()}
    for table in ("responses", "feedback", "generations", "payments", "participants", "flags"):
        files[table] = (reply := admin_client.get(f"/api/v1/studies/{study.slug}/{table}/")).content
        assert reply.status_code == 200

    markers = [WORKER, person.submission_id, person.token, person.code, ADDRESS, BROWSER, PARAMETER]
    assert [
        (one, name) for one in markers for name, data in files.items() if one.lower().encode() in data.lower()
    ] == []
    assert all(b"I am [id removed], in [id removed]" in files[name] for name in ("requests", "False/feedback.csv"))
    assert tables_with(ADDRESS) == tables_with(BROWSER) == tables_with(PARAMETER) == []
    assert exports_with(WORKER, study, tmp_path / "ids", identifiers=True) == sorted(
        ["identifiers.csv", "payments.csv"]
    )


def test_a_pseudonym_owes_nothing_to_the_id(launch, tmp_path):
    first, second = launch(), launch_link(load_folder(write_study(tmp_path / "second")))
    names = {claim(first, WORKER).pseudonym, claim(second, WORKER).pseudonym}
    Assignment.objects.all().delete()
    first.study.version.slots.update(is_open=True)

    assert len(names | {claim(first, WORKER).pseudonym}) == 3


def test_erasing_leaves_no_id_and_changes_no_export(study, model, tmp_path):
    person = give_feedback(study, description=f"I am {WORKER}.")
    invite(study.recruitments.get(), ["bo@example.org"])
    ledger.add_manual(person, person.payments.get().amount, f"{WORKER} wrote to us")
    exclusions.exclude(person, f"{WORKER} is a colleague")
    drain("revise")
    settle(study)
    export_study(study, tmp_path / "before")

    assert identities.erase(study, "olga") == 2

    export_study(study, tmp_path / "after")
    assert tables_with(WORKER) == tables_with("bo@example.org") == tables_with(person.code) == []
    tables = [name for name in contents(tmp_path / "before") if name.endswith((".csv", ".jsonl"))]
    assert all(contents(tmp_path / "before")[name] == contents(tmp_path / "after")[name] for name in tables)
    assert study.events.get(after="identities erased").actor == "olga"


def test_a_sync_does_not_bring_erased_ids_back(route):
    worker = route.open().accept("A5F3C9A17BE204").submit()
    route.pay()
    route.sync()
    recruitments.close(route.recruitment)
    rows = connections.client_for(route.recruitment).submissions(route.recruitment.remote_id)
    session = worker.assignment.submission_id

    identities.erase(route.study)
    syncing.record(route.recruitment, rows)  # A sync that was under way.
    route.sync()

    assert tables_with(worker.name) == tables_with(session) == []


def test_a_submission_that_is_not_decided_stops_it(route):
    worker = route.open().accept(WORKER).submit()
    route.sync()
    recruitments.close(route.recruitment)
    worker.assignment.payments.update(state="cancelled")

    with pytest.raises(Refusal, match="1 submission is undecided"):
        identities.erase(route.study)


def test_another_study_keeps_the_person(launch, tmp_path):
    first, second = launch(items=1), launch_link(load_folder(write_study(tmp_path / "second")))
    answer(claim(first, "ann"))
    claim(second, "ann")
    settle(first.study)

    identities.erase(first.study)

    assert [(row.study, row.participant) for row in Assignment.objects.order_by("pk")] == [
        (first.study, None),
        (second.study, Participant.objects.get(platform_id="ann")),
    ]


@pytest.mark.parametrize("state", Payment.UNSETTLED)
def test_it_is_refused_while_money_is_owed_or_uncertain(launch, state):
    answer(claim(recruitment := launch(items=1), "ann"))
    settle(recruitment.study)
    Payment.objects.filter(kind="bonus").update(state=state)

    with pytest.raises(Refusal, match=r"\$0.10 is owed, on its way or uncertain"):
        identities.erase(recruitment.study)
    assert Assignment.objects.get().participant


def test_the_page_says_what_stands_in_the_way_and_then_asks_for_the_slug(launch, admin_client, clock):
    recruitment = launch(items=2, each=2, body=TYPED)
    late, page = start(recruitment, "ann-77").answer(why="It is ann-77."), EraseIdentities.url(recruitment.study)
    withdrawal.ask(recruitment.study_id, "ann-77")
    said = words(admin_client.post(page, {"slug": "study"}, follow=True))
    assert all(part in said for part in ("still recruiting", "1 person is under way", "1 request to withdraw"))
    recruitments.close(recruitment)
    withdrawal.dismiss(Assignment.objects.get())
    clock.advance(minutes=11)
    admin_client.post(page, {"slug": "another"})
    assert Participant.objects.exists()

    assert "Erased the ids of 1 person" in words(admin_client.post(page, {"slug": "study"}, follow=True))

    assert tables_with("ann-77") == []
    assert (ended := late.answer()).kind == "closed" and not Payment.objects.exists()
    assert withdraw(ended).kind == "closed" and not Response.objects.exists()


@pytest.mark.django_db(transaction=True)
@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's files are not ours")
def test_the_ids_leave_sqlites_files(launch, clock, tmp_path):
    answer(claim(recruitment := launch(items=1), "erased-9f27c1"))
    settle(recruitment.study)
    assert sqlite_files_with("erased-9f27c1")

    identities.erase(recruitment.study)
    clock.advance(minutes=1)
    drain("scrub")

    assert sqlite_files_with("erased-9f27c1") == []
    export_study(recruitment.study, tmp_path / "out", identifiers=True)
    assert {(row["platform_id"], row["state"]) for row in read(tmp_path / "out", "payments.csv")} == {("", "paid")}
